"""Times and durations as memadmin reads and writes them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

_DAY = 86_400
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), _DAY),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7 * _DAY),
    **dict.fromkeys(("mo", "month", "months"), 30 * _DAY),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 365 * _DAY),
}
_DURATION = re.compile(r"\s*([0-9]{1,7}(?:\.[0-9]+)?|\.[0-9]+)\s*([a-z]+)\s*")
# Python reads hour 24 as the next midnight only from 3.14 on. It is refused on every version.
_HOUR_24 = re.compile(r"[0-9][T ]24")
# Besides ISO 8601, the forms of a date that can be read in only one way.
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y")


def now() -> datetime:
    return datetime.now(UTC)


def iso(moment: datetime) -> str:
    """Format a time as `2026-03-01T09:15:00.000Z`."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(value: object) -> datetime | None:
    """A stored ISO 8601 time, taken as UTC if it names no zone; None for anything else."""
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else None
        if moment and not moment.tzinfo:
            return moment.replace(tzinfo=UTC)
        return moment and moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def parse_cell(text: str) -> datetime | None:
    """A stored time, or a date as a spreadsheet saves it, such as `1 March 2026`; else None."""
    if (moment := parse_time(text)) or not text:
        return moment
    for form in _DATES:
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC)
    return None


def parse_duration(text: str) -> timedelta | None:
    """`90d`, `1Y`, `24 hours`, `1.5s` and the like; None for anything else."""
    match = _DURATION.fullmatch(text.lower())
    try:
        return timedelta(seconds=float(match[1]) * _SECONDS[match[2]]) if match else None
    except (KeyError, OverflowError):
        return None


class TypedTime(NamedTuple):
    moment: datetime
    form: Literal["duration", "date", "time", "time without a zone"]


def parse_typed(text: str, *, now: datetime, ahead: bool = False) -> TypedTime | None:
    """Parse what a person gives as a time to any option. Return None if it is not one.

    A duration counts back from `now`, or forward with `ahead`. A date means its start in UTC.
    """
    text = text.strip().upper()
    try:
        if (duration := parse_duration(text)) is not None:
            return TypedTime(now + duration if ahead else now - duration, "duration")
        if _HOUR_24.search(text):
            return None
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return TypedTime(moment.astimezone(UTC), "time")
    except (ValueError, OverflowError):
        return None
    is_date = len(text) <= len("2026-03-01")
    return TypedTime(moment.replace(tzinfo=UTC), "date" if is_date else "time without a zone")


def minutes_or_months(text: str) -> str | None:
    """Return the number in a duration like `3m`, whose unit can be read in two ways."""
    match = _DURATION.fullmatch(text.lower())
    return match[1] if match and match[2] == "m" else None


def months_warning(option: str, text: str) -> str | None:
    if not (number := minutes_or_months(text)):
        return None
    unit = "minute" if number == "1" else "minutes"
    return f"{option} {text} means {number} {unit}. For months, write {number}mo."


def roughly(seconds: float) -> str:
    """Format a duration in the largest unit of which it has at least two: `3 days`, `90 s`."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{round(seconds / size)} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
