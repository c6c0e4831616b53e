"""OpenCode Memory's table. A record is one row, and its fields are the columns.

Times, `metadata` and `embedding` are PostgreSQL's own text, so that nothing is rounded. A record
is known by its namespace, category and key, not by its number, which another database may have
given to another row.
"""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime

from memadmin.base import times
from memadmin.base.javascript import stringify
from memadmin.model import marks
from memadmin.model.old_copies import OldText, old_text
from memadmin.model.record import Fields, Record, digest

EMBEDDING_INDEXES = ("hnsw", "ivfflat")
_NONE = type(None)
TYPES: Mapping[str, tuple[type, ...]] = {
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
CONTENT_COLUMNS = [
    n for n in TYPES if n not in ("id", "last_accessed_at", "access_count", "embedding")
]

_COLUMNS_OF_AN_OLD_COPY = {
    "namespace": "global",
    "category": "imported",
    "metadata": '{"importedBy": "memadmin"}',
}
_END_OF_AN_OLD_COPYS_KEY = re.compile(r"(^|-)imported-copy-[0-9a-f]{16}\Z")


def keyed_id(fields: Fields) -> str:
    return stringify([fields["namespace"], fields["category"], fields["key"]]).decode()


def keyless_id(fields: Fields) -> str:
    """Return the id of a row that has no key. Identical rows get the same one.

    It has two hashes: first of the columns that `memory_confirm` does not change, then of all the
    content columns.
    """
    lasting = [fields[name] for name in ("namespace", "category", "created_at", "content")]
    everything = [fields.get(name) for name in CONTENT_COLUMNS]
    return "keyless/" + "/".join(digest(stringify(e))[:8].hex() for e in (lasting, everything))


def stem_of(record_id: str) -> str:
    return record_id.rsplit("/", 2)[0] if record_id.startswith("keyless/") else record_id


def number_of(record: Record) -> str:
    return str(record.fields.get("id"))


def as_postgresql_shows(moment: datetime) -> str:
    """Format a time as PostgreSQL does, so that a new row reads back with the same fields."""
    text = moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")
    return text.rstrip("0").removesuffix(".") + "+00:00"


def expiry_of(row: Fields) -> datetime | None:
    is_before_any_date = seconds(row.get("expires_at"), math.inf) == -math.inf
    return marks.NO_TIME if is_before_any_date else times.parse_time(row.get("expires_at"))


def seconds(time: str | None, if_absent: float) -> float:
    if moment := times.parse_time(time):
        return moment.timestamp()
    if time is None:
        return if_absent
    return -math.inf if time.startswith("-") or time.endswith("BC") else math.inf


def old_texts(record: Record) -> list[OldText]:
    row = record.fields
    details = {name: row.get(name) for name in ("namespace", "category", "key", "metadata")}
    details["key"] = _END_OF_AN_OLD_COPYS_KEY.sub("", row.get("key") or "")
    is_old_copy = _COLUMNS_OF_AN_OLD_COPY.items() <= row.items()
    return old_text(str(row.get("id")), row["content"], None if is_old_copy else details)
