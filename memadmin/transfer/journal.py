"""The journal: one SQLite file in the state folder, with a job for each source and target.

It holds ids, versions and keyed fingerprints, and never a memory's text. The key is in a file of
its own, so that a fingerprint alone cannot confirm a guess at what a memory says.
"""

import hashlib
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from memadmin.base import files
from memadmin.base.errors import MemadminError
from memadmin.config import variables

VERSION = 1
_TABLES = """
CREATE TABLE journal (key_check TEXT NOT NULL);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                 -- 'legacy' or 'copy'
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    owner TEXT,                         -- set once a legacy migration may have copied to them
    outcome TEXT,                       -- of the last run that got past the refusals
    final_basis BLOB,                   -- the source with which a legacy migration was verified
    unrepaired INTEGER NOT NULL DEFAULT 0,  -- has written since supersession was last set right
    verdict_basis BLOB,                 -- the source for which the excused copies were judged
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    UNIQUE (source, target, kind)
);
CREATE TABLE sources (
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
CREATE TABLE writes (
    number INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    source_id TEXT,                     -- null when the target's own memory was put back on top
    fingerprint BLOB NOT NULL,
    sent_at REAL NOT NULL,
    outcome TEXT NOT NULL,
    target_id TEXT
);
CREATE INDEX writes_by_job ON writes (job);
CREATE TABLE copies (                   -- what is known of a target that assigns its own ids
    number INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    id TEXT NOT NULL,
    version TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    ours INTEGER NOT NULL,              -- written by this job, so that --prune may delete it
    excused INTEGER NOT NULL DEFAULT 0, -- hidden, and judged to belong so
    UNIQUE (job, id)
)
"""


class Journal:
    """Safe to share between threads. Each change is on disk when its call returns."""

    def __init__(self, *, scratch: bool) -> None:
        """A scratch journal starts as a copy of the real one, and leaves no trace."""
        self.scratch = scratch
        self._folder = variables.state_dir()
        self._path = self._folder / "journal.sqlite"
        self._lock = threading.RLock()
        with self._explained():
            if scratch:
                self._db = sqlite3.connect(":memory:", check_same_thread=False)
                if self._path.exists():
                    with closing(sqlite3.connect(self._path, timeout=30)) as real:
                        real.backup(self._db)
                self._key = self._start()
            else:
                with self.exclusive("the journal", wait=60):
                    self._path.touch(mode=0o600)
                    self._db = sqlite3.connect(self._path, check_same_thread=False, timeout=60)
                    # This outlasts a killed process. A power cut may lose the last entries, which
                    # a rerun makes up for by reading what the journal no longer explains.
                    self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                    self._key = self._start()

    def close(self) -> None:
        self._db.close()

    def fingerprint(self, substance: bytes) -> bytes:
        return hashlib.blake2b(substance, key=self._key, digest_size=15).digest()

    @contextmanager
    def exclusive(self, what: str, *, wait: float = 0) -> Iterator[None]:
        """Keep every other run that shares the state folder away from `what`."""
        with ExitStack() as stack:
            if not self.scratch:
                name = hashlib.sha256(storable(what).encode()).hexdigest()[:32]
                lock = files.make_private_dir(self._folder / "locks") / name
                stack.enter_context(files.locked(lock, what=what, wait=wait))
            yield

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        with self._lock, self._explained():
            yield from self._db.execute(sql, values)

    def _start(self) -> bytes:
        """Make the tables if there are none, and return the key."""
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        key_file = self._folder / "journal.key"
        key = key_file.read_bytes() if key_file.exists() else b""
        if version == 0:
            key = secrets.token_bytes(32)
            if not self.scratch:
                files.replace(key_file, key)
            self._db.executescript(
                f"BEGIN; {_TABLES}; INSERT INTO journal VALUES ('{_check(key)}');"
                f" PRAGMA user_version = {VERSION}; COMMIT"
            )
        elif version != VERSION:
            raise MemadminError(
                f"the journal {self._path} is from a newer memadmin",
                code="bad-journal",
                hint="Upgrade memadmin.",
            )
        elif self._db.execute("SELECT key_check FROM journal").fetchone() != (_check(key),):
            raise self._unusable(f"{key_file} is missing, or belongs to another journal")
        return key

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._unusable(str(error)) from None

    def _unusable(self, cause: str) -> MemadminError:
        return MemadminError(
            f"the journal {self._path} cannot be used: {cause}",
            code="bad-journal",
            hint="Check the state folder's permissions and free space. If it is damaged, see "
            "runbooks/recover-a-failed-migration.md before starting without it.",
        )


def storable(name: str) -> str:
    """A file's name need not be valid Unicode, and SQLite's text must be."""
    return name if name.isascii() else name.encode("utf-8", "backslashreplace").decode()


def _check(key: bytes) -> str:
    return hashlib.sha256(b"memadmin journal key" + key).hexdigest()
