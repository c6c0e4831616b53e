"""Opens the journal: `journal.sqlite` and `journal.key` in the state folder.

The database holds ids, versions and keyed fingerprints, and never a memory's text. The key is in a
file of its own, so that a fingerprint alone cannot confirm a guess at what a memory says.
"""

import hashlib
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from memadmin.base import files, ownership
from memadmin.base.errors import MemadminError
from memadmin.base.sqlite_wipe import wipe_sqlite
from memadmin.transfer.journal import schema, upgrading

_KEY_BYTES = 32


class Journal:
    """An open journal. Threads can share it, and each change is saved before its call returns."""

    def __init__(self, folder: Path, *, scratch: bool) -> None:
        """Open the journal. With `scratch`, work on a copy in memory, and change no file."""
        self._scratch = scratch
        self._folder = folder
        self._path = folder / "journal.sqlite"
        self._key_file = folder / "journal.key"
        self._new_key_file = folder / "journal.key.new"
        self._lock = threading.RLock()
        with self._translating_errors(), self.exclusive("the journal", wait=60):
            had_key = self._key_file.exists()
            if had_key and not (self._path.exists() and self._path.stat().st_size):
                raise self._lost()
            self._db = self._connect()
            try:
                key = self._start(had_key=had_key)
            except BaseException:
                self._db.close()
                raise
        self._hasher = hashlib.blake2b(key=key, digest_size=15)

    def close(self) -> None:
        self._db.close()

    def wipe_deleted(self) -> None:
        """Remove what deleted rows have left in the journal's files."""
        with self.reading() as db:
            wipe_sqlite(db, self._path)

    def fingerprint(self, content_hash: bytes) -> bytes:
        hasher = self._hasher.copy()
        hasher.update(content_hash)
        return hasher.digest()

    @contextmanager
    def exclusive(self, what: str, *, wait: float = 0) -> Iterator[None]:
        """Lock `what` against every other run that uses this state folder."""
        with ExitStack() as stack:
            if not self._scratch:
                name = hashlib.sha256(as_text(what).encode()).hexdigest()[:32]
                lock = files.make_private_dir(self._folder / "locks") / name
                stack.enter_context(files.locked(lock, what=what, wait=wait))
            yield

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """Make changes that are saved together or not at all."""
        with self._lock, self._translating_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._translating_errors():
            yield self._db

    def _connect(self) -> sqlite3.Connection:
        if self._scratch:
            db = sqlite3.connect(":memory:", check_same_thread=False)
            if self._path.exists():
                with closing(sqlite3.connect(self._path, timeout=30)) as real:
                    real.backup(db)
            return db
        ownership.create_file(self._path)
        db = sqlite3.connect(self._path, check_same_thread=False, timeout=60)
        db.execute("PRAGMA journal_mode = WAL")
        return db

    def _start(self, *, had_key: bool) -> bytes:
        """Create or upgrade the tables if need be, and return the key."""
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version == 0 and had_key:
            raise self._lost()
        if version > schema.VERSION:
            raise MemadminError(
                f"the journal {self._path} is from a newer memadmin",
                code="bad-journal",
                hint="Upgrade memadmin.",
            )
        key = self._create() if version == 0 else self._read_key()
        if 0 < version < schema.VERSION:
            with self._changing_tables():
                upgrading.upgrade(self._db, version)
        if not self._scratch and not had_key:
            self._new_key_file.replace(self._key_file)
            files.sync_dir(self._folder)
        # With this setting, every change survives a killed process. A power cut may lose the last
        # few. The next run then reads the target's records that the journal does not know.
        self._db.execute("PRAGMA synchronous = NORMAL")
        return key

    def _create(self) -> bytes:
        """Make a new journal.

        The key gets its real name only once the tables are on disk. So a key without tables always
        means that the database was lost, and never that the first run was killed.
        """
        key = secrets.token_bytes(_KEY_BYTES)
        if not self._scratch:
            files.replace(self._new_key_file, key)
        with self._changing_tables():
            self._db.executescript(f"BEGIN IMMEDIATE; {schema.CREATE}")
            self._db.execute("INSERT INTO journal VALUES (?)", (_key_check(key),))
        return key

    def _read_key(self) -> bytes:
        expected = self._db.execute("SELECT key_check FROM journal").fetchone()
        # In this order, because another run may be renaming the first to the second right now.
        for file in (self._new_key_file, self._key_file):
            with suppress(FileNotFoundError), file.open("rb") as opened:
                if (_key_check(key := opened.read(_KEY_BYTES + 1)),) == expected:
                    return key
        raise self._unusable(f"{self._key_file} is missing, or belongs to another journal")

    @contextmanager
    def _changing_tables(self) -> Iterator[None]:
        """Commit the transaction that the caller begins, together with the version."""
        self._db.execute("PRAGMA synchronous = FULL")
        with self._db:
            yield
            self._db.execute(f"PRAGMA user_version = {schema.VERSION}")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise MemadminError(
                    f"the journal {self._path} cannot be written: {error}",
                    code="bad-journal",
                    hint=f"Free some space for {self._folder}, then run this again.",
                ) from None
            raise self._unusable(str(error)) from None

    def _lost(self) -> MemadminError:
        return MemadminError(
            f"the journal {self._path} is empty or missing, but its key is still there, so the "
            "record of earlier copies has been lost; nothing was written",
            code="bad-journal",
            hint=f"Restore journal.sqlite from a backup. {self._how_to_start_afresh()}",
        )

    def _unusable(self, cause: str) -> MemadminError:
        return MemadminError(
            f"the journal {self._path} cannot be used: {cause}",
            code="bad-journal",
            hint="Check the state folder's permissions and free space. If the journal is damaged, "
            f"restore it from a backup. {self._how_to_start_afresh()}",
        )

    def _how_to_start_afresh(self) -> str:
        return (
            f"To start afresh instead, move every journal.* file out of {self._folder}. memadmin "
            "then forgets which migrations are finished. Running one again would bring back the "
            "memories that its owner has deleted since."
        )


def as_text(name: str) -> str:
    """Escape what is not valid Unicode in a store's identity or an owner's name."""
    return name.encode("utf-8", "backslashreplace").decode()


def _key_check(key: bytes) -> str:
    return hashlib.sha256(b"memadmin journal key" + key).hexdigest()
