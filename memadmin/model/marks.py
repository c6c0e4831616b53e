"""The mark on a copy: what it says, and how the original is recovered from it.

A mark is a small mapping, which each store keeps where it can: as front matter, in a row's
metadata, or in a first line. Its `memadmin` entry is the memory's origin, or `file` if the memory
is the file at its `path`. An agent can write a mark too, so nothing in one is trusted.
"""

import json
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from memadmin.base import json_input, times
from memadmin.base.javascript import well_formed
from memadmin.model import front_matter
from memadmin.model.memory import Earlier, Memory, Piece
from memadmin.model.names import escape, unescape
from memadmin.model.paths import stays_inside
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

Mark = dict[str, object]

KEY = "memadmin"
FILE = "file"
NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)  # for a column that needs a time, if there is none

_VERSION = "markVersion"  # version 1 leaves it out, which saves the agent tokens
_ORIGIN = re.compile(r"[a-z0-9-]+:.*", re.DOTALL)
_TRANSCRIPT = re.compile(r"history/\d{4}/\d\d/week-\d\d/[^/]+\.txt")  # as monok names them
_LONGEST_NAME_BYTES = 255
_LONGEST_PATH_BYTES = 3000


def mark_of(memory: Memory, *, without: Container[str] = ()) -> Mark:
    """Return the mark for a copy. `without` names the fields that the store keeps elsewhere."""
    fields = {
        "name": escape(memory.name) if memory.path is None else None,
        "kind": _plain(memory.kind),
        "tags": [_plain(tag) for tag in memory.tags],
        "scope": _plain(memory.scope),
        "session": _plain(memory.session),
        "time": memory.time and times.iso(memory.time),
        "importance": memory.importance,
        "confidence": memory.confidence,
        "expires": memory.expires and times.iso(memory.expires),
        "details": {_plain(label): _plain(value) for label, value in memory.details},
        "rest": memory.rest if memory.path is None else None,
        "path": memory.path and escape(memory.path),
        "part": memory.piece and list(memory.piece),
        KEY: escape(memory.origin) if memory.path is None else FILE,
    }
    return {
        name: value
        for name, value in fields.items()
        if name not in without and value not in (None, "", [], {})
    }


def from_mark(mark: Mapping[str, object], text: str) -> Memory | None:
    """Return the memory that a copy stands for, or None if the mark is absent or unacceptable."""
    piece = _piece(mark.get("part"))
    if mark.get(KEY) == FILE and _VERSION not in mark:
        path = unescape(_text(mark.get("path")) or "")
        if not is_safe_path(path):
            return None
        memory = Memory(path, path, text, path=path) if piece else from_file(path, text)
    elif origin := _origin(mark):
        memory = Memory(origin, unescape(_text(mark.get("name")) or "") or "memory", text)
    else:
        return None
    return replace(_with_fields(memory, mark), marked=True, piece=piece)


def from_file(path: str, text: str, modified: datetime | None = None) -> Memory:
    """Return a file as a memory, with whatever its path and its front matter say about it."""
    kind = None
    if path == "user_profile.md":
        kind = "profile"
    elif is_transcript(path):
        kind = "transcript"
    fields, body = _front_matter(text)
    memory = Memory(path, path, text, path=path, kind=kind, time=modified)
    if not fields:
        return memory
    if origin := _origin(fields):
        memory = replace(memory, marked=True, earlier=Earlier(origin, body))
    else:  # in a person's own note, `expires` may be about a passport and not about the note
        own_kind = front_matter.keyword(fields.get("kind") or fields.get("type"))
        fields = {"kind": own_kind, "tags": fields.get("tags"), "scope": fields.get("scope")}
    # The details are in the text already.
    return _with_fields(memory, {**fields, "details": None, "rest": None})


def before_it_was_a_file(file: Memory) -> Memory | None:
    """For a file that memadmin made from a record, return that record's memory."""
    return file.earlier and from_mark(_front_matter(file.text)[0], file.earlier.text)


def with_metadata(memory: Memory, metadata: Mapping[str, object]) -> Memory:
    """Add what a row's own metadata says. All but a list of tags becomes details."""
    tags = tags_of(metadata.get("tags"))
    others = {name: value for name, value in metadata.items() if name != "tags" or not tags}
    return replace(memory, tags=tags, details=details_of(others))


def may_be_in(record: Record) -> bool:
    """Whether the record might bear a mark. This is much quicker than reading it."""
    return any(KEY in str(value) for value in record.fields.values())


def known(time: datetime | None) -> datetime | None:
    return None if time == NO_TIME else time


def is_transcript(path: str) -> bool:
    return bool(_TRANSCRIPT.fullmatch(path))


def is_safe_path(path: str) -> bool:
    """Whether a path names a file that a memory folder may hold."""
    try:
        data = path.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return False
    return (
        stays_inside(path)
        and not is_tool_file(path)
        and len(data) <= _LONGEST_PATH_BYTES
        and all(len(name) <= _LONGEST_NAME_BYTES for name in data.split(b"/"))
    )


def filled(memory: Memory, *fields: str) -> Iterator[str]:
    """Yield those of the named fields that have a value."""
    return (name for name in fields if getattr(memory, name) not in (None, "", ()))


def json_object(text: object) -> dict[str, object]:
    """Parse a column that should hold a JSON object. Anything else counts as an empty one."""
    try:
        value = json_input.loads(text) if isinstance(text, str) else None
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def details_of(values: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    """Return those of a record's other values that say something, each as text."""
    return tuple(
        (label, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for label, value in values.items()
        if value not in (None, "", [], {})
    )


def tags_of(value: object) -> tuple[str, ...]:
    """Accept a list, or one string with commas in it."""
    tags = value.split(",") if isinstance(value, str) else value
    if not isinstance(tags, list):
        return ()
    return tuple(tag.strip() for tag in tags if isinstance(tag, str) and tag.strip())


def number_up_to(most: int, value: object) -> float | None:
    """Return a number from 0 to `most`, which front matter gives as text. None for all else."""
    try:
        number = float(value) if isinstance(value, str | int | float) else None
    except (ValueError, OverflowError):
        return None
    return number if number is not None and 0 <= number <= most else None


def _front_matter(text: str) -> tuple[dict[str, object], str]:
    fields, body = front_matter.split(text)
    metadata = fields.get("metadata")  # Claude Code moves fields there
    return (metadata | fields if isinstance(metadata, dict) else fields), body


def _with_fields(memory: Memory, fields: Mapping[str, object]) -> Memory:
    importance = number_up_to(10, fields.get("importance"))
    confidence = number_up_to(1, fields.get("confidence"))
    details = fields.get("details")
    labelled = details.items() if isinstance(details, dict) else ()
    return replace(
        memory,
        kind=_text(fields.get("kind")) or _text(fields.get("type")) or memory.kind,
        tags=tags_of(fields.get("tags")) or memory.tags,
        scope=_text(fields.get("scope")) or memory.scope,
        session=_text(fields.get("session")) or memory.session,
        time=times.parse_time(fields.get("time")) or memory.time,
        importance=memory.importance if importance is None else round(importance),
        confidence=memory.confidence if confidence is None else confidence,
        expires=times.parse_time(fields.get("expires")) or memory.expires,
        details=tuple((label, value) for label, value in labelled if isinstance(value, str)),
        rest=_text(fields.get("rest")),
    )


def _origin(mark: Mapping[str, object]) -> str | None:
    origin = None if _VERSION in mark else mark.get(KEY)
    return unescape(origin) if isinstance(origin, str) and _ORIGIN.fullmatch(origin) else None


def _piece(value: object) -> Piece | None:
    match value:
        case [int(number), int(total), str(whole)] if 1 <= number <= total:
            return Piece(number, total, whole)
    return None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _plain(text: str | None) -> str | None:
    """Replace what some store would refuse: NUL, and half of a character."""
    return text and well_formed(text).replace("\0", "\ufffd")
