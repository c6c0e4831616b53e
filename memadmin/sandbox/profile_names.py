"""Picks a caller's profile as the Worker does, without the client's `base/profiles.py`."""

import hashlib
import string

from memadmin.sandbox.javascript import stringify, trim


def profile_of(user: str, scope: str | None, application: str | None) -> str:
    user, scope, application = (trim(each or "") for each in (user, scope, application))
    if _is_uuid(user) and not scope and not application:
        return user.lower()
    version = "memory-profile-v2" if application else "memory-profile-v1"
    identity = [version, user, scope or None, *([application] if application else [])]
    return f"user-{hashlib.sha256(stringify(identity)).hexdigest()}"


def _is_uuid(text: str) -> bool:
    groups = text.split("-")
    is_hexadecimal = set("".join(groups)) <= set(string.hexdigits)
    return is_hexadecimal and [len(group) for group in groups] == [8, 4, 4, 4, 12]
