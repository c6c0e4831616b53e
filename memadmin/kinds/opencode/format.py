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
from memadmin.model import marks
from memadmin.model.format import Format, Placement, Problem
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Fields, Label, Layout, Record, digest

EMBEDDING_INDEXES = ("hnsw", "ivfflat")

_COLUMNS_OF_AN_OLD_COPY = {
    "namespace": "global",
    "category": "imported",
    "metadata": '{"importedBy": "memadmin"}',
}
_END_OF_AN_OLD_COPYS_KEY = re.compile(r"(^|-)imported-copy-[0-9a-f]{16}\Z")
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


def _old_texts(record: Record) -> list[OldText]:
    row = record.fields
    details = {name: row.get(name) for name in ("namespace", "category", "key", "metadata")}
    details["key"] = _END_OF_AN_OLD_COPYS_KEY.sub("", row.get("key") or "")
    is_old_copy = _COLUMNS_OF_AN_OLD_COPY.items() <= row.items()
    return old_text(str(row.get("id")), row["content"], None if is_old_copy else details)


class OpenCodeFormat(Format):
    name = "opencode"
    time_fields = ("created_at",)
    has_expiry = True
    keeps_other_versions = True
    old_copies = OldCopies(_old_texts)

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(stringify([record_id, *[fields.get(name) for name in _CONTENT_COLUMNS]]))

    def edited(self, record: Record, fields: Fields) -> Record:
        if fields["key"] is not None:
            return super().edited(record, fields)
        return self.record(f"{keyless_id(fields)}/{record.id.rpartition('/')[2]}", fields)

    def placement(self) -> Placement:
        from memadmin.kinds.opencode.placement import OpenCodePlacement

        return OpenCodePlacement(self)

    def label(self, record: Record) -> Label:
        """Label a row by its key, or by its number if it has none."""
        row = record.fields
        name = row.get("key") or str(row.get("id"))
        return Label(name, time=times.parse_time(row.get("created_at")))

    def shown_id(self, record: Record) -> str:
        return str(record.fields.get("id"))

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


def expiry_of(row: Fields) -> datetime | None:
    is_before_any_date = _seconds(row.get("expires_at"), math.inf) == -math.inf
    return marks.NO_TIME if is_before_any_date else times.parse_time(row.get("expires_at"))


def _seconds(time: str | None, if_absent: float) -> float:
    if moment := times.parse_time(time):
        return moment.timestamp()
    if time is None:
        return if_absent
    return -math.inf if time.startswith("-") or time.endswith("BC") else math.inf


OPENCODE = OpenCodeFormat()
