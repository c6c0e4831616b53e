"""Turns a pickled payload into the JSON that Qdrant shows to Mem0.

qdrant-client up to 1.19 pickles metadata as it was given, such as a UUID or a set, and converts it
whenever it opens the store. So an application cannot tell a point from one that holds the JSON.
"""

import datetime
import uuid
import zoneinfo

from memadmin.kinds.mem0.pickles import BadPickle, Call, Named

DEEPEST = 255  # as for Qdrant itself
MOST_GROWTH = 100  # how many times its pickle's size a payload may have, once repeats are written

_DICTIONARIES = ("collections.OrderedDict", "collections.defaultdict")
_LONGEST_ARGUMENT = 4096


def as_json(value: object, *, pickle_bytes: int) -> object:
    room = MOST_GROWTH * pickle_bytes

    def convert(value: object, depth: int) -> object:
        nonlocal room
        if isinstance(value, Call | Named | bytes):
            value = _plain(value)
        # A value takes a byte or more of a pickle, unless it is a repeat.
        room -= MOST_GROWTH + (len(value) if isinstance(value, str) else 0)
        if isinstance(value, dict):
            room -= sum(map(len, value))
        if room < 0:
            raise BadPickle(f"its payload is over the limit of {MOST_GROWTH} times its pickle")
        if depth > DEEPEST:
            raise BadPickle(f"its payload is nested past the limit of {DEEPEST} levels")
        if isinstance(value, dict):
            return {key: convert(each, depth + 1) for key, each in value.items()}
        if isinstance(value, list):
            return [convert(each, depth + 1) for each in value]
        return value

    try:
        return convert(value, 0)
    except (ValueError, TypeError, OverflowError):
        raise BadPickle("its payload has a value that Qdrant cannot show as JSON") from None


def _plain(value: Call | Named | bytes) -> object:
    match value:
        case bytes():
            return value.decode()
        case Call("uuid.UUID", state={"int": int(number)}):
            return str(uuid.UUID(int=number))
        case Call("decimal.Decimal", [str(digits)]):
            return digits
        case Call("builtins.set" | "builtins.frozenset", [list(members)]):
            return members
        case Call(name) if name in _DICTIONARIES:
            return value.items
        case Call("pathlib.PosixPath" | "pathlib._local.PosixPath", parts):
            return _path(parts)
        case Call("datetime.timedelta"):
            return _iso_duration(_duration(value))
        case Call("datetime.date" | "datetime.datetime" | "datetime.time", [bytes(packed), *zone]):
            # These classes take the bytes that they pickled in place of their first argument.
            kind = getattr(datetime, value.name.removeprefix("datetime."))
            return kind(packed, *map(_zone, zone[:1])).isoformat().replace("+00:00", "Z")
    raise unknown(value)


def unknown(value: Call | Named) -> BadPickle:
    return BadPickle(f"it holds a Python object of type {value.name!a}")


def _path(parts: list[object]) -> str:
    texts = [part for part in parts[:_LONGEST_ARGUMENT] if isinstance(part, str)]
    if len(texts) != len(parts) or sum(len(text) + 1 for text in texts) > _LONGEST_ARGUMENT:
        raise ValueError
    return "/".join(texts).replace("//", "/", 1)  # the first part may be the root


def _zone(zone: object) -> datetime.tzinfo:
    match zone:
        case Call("pytz._UTC" | "dateutil.tz.tz.tzutc"):
            return datetime.UTC
        case (
            Call("datetime.timezone", [offset, *_])
            | Call("dateutil.tz.tz.tzoffset", [_, offset])
            | Call("dateutil.tz.tz.tzoffset", state={"_offset": offset})
            | Call("dateutil.tz.tz.tzlocal", state={"_std_offset": offset, "_hasdst": False})
        ):
            return datetime.timezone(_duration(offset))
        case Call("pytz._p", [_, int(seconds), *_]) | Call(
            "pydantic_core._pydantic_core.TzInfo", [int(seconds)]
        ):
            return datetime.timezone(datetime.timedelta(seconds=seconds))
        case Call("pytz.FixedOffset", [int(minutes)]):
            return datetime.timezone(datetime.timedelta(minutes=minutes))
        case (
            Call("zoneinfo.ZoneInfo" | "pytz._p", [str(key), *_])
            | Call("dateutil.tz.tz.tzfile", [_, str(key)])
            | Call("dateutil.tz._tzfile._unpickle", [_, str(key), *_])
        ):
            return _zone_named(key[:_LONGEST_ARGUMENT].rpartition("zoneinfo/")[2])
        case Call() | Named():
            raise unknown(zone)
    raise TypeError


def _zone_named(key: str) -> datetime.tzinfo:
    try:
        return zoneinfo.ZoneInfo(key)
    except (zoneinfo.ZoneInfoNotFoundError, OSError):
        raise BadPickle(f"this machine does not know its time zone {key[:50]!a}") from None


def _duration(value: object) -> datetime.timedelta:
    match value:
        case Call("datetime.timedelta", [int(days), int(seconds), int(microseconds)]):
            return datetime.timedelta(days, seconds, microseconds)
    raise TypeError


def _iso_duration(duration: datetime.timedelta) -> str:
    """Write it as pydantic does, such as `P1Y35DT1H2M3.5S`."""
    length = abs(duration)
    years, days = divmod(length.days, 365)
    hours, minutes = divmod(length.seconds // 60, 60)
    seconds = f"{length.seconds % 60}.{length.microseconds:06}".rstrip("0").rstrip(".")
    date = "".join(f"{n}{unit}" for n, unit in ((years, "Y"), (days, "D")) if n)
    time = "".join(f"{n}{unit}" for n, unit in ((hours, "H"), (minutes, "M")) if n)
    time += f"{seconds}S" if seconds != "0" or not length else ""
    return f"{'-' if duration.days < 0 else ''}P{date}{'T' if time else ''}{time}"
