"""Mem0's history: a SQLite file with every version of each memory, and the latest messages.

No store says where that file is, so it has to be looked for.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from memadmin.base import paths
from memadmin.base.errors import MemadminError
from memadmin.base.sqlite_wipe import wipe_sqlite
from memadmin.config import variables
from memadmin.kinds.shared.sqlite_file import SqliteFile, columns_of
from memadmin.kinds.store import Trace, not_a_store

VARIABLE = "MEMADMIN_MEM0_HISTORY"

_NAMES = ("history.db", "memory.db")  # the defaults of the Python and TypeScript SDKs
_SQLITE_HEADER = b"SQLite format 3\0"
# Each SDK's table of versions, and the columns that can hold text about a person.
_TEXT_COLUMNS = {
    "history": ("old_memory", "new_memory", "actor_id"),
    "memory_history": ("previous_value", "new_value"),
}


class Version(NamedTuple):
    """One change to a memory. The row does not say whose the memory is."""

    memory_id: str
    texts: Sequence[str]


class Message(NamedTuple):
    user: str | None
    texts: Sequence[str]


class History:
    def __init__(self, path: Path, table: str) -> None:
        self.path = path
        self._table = table
        self._file = SqliteFile(path, program="Mem0", is_target=False)

    def memory_ids(self) -> set[str]:
        return {each for (each,) in self._rows(self._table, ["memory_id"])}

    def traces(
        self, takes_version: Callable[[Version], bool], takes_message: Callable[[Message], bool]
    ) -> Iterator[Trace]:
        rows = self._rows(self._table, ["rowid", "memory_id", *_TEXT_COLUMNS[self._table]])
        versions = [n for n, of, *texts in rows if takes_version(Version(of, _strings(texts)))]
        rows = self._rows("messages", ["rowid", "session_scope", "content", "name"])
        messages = [n for n, scope, *texts in rows if takes_message(_message(scope, texts))]
        for what, table, found in (
            ("history row", self._table, versions),
            ("message", "messages", messages),
        ):
            if found:
                yield Trace(str(self.path), what, len(found), partial(self._delete, table, found))

    def wipe_deleted(self) -> None:
        with self._file.explained(), closing(self._file.open_writer()) as db:
            wipe_sqlite(db, self.path)

    def _rows(self, table: str, columns: Sequence[str]) -> Iterator[sqlite3.Row]:
        """Give NULL for a column that an old release lacks, and no rows for such a table."""
        with self._file.explained(), closing(self._file.open_snapshot()) as db:
            if present := columns_of(db, table):
                wanted = (name if name in ("rowid", *present) else "NULL" for name in columns)
                yield from db.execute(f"SELECT {', '.join(wanted)} FROM {table}")

    def _delete(self, table: str, rowids: Sequence[int]) -> None:
        with self._file.explained(), closing(self._file.open_writer()) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            db.executemany(f"DELETE FROM {table} WHERE rowid = ?", zip(rowids))


def locate(store: Path | None, memory_ids: Callable[[], Set[str]]) -> list[History]:
    """Return the histories of the store at that path, or of one on a server."""
    if named := variables.optional(VARIABLE):
        if history := _open(paths.expand(named)):
            return [history]
        raise not_a_store(
            f"{VARIABLE} names {named}, which is not a history of Mem0's",
            "Give the file in Mem0's setting history_db_path or historyDbPath.",
        )
    beside = _open_each([store.parent / name for name in _NAMES] if store else [])
    defaults = [Path(name) for name in _NAMES]
    with suppress(MemadminError):  # the home folder may not be known
        defaults.append(paths.expand(variables.optional("MEM0_DIR") or "~/.mem0") / _NAMES[0])
    # A file in a default place may be another application's. It counts if it knows these memories.
    others = [each for path, each in _open_each(defaults).items() if path not in beside]
    ids = memory_ids() if others else set()
    return [*beside.values(), *(each for each in others if not ids.isdisjoint(each.memory_ids()))]


def _open_each(places: Sequence[Path]) -> dict[Path, History]:
    return {history.path: history for history in map(_open, places) if history}


def _open(path: Path) -> History | None:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises if a folder above is closed)
        return None
    with path.open("rb") as start:
        if start.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
            return None
    file = SqliteFile(path.resolve(), program="Mem0", is_target=False)
    with file.explained(), closing(file.open_snapshot()) as db:
        tables = [table for table in _TEXT_COLUMNS if "memory_id" in columns_of(db, table)]
    return History(file.path, tables[0]) if tables else None


def _message(scope: object, texts: Sequence[object]) -> Message:
    """A scope reads like `agent_id=a&user_id=ines`. It has percent signs for & and =, but no +."""
    ids = dict(parse_qsl(str(scope or "").replace("+", "%2B")))
    return Message(ids.get("user_id") or ids.get("userId"), [*_strings(texts), *ids.values()])


def _strings(values: Sequence[object]) -> list[str]:
    return [each for each in values if isinstance(each, str)]
