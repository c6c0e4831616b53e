"""Memedge's SQLite tables. A record is one row: its id is `table/key`, its fields the columns."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memadmin.model.record import Record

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


def moment(milliseconds: object) -> datetime | None:
    if isinstance(milliseconds, int) and 0 <= milliseconds < 10**14:
        return _EPOCH + timedelta(milliseconds=milliseconds)
    return None


def is_storable(value: object) -> bool:
    if isinstance(value, dict):
        try:
            return isinstance(from_field(value), bytes)
        except (KeyError, TypeError, ValueError):
            return False
    return abs(value) < 1 << 63 if isinstance(value, int) else not isinstance(value, list)


def parent_of(record: Record) -> str | None:
    link = TABLES[table_of(record.id)].link
    if link is None or record.fields[link[0]] is None:
        return None
    return f"{link[1]}/{record.fields[link[0]]}"
