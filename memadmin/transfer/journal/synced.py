"""What a job remembers about each memory that it has synced."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from memadmin.model.record import Label
from memadmin.transfer.by_origin.model import THIS_RUN, Copy, SourceRecord, Synced
from memadmin.transfer.journal.database import Journal

_ROWS_AT_A_TIME = 500
_OPPOSITE_JOB = """
    SELECT back.id FROM jobs AS back JOIN jobs AS forth
    ON back.source = forth.target AND back.target = forth.source WHERE forth.id = ?
"""


class SyncedMemories:
    def __init__(self, journal: Journal, job_id: int) -> None:
        self._journal = journal
        self._job_id = job_id

    def load(self) -> dict[str, Synced]:
        """Return every memory, by its origin."""
        return {memory.origin: memory for memory in self._select("job = ?")}

    def load_opposite(self) -> list[Synced]:
        """Return the memories of the job that syncs the same two stores in the other direction."""
        return self._select(f"job IN ({_OPPOSITE_JOB})")

    def forget_opposite(self, origins: Sequence[str]) -> None:
        if origins:
            with self._journal.changing() as db:
                db.executemany(
                    f"DELETE FROM synced WHERE job IN ({_OPPOSITE_JOB}) AND origin = ?",
                    ((self._job_id, _encoded(origin)) for origin in origins),
                )

    def exist(self) -> bool:
        with self._journal.reading() as db:
            sql = "SELECT 1 FROM synced WHERE job = ?"
            return bool(db.execute(sql, (self._job_id,)).fetchone())

    def _select(self, condition: str) -> list[Synced]:
        with self._journal.reading() as db:
            sql = f"SELECT origin, fingerprint, details FROM synced WHERE {condition}"
            cursor = db.execute(sql, (self._job_id,))
            memories: list[Synced] = []
            while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
                memories += _from_rows(rows)
            return memories

    def save(self, changes: Mapping[str, Synced | None], *, run: int = 0) -> None:
        """Save these memories, by origin. None forgets one. `run` takes the place of THIS_RUN."""
        if not changes:
            return
        with self._journal.changing() as db:
            db.executemany(
                "REPLACE INTO synced VALUES (?, ?, ?, ?)",
                (
                    (self._job_id, _encoded(origin), memory.fingerprint, _details(memory, run))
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


def _details(memory: Synced, run: int) -> str:
    name, session, time, _ = memory.label
    records = [(each.id, each.version, each.fingerprint.hex()) for each in memory.records]
    copies = [(each.target_id, each.fingerprint.hex()) for each in memory.copies]
    agreed_in_run = run if memory.agreed_in_run == THIS_RUN else memory.agreed_in_run
    return json.dumps([name, session, time and time.timestamp(), records, copies, agreed_in_run])


def _from_rows(rows: Sequence[tuple[bytes, bytes | None, str]]) -> Iterator[Synced]:
    # Parsing the details as one array takes half as long as parsing each row's by itself.
    parsed = json.loads("[" + ",".join(details for _, _, details in rows) + "]")
    for (origin, fingerprint, _), details in zip(rows, parsed, strict=True):
        name, session, seconds, records, copies, agreed_in_run = details
        time = None if seconds is None else datetime.fromtimestamp(seconds, UTC)
        yield Synced(
            origin.decode("utf-8", "surrogatepass"),
            Label(name, session, time),
            [SourceRecord(each[0], each[1], bytes.fromhex(each[2])) for each in records],
            fingerprint,
            [Copy(each[0], bytes.fromhex(each[1])) for each in copies],
            agreed_in_run,
        )
