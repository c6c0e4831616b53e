"""The names that the Worker gives to profiles, now and before its release 2.0."""

import hashlib
import re
from typing import Literal

from memadmin.base.errors import UsageError
from memadmin.base.javascript import stringify, trim

NameKind = Literal["user-bound", "uuid", "default", "legacy"]

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_USER_BOUND = re.compile(r"user-[0-9a-f]{64}")
_NOT_IN_A_NAME = re.compile(r"[^a-z0-9]+")


def identity(namespace: str, profile: str, *, account: str, api: str) -> str:
    """Return the name by which the journal, archives and saved plans know a profile."""
    return f"agent-memory:{namespace}/{profile} (account {account} at {api})"


def legacy_name(scope_or_subject: str) -> str:
    return _NOT_IN_A_NAME.sub("-", scope_or_subject.lower()).strip("-")[:100] or "default"


def current_name(user: str, scope: str | None = None, application: str | None = None) -> str:
    user = trim(user)
    scope = trim(scope or "") or None
    application = trim(application or "") or None
    if not user:
        raise UsageError(
            "the user id is empty", hint="Give the `sub` of the person's sign-in token (JWT)."
        )
    if application:
        identity = ["memory-profile-v2", user, scope, application]
    elif scope or not _UUID.fullmatch(user):
        identity = ["memory-profile-v1", user, scope]
    else:
        return legacy_name(user)
    return "user-" + hashlib.sha256(stringify(identity)).hexdigest()


def kind_of(profile: str) -> NameKind:
    """Classify a profile by its name. Only `legacy` names are surely unused by today's Worker."""
    if profile == "default":
        return "default"
    if _UUID.fullmatch(profile):
        return "uuid"
    return "user-bound" if _USER_BOUND.fullmatch(profile) else "legacy"


def check_name(name: str, what: Literal["namespace", "profile"]) -> str:
    """Return the name, or raise if Cloudflare would reject it."""
    longest = 32 if what == "namespace" else 100
    if len(name) > longest or not re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", name):
        raise UsageError(
            f"{name!r} cannot be the name of a {what}",
            code=f"bad-{what}",
            hint=f"A {what}'s name has up to {longest} lower-case letters, digits and hyphens, "
            "and cannot begin or end with a hyphen.",
        )
    return name
