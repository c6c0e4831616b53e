"""A Mem0 collection in PostgreSQL with pgvector: one table of `id`, `vector` and `payload`."""

from collections.abc import Callable, Iterator, Sequence

from psycopg.sql import SQL, Composed, Identifier, Literal

from memadmin.base.javascript import stringify
from memadmin.kinds.mem0 import collections
from memadmin.kinds.mem0.collections import Collection
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.mem0.payloads import is_payload
from memadmin.kinds.shared.vectors.postgres_tables import PostgresTables, Vector, vector_from
from memadmin.kinds.shared.vectors.tables import not_understood
from memadmin.kinds.store import WriteCheck, Writes
from memadmin.model import vectors
from memadmin.model.record import Layout, Record

_TYPES = {"id": "uuid", "vector": "vector", "payload": "jsonb"}
_MOST_DIMENSIONS_FOR_HNSW = 2000
_COLLECTIONS = """
SELECT relname::text FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relkind IN ('r', 'p') AND pg_table_is_visible(pg_class.oid) AND NOT attisdropped
    AND attname IN ('id', 'vector', 'payload')
GROUP BY relname HAVING count(*) = 3
"""
_HAS_HNSW = """
SELECT EXISTS (
    SELECT FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    JOIN pg_am ON pg_am.oid = relam
    WHERE indrelid = to_regclass(quote_ident(%s)) AND amname IN ('hnsw', 'diskann')
)
"""
_OF_USER = "WHERE %s IN (payload->>'user_id', payload->>'userId')"
_SELECT = "SELECT id::text, payload, vector_send(vector) FROM {table}"


class PostgresCollection(PostgresTables, Collection):
    def __init__(
        self, variable: str, *, timeout: float, choose: Callable[[Sequence[str], str], str]
    ) -> None:
        """`choose` gives the table's name, from those that exist and the database's name."""
        self._variable, self._timeout, self._choose = variable, timeout, choose
        super().__init__(variable, timeout=timeout)

    def open_entities(self) -> Collection:
        name = collections.entities_of(self._name)
        return PostgresCollection(self._variable, timeout=self._timeout, choose=lambda *_: name)

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        if self.layout:
            where = _OF_USER if partition else ""
            query = self._sql(f"SELECT id::text, payload FROM {{table}} {where} ORDER BY 1")
            values = [partition] if partition else []
            for row in self._snapshot_rows(query, values, hold=holds_snapshot):
                yield self._record(*row)

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        lock = "FOR UPDATE" if self._is_writing else ""
        query = self._sql(f"{_SELECT} WHERE id = ANY(%s::uuid[]) {lock}")
        return [self._record(*row) for row in self._rows(query, list(ids))]

    def sample(self, most: int) -> list[Record]:
        query = self._sql(f"{_SELECT} WHERE vector IS NOT NULL LIMIT %s")
        return [self._record(*row) for row in self._rows(query, most)] if self.layout else []

    def ids_without_a_vector(self) -> list[str]:
        query = self._sql("SELECT id::text FROM {table} WHERE vector IS NULL")
        return [record_id for (record_id,) in self._rows(query)]

    def check_writes(self, writes: Writes) -> WriteCheck:
        if self.layout or writes.layout.get("hnsw"):
            return WriteCheck()
        statement = self._sql("CREATE INDEX ON {table} USING hnsw (vector vector_cosine_ops)")
        remark = (
            "The new table has no approximate index, since with one a search for one user's "
            f"memories misses some. If searches grow too slow, run: {statement.as_string()}"
        )
        return WriteCheck(remarks=[remark])

    def create(self, layout: Layout) -> None:
        """Create the table with its indexes, since Mem0 adds none to a table that exists."""
        if self.layout:
            return
        size = layout.get("dimensions") or collections.DEFAULT_DIMENSIONS
        statements = [
            "CREATE TABLE {table} (id UUID PRIMARY KEY, vector vector({size}), payload JSONB)",
            "CREATE INDEX {words} ON {table} "
            "USING gin(to_tsvector('simple', payload->>'text_lemmatized'))",
        ]
        if layout.get("hnsw") and size <= _MOST_DIMENSIONS_FOR_HNSW:
            statements.append(
                "CREATE INDEX {hnsw} ON {table} USING hnsw (vector vector_cosine_ops)"
            )
        with self.transaction():
            self._add_pgvector()
            self._db.execute(
                SQL("; ".join(statements)).format(
                    table=Identifier(self._name),
                    size=Literal(size),
                    words=Identifier(f"{self._name}_text_lemmatized_idx"),
                    hnsw=Identifier(f"{self._name}_hnsw_idx"),
                )
            )
        self._read_schema()

    def insert(self, records: Sequence[Record]) -> set[str]:
        query = self._sql(
            "INSERT INTO {table} (id, vector, payload) VALUES (%s::uuid, %b::vector, %s::jsonb) "
            "ON CONFLICT DO NOTHING RETURNING id::text"
        )
        # A search never finds a vector of zeros, but with a NULL it would fail altogether.
        zeros = vectors.from_numbers([0] * self.layout["dimensions"])
        rows = [
            (
                record.id,
                Vector(record.fields["vectors"].get("", zeros)),
                stringify(record.fields["payload"]).decode(),
            )
            for record in records
        ]
        return {record_id for (record_id,) in self._write_each(query, rows)}

    def remove(self, ids: Sequence[str]) -> None:
        self._db.execute(self._sql("DELETE FROM {table} WHERE id = ANY(%s::uuid[])"), (list(ids),))

    def _find_tables(self) -> None:
        existing = [name for (name,) in self._rows(_COLLECTIONS)]
        self._name = self._choose(existing, self.identity)
        schema = self._schema_of(self._name)
        self.identity = f"mem0-postgres:{self.identity}#{self._name} (schema {schema})"
        self.left_out = collections.left_out(self._name, existing)
        self._read_schema()

    def _read_schema(self) -> None:
        self.layout = {}
        if columns := self._columns(self._name):
            types = {name: column.type for name, column in columns.items()}
            if types != _TYPES or columns["vector"].modifier < 1:
                why = "its columns are not exactly id uuid, vector vector(N) and payload jsonb"
                raise not_understood(self.identity, why)
            has_hnsw = self._value(_HAS_HNSW, self._name)
            self.layout = {"dimensions": columns["vector"].modifier, "hnsw": has_hnsw}

    def _sql(self, text: str) -> Composed:
        return SQL(text).format(table=Identifier(self._name))

    def _record(self, record_id: str, payload: object, vector: bytes | None = None) -> Record:
        if not is_payload(payload):
            why = "its payload has no text under `data`"
            raise not_understood(f"the row {record_id} of {self.identity}", why)
        found = {"": vector_from(vector)} if vector else {}
        return MEM0.record(record_id, {"payload": payload, "vectors": found})


def open_collection(
    variable: str, named: str | None, *, may_create: bool, timeout: float
) -> Collection:
    def choose(existing: Sequence[str], database: str) -> str:
        # Releases up to 1.0 do not quote the name, so PostgreSQL puts it in lower case.
        was_lowered = named and named not in existing and named.lower() in existing
        name = named.lower() if named and was_lowered else named
        return collections.choose(name, existing, where=database, may_create=may_create)

    return PostgresCollection(variable, timeout=timeout, choose=choose)
