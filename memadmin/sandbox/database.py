"""The sandbox's memories and Worker secrets, in SQLite."""

import re
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from memadmin.base import ownership, times
from memadmin.base.errors import MemadminError

Memory = dict[str, Any]

_APPLICATION_ID = int.from_bytes(b"mSbx")
_VERSION = 1
_TABLES = f"""
CREATE TABLE memories (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace TEXT NOT NULL, profile TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE, type TEXT NOT NULL, summary TEXT NOT NULL, sessionId TEXT,
    createdAt TEXT NOT NULL, updatedAt TEXT NOT NULL,
    topic TEXT, hidden INTEGER NOT NULL DEFAULT 0, written REAL NOT NULL, content TEXT NOT NULL
);
CREATE INDEX by_profile ON memories (namespace, profile, position);
CREATE INDEX by_topic ON memories (namespace, profile, topic) WHERE topic IS NOT NULL;
CREATE TABLE profiles (namespace TEXT, name TEXT, createdAt TEXT, PRIMARY KEY (namespace, name));
CREATE TABLE secrets (script TEXT, name TEXT, text TEXT, PRIMARY KEY (script, name));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_VERSION};
"""
# This table is added to an existing database when it is opened. The version stays 1, because older
# releases simply ignore the table.
_NAMESPACES = "CREATE TABLE IF NOT EXISTS namespaces (name TEXT PRIMARY KEY, createdAt TEXT)"
_LISTED = "id, type, summary, sessionId, createdAt, updatedAt"
_TOPIC = re.compile(r"\[(fact|instruction):([^\]]+)\]")  # stands in for the service's model


class Profile(NamedTuple):
    namespace: str
    name: str


def reason_to_refuse(content: object, session_id: object) -> str | None:
    """Return why the service would refuse this memory, or None if it would accept it."""
    try:
        if not isinstance(content, str) or not 1 <= len(content.encode()) <= 32_768:
            return "content must be 1 to 32,768 bytes of text"
        if session_id is not None and (
            not isinstance(session_id, str) or len(session_id.encode("utf-16-le")) > 128
        ):
            return "sessionId must be null or up to 64 characters"
    except UnicodeEncodeError:
        return "text must be valid Unicode"
    return None


class Database:
    def __init__(self, path: Path, *, clock: Callable[[], datetime] = times.now) -> None:
        self._clock = clock
        ownership.create_file(path)
        self._db = sqlite3.connect(path, check_same_thread=False, timeout=30)
        self._db.row_factory = sqlite3.Row
        self._lock = threading.Lock()
        try:
            if not self._rows("SELECT 1 FROM sqlite_master"):
                self._db.executescript(_TABLES)
            marks = self._db.execute("SELECT * FROM pragma_application_id, pragma_user_version")
            ours = tuple(marks.fetchone()) == (_APPLICATION_ID, _VERSION)
        except sqlite3.DatabaseError:
            ours = False
        if not ours:
            raise MemadminError(
                f"{path} is not a sandbox's database; it was left as it is",
                hint="Give --db a new file, or one that `sandbox serve` made.",
            )
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        self._db.execute(_NAMESPACES)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def remember(self, profile: Profile, content: str, session_id: str | None) -> Memory:
        """Store a memory, hiding any other that has its topic."""
        with self._lock, self._db:
            created = times.iso(self._clock())
            memory = self._insert(profile, content, session_id, created, written=time.time())
            if topic := _TOPIC.match(content):
                self._db.execute(
                    "UPDATE memories INDEXED BY by_topic SET hidden = 1, updatedAt = ? WHERE"
                    " namespace = ? AND profile = ? AND topic = ? AND NOT hidden AND id != ?",
                    (memory["createdAt"], *profile, topic[2], memory["id"]),
                )
            return memory

    def seed(self, profile: Profile, memories: Iterable[tuple[str, str | None, str]]) -> list[str]:
        """Store each (content, session, createdAt) without hiding any memory. Return their ids."""
        with self._lock, self._db:
            return [self._insert(profile, *memory, written=0)["id"] for memory in memories]

    def get(self, profile: Profile, memory_id: str) -> Memory | None:
        rows = self._rows(
            f"SELECT {_LISTED}, content FROM memories"
            " WHERE id = ? AND namespace = ? AND profile = ?",
            memory_id,
            *profile,
        )
        return rows[0] if rows else None

    def delete(self, profile: Profile, memory_id: str) -> Memory | None:
        if memory := self.get(profile, memory_id):
            self._rows("DELETE FROM memories WHERE id = ?", memory_id)
        return memory

    def delete_session(self, profile: Profile, session_id: str) -> None:
        """Delete every memory of a session, hidden ones too."""
        self._rows(
            "DELETE FROM memories WHERE namespace = ? AND profile = ? AND sessionId = ?",
            *profile,
            session_id,
        )

    def delete_profile(self, profile: Profile) -> None:
        with self._lock, self._db:
            self._db.execute("DELETE FROM memories WHERE namespace = ? AND profile = ?", profile)
            self._db.execute("DELETE FROM profiles WHERE namespace = ? AND name = ?", profile)

    def has_profile(self, profile: Profile) -> bool:
        return bool(self._rows("SELECT 1 FROM profiles WHERE namespace = ? AND name = ?", *profile))

    def active(
        self,
        profile: Profile,
        *,
        after: int | None = None,
        limit: int = -1,
        newest_first: bool = False,
        lag: float = 0,
        session_id: str | None = None,
        kind: str | None = None,
    ) -> list[Memory]:
        """List the memories that are not hidden. Each has a `position`, for use as a cursor."""
        beyond, order, start = ("<", "DESC", 1 << 62) if newest_first else (">", "ASC", 0)
        return self._rows(
            f"SELECT position, {_LISTED} FROM memories"
            f" WHERE namespace = ?1 AND profile = ?2 AND position {beyond} ?3 AND NOT hidden"
            " AND written <= ?4 AND (?5 IS NULL OR sessionId = ?5) AND (?6 IS NULL OR type = ?6)"
            f" ORDER BY position {order} LIMIT ?7",
            *profile,
            start if after is None else after,
            time.time() - lag,
            session_id,
            kind,
            limit,
        )

    def has_text(self, profile: Profile, content: str, session_id: str | None) -> bool:
        """Whether a memory of this session, active or hidden, has exactly this content."""
        return bool(
            self._rows(
                "SELECT 1 FROM memories WHERE namespace = ? AND profile = ?"
                " AND sessionId IS ? AND content = ? LIMIT 1",
                *profile,
                session_id,
                content,
            )
        )

    def active_positions(self, profile: Profile) -> set[int]:
        """Return the positions of the memories that are not hidden. None is ever reused."""
        rows = self._rows(
            "SELECT position FROM memories WHERE namespace = ? AND profile = ? AND NOT hidden",
            *profile,
        )
        return {row["position"] for row in rows}

    def texts_at(self, positions: Iterable[int]) -> Iterator[tuple[int, str, str]]:
        """Yield (position, id, content) one at a time, so that other calls are not held up."""
        for position in positions:
            for row in self._rows("SELECT id, content FROM memories WHERE position = ?", position):
                yield position, row["id"], row["content"]

    def namespaces(self) -> dict[str, str]:
        """The namespaces made through the API, and when each was made."""
        return {row["name"]: row["createdAt"] for row in self._rows("SELECT * FROM namespaces")}

    def add_namespace(self, name: str) -> bool:
        """Create a namespace. Return False if it already exists."""
        row = (name, times.iso(self._clock()))
        with self._lock, self._db:
            added = self._db.execute("INSERT OR IGNORE INTO namespaces VALUES (?, ?)", row)
            return added.rowcount == 1

    def profiles(self, namespace: str, *, after: str = "", limit: int = -1) -> list[dict[str, str]]:
        return self._rows(
            "SELECT name, createdAt FROM profiles WHERE namespace = ? AND name > ?"
            " ORDER BY name LIMIT ?",
            namespace,
            after,
            limit,
        )

    def secrets(self, script: str) -> dict[str, str]:
        rows = self._rows("SELECT name, text FROM secrets WHERE script = ?", script)
        return {row["name"]: row["text"] for row in rows}

    def put_secret(self, script: str, name: str, text: str) -> None:
        self.change_secrets(script, {name: text})

    def change_secrets(self, script: str, changes: Mapping[str, str | None]) -> None:
        """Set secrets in one transaction, and delete those whose text is None."""
        rows = [(script, name, text) for name, text in changes.items()]
        with self._lock, self._db:
            self._db.executemany("REPLACE INTO secrets VALUES (?, ?, ?)", rows)
            self._db.execute("DELETE FROM secrets WHERE text IS NULL")

    def _rows(self, sql: str, *values: object) -> list[dict[str, Any]]:
        with self._lock, self._db:
            return [dict(row) for row in self._db.execute(sql, values)]

    def _insert(
        self,
        profile: Profile,
        content: str,
        session_id: str | None,
        created: str,
        *,
        written: float,
    ) -> Memory:
        topic = _TOPIC.match(content)
        memory = {
            "id": str(uuid.uuid4()),
            "type": topic[1] if topic else "event",
            "summary": content[:60],
            "sessionId": session_id,
            "createdAt": created,
            "updatedAt": created,
            "content": content,
        }
        self._db.execute("INSERT OR IGNORE INTO profiles VALUES (?, ?, ?)", (*profile, created))
        self._db.execute(
            f"INSERT INTO memories (namespace, profile, {_LISTED}, content, topic, written)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*profile, *memory.values(), topic and topic[2], written),
        )
        return memory
