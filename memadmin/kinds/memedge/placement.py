"""Where sync puts memories in Memedge. The mark is in a row's `metadata`.

A profile or an identity fills its standard block, which every prompt shows. The rest is archival,
with its name in the content, since search reads nothing else.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from memadmin.base.javascript import well_formed
from memadmin.kinds.memedge.format import MAX_ROW_BYTES, TABLES, moment, table_of
from memadmin.model import marks, names, splitting
from memadmin.model.format import Format, Placement
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.record import Fields, Record, digest

_BLOCKS, _ARCHIVAL = "memory_blocks", "archival_memory"
_SUMMARIES = ("conversation_summaries", "conversation_summaries_v2")
_BLOCK_FOR_KIND = {"profile": "human", "user": "human", "identity": "persona"}
_KIND_OF_BLOCK = {"human": "profile", "persona": "identity"}
_ROOM_FOR_OTHER_COLUMNS = 1000


class MemedgePlacement(Placement):
    def __init__(self, format: Format) -> None:
        self._format = format

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        column = TABLES[table_of(record.id)].text
        if column is None:
            yield LeftOut(record.id, "an embedding")
        elif not isinstance(record.fields[column], str):
            yield Unfit(record.id, "not text")
        elif not (content := well_formed(record.fields[column])):
            yield LeftOut(record.id, "empty")
        else:
            yield _as_copy(record, content) or _as_original(record, content)

    def may_be_part(self, record: Record) -> bool:
        return marks.KEY in str(record.fields.get("metadata"))

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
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

    def lost_fields(self, memory: Memory) -> Iterator[str]:
        return iter(())  # the metadata holds them all

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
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

    def travels_whole(self, record: Record) -> bool:
        """Whether the row can go unchanged to another Memedge file.

        A summary cannot, because its number means nothing there. An embedding need not, because the
        backfill makes it again.
        """
        table = table_of(record.id)
        return TABLES[table].text is not None and table not in _SUMMARIES

    def with_text(self, original: Record, text: str) -> Record | None:
        column = TABLES[table_of(original.id)].text
        if column is None or len(text.encode()) > MAX_ROW_BYTES - _ROOM_FOR_OTHER_COLUMNS:
            return None
        return self._format.record(original.id, original.fields | {column: text})

    def is_vacant(self, record: Record) -> bool:
        """Whether this is an empty block that a copy may fill. An emptied copy is an edit."""
        content = record.fields.get("content")
        is_empty = isinstance(content, str) and not content.strip()
        return table_of(record.id) == _BLOCKS and is_empty and not bears_mark(record)

    def _block(self, block_id: str, memory: Memory) -> Record:
        row = {
            "id": block_id,
            "label": block_id.capitalize(),
            "content": memory.text.join(_surroundings(_mark(memory), _BLOCKS)),
            "type": "core",
            "updated_at": _milliseconds(memory),
            "metadata": _metadata(memory),
        }
        return self._format.record(f"{_BLOCKS}/{block_id}", row)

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
        return self._format.record(f"{_ARCHIVAL}/{row['id']}", row)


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
    row, origin = record.fields, f"memedge:{record.id}"
    if table == _BLOCKS:
        name, kind = str(row["label"] or key), _KIND_OF_BLOCK.get(key, "note")
    elif table == _ARCHIVAL:
        name, kind = names.from_opening_words(content, otherwise=key), "note"
    elif table in _SUMMARIES:
        name, kind = f"conversation {key}", "summary"
        origin += f"/{row['created_at']}"  # another database gives the number to another summary
    else:
        name, kind = key, "note"
    metadata = marks.json_object(row.get("metadata"))
    if not metadata and isinstance(row.get("metadata"), str) and row["metadata"] != "{}":
        metadata = {"metadata": row["metadata"]}  # it is not an object, but may hold text
    memory = Memory(
        origin, well_formed(name) or kind, content, kind=kind, time=moment(_time_column(row))
    )
    return marks.with_metadata(memory, metadata)


def _time_column(row: Fields) -> object:
    return row.get("created_at", row.get("updated_at"))


def _milliseconds(memory: Memory) -> int:
    return ((memory.time or marks.NO_TIME) - marks.NO_TIME) // timedelta(milliseconds=1)
