"""Opens and closes the connections to Mem0's and LangGraph's SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memadmin.base.sqlite_wipe import wipe_sqlite
from memadmin.kinds.shared.sqlite_file import SqliteFile
from memadmin.kinds.shared.vectors.tables import VectorTables


class SqliteTables(VectorTables):
    """A reader holds up the application's writes, so only a backup keeps its snapshot open."""

    _file: SqliteFile
    _db: sqlite3.Connection | None = None  # the snapshot or the transaction that is open

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self._end_snapshot()
        with self._file.explained(), closing(self._file.open_writer()) as db, db:
            db.execute("BEGIN IMMEDIATE")
            self._db = db
            try:
                yield db
            finally:
                self._db = None

    def wipe_deleted(self) -> None:
        self._end_snapshot()
        with self._file.explained(), closing(self._file.open_writer()) as db:
            wipe_sqlite(db, self._file.path)

    def close(self) -> None:
        self._end_snapshot()

    @contextmanager
    def _new_snapshot(self, *, hold: bool) -> Iterator[sqlite3.Connection]:
        self._end_snapshot()
        try:
            with self._file.explained():
                self._db = self._file.open_snapshot()
                yield self._db
        finally:
            if not hold:
                self._end_snapshot()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._file.explained():
            if self._db:
                yield self._db
            else:
                with closing(self._file.open_snapshot()) as db:
                    yield db

    def _end_snapshot(self) -> None:
        if self._db:
            self._db.close()
        self._db = None
