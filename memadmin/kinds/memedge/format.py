"""How Memedge's rows are read, and where a memory goes. A copy's mark is in its `metadata`.

A profile or an identity fills its standard block, which every prompt shows. The rest is archival,
with its name in the content, since search reads nothing else.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime, timedelta

from memadmin.base import json_input
from memadmin.base.javascript import well_formed
from memadmin.kinds.memedge.tables import TABLES, is_storable, moment, parent_of, table_of
from memadmin.model import marks, names, originals, splitting
from memadmin.model.entries import Entries, Entry, Outline, Trimmed
from memadmin.model.format import Format, Problem, Site
from memadmin.model.format_parts import Family
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit, Vacant
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Fields, Label, Layout, Record, digest

MAX_ROW_BYTES = 2_000_000  # a Durable Object's limit, which plain SQLite would not enforce

_BLOCKS, _ARCHIVAL = "memory_blocks", "archival_memory"
_SUMMARIES = ("conversation_summaries", "conversation_summaries_v2")
_BLOCK_FOR_KIND = {"profile": "human", "user": "human", "identity": "persona"}
_KIND_OF_BLOCK = {"human": "profile", "persona": "identity"}
_ROOM_FOR_OTHER_COLUMNS = 1000
_DIMENSIONS = 768


class MemedgeFormat(Format):
    name = "memedge"
    time_fields = ("created_at", "updated_at")
    keeps_other_versions = True
    splits_long_texts = True

    def __init__(self) -> None:
        self.entries = _BlockEntries(self)
        self.family = _Links(self)
        self.problems = _problems
        self.advice = _advice
        self.with_text = self._with_text
        self.as_original = self._as_it_was
        self.moved = _moved
        self.old_copies = OldCopies(_old_texts)

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        column = TABLES[table_of(record.id)].text
        if column is None:
            yield LeftOut(record.id, "an embedding")
        elif not isinstance(record.fields[column], str):
            yield Unfit(record.id, "not text")
        elif _is_vacant(record):
            yield Vacant(record.id, "empty")
        elif not (content := well_formed(record.fields[column])):
            yield LeftOut(record.id, "empty")
        else:
            yield _as_copy(record, content) or _as_original(record, content)

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.origin, NOT_TEXT)
            return
        memory = replace(memory, text=well_formed(memory.text), raw=None)
        around_the_text = _metadata(memory) + "".join(_surroundings(_mark(memory), _ARCHIVAL))
        room = MAX_ROW_BYTES - _ROOM_FOR_OTHER_COLUMNS - len(around_the_text.encode())
        if room < MAX_ROW_BYTES // 2:
            yield Unfit(memory.origin, "its details leave too little of a row's limit of 2 MB")
            return
        parts = splitting.split(memory, room)
        # Every prompt shows a block, so it is no place for what is limited in scope or in time.
        block = _BLOCK_FOR_KIND.get(memory.kind or "")
        if block and len(parts) == 1 and not memory.scope and not memory.expires:
            yield [self._block(block, memory)]
        yield [self._archival_entry(part) for part in parts]

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        columns = TABLES[table_of(record_id)].columns
        values = (record_id, *[fields[name] for name in columns])
        # Several times quicker than JSON, and as unambiguous.
        text = "".join([f"{len(v)}:{v}" if isinstance(v, str) else f"{v!r};" for v in values])
        return digest(text.encode("utf-8", "surrogatepass"))

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        table = TABLES.get(table_of(record_id))
        return (
            table is not None
            and fields.keys() == table.columns.keys()
            and all(map(is_storable, fields.values()))
        )

    def is_valid_layout(self, layout: Layout) -> bool:
        """Whether a layout has the form {table: {"indexes": [names], "sequence": number}}.

        It may only name tables and indexes. Their definitions always come from `TABLES`.
        """
        return all(
            name in TABLES
            and isinstance(table, dict)
            and isinstance(table.get("indexes"), list)
            and all(str(index) in TABLES[name].indexes for index in table["indexes"])
            and isinstance(table.get("sequence"), int)
            and is_storable(table["sequence"])
            for name, table in layout.items()
        )

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": table_of(record.id)}

    def label(self, record: Record) -> Label:
        """Label a row by its key. A summary's key is only a number, so it keeps its table too."""
        table, _, key = record.id.partition("/")
        time = moment(record.fields.get("created_at", record.fields.get("updated_at")))
        return Label(record.id if TABLES[table].text == "summary" else key, time=time)

    def context_of(self, record: Record) -> str | None:
        """A block, a legacy row and a summary are each about what their key names."""
        return None if table_of(record.id) == _ARCHIVAL else record.id

    def _with_text(self, original: Record, text: str) -> Record | None:
        column = TABLES[table_of(original.id)].text
        if column is None or len(text.encode()) > MAX_ROW_BYTES - _ROOM_FOR_OTHER_COLUMNS:
            return None
        return self.record(original.id, original.fields | {column: text})

    def _as_it_was(self, original: originals.Original, at: Site) -> Record | None:
        table = TABLES.get(table_of(original.key))
        if not (table and table.text):
            return None
        fields = original.fields(_guess_row) | {table.text: original.memory.text}
        record_id = f"{table_of(original.key)}/{fields.get(next(iter(table.columns)))}"
        is_valid = self.is_valid(record_id, fields) and all(
            isinstance(fields[name], int if rule.startswith("INTEGER") else str)
            or (fields[name] is None and "NOT NULL" not in rule and "KEY" not in rule)
            for name, rule in table.columns.items()
        )
        has_a_known_type = fields.get("type", "core") in ("core", "archival")
        if not (is_valid and has_a_known_type and _has_readable_metadata(fields)):
            return None
        if table_of(record_id) != _ARCHIVAL and at.listed and record_id not in at.listed:
            return None  # in a store that is in use, it would join the prompt or the history
        row = self.record(record_id, fields)
        fits = len(repr(fields).encode()) <= MAX_ROW_BYTES
        return row if fits and _origin_of(row) == original.memory.origin else None

    def _block(self, block_id: str, memory: Memory) -> Record:
        row = {
            "id": block_id,
            "label": block_id.capitalize(),
            "content": memory.text.join(_surroundings(_mark(memory), _BLOCKS)),
            "type": "core",
            "updated_at": _milliseconds(memory),
            "metadata": _metadata(memory),
        }
        return self.record(f"{_BLOCKS}/{block_id}", row)

    def _archival_entry(self, memory: Memory) -> Record:
        origin = digest(memory.origin.encode("utf-8", "surrogatepass"))[:6].hex()
        part = f"_part{memory.piece.number}" if memory.piece else ""
        row = {
            "id": f"memadmin_{names.slug(memory.name)}_{origin}{part}",
            "content": memory.text.join(_surroundings(_mark(memory), _ARCHIVAL)),
            "created_at": _milliseconds(memory),
            "metadata": _metadata(memory),
            "vector_id": None,
        }
        return self.record(f"{_ARCHIVAL}/{row['id']}", row)


class _BlockEntries(Entries):
    """A block, such as `human`, gathers many facts."""

    def __init__(self, format: Format) -> None:
        self._format = format

    def of(self, record: Record) -> Sequence[Entry]:
        content = record.fields["content"] if table_of(record.id) == _BLOCKS else None
        is_the_agents = isinstance(content, str) and not _as_copy(record, content)
        return Outline(str(content)).entries() if is_the_agents else []

    def without(self, record: Record, positions: Set[int]) -> Trimmed | None:
        outline = Outline(record.fields["content"])
        if not (rest := outline.without(positions)):
            return None
        edited = self._format.record(record.id, record.fields | {"content": rest.text()})
        return Trimmed(edited, len(outline) - len(rest), len(outline))


class _Links(Family):
    """An embedding belongs to its block or entry, and a summary to the summary above it."""

    def __init__(self, format: Format) -> None:
        self._record = format.record

    def parent_of(self, record: Record) -> str | None:
        return parent_of(record)

    def may_outlive_parent(self, record_id: str) -> bool:
        return table_of(record_id) == "conversation_summaries_v2"

    def without_parent(self, record: Record) -> Record:
        return self._record(record.id, {**record.fields, "parent_summary_id": None})


def _moved(record: Record, source: Site, target: Site) -> Record | None:
    """A summary's number means nothing in another file, and the backfill makes embeddings anew."""
    table = table_of(record.id)
    return record if TABLES[table].text is not None and table not in _SUMMARIES else None


def _is_vacant(record: Record) -> bool:
    """Whether this is an empty block that a copy may fill. An emptied copy is an edit."""
    is_block = table_of(record.id) == _BLOCKS
    return is_block and not record.fields["content"].strip() and not bears_mark(record)


def bears_mark(record: Record) -> bool:
    return marks.KEY in marks.json_object(record.fields.get("metadata"))


def _mark(memory: Memory) -> marks.Mark:
    return marks.mark_of(memory, without=("time",))


def _metadata(memory: Memory) -> str:
    return json.dumps(_mark(memory), ensure_ascii=False, separators=(",", ":"))


def _surroundings(mark: marks.Mark, table: str) -> tuple[str, str]:
    """Return what stands before and after a copy's text, for the agent to read and search."""
    before = "" if table == _BLOCKS else f"{mark.get('path') or mark.get('name')}\n\n"
    if "path" in mark:  # a file's own front matter says the rest
        return before, ""
    details = mark.get("details")
    shown = {"scope": mark.get("scope"), "tags": ", ".join(marks.tags_of(mark.get("tags")))}
    labelled = [*shown.items(), *(details.items() if isinstance(details, dict) else ())]
    lines = "".join(f"\n{label}: {value}" for label, value in labelled if value)
    return before, lines and f"\n{lines}"


def _as_copy(record: Record, content: str) -> Memory | None:
    mark = marks.json_object(record.fields.get("metadata"))
    if marks.KEY not in mark:
        return None
    before, after = _surroundings(mark, table_of(record.id))
    copy = marks.from_mark(mark, content.removeprefix(before).removesuffix(after))
    return copy and replace(copy, time=marks.known(moment(_time_column(record.fields))))


def _as_original(record: Record, content: str) -> Memory:
    table, _, key = record.id.partition("/")
    row, origin = record.fields, _origin_of(record)
    if table == _BLOCKS:
        name, kind = str(row["label"] or key), _KIND_OF_BLOCK.get(key, "note")
    elif table == _ARCHIVAL:
        name, kind = names.for_nameless(origin), "note"
    elif table in _SUMMARIES:
        name, kind = f"conversation {key}", "summary"
    else:
        name, kind = key, "note"
    metadata = marks.json_object(row.get("metadata"))
    if not metadata and isinstance(row.get("metadata"), str) and row["metadata"] != "{}":
        metadata = {"metadata": row["metadata"]}  # it is not an object, but may hold text
    memory = Memory(
        origin, well_formed(name) or kind, content, kind=kind, time=moment(_time_column(row))
    )
    others = {name: value for name, value in row.items() if name != TABLES[table].text}
    return originals.with_rest(marks.with_metadata(memory, metadata), others, _guess_row)


def _origin_of(record: Record) -> str:
    """A summary's number is not enough, since another database gives it to another summary."""
    is_summary = table_of(record.id) in _SUMMARIES
    return f"memedge:{record.id}" + (f"/{record.fields['created_at']}" if is_summary else "")


def _guess_row(memory: Memory) -> Fields:
    """Guess the columns, other than the text, of the row from which a memory came."""
    table, _, key = memory.origin.removeprefix("memedge:").partition("/")
    time = _milliseconds(memory)
    metadata = json.dumps(originals.metadata_of(memory), ensure_ascii=False, separators=(",", ":"))
    usual: Fields = {"id": key, "purpose": key, "created_at": time, "updated_at": time}
    usual |= {"label": memory.name, "type": "core", "metadata": metadata, "vector_id": None}
    if table in _SUMMARIES:  # its mark must have the numbers
        usual = {"parent_summary_id": None}
    return {name: usual[name] for name in TABLES[table].columns if name in usual}


def _time_column(row: Fields) -> object:
    return row.get("created_at", row.get("updated_at"))


def _milliseconds(memory: Memory) -> int:
    return ((memory.time or marks.NO_TIME) - marks.NO_TIME) // timedelta(milliseconds=1)


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    table = table_of(record.id)
    if table == "agent_memory":
        yield Problem(
            "unmigrated-legacy-row",
            "These rows are still in Memedge's old table. Have your application call Memedge's "
            "legacy migration, even if Memedge says that none is needed: it says so as soon as "
            "any block exists. If the table agent_memory_legacy_backup exists, back it up and "
            "move it away first, or each run of the migration appends these rows again.",
            record.id,
        )
    elif TABLES[table].text is None and parent_of(record) not in ids:
        remedy = (
            "The block or entry of these embeddings is gone. Delete them, or a new block or "
            "entry with the same id will get the old embedding."
        )
        yield Problem("orphaned-embedding", remedy, record.id)
    elif TABLES[table].text is None and not _is_an_embedding(record.fields["embedding"]):
        remedy = (
            f"These are not lists of {_DIMENSIONS} numbers, and one such embedding makes every "
            "search by meaning fail. Delete them, and run Memedge's embedding backfill."
        )
        yield Problem("vector-size", remedy, record.id)
    if not _has_readable_metadata(record.fields):
        remedy = (
            "The metadata of these rows is not JSON, so Memedge cannot list their table at all. "
            "Correct it, or set it to {}."
        )
        yield Problem("unparsable-metadata", remedy, record.id)


def _is_an_embedding(column: object) -> bool:
    numbers = _parsed(column)
    return isinstance(numbers, list) and len(numbers) == _DIMENSIONS


def _has_readable_metadata(row: Fields) -> bool:
    return row.get("metadata") in (None, "", "null") or _parsed(row["metadata"]) is not None


def _parsed(column: object) -> object:
    try:
        return json_input.loads(column) if isinstance(column, str) else None
    except ValueError:
        return None


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    prefix = f"{_BLOCKS}/"
    blocks = sorted(each.removeprefix(prefix) for each in copies if each.startswith(prefix))
    if standard := [block for block in blocks if block in _KIND_OF_BLOCK]:
        noun = "block" if len(standard) == 1 else "blocks"
        yield f"Every prompt shows the {' and '.join(standard)} {noun}."
    if any(table_of(each) == _ARCHIVAL for each in copies):
        yield (
            "The agent finds the copies in Memedge's archival memory by searching for their "
            "names or their text."
        )
    if copies:
        yield (
            "If Memedge is running, restart it, because it caches its memory. Then have your "
            "application run Memedge's embedding backfill, which indexes new entries for "
            "search by meaning. Until then, only a search by words finds the copies."
        )


def _old_texts(record: Record) -> list[OldText]:
    table, row = TABLES[table_of(record.id)], record.fields
    if table.text is None or not isinstance(row[table.text], str):
        return []
    return old_text(record.id, row[table.text], {column: row[column] for column in table.details})


MEMEDGE = MemedgeFormat()
