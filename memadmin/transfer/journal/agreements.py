"""The journal's rows for the memories of two stores that are synced.

A row is stored with the job that last changed it, as that job saw it. The job that goes the other
way between the same two stores reads the same rows, reversed.
"""

import sqlite3
from collections.abc import Generator, Iterable, Mapping, Set
from typing import NamedTuple

from memadmin.transfer.journal import rows
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.secret_names import SecretNames
from memadmin.transfer.plan.agreement import Agreement

_ROWS_AT_A_TIME = 500
_WAY_BACK = """
    SELECT back.id FROM jobs AS back JOIN jobs AS forth
    ON back.source = forth.target AND back.target = forth.source AND back.kind = forth.kind
    WHERE forth.id = :job
"""
_OF_THE_PAIR = f"(job = :job OR job IN ({_WAY_BACK}))"


class Glance(NamedTuple):
    source_id: str
    source_version: str
    target_id: str
    target_fingerprint: bytes
    target_has_the_original: bool


class Agreements:
    def __init__(self, journal: Journal, job_id: int, secret_names: SecretNames) -> None:
        self._revealed = secret_names.revealed
        self._journal = journal
        self._job = {"job": job_id}
        self._saved: dict[str, int] = {}  # by key: the rows that `save` has made since `load`

    def load(self) -> list[Agreement]:
        self._saved = {}
        with self._journal.reading() as db:
            sql = f"SELECT number, job = :job, details FROM agreements WHERE {_OF_THE_PAIR}"
            cursor = db.execute(f"{sql} ORDER BY number", self._job)
            agreements: list[Agreement] = []
            while some := cursor.fetchmany(_ROWS_AT_A_TIME):
                agreements += rows.parse([(n, way, self._revealed(text)) for n, way, text in some])
            return agreements

    def at_a_glance(self) -> Generator[Glance | None, None, None]:
        """Yield the least that shows a memory to be untouched, or None if that takes more."""
        with self._journal.reading() as db:
            sql = f"SELECT {rows.AT_A_GLANCE} FROM agreements WHERE {_OF_THE_PAIR}"
            for row in db.execute(sql, self._job):
                is_simple, source_id, version, target_id, fingerprint, has_the_original = row
                if not (is_simple and source_id and target_id):
                    yield None
                    continue
                yield Glance(
                    source_id.decode(errors="replace"),
                    version.decode(errors="replace"),
                    target_id.decode(errors="replace"),
                    bytes.fromhex(fingerprint),
                    bool(has_the_original),
                )

    def exist(self) -> bool:
        return self._finds(f"SELECT 1 FROM agreements WHERE {_OF_THE_PAIR}")

    def are_synced_back(self) -> bool:
        """Whether a sync goes from this job's target to its source, and has not been undone."""
        latest = f"SELECT max(id) FROM runs WHERE job IN ({_WAY_BACK})"
        return self._finds(f"SELECT 1 FROM runs WHERE id = ({latest}) AND kind = 'sync'")

    def stored_by(self, run: int) -> set[bytes]:
        """Return the fingerprints of the records that a run is known to have written."""
        with self._journal.reading() as db:
            sql = "SELECT fingerprint FROM writes WHERE job = ? AND run = ? AND outcome = 'stored'"
            return {each for (each,) in db.execute(sql, (self._job["job"], run))}

    def carried(self, fingerprints: Set[bytes]) -> set[bytes]:
        """Return those that a run has written to either store, since the pair's last undo."""
        undone = f"SELECT coalesce(max(id), 0) FROM runs WHERE {_OF_THE_PAIR} AND kind = 'undo'"
        sql = (
            f"SELECT fingerprint FROM writes WHERE {_OF_THE_PAIR}"
            f" AND outcome IN ('stored', 'pruned') AND run > ({undone})"
        )
        with self._journal.reading() as db:
            return {each for (each,) in db.execute(sql, self._job) if each in fingerprints}

    def any_may_be_restored(self) -> bool:
        """Whether a side may have the standing `restored`. This is much quicker than `load`."""
        has_it = """instr(details, '"restored"')"""
        return self._finds(f"SELECT 1 FROM agreements WHERE {_OF_THE_PAIR} AND {has_it}")

    def save(
        self, changes: Mapping[str, Agreement | None], loaded: Mapping[str, Agreement]
    ) -> None:
        """Put each agreement in the place of the `loaded` one with that key. None forgets it."""
        if not changes:
            return
        numbers = (
            self._saved.get(key) or (key in loaded and loaded[key].number) for key in changes
        )
        kept = {key: each for key, each in changes.items() if each}
        with self._journal.changing() as db:
            _delete(db, filter(None, numbers))
            new_numbers = rows.insert(db, self._job["job"], kept.values())
        self._saved.update(zip(kept, new_numbers, strict=True))

    def mark_as_done(self, keys: Iterable[str]) -> None:
        """Record that the changes which `save` recorded as under way have been made."""
        sql = f"UPDATE agreements SET details = {rows.WITH_NOTHING_UNDER_WAY} WHERE number = ?"
        if numbers := [(self._saved[key],) for key in keys if key in self._saved]:
            with self._journal.changing() as db:
                db.executemany(sql, numbers)

    def forget(self, agreements: Iterable[Agreement]) -> None:
        with self._journal.changing() as db:
            _delete(db, (each.number for each in agreements if each.number))

    def _finds(self, sql: str) -> bool:
        with self._journal.reading() as db:
            return bool(db.execute(sql, self._job).fetchone())


def _delete(db: sqlite3.Connection, numbers: Iterable[int]) -> None:
    db.executemany("DELETE FROM agreements WHERE number = ?", ((each,) for each in numbers))
