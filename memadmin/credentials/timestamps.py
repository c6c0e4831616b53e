"""Reads and writes the times in a registry, and parses the times that operators type."""

import re
from datetime import UTC, datetime, timedelta

from memadmin.base.errors import UsageError
from memadmin.base.times import TypedTime, parse_duration, parse_typed

NEVER = datetime.max.replace(tzinfo=UTC)
LONG_AGO = datetime.min.replace(tzinfo=UTC)

_PARTS = re.compile(r"(....)-(..)-(..)T(..):(..):(..)(?:\.([0-9]+))?(?:Z|(.)(..):(..))")


def read(text: str) -> datetime:
    """Parse a timestamp that matches the schema. As in the Worker, 30 February is in March."""
    parts = _PARTS.fullmatch(text)
    assert parts
    year, month, day, hour, minute, second = map(int, parts.groups()[:6])
    offset = timedelta(hours=int(parts[9] or 0), minutes=int(parts[10] or 0))
    into_month = timedelta(
        days=day - 1,
        hours=hour,
        minutes=minute,
        seconds=second,
        milliseconds=int((parts[7] or "")[:3].ljust(3, "0")),
    ) + (offset if parts[8] == "-" else -offset)
    try:
        return datetime(year, month, 1, tzinfo=UTC) + into_month
    except (ValueError, OverflowError):  # beyond Python's years 1 to 9999
        return NEVER if year > 1 else LONG_AGO


def rolls_over(text: str) -> bool:
    """Whether the timestamp has a day that its month lacks, or the hour 24."""
    try:
        datetime.fromisoformat(text[:10])
    except ValueError:
        return True
    return text[11:13] == "24"


def write(moment: datetime) -> str:
    """Format a time in whole seconds, rounding down, because a registry has little room."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def future(text: str, *, option: str, now: datetime) -> datetime:
    """Parse a time that goes into a registry, counting a duration forward from now."""
    typed = _typed(text, option, now, ahead=True)
    if typed.form == "time without a zone":  # a guess could leave a credential working for hours
        raise UsageError(
            f"{option} needs a time zone",
            code="bad-time",
            hint="Add Z for UTC, or an offset such as +01:00.",
        )
    moment = typed.moment.replace(microsecond=0)
    if moment <= now:
        raise UsageError(
            f"{option} is in the past: {write(moment)}", code="past-time", hint="Give a later time."
        )
    return moment


def past(text: str, *, option: str, now: datetime) -> datetime:
    """Parse a time to look back to, counting a duration back from now."""
    return _typed(text, option, now, ahead=False).moment


def _typed(text: str, option: str, now: datetime, *, ahead: bool) -> TypedTime:
    if typed := parse_typed(text, now=now, ahead=ahead):
        return typed
    is_bare_number = parse_duration(f"{text}d") is not None
    raise UsageError(
        f"{option} needs a unit after the number, such as d for days or h for hours"
        if is_bare_number
        else f"{option} is not a duration, a real date or a time",
        code="bad-time",
        hint="Write it like 90d, 12h, 2030-01-31 or 2030-01-31T09:00+01:00.",
    )
