"""The JSON files that monok manages, and the memories in them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from memadmin.base import json_input, times
from memadmin.base.javascript import well_formed
from memadmin.base.times import parse_time
from memadmin.kinds.shared.files.format import old_texts_of_file
from memadmin.model import marks, names, originals
from memadmin.model.memory import LeftOut, Memory
from memadmin.model.old_copies import OldText, old_text
from memadmin.model.record import Fields, Record


class _Managed(NamedTuple):
    kind: str
    text_field: str
    lists: tuple[str, ...]  # if there are several, each is a category

    @property
    def order(self) -> tuple[str, ...]:
        """The order in which monok writes an entry's fields."""
        start = ("id", "timestamp", "date", "messageCount", "tags", self.text_field)
        middle = ("importance", "confidence", "context", "priority", "created", "resolved")
        end = ("resolved_at", "resolution", "first_observed", "last_observed", "observation_count")
        return *start, *middle, *end


Entry = tuple[str, int, dict[str, Any]]  # its list's name, its place in that list, and its fields

FILES = "files/"

INSIGHTS = "files/user_insights.json"
TAGS = "files/memory_tags.json"
_INSIGHT_LISTS = (
    "preferences",
    "communication_style",
    "work_patterns",
    "interests",
    "goals",
    "context",
)
_LEARNINGS = (
    *("communication_style", "topic_preference", "response_length"),
    *("correction", "success", "adaptation"),
)
MANAGED = {
    TAGS: _Managed("tag entry", "summary", ("entries",)),
    INSIGHTS: _Managed("insight", "insight", _INSIGHT_LISTS),
    "files/self_improvement/learnings.json": _Managed("learning", "insight", _LEARNINGS),
    "files/pending_items.json": _Managed("pending item", "item", ("items",)),
    "session_summaries.json": _Managed("session summary", "summary", ("summaries",)),
}
_PATH_FOR_ORIGIN = {f"monok:{names.slug(each.kind)}": path for path, each in MANAGED.items()}
IDENTITY = "identity.json"
_IDENTITY_FIELDS = ("name", "personality", "voice", "description")
DERIVED = "history/summary.txt"

# These fields are not among a memory's details. Otherwise it would change each time that monok
# merely observes the same thing again.
BOOKKEEPING = (
    *("id", "timestamp", "date", "created", "resolved_at", "first_observed", "last_observed"),
    *("observation_count", "confidence", "messageCount", "mergedFrom"),
)
TIMES = ("timestamp", "created", "first_observed")

# monok merges two insights if either holds the first 30 characters of the other. Nothing that an
# agent observes about its user is likely to be any part of this one.
NOTICE_OPENING = "memadmin imported memory files"

_KINDS = {
    "tag entry": "note",
    "insight": "insight",
    "learning": "lesson",
    "pending item": "task",
    "session summary": "summary",
}
_IMPORTANCE = {"low": 2, "medium": 5, "high": 8, "critical": 10}
_CONFIDENCE = {
    **dict.fromkeys(("observed_once", "tentative"), 0.3),
    **dict.fromkeys(("pattern_emerging", "emerging"), 0.6),
    **dict.fromkeys(("well_established", "established"), 0.9),
}


def parse(record: Record) -> dict[str, Any] | None:
    try:  # int() fails on NaN and Infinity, as the program's parser does
        document = json_input.loads(record.fields.get("text", ""), parse_constant=int)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def entries_of(record: Record) -> list[Entry] | None:
    """Return a managed file's entries, or None unless the whole file is as expected."""
    if record.id not in MANAGED or (document := parse(record)) is None:
        return None
    managed = MANAGED[record.id]
    if not any(name in document for name in managed.lists) or (
        record.id == TAGS and not isinstance(document.pop("tags", None), dict)
    ):
        return None
    entries = []
    for name, value in document.items():
        if isinstance(value, list) and all(
            isinstance(entry, dict) and isinstance(entry.get(managed.text_field), str)
            for entry in value
        ):
            entries += [(name, index, entry) for index, entry in enumerate(value)]
        elif name in managed.lists:
            return None
        elif isinstance(value, str | list | dict) and name not in ("last_updated", "lastUpdated"):
            # monok keeps a key that it does not know, and its value may hold text.
            entries.append((name, 0, {managed.text_field: json.dumps(value, ensure_ascii=False)}))
    return entries


def time_of(entry: dict[str, Any]) -> datetime | None:
    return next(filter(None, (parse_time(entry.get(name)) for name in TIMES)), None)


def is_notice(entry: Fields) -> bool:
    return str(entry.get("insight")).startswith(NOTICE_OPENING)


def identity_memory(record: Record, identity: Fields) -> Memory | LeftOut:
    if not (lines := [f"{label}: {value}\n" for label, value in marks.details_of(identity)]):
        return LeftOut(record.id, "empty")
    modified = times.parse_time(record.fields.get("modified"))
    text = well_formed("".join(lines))
    return Memory("monok:identity", "identity", text, kind="identity", time=modified)


def entry_memories(path: str, entries: Sequence[Entry]) -> Iterator[Memory | LeftOut]:
    """Yield each entry with an origin that stays the same if the entry is edited or moved.

    The origin is made of the entry's id and the time at which it was made. monok takes both from
    the clock, so two entries may share them. Such entries are told apart by how their text begins,
    as monok does it, and then by their order.
    """
    managed = MANAGED[path]
    own = [(name, entry) for name, _, entry in entries if not is_notice(entry)]
    stamps = [(name, *(str(entry.get(field)) for field in ("id", *TIMES))) for name, entry in own]
    sharing = Counter(stamps)
    seen: Counter[str] = Counter()
    for (list_name, entry), stamp in zip(own, stamps, strict=True):
        text = entry[managed.text_field]
        opening = text[:30].lower() if sharing[stamp] > 1 else ""
        origin = f"monok:{names.slug(managed.kind)}/{names.short_hash(repr((stamp, opening)))}"
        seen[origin] += 1
        if seen[origin] > 1:
            origin += f"-{seen[origin]}"
        yield _entry_memory(origin, path, list_name, entry) if text else LeftOut(origin, "empty")
    if not own:
        yield LeftOut(path, "memadmin's own notice" if entries else "empty")


def _entry_memory(origin: str, path: str, list_name: str, entry: Fields) -> Memory:
    managed = MANAGED[path]
    text = well_formed(entry[managed.text_field])
    is_preference = path == INSIGHTS and list_name in ("preferences", "communication_style")
    category = None if (list_name,) == managed.lists else list_name
    importance = _IMPORTANCE.get(str(entry.get("importance", entry.get("priority"))))
    has_a_field = [managed.text_field, "tags", "topics", *BOOKKEEPING]
    if importance is not None:
        has_a_field += ["importance", "priority"]
    others = {name: value for name, value in entry.items() if name not in has_a_field}
    memory = Memory(
        origin,
        names.for_nameless(origin),
        text,
        kind="preference" if is_preference else _KINDS[managed.kind],
        tags=marks.tags_of(entry.get("tags")) + marks.tags_of(entry.get("topics")),
        time=time_of(entry),
        importance=importance,
        confidence=_CONFIDENCE.get(str(entry.get("confidence"))),
        details=marks.details_of({"category": category, **others}),
    )
    if list_name not in managed.lists:  # it is the value of a key that monok does not know
        return memory
    fields = {name: value for name, value in entry.items() if name != managed.text_field}
    return originals.with_rest(
        memory, fields | ({"category": category} if category else {}), guess_entry
    )


def guess_entry(memory: Memory) -> Fields:
    """Guess the fields, other than the text, of the entry from which a memory came."""
    return originals.metadata_of(
        memory if path_of_entry(memory.origin) == TAGS else replace(memory, tags=())
    )


def path_of_entry(origin: str) -> str | None:
    return _PATH_FOR_ORIGIN.get(origin.partition("/")[0])


def identity_of(text: str) -> Fields | None:
    """Return the identity that `identity_memory` made into this text."""
    parts = re.split(rf"(?m)^({'|'.join(_IDENTITY_FIELDS)}): ", text)
    values = [each.removesuffix("\n") for each in parts[2::2]]
    identity = dict(zip(parts[1::2], values, strict=True))
    return identity if not parts[0] and len(identity) == len(values) else None


def text_of_document(document: Fields) -> str:
    """Return a managed file's text, as monok writes it. Half a character stays escaped."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return text.encode("utf-8", "backslashreplace").decode()


def old_texts(record: Record) -> Iterator[OldText]:
    if record.id == IDENTITY and (identity := parse(record)) is not None:
        yield from old_text(record.id, "Assistant's identity" * any(identity.values()), identity)
    elif (entries := entries_of(record)) is not None:
        managed = MANAGED[record.id]
        for list_name, place, entry in entries:
            kind = managed.kind + f" ({list_name})" * ((list_name,) != managed.lists)
            others = {k: v for k, v in entry.items() if k not in (*BOOKKEEPING, managed.text_field)}
            name = f"{record.id}#{list_name}/{place}"
            yield from old_text(name, entry[managed.text_field], {"kind": kind, **others})
    elif record.id != DERIVED:
        yield from old_texts_of_file(record)
