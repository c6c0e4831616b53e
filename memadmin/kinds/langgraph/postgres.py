"""A LangGraph store in PostgreSQL."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memadmin.base.javascript import stringify
from memadmin.kinds.langgraph import rows as langgraph_rows
from memadmin.kinds.langgraph.format import (
    COLUMNS,
    LANGGRAPH,
    TIMES,
    VECTOR_COLUMNS,
    VECTOR_TYPES,
    id_of,
    prefix_and_key,
)
from memadmin.kinds.langgraph.rows import (
    ALL_ITEMS,
    ITEMS_WITHOUT_A_VECTOR,
    MIGRATIONS_OF,
    VectorRow,
)
from memadmin.kinds.shared.vectors.postgres_tables import PostgresTables, Row, Vector, vector_from
from memadmin.kinds.shared.vectors.tables import not_understood
from memadmin.kinds.store import not_a_store
from memadmin.model.record import Layout, Record

_LAST_MIGRATION = {"store": 3, "store_vectors": 2}  # the numbers of LangGraph's last migrations
_EXPIRY = ("expires_at", "ttl_minutes")  # the last two columns, which releases to 2.0.15 lack
_TIMES = """
    created_at timestamptz DEFAULT CURRENT_TIMESTAMP,
    updated_at timestamptz DEFAULT CURRENT_TIMESTAMP"""
_CREATE_STORE = f"""
CREATE TABLE store (
    prefix text NOT NULL, key text NOT NULL, value jsonb NOT NULL, {_TIMES},
    expires_at timestamptz, ttl_minutes int,
    PRIMARY KEY (prefix, key)
);
CREATE INDEX store_prefix_idx ON store USING btree (prefix text_pattern_ops);
CREATE INDEX idx_store_expires_at ON store (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE IF NOT EXISTS store_migrations (v integer PRIMARY KEY);
INSERT INTO store_migrations VALUES (0), (1), (2), (3) ON CONFLICT DO NOTHING
"""
# Migration 2 is left for the application's setup(), since the search index needs its settings.
_CREATE_VECTORS = f"""
CREATE TABLE store_vectors (
    prefix text NOT NULL, key text NOT NULL, field_name text NOT NULL,
    embedding {{type}}({{size:d}}), {_TIMES},
    PRIMARY KEY (prefix, key, field_name),
    FOREIGN KEY (prefix, key) REFERENCES store (prefix, key) ON DELETE CASCADE
);
CREATE TABLE IF NOT EXISTS vector_migrations (v integer PRIMARY KEY);
INSERT INTO vector_migrations VALUES (0), (1) ON CONFLICT DO NOTHING
"""
# Each item is looked up by its key. With a join, each batch might read the whole table.
_SELECT_BY_KEYS = """
SELECT found.* FROM unnest(%s::text[], %s::text[]) AS wanted (prefix, key), LATERAL (
    SELECT {columns} FROM {table} WHERE prefix = wanted.prefix AND key = wanted.key
    OFFSET 0 {lock}
) AS found
"""
_VECTOR_COLUMNS = "prefix, key, field_name, vector_send(embedding::vector), created_at, updated_at"
_INSERT_ITEM = """
INSERT INTO store ({columns}) VALUES (%s, %s, %s::jsonb{more})
ON CONFLICT DO NOTHING RETURNING prefix, key
"""
_INSERT_VECTOR = f"""
INSERT INTO store_vectors ({", ".join(VECTOR_COLUMNS)}) VALUES (%s, %s, %s, %b::vector, %s, %s)
"""


class LangGraphPostgresTables(PostgresTables):
    format = LANGGRAPH

    def __init__(self, variable: str, *, may_create: bool, timeout: float) -> None:
        self._may_create = may_create
        super().__init__(variable, timeout=timeout)

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        if self.layout:
            where = "WHERE starts_with(prefix, %s)" if partition else ""
            query = f"SELECT {self._item_columns()} FROM store {where} ORDER BY prefix, key"
            values = [partition] if partition else []
            for row in self._snapshot_rows(query, values, hold=holds_snapshot):
                yield langgraph_rows.record_of(row, (), where=self.identity)

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        items = self._rows_of(ids, "store", self._item_columns())
        found: defaultdict[Row, list[VectorRow]] = defaultdict(list)
        if self.layout["indexed"]:
            for row in self._rows_of(ids, "store_vectors", _VECTOR_COLUMNS):
                if row[3]:
                    found[row[:2]].append(VectorRow(row[2], vector_from(row[3]), *row[4:]))
        return [langgraph_rows.record_of(r, found[r[:2]], where=self.identity) for r in items]

    def sample(self, most: int) -> list[Record]:
        if not self.layout.get("indexed"):
            return []
        query = "SELECT prefix, key FROM store_vectors WHERE embedding IS NOT NULL LIMIT %s"
        return self.fetch(list({id_of(*key): None for key in self._rows(query, most)}))

    def ids_without_a_vector(self) -> list[str]:
        query = ITEMS_WITHOUT_A_VECTOR if self.layout["indexed"] else ALL_ITEMS
        return [id_of(*key) for key in self._rows(query)]

    def obstacle(self, record: Record) -> str | None:
        if record.fields["expires_at"] and not self._has_expiry:
            return "it expires, and this store is from a LangGraph that has no expiry"
        return super().obstacle(record)

    def create(self, layout: Layout) -> None:
        lacks_vectors = layout.get("dimensions") and not self.layout.get("indexed")
        if self.layout and not lacks_vectors:
            return
        with self.transaction():
            if not self.layout:
                self._db.execute(_CREATE_STORE)
            if lacks_vectors:
                self._add_pgvector()
                kind = "halfvec" if layout.get("vectorType") == "halfvec" else "vector"
                self._db.execute(_CREATE_VECTORS.format(type=kind, size=layout["dimensions"]))
        self._read_schema()

    def insert(self, records: Sequence[Record]) -> set[str]:
        columns = [name for name in COLUMNS if self._has_expiry or name not in _EXPIRY]
        query = _INSERT_ITEM.format(columns=", ".join(columns), more=", %s" * (len(columns) - 3))
        items = [_row(record)[: len(columns)] for record in records]
        inserted = {id_of(*key) for key in self._write_each(query, items)}
        rows = [
            (*prefix_and_key(record.id), path, Vector(vector), *times)
            for record in records
            if record.id in inserted
            for path, vector, *times in langgraph_rows.vector_rows(record)
        ]
        with self._db.cursor() as cursor:
            cursor.executemany(_INSERT_VECTOR, rows)
        return inserted

    def remove(self, ids: Sequence[str]) -> None:
        """Delete the items. The foreign key deletes their vectors with them."""
        with self._db.cursor() as cursor:
            query = "DELETE FROM store WHERE prefix = %s AND key = %s"
            cursor.executemany(query, map(prefix_and_key, ids))

    def out_of_reach(self) -> Iterator[str]:
        yield langgraph_rows.CHECKPOINTS
        yield from super().out_of_reach()

    def _item_columns(self) -> str:
        return ", ".join(n if self._has_expiry or n not in _EXPIRY else "NULL" for n in COLUMNS)

    def _rows_of(self, ids: Sequence[str], table: str, columns: str) -> list[Row]:
        keys = [prefix_and_key(each) for each in ids]
        lock = "FOR UPDATE" if self._is_writing else ""
        query = _SELECT_BY_KEYS.format(table=table, columns=columns, lock=lock)
        return self._rows(query, [prefix for prefix, _ in keys], [key for _, key in keys])

    def _find_tables(self) -> None:
        self.identity = f"langgraph-postgres:{self.identity} (schema {self._schema_of('store')})"
        self._read_schema()
        if not self.layout and not self._may_create:
            raise not_a_store(
                f"{self.identity} has no table `store`",
                "Check the database and the search_path in its URL.",
            )

    def _read_schema(self) -> None:
        tables = {table: self._columns(table) for table in MIGRATIONS_OF}
        for table, migrations in MIGRATIONS_OF.items():
            if tables[table]:
                query = f"SELECT max(v) FROM {migrations}"
                version = self._value(query) if "v" in self._columns(migrations) else None
                langgraph_rows.check_schema(
                    table,
                    tables[table],
                    version,
                    newest=_LAST_MIGRATION[table],
                    where=self.identity,
                    may_lack=_EXPIRY,
                )
        self._has_expiry = not tables["store"] or "expires_at" in tables["store"]
        self.layout = {"indexed": bool(tables["store_vectors"])} if tables["store"] else {}
        if self.layout.get("indexed"):
            kind, size = tables["store_vectors"]["embedding"]
            if kind not in VECTOR_TYPES or size < 1:
                why = "its embeddings are neither vector(N) nor halfvec(N)"
                raise not_understood(f"the table store_vectors of {self.identity}", why)
            self.layout |= {"dimensions": size, "vectorType": kind}


def _row(record: Record) -> Row:
    fields, minutes = record.fields, record.fields["ttl_minutes"]
    return (
        *prefix_and_key(record.id),
        stringify(fields["value"]).decode(),
        *(fields[name] for name in TIMES),
        None if minutes is None else math.ceil(minutes),  # SQLite's can have a fraction
    )
