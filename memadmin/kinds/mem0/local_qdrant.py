"""A Mem0 collection in the folder of a local Qdrant."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from memadmin.base import files, ownership
from memadmin.kinds.mem0 import collections, qdrant_points
from memadmin.kinds.mem0.collections import Collection
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.mem0.pickles import BadPickle
from memadmin.kinds.mem0.qdrant_lock import QdrantLock
from memadmin.kinds.shared.sqlite_file import SqliteFile, columns_of
from memadmin.kinds.shared.vectors.sqlite_tables import SqliteTables
from memadmin.kinds.shared.vectors.tables import not_understood
from memadmin.kinds.store import WriteCheck, Writes, not_a_store, require_place
from memadmin.model import vectors
from memadmin.model.record import Fields, Layout, Record

# A row's key is a pickle of the point's id, and versions of Python pickle it differently. So one
# point can have several rows, of which the newest counts.
_NEWEST_FIRST = "ORDER BY rowid DESC"
_WITH_ANY_KEY = "WHERE id IN (?, ?, ?)"
_OLD_RELEASES = (
    "Take care: Mem0 1.0.7 and earlier erase a local Qdrant folder when they open it, unless the "
    "vector store's settings have on_disk=True."
)


class LocalQdrantCollection(SqliteTables, Collection):
    path: Path

    def __init__(self, lock: QdrantLock, name: str, *, is_target: bool) -> None:
        self.path = lock.folder
        self._name = name
        self._is_target = is_target
        self._lock = lock
        self.identity = f"mem0:{self.path}#{name}"
        storage = self.path / "collection" / name / "storage.sqlite"
        self._file = SqliteFile(storage, program="Mem0", is_target=is_target)
        self._read_schema()

    def open_entities(self) -> Collection:
        name = collections.entities_of(self._name)
        return LocalQdrantCollection(self._lock, name, is_target=self._is_target)

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        if self.layout:
            with self._new_snapshot(hold=holds_snapshot) as db:
                yield from self._points(db, with_vectors=False)

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        query = f"SELECT rowid, id, point FROM points {_WITH_ANY_KEY} {_NEWEST_FIRST}"
        with self._reading() as db:
            rows = (db.execute(query, qdrant_points.keys_of(each)).fetchone() for each in ids)
            return [self._record(*row, with_vectors=True) for row in rows if row]

    def sample(self, most: int) -> list[Record]:
        if not self.layout:
            return []
        with self._reading() as db:
            points = self._points(db, with_vectors=True)
            return list(islice((point for point in points if point.fields["vectors"]), most))

    def ids_without_a_vector(self) -> list[str]:
        with self._reading() as db:
            points = self._points(db, with_vectors=True)
            return [point.id for point in points if not point.fields["vectors"]]

    def takes_keyword_vectors(self, layout: Layout) -> bool:
        return bool((self.layout or layout).get("bm25", True))

    def has_keyword_vectors(self) -> bool:
        if not self.layout:
            return False
        query = "SELECT rowid, id, point FROM points WHERE instr(point, ?)"  # a quick first test
        with self._reading() as db:
            rows = db.execute(query, (b"SparseVector",))
            return any("bm25" in self._record(*row, with_vectors=True).fields for row in rows)

    def check_writes(self, writes: Writes) -> WriteCheck:
        return WriteCheck(remarks=[] if self.layout else [_OLD_RELEASES])

    def create(self, layout: Layout) -> None:
        if self.layout:
            return
        owner = ownership.to_inherit(self.path)
        ownership.create_folder(self.path, owner)
        self._lock.take(to_write=True)
        meta = _meta(self.path, may_create=True)
        for folder in (self.path / "collection", self._file.path.parent):
            ownership.create_folder(folder, owner)
        with self.transaction() as db:
            db.execute("CREATE TABLE IF NOT EXISTS points (id TEXT PRIMARY KEY, point BLOB)")
        # Write no other settings, since an older qdrant-client refuses those that it does not know.
        settings: Fields = {
            "vectors": {
                "size": layout.get("dimensions") or collections.DEFAULT_DIMENSIONS,
                "distance": layout.get("distance", "Cosine"),
            },
        }
        if self.takes_keyword_vectors(layout):
            settings["sparse_vectors"] = {"bm25": {"modifier": "idf"}}
        meta["collections"].setdefault(self._name, settings)
        files.replace(self.path / "meta.json", json.dumps(meta).encode())
        self._read_schema()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self._lock.take(to_write=True)
        with super().transaction() as db:
            yield db

    def insert(self, records: Sequence[Record]) -> set[str]:
        assert self._db
        inserted = set()
        for record in records:
            keys = qdrant_points.keys_of(record.id)
            if not self._db.execute(f"SELECT 1 FROM points {_WITH_ANY_KEY}", keys).fetchone():
                point = qdrant_points.dump(
                    record, with_bm25=self.takes_keyword_vectors(self.layout)
                )
                self._db.execute("INSERT INTO points VALUES (?, ?)", (keys[0], point))
                inserted.add(record.id)
        return inserted

    def remove(self, ids: Sequence[str]) -> None:
        assert self._db
        self._db.executemany(f"DELETE FROM points {_WITH_ANY_KEY}", map(qdrant_points.keys_of, ids))

    def wipe_deleted(self) -> None:
        self._lock.take(to_write=True)
        super().wipe_deleted()

    def _read_schema(self) -> None:
        existing = _meta(self.path, may_create=self._is_target)["collections"]
        self.left_out = collections.left_out(self._name, existing)
        self.layout = {}
        if self._name not in existing:
            return
        self.layout = collections.qdrant_layout(existing[self._name], where=self.identity)
        if not self._file.path.exists():
            raise not_understood(self.identity, f"{self._file.path} is missing")
        with self._reading() as db:
            if columns_of(db, "points") != ["id", "point"]:
                raise not_understood(str(self._file.path), "it has no table points(id, point)")

    def _points(self, db: sqlite3.Connection, *, with_vectors: bool) -> Iterator[Record]:
        seen: set[str] = set()
        for row in db.execute(f"SELECT rowid, id, point FROM points {_NEWEST_FIRST}"):
            record = self._record(*row, with_vectors=with_vectors)
            if record.id not in seen:
                seen.add(record.id)
                yield record

    def _record(self, rowid: int, key: str, point: bytes, *, with_vectors: bool) -> Record:
        name = f"row {rowid}"
        try:
            point_id = qdrant_points.id_in(key)
            name = f"the point {point_id}"
            fields = qdrant_points.load(point, point_id, with_vectors=with_vectors)
            sizes = set(map(vectors.dimensions, fields["vectors"].values()))
            if sizes - {self.layout["dimensions"]}:
                raise BadPickle("its vector is not the size that the collection expects")
            return MEM0.record(point_id, fields)
        except BadPickle as error:
            raise not_understood(f"{name} of {self.identity}", str(error)) from None


def open_collection(lock: QdrantLock, named: str | None, *, may_create: bool) -> Collection:
    require_place(lock.folder, may_create=may_create)
    lock.take(to_write=False)
    existing = list(_meta(lock.folder, may_create=may_create)["collections"])
    name = collections.choose(named, existing, where=str(lock.folder), may_create=may_create)
    return LocalQdrantCollection(lock, name, is_target=may_create)


def _meta(folder: Path, *, may_create: bool) -> Fields:
    file = folder / "meta.json"
    if not file.exists():
        if may_create and not folder.is_file() and not _other_files(folder):
            return {"collections": {}, "aliases": {}}
        raise not_a_store(
            f"{folder} is not a Qdrant folder, since it has no meta.json",
            "Give the folder that Mem0's vector_store setting calls `path`, or a new one.",
        )
    if not (meta := collections.read_meta(file)):
        raise not_understood(str(file), "it is not JSON that lists collections")
    return meta


def _other_files(folder: Path) -> set[str]:
    """Return the names in the folder, apart from those that an interrupted `create` leaves."""
    names = {each.name for each in folder.iterdir()} if folder.exists() else set()
    return {name for name in names if not name.startswith(".") and name != "collection"}
