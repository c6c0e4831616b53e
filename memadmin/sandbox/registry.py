"""Reads a registry as the Worker does: one mistake silently makes the whole of it invalid."""

import json
import re
from collections.abc import Callable
from datetime import date
from typing import Any

from memadmin.sandbox.javascript import length, trim

PERMISSIONS = ["read", "write", "delete"]

_TIMESTAMP = re.compile(
    r"(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-4]):([0-5]\d):([0-5]\d)(?:\.(\d+))?"
    r"(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII,
)


def instant(text: object) -> float | None:
    """A timestamp in seconds since 1970, or None if the Worker would reject it."""
    match = _TIMESTAMP.fullmatch(text) if isinstance(text, str) and len(text) <= 64 else None
    if not match:
        return None
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    fraction = match[7] or "0"
    if hour == 24 and (minute or second or int(fraction)):
        return None
    cycles, year = divmod(year, 400)  # Python has no year 0, and the calendar repeats
    days = (date(2000 + year, month, 1) - date(1970, 1, 1)).days + (cycles - 5) * 146_097 + day - 1
    offset = int(f"{match[8]}1") * (int(match[9]) * 60 + int(match[10])) if match[8] else 0
    return ((days * 24 + hour) * 60 + minute - offset) * 60 + second + float(f"0.{fraction[:3]}")


def _like(pattern: str) -> Callable[[Any], object]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value)


def _text(longest: int) -> Callable[[Any], object]:
    return lambda value: (
        isinstance(value, str) and trim(value) == value and 0 < length(value) <= longest
    )


def _permissions(value: Any) -> bool:
    return isinstance(value, list) and 0 < len(value) == sum(name in value for name in PERMISSIONS)


# field: (its rule, the version that brought it, whether it is then required)
_FIELDS: dict[str, tuple[Callable[[Any], object], int, bool]] = {
    "id": (_like(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"), 1, True),
    "digest": (_like(r"sha256:[0-9a-f]{64}"), 1, True),
    "userId": (_text(256), 1, True),
    "logicalScope": (_text(128), 1, False),
    "permissions": (_permissions, 2, True),
    "expiresAt": (lambda value: instant(value) is not None, 2, True),
    "disabledAt": (lambda value: instant(value) is not None, 2, False),
    "kind": (_like("api-key|pat"), 3, True),
}


def entries(text: str, *, newest_version: int = 3) -> list[dict[str, Any]]:
    """Return the registry's entries, or an empty list if anything in it is invalid."""
    try:  # int() fails on NaN and Infinity, which are not JSON
        registry = json.loads(text, parse_constant=int) if len(text.encode()) <= 5120 else None
    except (ValueError, RecursionError):
        return []
    match registry:
        case {"version": 1 | 2 | 3 as version, "keys": list(keys), **others} if (
            not others
            and version is not True
            and version <= newest_version
            and len(keys) <= 20
            and all(_is_valid(key, version) for key in keys)
            and len({key["id"] for key in keys})
            == len({key["digest"] for key in keys})
            == len(keys)
        ):
            return keys
    return []


def _is_valid(key: object, version: float) -> bool:
    rules = {name: rule for name, rule in _FIELDS.items() if rule[1] <= version}
    return (
        isinstance(key, dict)
        and key.keys() <= rules.keys()
        and all(
            check(key[name]) if name in key else not required
            for name, (check, _, required) in rules.items()
        )
    )
