"""A monok-memory user folder: free files, transcripts, and JSON files that the program manages."""

import json
from collections.abc import Container, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from memadmin.base import json_input
from memadmin.base.times import parse_time
from memadmin.kinds.shared.files.format import FolderFormat, old_texts_of_file
from memadmin.model.format import Placement, Problem
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Record


class _Managed(NamedTuple):
    kind: str
    text_field: str
    lists: tuple[str, ...]  # if there are several, each is a category


Entry = tuple[str, int, dict[str, Any]]  # its list's name, its place in that list, and its fields

INSIGHTS = "files/user_insights.json"
_TAGS = "files/memory_tags.json"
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
    _TAGS: _Managed("tag entry", "summary", ("entries",)),
    INSIGHTS: _Managed("insight", "insight", _INSIGHT_LISTS),
    "files/self_improvement/learnings.json": _Managed("learning", "insight", _LEARNINGS),
    "files/pending_items.json": _Managed("pending item", "item", ("items",)),
    "session_summaries.json": _Managed("session summary", "summary", ("summaries",)),
}
IDENTITY = "identity.json"
DERIVED = "history/summary.txt"

# These fields are left out of a memory's text. Otherwise the text would change each time that monok
# merely observes the same thing again.
BOOKKEEPING = (
    *("id", "timestamp", "date", "created", "resolved_at", "first_observed", "last_observed"),
    *("observation_count", "confidence", "messageCount", "mergedFrom"),
)
TIMES = ("timestamp", "created", "first_observed")


class MonokFormat(FolderFormat):
    name = "monok"

    def __init__(self) -> None:
        self.old_copies = OldCopies(_old_texts)

    def placement(self) -> Placement:
        from memadmin.kinds.monok.placement import MonokPlacement

        return MonokPlacement(self)

    def groups(self, record: Record) -> Mapping[str, str]:
        if record.id in MANAGED or record.id == IDENTITY:
            return {"type": "managed file"}
        return {"type": "history" if record.id.startswith("history/") else "file"}

    def problems(self, record: Record, *, ids: Container[str], now: datetime) -> Iterator[Problem]:
        if record.id in MANAGED and entries_of(record) is None:
            yield Problem(
                "unparsable-managed-file",
                "monok cannot read these files. It treats invalid JSON as empty, and overwrites it "
                "at its next update. Valid JSON of the wrong shape makes its calls fail. Back up "
                "the store now, then repair the files. Even a byte-order mark breaks one.",
                record.id,
            )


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
        record.id == _TAGS and not isinstance(document.pop("tags", None), dict)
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


def _old_texts(record: Record) -> Iterator[OldText]:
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


def time_of(entry: dict[str, Any]) -> datetime | None:
    return next(filter(None, (parse_time(entry.get(name)) for name in TIMES)), None)


MONOK = MonokFormat()
