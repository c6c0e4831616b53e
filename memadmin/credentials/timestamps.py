"""Reads and writes the times in a registry, and parses the times that operators type."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memadmin.base.errors import UsageError
from memadmin.base.times import parse_duration

NEVER = datetime.max.replace(tzinfo=UTC)
LONG_AGO = datetime.min.replace(tzinfo=UTC)

_PARTS = re.compile(r"(....)-(..)-(..)T(..):(..):(..)(?:\.([0-9]+))?(?:Z|(.)(..):(..))")
_TYPED = re.compile(
    r"\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d))?", re.ASCII
)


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
    """Parse a future time: a duration from now, a date (00:00 UTC) or an RFC 3339 time."""
    moment = _parse_typed(text, option, now, direction=1).replace(microsecond=0)
    if moment <= now:
        raise UsageError(
            f"{option} is in the past: {write(moment)}", code="past-time", hint="Give a later time."
        )
    return moment


def past(text: str, *, option: str, now: datetime) -> datetime:
    """Parse a time as `future` does, but count a duration back from now."""
    return _parse_typed(text, option, now, direction=-1)


def _parse_typed(text: str, option: str, now: datetime, *, direction: int) -> datetime:
    with suppress(ValueError, OverflowError):
        if (duration := parse_duration(text)) is not None:
            return now + direction * duration
        if _TYPED.fullmatch(text.upper()):
            typed = datetime.fromisoformat(text.upper())
            return typed.replace(tzinfo=typed.tzinfo or UTC).astimezone(UTC)
    is_bare_number = parse_duration(f"{text}d") is not None
    raise UsageError(
        f"{option} needs a unit after the number, such as d for days or h for hours"
        if is_bare_number
        else f"{option} is not a duration, a real date or a time with a zone",
        code="bad-time",
        hint="Write it like 90d, 12h, 2030-01-31 or 2030-01-31T09:00:00+01:00.",
    )
