"""A Memedge SQLite file."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from memadmin.base.errors import Refused
from memadmin.base.sqlite_wipe import wipe_sqlite
from memadmin.kinds.memedge.format import MEMEDGE, bears_mark
from memadmin.kinds.memedge.tables import TABLES, from_field, table_of, to_field
from memadmin.kinds.shared.sqlite_file import SqliteFile, columns_of
from memadmin.kinds.store import (
    CHANGED_MEANWHILE,
    Erasing,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Store,
    Stored,
    WriteCheck,
    Writes,
    not_a_store,
    require_place,
)
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut
from memadmin.model.overview import Overview
from memadmin.model.record import Layout, Record

_EMBEDDINGS_OF = {"memory_blocks": "memory_embeddings", "archival_memory": "archival_embeddings"}


class MemedgeStore(Store):
    format = MEMEDGE
    path: Path

    def __init__(self, path: Path, *, may_create: bool) -> None:
        self.path = path.resolve()
        require_place(self.path, may_create=may_create)
        self.exists = self.path.exists()
        self._file = SqliteFile(self.path, program="Memedge", is_target=may_create)
        self._may_create = may_create
        self._snapshot: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._rowids: dict[str, int] = {}
        self._tables_with_wrong_columns: list[str] = []
        self._awaits_migration = False
        self._dropped_embeddings: set[str] = set()  # deleted with their rows since the listing
        self.erasing = Erasing(self._out_of_reach, self._wipe_deleted)

    @property
    def identity(self) -> str:
        return f"memedge:{self.path}"

    @property
    def site(self) -> Site:
        return Site(self.format, listed=self._rowids)

    def _scan(self, options: ListOptions) -> Scan:
        """List every row. This begins the snapshot that `read` uses."""
        self.close()
        self._rowids, self._dropped_embeddings = {}, set()
        if not self.path.exists():
            return Overview()
        with self._file.explained():
            self._snapshot = db = self._file.open_snapshot()
            overview = self._read_tables(db)
            has_rows = {each for each in overview.layout if db.execute(_select(each)).fetchone()}
            self._awaits_migration = "agent_memory" in has_rows and "memory_blocks" not in has_rows
            for table in overview.layout:
                odd_keys = 0
                for rowid, *row in db.execute(f"{_select(table)} ORDER BY {TABLES[table].order}"):
                    key = row[0]
                    if not isinstance(key, str | int):  # SQLite lets a key be null, even twice
                        odd_keys += 1
                        key = f"\0{odd_keys}"
                    record = self._record(f"{table}/{key}", row)
                    self._rowids[record.id] = rowid
                    yield Listed.of(record)
        return overview

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        assert self._snapshot
        with self._file.explained():
            for record_id in ids:
                query = f"{_select(table_of(record_id))} WHERE rowid = ?"
                _, *row = self._snapshot.execute(query, (self._rowids[record_id],)).fetchone()
                yield self._record(record_id, row)

    def check_writes(self, writes: Writes) -> WriteCheck:
        refusals = [
            Refused(
                f"the target's table {name} does not have Memedge's columns",
                code="not-a-store",
                hint="Check that it is the right file.",
            )
            for name in self._tables_with_wrong_columns
            if name in writes.layout or name == "archival_memory"
        ]
        return WriteCheck(refusals)

    def obstacle(self, record: Record) -> str | None:
        if self._awaits_migration and table_of(record.id) == "memory_blocks" and bears_mark(record):
            return "a block would switch off the migration of the target's legacy rows"
        return None

    def prepare(self, layout: Layout) -> None:
        with self._transaction() as db:
            for table, wanted in layout.items():
                _create(db, table, wanted["indexes"])
                if wanted["sequence"] > _sequence(db, table):
                    db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
                    db.execute(
                        "INSERT INTO sqlite_sequence VALUES (?, ?)", (table, wanted["sequence"])
                    )

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        with self._transaction() as db:
            for table in {table_of(record.id) for record in records}:
                if not columns_of(db, table):
                    _create(db, table, list(TABLES[table].indexes))
            outcomes = [_insert(db, record) for record in records]
        yield from outcomes  # only now, because they are not true until the commit

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected]:
        with self._transaction() as db:
            outcomes = [self._replace(db, record, only_if) for record in records]
        yield from outcomes

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        outcomes = []
        with self._transaction() as db:
            for record_id in ids:
                old = self._current(db, record_id)
                if old and only_if(old):
                    rowid = (self._rowids[record_id],)
                    db.execute(f"DELETE FROM {table_of(record_id)} WHERE rowid = ?", rowid)
                    self._drop_embedding(db, old)
                    outcomes.append(True)
                else:
                    outcomes.append(old is None and record_id in self._dropped_embeddings)
        yield from outcomes

    def _wipe_deleted(self) -> None:
        self.close()
        with self._file.explained(), closing(self._file.open_writer()) as db:
            wipe_sqlite(db, self.path)

    def _out_of_reach(self) -> Iterator[str]:
        yield (
            "A running Memedge object keeps blocks in its cache, so restart it. If this file is an "
            "export, the Durable Object and its 30 days of point-in-time recovery are unchanged."
        )

    def close(self) -> None:
        for db in (self._snapshot, self._writer):
            if db:
                db.close()
        self._snapshot = self._writer = None

    def _current(self, db: sqlite3.Connection, record_id: str) -> Record | None:
        """Read a listed row as it is now."""
        query = f"{_select(table_of(record_id))} WHERE rowid = ?"
        row = db.execute(query, (self._rowids.get(record_id),)).fetchone()
        return row and self._record(record_id, list(row[1:]))

    def _replace(
        self, db: sqlite3.Connection, record: Record, only_if: Callable[[Record], bool]
    ) -> Stored | Rejected:
        if record.id in self._dropped_embeddings:  # a restore puts it back after its row
            return _insert(db, record)
        old = self._current(db, record.id)
        if old is None or not only_if(old):
            return Rejected(CHANGED_MEANWHILE)
        outcome = _store(db, record, _update_statement, self._rowids[record.id])
        if isinstance(outcome, Stored) and old.fields.get("content") != record.fields.get(
            "content"
        ):
            self._drop_embedding(db, old)
        return outcome

    def _drop_embedding(self, db: sqlite3.Connection, owner: Record) -> None:
        """Delete a row's embedding. The backfill fills only missing ones, never stale ones."""
        table = _EMBEDDINGS_OF.get(table_of(owner.id))
        if table and (column := next(iter(TABLES[table].columns))) in columns_of(db, table):
            key = owner.id.partition("/")[2]
            query = f"DELETE FROM {table} WHERE {column} = CAST(? AS TEXT)"
            if db.execute(query, (key.encode("utf-8", "surrogateescape"),)).rowcount:
                self._dropped_embeddings.add(f"{table}/{key}")

    def _record(self, record_id: str, row: list[object]) -> Record:
        columns = TABLES[table_of(record_id)].columns
        return self.format.record(record_id, dict(zip(columns, map(to_field, row), strict=True)))

    def _read_tables(self, db: sqlite3.Connection) -> Overview:
        objects = db.execute("SELECT type, name, tbl_name FROM sqlite_master").fetchall()
        tables = [name for kind, name, _ in objects if kind == "table"]
        layout: Layout = {}
        left_out: list[LeftOut] = []
        for name, table in TABLES.items():
            columns = columns_of(db, name) if name in tables else []
            if set(columns) >= set(table.columns):
                indexes = [i for _, i, of in objects if of == name and i in table.indexes]
                layout[name] = {"indexes": indexes, "sequence": _sequence(db, name)}
                added = (column for column in columns if column not in table.columns)
                left_out += (
                    LeftOut(f"{name}.{column}", "a column that the application added")
                    for column in added
                )
        others = [name for name in tables if name not in layout and not name.startswith("sqlite_")]
        self._tables_with_wrong_columns = [name for name in others if name in TABLES]
        left_out += (
            LeftOut(
                name,
                "it lacks Memedge's columns"
                if name in TABLES
                else "a table that the application added",
            )
            for name in others
        )
        if not layout and not self._may_create:
            raise not_a_store(
                f"{self.path} has none of Memedge's tables",
                "Check the file. If it is a copy, its -wal file must be beside it.",
            )
        return Overview(layout, left_out)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._file.explained():
            if not self._writer:
                self.close()  # our own snapshot would hold the write back
                self._writer = self._file.open_writer()
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer


# Every name in these statements comes from TABLES, never from a store or an archive.


def _select(table: str) -> str:
    return f"SELECT rowid, {', '.join(TABLES[table].columns)} FROM {table}"


def _sequence(db: sqlite3.Connection, table: str) -> int:
    if not columns_of(db, "sqlite_sequence"):
        return 0
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
    return int(row[0]) if row else 0


def _create(db: sqlite3.Connection, table: str, indexes: list[str]) -> None:
    columns = ", ".join(f"{name} {rule}" for name, rule in TABLES[table].columns.items())
    db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
    for index in indexes:
        db.execute(f"CREATE INDEX IF NOT EXISTS {index} ON {table}({TABLES[table].indexes[index]})")


@cache
def _insert_statement(table: str, placeholders: tuple[str, ...]) -> str:
    columns = TABLES[table].columns
    values = ", ".join(placeholders or "?" * len(columns))
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})"


@cache
def _update_statement(table: str, placeholders: tuple[str, ...]) -> str:
    """An update, unlike a new row, keeps the values in any columns that the application added."""
    columns = TABLES[table].columns
    values = ", ".join(placeholders or "?" * len(columns))
    return f"UPDATE {table} SET ({', '.join(columns)}) = ({values}) WHERE rowid = ?"


def _insert(db: sqlite3.Connection, record: Record) -> Stored | Rejected:
    return _store(db, record, _insert_statement)


def _store(
    db: sqlite3.Connection,
    record: Record,
    statement: Callable[[str, tuple[str, ...]], str],
    *rowid: int,
) -> Stored | Rejected:
    table = table_of(record.id)
    values = [from_field(record.fields[name]) for name in TABLES[table].columns]
    try:
        try:
            db.execute(statement(table, ()), [*values, *rowid])
        except UnicodeEncodeError:  # text that is not UTF-8 goes back as the bytes that it was
            placeholders = tuple(
                "CAST(? AS TEXT)" if isinstance(value, str) else "?" for value in values
            )
            raw = [
                v.encode("utf-8", "surrogateescape") if isinstance(v, str) else v for v in values
            ]
            db.execute(statement(table, placeholders), [*raw, *rowid])
    except sqlite3.IntegrityError as error:
        return Rejected(error.sqlite_errorname)
    return Stored(record)
