"""What LangGraph's two back ends share: checking the schema, and turning rows into records."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memadmin.base.times import parse_time
from memadmin.kinds.langgraph.format import COLUMNS, LANGGRAPH, TIMES, VECTOR_COLUMNS, id_of
from memadmin.kinds.shared.vectors.tables import not_understood
from memadmin.model.record import Fields, Record

_EXPECTED = {"store": COLUMNS, "store_vectors": VECTOR_COLUMNS}
MIGRATIONS_OF = {"store": "store_migrations", "store_vectors": "vector_migrations"}
ITEMS_WITHOUT_A_VECTOR = """
SELECT prefix, key FROM store WHERE NOT EXISTS (
    SELECT 1 FROM store_vectors AS v
    WHERE v.prefix = store.prefix AND v.key = store.key AND embedding IS NOT NULL
)
"""
ALL_ITEMS = "SELECT prefix, key FROM store"
CHECKPOINTS = (
    "If the application uses a checkpointer, its saved conversations may quote these memories. "
    "Delete those threads with its delete_thread."
)


class VectorRow(NamedTuple):
    """A row of `store_vectors`, without its item's prefix and key."""

    path: str
    vector: str
    created_at: object
    updated_at: object


def check_schema(
    table: str,
    columns: Collection[str],
    version: object,
    *,
    newest: int,
    where: str,
    may_lack: Sequence[str] = (),
) -> None:
    """Refuse a table that memadmin does not know. `version` is its last applied migration."""
    what = f"the table {table} of {where}"
    if version is not None and not (isinstance(version, int) and version <= newest):
        why = f"its schema is version {version}, and the last that memadmin knows is {newest}"
        raise not_understood(what, why)
    lacking = [name for name in _EXPECTED[table] if name not in columns]
    if lacking and lacking != list(may_lack):
        raise not_understood(what, f"it lacks the columns {', '.join(lacking)}")
    if added := [name for name in columns if name not in _EXPECTED[table]]:
        raise not_understood(what, f"it has the unknown columns {', '.join(added)}")


def record_of(row: Sequence[object], found: Iterable[VectorRow], *, where: str) -> Record:
    """Return the record for an item and its vectors. `row` has the values of `COLUMNS`."""
    fields: Fields = dict(zip(COLUMNS, row, strict=True))
    fields |= {name: _iso(fields[name]) for name in TIMES} | {"vectors": {}, "vector_times": {}}
    for path, vector, *times in found:
        fields["vectors"][path] = vector
        fields["vector_times"][path] = [_iso(each) for each in times]
    record_id = id_of(str(fields["prefix"]), str(fields["key"]))
    if not LANGGRAPH.is_valid(record_id, fields):
        why = "a time or a vector is not valid"
        why = why if isinstance(fields["value"], dict) else "its value is not a JSON object"
        raise not_understood(f"the item {record_id} of {where}", why)
    return LANGGRAPH.record(record_id, fields)


def vector_rows(record: Record) -> Iterator[VectorRow]:
    """Yield a row for each vector. One that memadmin has just computed gets its item's times."""
    fields = record.fields
    for path, vector in fields["vectors"].items():
        times = fields.get("vector_times", {}).get(path) or [fields["updated_at"]] * 2
        yield VectorRow(path, vector, *times)


def _iso(value: object) -> object:
    """Return a time in one spelling. Anything else stays as it is."""
    moment = value.astimezone(UTC) if isinstance(value, datetime) else parse_time(value)
    return moment.isoformat() if moment else value
