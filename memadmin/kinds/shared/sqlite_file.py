"""Another program's SQLite file: reading it without changing it, and explaining its errors."""

import os
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memadmin.base import ownership
from memadmin.base.errors import MemadminError, Temporary
from memadmin.kinds.store import DamagedFile, not_a_store

_BUSY_SECONDS = 10
_RECOVERY_PENDING = ("SQLITE_READONLY_ROLLBACK", "SQLITE_READONLY_RECOVERY")
_LOCKLESS = "win32-none" if os.name == "nt" else "unix-none"


class SqliteFile:
    def __init__(self, path: Path, *, program: str, is_target: bool) -> None:
        if path.exists() and not path.is_file():
            raise not_a_store(f"{path} is not a file", f"Give {program}'s SQLite file.")
        wal = Path(f"{path}-wal")
        if wal.exists() and wal.stat().st_size and not (path.exists() and path.stat().st_size):
            raise not_a_store(  # SQLite would delete the log, even on a read-only connection
                f"{path} is empty or missing, and its -wal file is not",
                "Bring the main file that belongs with that log, or move the log away.",
            )
        self.path = path
        self._program = program
        self._is_target = is_target

    def open_snapshot(self) -> sqlite3.Connection:
        """Read in place, since the data may all be in the -wal file, and change no file."""
        wal, index, journal = (Path(f"{self.path}-{end}") for end in ("wal", "shm", "journal"))
        writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        # With a log, read-only: closing would otherwise fold it into the main file.
        if wal.exists() and index.exists():
            mode = "ro&readonly_shm=1"
        elif wal.exists() and wal.stat().st_size:
            mode = f"ro&vfs={_LOCKLESS}"  # nobody has it open, so its index can stay in memory
        elif wal.exists() or (not writable and self._is_in_wal_mode()):
            mode = "ro&immutable=1"  # everything is in the main file
        else:
            # A read-only connection could not remove the -wal and -shm files that it makes.
            mode = "rw" if writable and (self._is_target or not journal.exists()) else "ro"
        db = sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", uri=True, timeout=_BUSY_SECONDS)
        if _LOCKLESS in mode:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.text_factory = decode_any_text
        db.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF; BEGIN")
        return db

    def open_writer(self) -> sqlite3.Connection:
        """Create the file if it is missing. Close any snapshot first: it would hold writes back."""
        ownership.create_file(self.path)
        db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS)
        # 32 MB holds a whole batch. With less, SQLite would flush to disk in the middle of one.
        db.execute("PRAGMA cache_size = -32000")
        db.text_factory = decode_any_text
        return db

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                raise Temporary(
                    f"{self.path} is locked by another program",
                    code="locked",
                    hint="Stop the program that is using it, then run this again to resume.",
                ) from None
            if error.sqlite_errorname in _RECOVERY_PENDING:
                raise MemadminError(
                    f"{self.path} needs recovery, since a program was stopped in the middle of a "
                    "write. memadmin does not change a file that it only reads",
                    code="recovery-pending",
                    hint=f"Start {self._program} once, or run this as a user who can write to the "
                    f"file: sqlite3 {shlex.quote(str(self.path))} 'PRAGMA quick_check'. Do not "
                    "delete the -journal or -wal file beside it.",
                ) from None
            if error.sqlite_errorname == "SQLITE_NOTADB":
                hint = f"Give {self._program}'s SQLite file, unzipped."
                message = f"{self.path} is not a SQLite database"
                raise DamagedFile(message, code="not-a-store", hint=hint) from None
            is_damaged = error.sqlite_errorname.startswith("SQLITE_CORRUPT")
            raise (DamagedFile if is_damaged else MemadminError)(
                f"{self.path}: {error}",
                code="database-error",
                hint=f"Check that it is {self._program}'s file, its permissions, and the free "
                "space.",
            ) from None

    def _is_in_wal_mode(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(19)[18:] == b"\2"


def columns_of(db: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def decode_any_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
