"""OpenCode Memory's table. A record is one row, and its fields are the columns.

Times, `metadata` and `embedding` are PostgreSQL's own text, so that nothing is rounded. A record
is known by its namespace, category and key, not by its number, which another database may have
given to another row.
"""

import math
import re
from collections.abc import Container, Iterator, Mapping
from datetime import UTC, datetime

from memadmin.base import times
from memadmin.base.javascript import stringify
from memadmin.model.format import Format, Part, Passage, Placement, Problem, memory_of
from memadmin.model.memory import Unfit
from memadmin.model.record import Fields, Label, Layout, Record, digest

EMBEDDING_INDEXES = ("hnsw", "ivfflat")

_IMPORTED = {
    "namespace": "global",
    "category": "imported",  # not note or tool, which cleanup deletes even with no expiry
    "metadata": '{"importedBy": "memadmin"}',
}
_RENAMED = re.compile(r"(^|-)imported-copy-[0-9a-f]{16}\Z")  # what `renamed` adds to a key
_NONE = type(None)
_TYPES: Mapping[str, tuple[type, ...]] = {
    "id": (int, _NONE),
    "namespace": (str,),
    "category": (str,),
    "key": (str, _NONE),
    "content": (str,),
    "metadata": (str,),
    "importance": (int,),
    "confidence": (int, float, str),  # text for NaN and infinity
    "created_at": (str,),
    "updated_at": (str,),
    "last_accessed_at": (str, _NONE),
    "access_count": (int, _NONE),
    "last_confirmed_at": (str, _NONE),
    "expires_at": (str, _NONE),
    "embedding": (str, _NONE),
}
# The columns that make up a row's content. A search changes the access columns and the backfill
# fills the embedding, but neither is an edit.
_CONTENT_COLUMNS = [
    n for n in _TYPES if n not in ("id", "last_accessed_at", "access_count", "embedding")
]

_DAY = 86_400
_PERMANENT = ("profile", "preference", "decision")


def keyed_id(fields: Fields) -> str:
    return stringify([fields["namespace"], fields["category"], fields["key"]]).decode()


def keyless_id(fields: Fields) -> str:
    """Return the id of a row that has no key. Identical rows get the same one.

    It has two hashes: first of the columns that `memory_confirm` does not change, then of all the
    content columns.
    """
    lasting = [fields[name] for name in ("namespace", "category", "created_at", "content")]
    everything = [fields.get(name) for name in _CONTENT_COLUMNS]
    return "keyless/" + "/".join(digest(stringify(e))[:8].hex() for e in (lasting, everything))


class OpenCodeFormat(Format):
    name = "opencode"
    lost_fields = (
        *("id", "importance", "confidence", "updated_at", "last_accessed_at", "access_count"),
        *("last_confirmed_at", "expires_at", "embedding"),
    )
    time_fields = ("created_at",)
    copy_places_as_sync = False
    has_expiry = True

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(stringify([record_id, *[fields.get(name) for name in _CONTENT_COLUMNS]]))

    def memories(self, record: Record, *, now: datetime) -> Iterator[Part]:
        row = record.fields
        if row.get("key"):  # a renamed row holds the same memory as its original
            row = row | {"key": _RENAMED.sub("", row["key"])}
        imported = _IMPORTED.items() <= row.items()  # then those columns say nothing of the memory
        shown = () if imported else ("namespace", "category", "key", "metadata")
        yield memory_of(
            str(row.get("id")),
            row.get("key") or row["category"],
            row["content"],
            {name: row.get(name) for name in shown},
            time=times.parse_time(row["created_at"]),
            expired=_seconds(row.get("expires_at"), math.inf) <= now.timestamp(),
        )

    def place(self, memory: Passage, *, now: datetime) -> Record | Unfit:
        if "\0" in memory.text:
            return Unfit(memory.name, "it holds NUL, which PostgreSQL refuses")
        time = as_postgresql_shows(memory.time or now)
        row = {
            **_IMPORTED,
            "key": memory.key,
            "content": memory.text,
            "importance": 3,  # the server's default, which is above cleanup's
            "confidence": 1.0,
            "created_at": time,
            "updated_at": time,
        }
        return self.record(keyed_id(row), row)

    def edited(self, record: Record, fields: Fields) -> Record:
        if fields["key"] is not None:
            return super().edited(record, fields)
        return self.record(f"{keyless_id(fields)}/{record.id.rpartition('/')[2]}", fields)

    def renamed(self, record: Record, memory: Passage) -> Record:
        ending = f"imported-copy-{memory.key[-16:]}"
        key = "-".join(filter(None, (_RENAMED.sub("", record.fields.get("key") or ""), ending)))
        row = record.fields | {"key": key, "embedding": None}  # the embedding covers the key
        return self.record(keyed_id(row), row)

    def placement(self) -> Placement:
        from memadmin.kinds.opencode.placement import OpenCodePlacement

        return OpenCodePlacement(self)

    def label(self, record: Record) -> Label:
        """Label a row by its key, or by its number if it has none."""
        row = record.fields
        name = row.get("key") or str(row.get("id"))
        return Label(name, time=times.parse_time(row.get("created_at")))

    def stem(self, record_id: str) -> str:
        return record_id.rsplit("/", 2)[0] if record_id.startswith("keyless/") else record_id

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return all(isinstance(fields.get(name), types) for name, types in _TYPES.items())

    def is_valid_layout(self, layout: Layout) -> bool:
        return (
            isinstance(layout.get("sequence", 0), int)
            and isinstance(layout.get("dimensions", 0), int)
            and layout.get("embeddingIndex") in (None, *EMBEDDING_INDEXES)
        )

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": record.fields["category"], "namespace": record.fields["namespace"]}

    def problems(self, record: Record, *, ids: Container[str], now: datetime) -> Iterator[Problem]:
        """Apply the server's cleanup and review rules, with default settings and no row limit."""
        row, name, today = record.fields, str(record.fields.get("id")), now.timestamp()
        category = row["category"]
        created, updated = _seconds(row["created_at"], 0), _seconds(row["updated_at"], 0)
        expires = _seconds(row.get("expires_at"), math.inf)
        accessed = _seconds(row.get("last_accessed_at"), -math.inf)
        confirmed = _seconds(row.get("last_confirmed_at"), -math.inf)

        stale = max(updated, accessed) < today - 30 * _DAY
        if expires < today or (category in ("note", "tool") and row["importance"] <= 2 and stale):
            remedy = (
                "memory_cleanup will delete these for good. To keep one, clear its expiry or "
                "raise its importance with memory_update."
            )
            yield Problem("cleanup-candidate", remedy, name, (row["importance"], updated))
        doubted = confirmed < today - 90 * _DAY or float(row["confidence"]) < 0.8
        if expires > today and category in (*_PERMANENT, "project") and doubted:
            remedy = "Check that each is still true, then call memory_confirm or memory_update."
            yield Problem("review-candidate", remedy, name, (confirmed, updated))
        # The server set the expiry when the row was last added, which was between its creation and
        # its last update. Five minutes are allowed for a difference between clocks.
        if category in _PERMANENT and created - 300 <= expires - 30 * _DAY <= updated + 300:
            remedy = (
                "These categories are documented as permanent, but the server gives them 30 days "
                "unless told otherwise. Set expires_at to null with memory_update."
            )
            yield Problem("permanent-with-expiry", remedy, name)


def as_postgresql_shows(moment: datetime) -> str:
    """Format a time as PostgreSQL does, so that a new row reads back with the same fields."""
    text = moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")
    return text.rstrip("0").removesuffix(".") + "+00:00"


def _seconds(time: str | None, if_absent: float) -> float:
    if moment := times.parse_time(time):
        return moment.timestamp()
    if time is None:
        return if_absent
    return -math.inf if time.startswith("-") or time.endswith("BC") else math.inf


OPENCODE = OpenCodeFormat()
