"""What a job remembers about each memory that it has synced."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime

from memadmin.formats.base import Label
from memadmin.journal.database import Journal
from memadmin.planning.sync.model import Copy, Synced


class SyncedMemories:
    def __init__(self, journal: Journal, job_id: int) -> None:
        self._journal = journal
        self._job_id = job_id

    def load(self) -> dict[str, Synced]:
        """Return every memory, by its origin."""
        with self._journal.reading() as db:
            sql = "SELECT origin, content, details FROM synced WHERE job = ?"
            memories = (_from_row(*row) for row in db.execute(sql, (self._job_id,)))
            return {memory.origin: memory for memory in memories}

    def save(self, changes: Mapping[str, Synced | None]) -> None:
        """Save these memories, by origin. None forgets one."""
        if not changes:
            return
        with self._journal.changing() as db:
            db.executemany(
                "REPLACE INTO synced VALUES (?, ?, ?, ?)",
                (
                    (self._job_id, _encoded(origin), memory.content, _details(memory))
                    for origin, memory in changes.items()
                    if memory
                ),
            )
            db.executemany(
                "DELETE FROM synced WHERE job = ? AND origin = ?",
                ((self._job_id, _encoded(each)) for each, memory in changes.items() if not memory),
            )


def _encoded(origin: str) -> bytes:
    """A file's name need not be valid Unicode, so it cannot be stored as SQLite's text."""
    return origin.encode("utf-8", "surrogatepass")


def _details(memory: Synced) -> str:
    name, session, time = memory.label
    copies = [(copy.target_id, copy.fingerprint.hex()) for copy in memory.copies]
    return json.dumps([name, session, time and time.timestamp(), memory.records, copies])


def _from_row(origin: bytes, content: bytes | None, details: str) -> Synced:
    name, session, seconds, records, copies = json.loads(details)
    return Synced(
        origin.decode("utf-8", "surrogatepass"),
        Label(name, session, None if seconds is None else datetime.fromtimestamp(seconds, UTC)),
        list(map(tuple, records)),
        content,
        [Copy(target_id, bytes.fromhex(fingerprint)) for target_id, fingerprint in copies],
    )
