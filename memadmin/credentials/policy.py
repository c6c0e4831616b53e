"""Finds what the Worker would accept in a registry, but an operator should know about.

That includes entries that expire soon, and entries that break the rules given to `registry
validate`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memadmin.base.identifiers import invisible_character
from memadmin.base.javascript import trim
from memadmin.base.secret_patterns import CREDENTIAL
from memadmin.base.times import roughly
from memadmin.credentials import rotation, timestamps
from memadmin.credentials.registry import VERSION_3_NEEDS, Entry, safe_name
from memadmin.credentials.validation import CheckedRegistry, Finding

SOON = timedelta(days=14)
EMAIL_ADVICE = (
    "the user id looks like an email address, but it must be the `sub` of the person's sign-in "
    "token (JWT). With any other value, the credential opens different memories from those that "
    "they see in their browser."
)


@dataclass(frozen=True)
class Policy:
    expiring_within: timedelta | None = None
    max_lifetime: timedelta | None = None
    forbidden: tuple[str, ...] = ()
    strict: bool = False


def looks_like_email(user_id: str) -> bool:
    return bool(re.fullmatch(r"[^@\s]+@[^@\s][^@\s.]*\.[^@\s]+", user_id))


def review(checked: CheckedRegistry, policy: Policy, *, now: datetime) -> list[Finding]:
    """Return all the findings for a registry, with the errors first."""
    findings = list(checked.findings)
    if checked.version in (1, 2):
        message = (
            f"version {checked.version} cannot hold PATs. Run `memadmin registry upgrade`. "
            + VERSION_3_NEEDS
        )
        findings.append(Finding("warning", "old-version", "version", message))
    entries = [entry for _, entry in checked.entries]
    for path, entry in checked.entries:
        replaced_or_revoked = rotation.is_replaced_or_revoked(entry, entries, now=now)
        found = list(_suspicious_values(path, entry))
        if entry.is_live(now=now):
            found += _expiring(path, entry, policy, replaced_or_revoked, now)
            found += _broken_rules(path, entry, policy, now)
        else:
            found.append(_ended(path, entry, policy, replaced_or_revoked, now))
        expires_at = entry.fields.get("expiresAt")
        findings += (replace(each, entry_id=entry.id, expires_at=expires_at) for each in found)
    if policy.strict:
        findings = [replace(finding, severity="error") for finding in findings]
    return sorted(findings, key=lambda finding: finding.severity)


def _suspicious_values(path: str, entry: Entry) -> Iterator[Finding]:
    for name, value in entry.fields.items():
        if name.endswith("At") and timestamps.rolls_over(value):
            meant = timestamps.write(timestamps.read(value))
            message = (
                f"this date or hour does not exist, and the Worker reads it as {meant}. Write "
                "that instead."
            )
            yield Finding("warning", "odd-timestamp", f"{path}.{name}", message)
        elif CREDENTIAL.search(str(value)):
            message = (
                "this value looks like a secret. Change the value, and rotate the credential "
                "that it belongs to."
            )
            yield Finding("warning", "pasted-secret", f"{path}.{name}", message)
        elif name in ("userId", "logicalScope") and (found := invisible_character(trim(value))):
            message = (
                f"this value {found}, so the entry does not open the profile that you would expect."
            )
            yield Finding("warning", "invisible-character", f"{path}.{name}", message)


def _ended(
    path: str, entry: Entry, policy: Policy, replaced_or_revoked: bool, now: datetime
) -> Finding:
    if policy.expiring_within is not None and not replaced_or_revoked:
        message = (
            f"{safe_name(entry.id)} expired at {entry.fields['expiresAt']}, and no working entry "
            "replaces it. Rotate it, or revoke it if it is no longer needed."
        )
        return Finding("error", "expired", f"{path}.expiresAt", message)
    state = entry.state(now=now)
    field = "disabledAt" if state == "disabled" else "expiresAt"
    message = (
        f"{safe_name(entry.id)} is {entry.state_in_words(now=now)}. Remove it with `memadmin "
        "registry prune`."
    )
    return Finding("warning", state, f"{path}.{field}", message)


def _expiring(
    path: str, entry: Entry, policy: Policy, replaced_or_revoked: bool, now: datetime
) -> Iterator[Finding]:
    name = safe_name(entry.id)
    left = entry.expires - now
    message = f"{name} expires in {roughly(left.total_seconds())}. Run `memadmin token rotate`."
    if policy.expiring_within is not None:
        if left <= policy.expiring_within and not replaced_or_revoked:
            yield Finding("error", "expiring", f"{path}.expiresAt", message)
    elif left <= SOON:
        if replaced_or_revoked:
            stops = roughly((entry.ends - now).total_seconds())
            message = (
                f"{name} is being retired, and stops working in {stops}. Give its clients a new "
                "secret by then."
            )
        yield Finding("warning", "expiring", f"{path}.expiresAt", message)


def _broken_rules(path: str, entry: Entry, policy: Policy, now: datetime) -> Iterator[Finding]:
    name = safe_name(entry.id)
    # A registry does not say when a key was made, so its lifetime is the time that it has left.
    if policy.max_lifetime is not None and entry.ends - now > policy.max_lifetime:
        message = (
            f"{name} will work for longer than --max-lifetime allows. Rotate it, with an earlier "
            "--expires."
        )
        yield Finding("error", "lifetime-too-long", f"{path}.expiresAt", message)
    for permission in entry.permissions:
        if permission in policy.forbidden:
            message = (
                f"{name} has the forbidden permission {permission}. Revoke it, and mint a "
                "credential without that permission."
            )
            yield Finding("error", "forbidden-permission", f"{path}.permissions", message)
