"""Memedge's SQLite tables. A record is one row: its id is `table/key`, its fields the columns."""

import base64
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memadmin.model.format import Format, Placement, Problem
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Fields, Label, Layout, Record, digest

MAX_ROW_BYTES = 2_000_000  # a Durable Object's limit, which plain SQLite would not enforce
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, str]  # name: definition; the first is the key
    indexes: Mapping[str, str]  # name: what it covers
    text: str | None = None  # the column that holds a memory
    details: tuple[str, ...] = ()
    link: tuple[str, str] | None = None  # a column, and the table whose key it holds
    order: str = "rowid"


_KEY, _SERIAL = "TEXT PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT"
_TEXT, _INTEGER = "TEXT NOT NULL", "INTEGER NOT NULL"
_LEGACY = Table(
    {"purpose": _KEY, "text": _TEXT, "updated_at": _INTEGER},
    {"idx_updated_at": "updated_at DESC"},
    text="text",
    details=("purpose",),
)

# A table comes after any that it links to, and a parent summary before its children.
TABLES = {
    "agent_memory": _LEGACY,
    "agent_memory_legacy_backup": _LEGACY,
    "memory_blocks": Table(
        {
            "id": _KEY,
            "label": _TEXT,
            "content": _TEXT,
            "type": "TEXT NOT NULL CHECK(type IN ('core', 'archival'))",
            "updated_at": _INTEGER,
            "metadata": "TEXT",
        },
        {"idx_type_updated": "type, updated_at DESC", "idx_label": "label"},
        text="content",
        details=("label", "metadata"),
    ),
    "archival_memory": Table(
        {
            "id": _KEY,
            "content": _TEXT,
            "created_at": _INTEGER,
            "metadata": "TEXT",
            "vector_id": "TEXT",
        },
        {"idx_archival_created": "created_at DESC"},
        text="content",
        details=("metadata",),
    ),
    "memory_embeddings": Table(
        {"block_id": _KEY, "embedding": _TEXT, "updated_at": _INTEGER},
        {},
        link=("block_id", "memory_blocks"),
    ),
    "archival_embeddings": Table(
        {"entry_id": _KEY, "embedding": _TEXT, "updated_at": _INTEGER},
        {},
        link=("entry_id", "archival_memory"),
    ),
    "conversation_summaries": Table(
        {"id": _SERIAL, "summary": _TEXT, "created_at": _INTEGER, "message_count": _INTEGER},
        {"idx_created_at": "created_at DESC"},
        text="summary",
    ),
    "conversation_summaries_v2": Table(
        {
            "id": _SERIAL,
            "summary": _TEXT,
            "summary_level": _INTEGER,
            "message_count": _INTEGER,
            "parent_summary_id": "INTEGER REFERENCES conversation_summaries_v2(id)",
            "created_at": _INTEGER,
        },
        {"idx_level_created": "summary_level, created_at DESC", "idx_parent": "parent_summary_id"},
        text="summary",
        link=("parent_summary_id", "conversation_summaries_v2"),
        order="summary_level DESC, rowid",
    ),
}


def table_of(record_id: str) -> str:
    return record_id.partition("/")[0]


def to_field(value: object) -> object:
    """Return a column's value in a form that JSON can hold. Any column may hold a blob."""
    return {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value


def from_field(value: object) -> object:
    return base64.b64decode(value["base64"], validate=True) if isinstance(value, dict) else value


def _old_texts(record: Record) -> list[OldText]:
    table, row = TABLES[table_of(record.id)], record.fields
    if table.text is None or not isinstance(row[table.text], str):
        return []
    return old_text(record.id, row[table.text], {column: row[column] for column in table.details})


class MemedgeFormat(Format):
    name = "memedge"
    time_fields = ("created_at", "updated_at")
    keeps_other_versions = True
    old_copies = OldCopies(_old_texts)

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        columns = TABLES[table_of(record_id)].columns
        values = (record_id, *[fields[name] for name in columns])
        # Several times quicker than JSON, and as unambiguous.
        text = "".join([f"{len(v)}:{v}" if isinstance(v, str) else f"{v!r};" for v in values])
        return digest(text.encode("utf-8", "surrogatepass"))

    def placement(self) -> Placement:
        from memadmin.kinds.memedge.placement import MemedgePlacement

        return MemedgePlacement(self)

    def label(self, record: Record) -> Label:
        """Label a row by its key. A summary's key is only a number, so it keeps its table too."""
        table, _, key = record.id.partition("/")
        time = moment(record.fields.get("created_at", record.fields.get("updated_at")))
        return Label(record.id if TABLES[table].text == "summary" else key, time=time)

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        table = TABLES.get(table_of(record_id))
        return (
            table is not None
            and fields.keys() == table.columns.keys()
            and all(map(_is_storable, fields.values()))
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
            and _is_storable(table["sequence"])
            for name, table in layout.items()
        )

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": table_of(record.id)}

    def needs(self, record: Record) -> str | None:
        link = TABLES[table_of(record.id)].link
        if link is None or record.fields[link[0]] is None:
            return None
        return f"{link[1]}/{record.fields[link[0]]}"

    def can_have_parent(self, record_id: str) -> bool:
        return table_of(record_id) == "conversation_summaries_v2"

    def without_parent(self, record: Record) -> Record:
        return self.record(record.id, {**record.fields, "parent_summary_id": None})

    def problems(self, record: Record, *, ids: Container[str], now: datetime) -> Iterator[Problem]:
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
        elif TABLES[table].text is None and self.needs(record) not in ids:
            remedy = (
                "The block or entry of these embeddings is gone. Delete them, or a new block or "
                "entry with the same id will get the old embedding."
            )
            yield Problem("orphaned-embedding", remedy, record.id)


def moment(milliseconds: object) -> datetime | None:
    if isinstance(milliseconds, int) and 0 <= milliseconds < 10**14:
        return _EPOCH + timedelta(milliseconds=milliseconds)
    return None


def _is_storable(value: object) -> bool:
    if isinstance(value, dict):
        try:
            return isinstance(from_field(value), bytes)
        except (KeyError, TypeError, ValueError):
            return False
    return abs(value) < 1 << 63 if isinstance(value, int) else not isinstance(value, list)


MEMEDGE = MemedgeFormat()
