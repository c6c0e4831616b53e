"""The TypeScript SDK's default store: a SQLite file with one table, and a second for entities."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from memadmin.base import json_input
from memadmin.base.javascript import stringify
from memadmin.kinds.address_parts import bad_address
from memadmin.kinds.mem0.collections import DEFAULT_DIMENSIONS, Collection
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.shared.sqlite_file import SqliteFile, columns_of
from memadmin.kinds.shared.vectors.sqlite_tables import SqliteTables
from memadmin.kinds.shared.vectors.tables import not_understood
from memadmin.kinds.store import not_a_store, require_place
from memadmin.model import vectors
from memadmin.model.format import Problem
from memadmin.model.record import Layout, Record

_CREATE = """
CREATE TABLE IF NOT EXISTS vectors (
    id TEXT PRIMARY KEY, vector BLOB NOT NULL, payload TEXT NOT NULL
)
"""
_SELECT = "SELECT id, payload, vector FROM vectors"
# The file does not record the size of its vectors, and the SDK stores any.
_USUAL_SIZE = """
SELECT length(vector) / 4 AS size FROM vectors WHERE size > 0
GROUP BY size ORDER BY count(*) DESC LIMIT 1
"""


class SqliteCollection(SqliteTables, Collection):
    path: Path
    usual_rows = (Record("", "", {"payload": {"createdAt": ""}}),)

    def __init__(self, path: Path, *, is_target: bool) -> None:
        self.path = path
        self.identity = f"mem0-sqlite:{path}"
        self._is_target = is_target
        self._file = SqliteFile(path, program="Mem0", is_target=is_target)
        self.layout = {}
        if path.exists():
            with self._reading() as db:
                self._read_schema(db)

    @property
    def partition_example(self) -> str:
        return "#USER"

    def open_entities(self) -> Collection:
        path = self.path.with_name(f"{self.path.name.removesuffix('.db')}_entities.db")
        return SqliteCollection(path, is_target=self._is_target)

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        if self.layout:
            with self._new_snapshot(hold=holds_snapshot) as db:
                for row in db.execute("SELECT id, payload, NULL FROM vectors ORDER BY rowid"):
                    yield self._record(*row)

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        with self._reading() as db:
            rows = (db.execute(f"{_SELECT} WHERE id = ?", (each,)).fetchone() for each in ids)
            return [self._record(*row) for row in rows if row]

    def sample(self, most: int) -> list[Record]:
        if not self.layout:
            return []
        with self._reading() as db:
            rows = db.execute(f"{_SELECT} WHERE length(vector) > 0 LIMIT ?", (most,))
            return [self._record(*row) for row in rows]

    def ids_without_a_vector(self) -> list[str]:
        with self._reading() as db:
            return [
                each for (each,) in db.execute("SELECT id FROM vectors WHERE length(vector) = 0")
            ]

    def problems(self) -> Iterator[Problem]:
        remedy = (
            "These have a vector of another size than the rest, so Mem0's search cannot score "
            "them. Copy the store to a new one with --embed-url."
        )
        with self._reading() as db:
            query = "SELECT id FROM vectors WHERE length(vector) NOT IN (0, 4 * ?)"
            found = db.execute(query, (self.layout.get("dimensions"),)).fetchall()
        return (Problem("vector-size", remedy, each) for (each,) in found)

    def create(self, layout: Layout) -> None:
        if not self.layout.get("dimensions"):
            with self.transaction() as db:
                db.execute(_CREATE)
            self.layout = {"dimensions": layout.get("dimensions") or DEFAULT_DIMENSIONS}

    def insert(self, records: Sequence[Record]) -> set[str]:
        assert self._db
        inserted = set()
        for record in records:
            vector = vectors.to_bytes(record.fields["vectors"].get("", ""))
            row = record.id, vector, stringify(record.fields["payload"]).decode()
            if self._db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", row).rowcount:
                inserted.add(record.id)
        return inserted

    def remove(self, ids: Sequence[str]) -> None:
        assert self._db
        self._db.executemany("DELETE FROM vectors WHERE id = ?", zip(ids))

    def _read_schema(self, db: sqlite3.Connection) -> None:
        if not (columns := columns_of(db, "vectors")):
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise _not_mem0s(self.path)
            return
        if columns != ["id", "vector", "payload"]:
            raise not_understood(self.identity, "it has no table vectors(id, vector, payload)")
        size = db.execute(_USUAL_SIZE).fetchone()
        self.layout = {"dimensions": size[0] if size else None}

    def _record(self, record_id: object, text: object, vector: object) -> Record:
        try:
            payload = json_input.loads(text) if isinstance(text, str | bytes) else None
        except ValueError:
            payload = None
        found = {"": vectors.from_bytes(vector) if isinstance(vector, bytes) else None}
        fields = {"payload": payload, "vectors": found if vector else {}}
        if not MEM0.is_valid(str(record_id), fields):
            why = "it needs a UUID, a vector of numbers, and JSON with text under `data`"
            raise not_understood(f"the row {record_id} of {self.identity}", why)
        return MEM0.record(str(record_id), fields)


def open_collection(path: Path, *, may_create: bool) -> Collection:
    require_place(path, may_create=may_create)
    if path.suffix != ".db" and not path.exists():
        raise bad_address(
            f"the name of {path} must end in .db",
            "Mem0 finds the file of entities by that ending.",
        )
    collection = SqliteCollection(path, is_target=may_create)
    if not (collection.layout or may_create):
        raise _not_mem0s(path)
    return collection


def _not_mem0s(path: Path) -> Exception:
    return not_a_store(
        f"{path} has no table `vectors`, so it is not a Mem0 store",
        "Give the file in the vector store's setting dbPath, by default ~/.mem0/vector_store.db.",
    )
