"""How OpenCode's rows are read, and where a memory goes. A copy's mark is in its `metadata`.

The server orders results by importance, and gives its own memories 3 unless told otherwise. A copy
gets less, and its real importance stays in the mark. Cleanup deletes stale `note` and `tool` rows
of such low importance, so no copy gets those categories.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.base import times
from memadmin.base.javascript import stringify, well_formed
from memadmin.kinds.opencode import findings
from memadmin.kinds.opencode.rows import (
    CONTENT_COLUMNS,
    EMBEDDING_INDEXES,
    TYPES,
    as_postgresql_shows,
    expiry_of,
    keyed_id,
    keyless_id,
    number_of,
    old_texts,
    stem_of,
)
from memadmin.model import marks, names, originals, splitting
from memadmin.model.format import Format, Site
from memadmin.model.format_parts import DerivedIds
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.old_copies import OldCopies
from memadmin.model.record import Fields, Label, Layout, Record, digest

_CATEGORY_FOR_KIND = {
    **dict.fromkeys(("profile", "user", "identity"), "profile"),
    **dict.fromkeys(("preference", "instruction", "feedback"), "preference"),
    **dict.fromkeys(("project", "task"), "project"),
    **dict.fromkeys(("lesson", "learning"), "lesson"),
    "decision": "decision",
    "transcript": "transcript",
    "summary": "summary",
}
_OTHER_CATEGORY = "imported"
_GLOBAL = "global"
_USUAL_IMPORTANCE = 3

# PostgreSQL refuses NUL, so a text that has one is percent-encoded, and its mark says so.
_NUL = re.compile(r"\x00|%(?=[0-9A-Fa-f]{2})")
# The unique index takes about 2,700 bytes of namespace, category and key together.
_LONGEST_KEY_BYTES = _LONGEST_NAMESPACE_BYTES = 1200
_PART_BYTES = 150_000  # little enough that its text-search vector stays under 1 MiB


class OpenCodeFormat(Format):
    name = "opencode"
    time_fields = ("created_at",)
    touch_fields = ("updated_at", "last_accessed_at", "last_confirmed_at")
    has_expiry = True
    keeps_other_versions = True
    splits_long_texts = True

    def __init__(self) -> None:
        self.derived_ids = DerivedIds(programs_id=number_of, stem=stem_of)
        self.problems = findings.problems
        self.advice = _advice
        self.with_text = self._with_text
        self.as_original = self._as_it_was
        self.old_copies = OldCopies(old_texts)

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        row = record.fields
        if not row["content"]:
            yield LeftOut(record.id, "empty")
            return
        metadata = marks.json_object(row["metadata"])
        text = names.unescape(row["content"]) if metadata.get("escaped") else row["content"]
        memory = marks.from_mark(metadata, text) or _as_original(row, metadata)
        confidence = marks.number_up_to(1, row["confidence"])
        memory = replace(
            memory,
            scope=None if row["namespace"] == _GLOBAL else row["namespace"],
            time=marks.known(times.parse_time(row["created_at"])),
            confidence=None if confidence == 1 else confidence,
            expires=expiry_of(row),
        )
        others = {name: row.get(name) for name in CONTENT_COLUMNS if name != "content"}
        yield memory if memory.marked else originals.with_rest(memory, others, _guess_row)

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.origin, NOT_TEXT)
            return
        if len(_namespace(memory).encode()) > _LONGEST_NAMESPACE_BYTES:
            yield Unfit(memory.origin, "its scope is too long for a namespace")
            return
        memory = replace(memory, text=well_formed(memory.text), raw=None)
        key = names.shorten(names.escape(memory.path or memory.name), _LONGEST_KEY_BYTES)
        keys = key, f"{key} ({names.short_hash(memory.origin)})"
        yield from ([self._row(memory, each)] for each in keys)
        # Sync gets to these places only if the store cannot index the whole text.
        if len(parts := splitting.split(memory, _PART_BYTES)) > 1:
            yield from ([self._row(part, each) for part in parts] for each in keys)

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(stringify([record_id, *[fields.get(name) for name in CONTENT_COLUMNS]]))

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return all(isinstance(fields.get(name), types) for name, types in TYPES.items())

    def is_valid_layout(self, layout: Layout) -> bool:
        return (
            isinstance(layout.get("sequence", 0), int)
            and isinstance(layout.get("dimensions", 0), int)
            and layout.get("embeddingIndex") in (None, *EMBEDDING_INDEXES)
        )

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": record.fields["category"], "namespace": record.fields["namespace"]}

    def label(self, record: Record) -> Label:
        """Label a row by its key, or by its number if it has none."""
        row = record.fields
        name = row.get("key") or str(row.get("id"))
        return Label(name, time=times.parse_time(row.get("created_at")))

    def context_of(self, record: Record) -> str | None:
        """The agent looks a row up by its key, as in `editor`. A copy's key is only its name."""
        row = record.fields
        return None if row["key"] is None or _is_a_copy(row) else record.id

    def edited(self, record: Record, fields: Fields) -> Record:
        if fields["key"] is not None:
            return super().edited(record, fields)
        return self.record(f"{keyless_id(fields)}/{record.id.rpartition('/')[2]}", fields)

    def _with_text(self, original: Record, text: str) -> Record | None:
        if "\0" in text or original.fields["key"] is None:  # a keyless row is known by its text
            return None
        return self.record(original.id, original.fields | {"content": text, "embedding": None})

    def _as_it_was(self, original: originals.Original, at: Site) -> Record | None:
        guessed = original.fields(_guess_row) | {"content": original.memory.text}
        row = {name: guessed.get(name) for name in CONTENT_COLUMNS}
        if not (self.is_valid("", row) and _is_storable(row)):
            return None
        if row["key"] is None:
            return self.record(f"{keyless_id(row)}/1", row) if original.key[:1] == "#" else None
        is_itself = _origin_of(row) == original.memory.origin
        return self.record(keyed_id(row), row) if is_itself else None

    def _row(self, memory: Memory, key: str) -> Record:
        mark = marks.mark_of(memory, without=("scope", "time", "confidence", "expires"))
        content = memory.text
        if "\0" in content:
            content, mark["escaped"] = names.escape(content, _NUL), True
        if memory.piece:
            key += f" (part {memory.piece.number})"
        time = as_postgresql_shows(memory.time or marks.NO_TIME)
        row = {
            "namespace": _namespace(memory),
            "category": _CATEGORY_FOR_KIND.get(memory.kind or "", _OTHER_CATEGORY),
            "key": key,
            "content": content,
            "metadata": json.dumps(_in_jsonb_order(mark), ensure_ascii=False),
            "importance": _importance(memory),
            "confidence": 1.0 if memory.confidence is None else float(memory.confidence),
            "created_at": time,
            "updated_at": time,
            "expires_at": memory.expires and as_postgresql_shows(memory.expires),
        }
        return self.record(keyed_id(row), row)


def _is_a_copy(row: Fields) -> bool:
    return marks.KEY in marks.json_object(row["metadata"])


def _origin_of(row: Fields) -> str:
    if row["key"] is None:  # an edit can change everything but its number and when it was made
        return f"opencode:#{row.get('id')}-{names.short_hash(row['created_at'])}"
    columns = row["namespace"], row["category"]
    start = "|".join(re.sub(r"[\\|]", r"\\\g<0>", column) for column in columns)
    return f"opencode:{start}|{row['key']}"


def _guess_row(memory: Memory) -> Fields:
    """Guess the columns, other than the text, of the row from which a memory came."""
    time = as_postgresql_shows(memory.time or marks.NO_TIME)
    metadata = _in_jsonb_order(originals.metadata_of(memory))
    return {
        "namespace": memory.scope or _GLOBAL,
        "category": memory.kind or "",
        "key": None if memory.origin.startswith("opencode:#") else memory.name,
        "metadata": json.dumps(metadata, ensure_ascii=False),
        "importance": _USUAL_IMPORTANCE if memory.importance is None else memory.importance,
        "confidence": 1.0 if memory.confidence is None else float(memory.confidence),
        "created_at": time,
        "updated_at": time,
        "last_confirmed_at": None,
        "expires_at": memory.expires and as_postgresql_shows(memory.expires),
    }


def _is_storable(row: Fields) -> bool:
    """Whether PostgreSQL would take the row, and give it back as it is."""
    moments = [row[name] for name in row if name.endswith("_at") and row[name] is not None]
    parsed = [times.parse_time(each) for each in moments]
    metadata = json.dumps(_in_jsonb_order(marks.json_object(row["metadata"])), ensure_ascii=False)
    return (
        moments == [each and as_postgresql_shows(each) for each in parsed]
        and row["metadata"] == metadata
        and not re.search(rb"\\u(0000|d[89a-f])", stringify(row))  # NUL, or half a character
        and 0 <= row["importance"] <= 10
        and marks.number_up_to(1, row["confidence"]) == row["confidence"]
        and len(keyed_id(row).encode()) <= _LONGEST_KEY_BYTES + _LONGEST_NAMESPACE_BYTES
    )


def _as_original(row: Fields, metadata: dict[str, object]) -> Memory:
    origin = _origin_of(row)
    if not metadata and row["metadata"] != "{}":
        metadata = {"metadata": row["metadata"]}  # it is not an object, but may hold text
    name = row["key"] or names.for_nameless(origin)
    memory = marks.with_metadata(Memory(origin, name, row["content"]), metadata)
    return replace(memory, kind=row["category"], importance=min(max(row["importance"], 0), 10))


def _namespace(memory: Memory) -> str:
    """Return the namespace for a memory's scope. Only a memory with no scope is global."""
    scope = well_formed(memory.scope or _GLOBAL).replace("\0", "\ufffd")
    return f"repo:{scope}" if scope.startswith("/") else scope


def _importance(memory: Memory) -> int:
    if memory.kind == "transcript":
        return 0
    is_minor = memory.importance is not None and memory.importance < _USUAL_IMPORTANCE
    return 1 if is_minor or memory.kind == "summary" else 2


def _in_jsonb_order(value: object) -> object:
    """Order keys as PostgreSQL does, so that a row is read back exactly as it was placed."""
    if not isinstance(value, dict):
        return value
    keys = sorted(value, key=lambda key: (len(data := well_formed(key).encode()), data))
    return {key: _in_jsonb_order(value[key]) for key in keys}


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if copies:
        yield (
            "If the server uses embeddings, call memory_backfill_embeddings with "
            "dry_run=false until it finds no candidates."
        )


OPENCODE = OpenCodeFormat()
