"""A LangGraph store in a SQLite file."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from memadmin.base import json_input
from memadmin.base.javascript import stringify
from memadmin.base.times import parse_time
from memadmin.kinds.langgraph import rows as langgraph_rows
from memadmin.kinds.langgraph.format import (
    COLUMNS,
    LANGGRAPH,
    TIMES,
    VECTOR_COLUMNS,
    id_of,
    prefix_and_key,
)
from memadmin.kinds.langgraph.rows import (
    ALL_ITEMS,
    ITEMS_WITHOUT_A_VECTOR,
    MIGRATIONS_OF,
    VectorRow,
)
from memadmin.kinds.shared.sqlite_file import SqliteFile, columns_of
from memadmin.kinds.shared.vectors.sqlite_tables import SqliteTables
from memadmin.kinds.store import not_a_store, require_place
from memadmin.model import vectors
from memadmin.model.memory import LeftOut
from memadmin.model.record import Layout, Record

# The number of LangGraph's last migration for each table. `_CREATE` has the tables after it.
_LAST_MIGRATION = {"store": 4, "store_vectors": 0}
_TIMES = """created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
    updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP"""
_CREATE = {
    "store": (
        f"""CREATE TABLE store (
    prefix text NOT NULL, key text NOT NULL, value text NOT NULL,
    {_TIMES},
    expires_at TIMESTAMP, ttl_minutes REAL,
    PRIMARY KEY (prefix, key))""",
        "CREATE INDEX store_prefix_idx ON store (prefix)",
        "CREATE INDEX idx_store_expires_at ON store (expires_at) WHERE expires_at IS NOT NULL",
    ),
    "store_vectors": (
        f"""CREATE TABLE store_vectors (
    prefix text NOT NULL, key text NOT NULL, field_name text NOT NULL, embedding BLOB,
    {_TIMES},
    PRIMARY KEY (prefix, key, field_name),
    FOREIGN KEY (prefix, key) REFERENCES store(prefix, key) ON DELETE CASCADE)""",
    ),
}
_SELECT = f"SELECT {', '.join(COLUMNS)} FROM store"
_OF_ITEM = "WHERE prefix = ? AND key = ?"
# LangGraph leaves the vectors of a deleted item behind.
_LIVE_VECTORS = "store_vectors JOIN store USING (prefix, key) WHERE embedding IS NOT NULL"


class LangGraphSqliteTables(SqliteTables):
    format = LANGGRAPH
    path: Path

    def __init__(self, path: Path, *, may_create: bool) -> None:
        self.path = path.resolve()
        require_place(self.path, may_create=may_create)
        self.identity = f"langgraph:{self.path}"
        self._file = SqliteFile(self.path, program="LangGraph", is_target=may_create)
        self.layout = {}
        if self.path.exists():
            with self._reading() as db:
                self._read_schema(db)
        if not self.layout and not may_create:
            raise not_a_store(
                f"{self.path} has no table `store`, so it is not a LangGraph store",
                "Give the file of the application's SqliteStore. If it is a copy, its -wal file "
                "must be beside it.",
            )

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        if not self.path.exists():
            return
        with self._new_snapshot(hold=holds_snapshot) as db:
            self._read_schema(db)
            # Every prefix that begins with the namespace sorts before the namespace and a slash.
            where = "WHERE prefix >= ?1 AND prefix < ?1 || '/'" if partition else ""
            query = f"{_SELECT} {where} ORDER BY prefix, key"
            for row in db.execute(query, [partition] if partition else []) if self.layout else ():
                yield self._record(row, ())

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        with self._reading() as db:
            return self._items(db, [prefix_and_key(each) for each in ids])

    def sample(self, most: int) -> list[Record]:
        if not self.layout.get("indexed"):
            return []
        with self._reading() as db:
            keys = db.execute(f"SELECT DISTINCT prefix, key FROM {_LIVE_VECTORS} LIMIT ?", (most,))
            return self._items(db, keys.fetchall())

    def ids_without_a_vector(self) -> list[str]:
        query = ITEMS_WITHOUT_A_VECTOR if self.layout["indexed"] else ALL_ITEMS
        with self._reading() as db:
            return [id_of(*key) for key in db.execute(query)]

    def create(self, layout: Layout) -> None:
        if not self.layout or (layout.get("indexed") and not self.layout["indexed"]):
            with self.transaction() as db:
                for table in ["store", "store_vectors"] if layout.get("indexed") else ["store"]:
                    if not columns_of(db, table):
                        _create(db, table)
                self._read_schema(db)
        if layout.get("dimensions"):  # the file does not record the size until it has a vector
            self.layout.setdefault("dimensions", layout["dimensions"])

    def insert(self, records: Sequence[Record]) -> set[str]:
        db = self._db
        assert db
        inserted = set()
        for record in records:
            row = record.fields | {name: _as_sqlite(record.fields[name]) for name in TIMES}
            row["value"] = stringify(row["value"])  # LangGraph stores it as a BLOB
            query = f"INSERT OR IGNORE INTO store ({', '.join(COLUMNS)}) VALUES (?,?,?,?,?,?,?)"
            if db.execute(query, [row[name] for name in COLUMNS]).rowcount:
                inserted.add(record.id)
                if self.layout["indexed"]:
                    _set_vectors(db, record)
        return inserted

    def remove(self, ids: Sequence[str]) -> None:
        assert self._db
        for table in ["store_vectors", "store"] if self.layout["indexed"] else ["store"]:
            self._db.executemany(f"DELETE FROM {table} {_OF_ITEM}", map(prefix_and_key, ids))

    def wipe_deleted(self) -> None:
        """Also delete the vectors that LangGraph left behind, since they reveal their text."""
        if self.layout.get("indexed"):
            with self.transaction() as db:
                db.execute(
                    "DELETE FROM store_vectors "
                    "WHERE (prefix, key) NOT IN (SELECT prefix, key FROM store)"
                )
        super().wipe_deleted()

    def out_of_reach(self) -> Iterator[str]:
        yield langgraph_rows.CHECKPOINTS

    def _read_schema(self, db: sqlite3.Connection) -> None:
        names = [n for (n,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        for table, migrations in MIGRATIONS_OF.items():
            if table in names:
                query = f"SELECT max(v) FROM {migrations}"
                version = db.execute(query).fetchone()[0] if migrations in names else None
                columns = columns_of(db, table)
                langgraph_rows.check_schema(
                    table, columns, version, newest=_LAST_MIGRATION[table], where=self.identity
                )
        self.left_out = [
            LeftOut(name, "a table that is not part of the store")
            for name in names
            if name not in (*MIGRATIONS_OF, *MIGRATIONS_OF.values())
            and not name.startswith("sqlite_")
        ]
        self.layout = {"indexed": "store_vectors" in names} if "store" in names else {}
        if self.layout.get("indexed"):
            first = db.execute(f"SELECT length(embedding) / 4 FROM {_LIVE_VECTORS}").fetchone()
            self.layout |= {"dimensions": first[0]} if first and first[0] else {}

    def _items(self, db: sqlite3.Connection, keys: Sequence[tuple[str, str]]) -> list[Record]:
        query = f"SELECT {', '.join(VECTOR_COLUMNS[2:])} FROM store_vectors {_OF_ITEM}"
        records = []
        for key in keys:
            if row := db.execute(f"{_SELECT} {_OF_ITEM}", key).fetchone():
                found = db.execute(query, key).fetchall() if self.layout["indexed"] else []
                records.append(self._record(row, found))
        return records

    def _record(self, row: Sequence[object], found: Sequence[Sequence[object]]) -> Record:
        prefix, key, text, *others = row
        try:
            value = json_input.loads(text) if isinstance(text, str | bytes) else None
        except ValueError:
            value = None
        rows = [
            VectorRow(
                str(path), vectors.from_bytes(data) if isinstance(data, bytes) else "", *times
            )
            for path, data, *times in found
            if data is not None
        ]
        return langgraph_rows.record_of([prefix, key, value, *others], rows, where=self.identity)


def _create(db: sqlite3.Connection, table: str) -> None:
    for statement in _CREATE[table]:
        db.execute(statement)
    db.execute(f"CREATE TABLE IF NOT EXISTS {MIGRATIONS_OF[table]} (v INTEGER PRIMARY KEY)")
    versions = [(version,) for version in range(_LAST_MIGRATION[table] + 1)]
    db.executemany(f"INSERT OR IGNORE INTO {MIGRATIONS_OF[table]} VALUES (?)", versions)


def _set_vectors(db: sqlite3.Connection, record: Record) -> None:
    """Drop any vectors that a deleted item left under this key, and insert the record's."""
    key = prefix_and_key(record.id)
    db.execute(f"DELETE FROM store_vectors {_OF_ITEM}", key)
    db.executemany(
        f"INSERT INTO store_vectors ({', '.join(VECTOR_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?)",
        [
            (*key, path, vectors.to_bytes(vector), *map(_as_sqlite, times))
            for path, vector, *times in langgraph_rows.vector_rows(record)
        ],
    )


def _as_sqlite(time: object) -> str | None:
    """Write a time as CURRENT_TIMESTAMP does, because LangGraph compares times as text."""
    moment = parse_time(time)
    return moment.replace(tzinfo=None).isoformat(" ") if moment else None
