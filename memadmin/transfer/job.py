"""One source and target's entries in the journal."""

import sys
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from memadmin.base import times
from memadmin.base.errors import Refused
from memadmin.transfer.journal import Journal, storable

# `sent` is written first. If that is where a write stays, the process was killed. `lost` means
# that it was looked for and not found, and `unsent` that it certainly stored nothing.
Outcome = Literal["stored", "altered", "rejected", "unanswered", "lost", "unsent", "pruned"]


@dataclass(slots=True)
class Copy:
    """A record in the target."""

    version: str
    fingerprint: bytes
    ours: bool = False
    state: Literal["active", "hidden", "excused"] = "active"


class Job:
    def __init__(self, journal: Journal, job_id: int) -> None:
        self.id = job_id
        self.fingerprint = journal.fingerprint
        self._journal = journal

    def get(self, column: str) -> Any:
        [(value,)] = self._journal.rows(f"SELECT {column} FROM jobs WHERE id = ?", self.id)
        return value

    def set(self, **columns: object) -> None:
        columns["updated_at"] = times.iso(times.now())
        settings = ", ".join(f"{name} = ?" for name in columns)
        self._change(f"UPDATE jobs SET {settings} WHERE id = ?", [(*columns.values(), self.id)])

    def claim(self, owner: str, *, keep: bool) -> None:
        """Refuse a source that went to someone else. `keep` records that it goes to `owner`."""
        with self._journal.transaction() as db:  # one, so that two runs cannot both succeed
            other = db.execute(
                "SELECT theirs.id, theirs.owner FROM jobs ours JOIN jobs theirs USING (source)"
                " WHERE ours.id = ? AND theirs.owner != ?",
                (self.id, storable(owner)),
            ).fetchone()
            if other:
                raise Refused(
                    f"the journal shows that this source was copied to another owner, {other[1]}; "
                    "nothing was written",
                    code="source-claimed",
                    hint=f"See `memadmin journal show {other[0]}`. A profile that people shared "
                    "has to be sorted out by hand.",
                )
            if keep:
                db.execute("UPDATE jobs SET owner = ? WHERE id = ?", (storable(owner), self.id))

    def release_if_unused(self) -> None:
        """Withdraw the claim of a job whose writes have all certainly stored nothing."""
        self._change(
            "UPDATE jobs SET owner = NULL WHERE id = ?1 AND final_basis IS NULL AND NOT EXISTS"
            " (SELECT 1 FROM writes WHERE job = ?1 AND outcome NOT IN ('unsent', 'rejected'))",
            [(self.id,)],
        )

    # The source

    def sources(self) -> Iterator[tuple[str, str, bytes]]:
        sql = "SELECT id, version, fingerprint FROM sources WHERE job = ?"
        return self._journal.rows(sql, self.id)

    def save_sources(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        values = ((self.id, storable(each), *rest) for each, *rest in rows)
        self._change("REPLACE INTO sources VALUES (?, ?, ?, ?)", values)

    def keep_only_sources(self, ids: Container[str]) -> None:
        gone = [(self.id, each) for each, _, _ in self.sources() if each not in ids]
        self._change("DELETE FROM sources WHERE job = ? AND id = ?", gone)

    # The writes

    def begin_writes(self, writes: Sequence[tuple[str | None, bytes]]) -> range:
        """Record each (source id, fingerprint) before it is sent. Returns their numbers."""
        now = time.time()
        with self._journal.transaction() as db:
            (first,) = db.execute("SELECT coalesce(max(number), 0) + 1 FROM writes").fetchone()
            db.execute("UPDATE jobs SET unrepaired = 1 WHERE id = ? AND NOT unrepaired", (self.id,))
            db.executemany(
                "INSERT INTO writes VALUES (?, ?, ?, ?, ?, 'sent', NULL)",
                [
                    (number, self.id, source_id and storable(source_id), fingerprint, now)
                    for number, (source_id, fingerprint) in enumerate(writes, start=first)
                ],
            )
        return range(first, first + len(writes))

    def end_writes(self, ends: Iterable[tuple[int, Outcome, str | None]]) -> None:
        values = [(outcome, each and storable(each), number) for number, outcome, each in ends]
        self._change("UPDATE writes SET outcome = ?, target_id = ? WHERE number = ?", values)

    def writes(self, *outcomes: str) -> list[tuple[int, Any, bytes, Any]]:
        """(number, source id, fingerprint, target id) of each write that ended so."""
        sql = (
            "SELECT number, source_id, fingerprint, target_id FROM writes"
            f" WHERE job = ? AND outcome IN ({', '.join('?' * len(outcomes))})"
        )
        return list(self._journal.rows(sql, self.id, *outcomes))

    def unanswered_writes(self) -> dict[bytes, list[tuple[float, int]]]:
        """(time sent, number) of each write of a source pair that may yet turn up, oldest first."""
        found: dict[bytes, list[tuple[float, int]]] = {}
        for pair, sent_at, number in self._journal.rows(
            "SELECT fingerprint, sent_at, number FROM writes WHERE job = ? AND source_id NOT NULL"
            " AND outcome IN ('sent', 'unanswered', 'lost') ORDER BY number",
            self.id,
        ):
            found.setdefault(pair, []).append((sent_at, number))
        return found

    def last_write_time(self) -> float:
        sql = "SELECT coalesce(max(sent_at), 0) FROM writes WHERE job = ?"
        [(moment,)] = self._journal.rows(sql, self.id)
        return float(moment)

    # The target

    def copies(self) -> dict[str, Copy]:
        """In the order in which they were first seen."""
        sql = "SELECT id, version, fingerprint, ours, excused FROM copies WHERE job = ?"
        return {
            sys.intern(each): Copy(
                version, fingerprint, bool(ours), "excused" if excused else "active"
            )
            for each, version, fingerprint, ours, excused in self._journal.rows(
                f"{sql} ORDER BY number", self.id
            )
        }

    def save_copy(
        self, target_id: str, copy: Copy, *, write: tuple[int, Outcome] | None = None
    ) -> None:
        """Together with the outcome of the write that made it, if any."""
        with self._journal.transaction() as db:
            db.execute(
                "INSERT INTO copies VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (job, id)"
                " DO UPDATE SET version = ?3, fingerprint = ?4, ours = ?5, excused = ?6",
                (
                    self.id,
                    target_id,
                    copy.version,
                    copy.fingerprint,
                    copy.ours,
                    copy.state == "excused",
                ),
            )
            if write:
                db.execute(
                    "UPDATE writes SET outcome = ?, target_id = ? WHERE number = ?",
                    (write[1], target_id, write[0]),
                )

    def forget_copy(self, target_id: str, *, pruned: bool = False) -> None:
        """Whatever it was hiding may now belong on top, so earlier verdicts lapse."""
        with self._journal.transaction() as db:
            db.execute("DELETE FROM copies WHERE job = ? AND id = ?", (self.id, target_id))
            db.execute("UPDATE jobs SET verdict_basis = NULL WHERE id = ?", (self.id,))
            if pruned:
                sql = "UPDATE writes SET outcome = 'pruned' WHERE job = ? AND target_id = ?"
                db.execute(sql, (self.id, target_id))

    # For people

    def id_map(self) -> dict[str, str]:
        """Each source id's copy: the active one, or else the latest."""
        sql = "SELECT source_id, target_id FROM writes WHERE job = ? AND outcome = 'stored'"
        copies = sorted(self.copies().items(), key=lambda pair: pair[1].state == "active")
        if not copies:
            return dict(self._journal.rows(f"{sql} AND source_id IS NOT NULL", self.id))
        by_pair = {copy.fingerprint: target_id for target_id, copy in copies}
        return {each: by_pair[pair] for each, _, pair in self.sources() if pair in by_pair}

    def to_json(self) -> dict[str, Any]:
        sql = "SELECT outcome, count(*) FROM writes WHERE job = ? GROUP BY 1"
        return {
            "id": self.id,
            **{name: self.get(name) for name in ("kind", "source", "target", "owner", "outcome")},
            "final": bool(self.get("final_basis")),
            "startedAt": self.get("started_at"),
            "updatedAt": self.get("updated_at"),
            "writes": dict(self._journal.rows(sql, self.id)),
        }

    def _change(self, sql: str, values: Iterable[Sequence[object]]) -> None:
        with self._journal.transaction() as db:
            db.executemany(sql, values)


@contextmanager
def open_job(journal: Journal, kind: str, *, source: str, target: str) -> Iterator[Job]:
    """The job for these two identities, with the target locked."""
    names = (storable(source), storable(target), kind)
    with journal.exclusive(target):
        with journal.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO jobs (source, target, kind, started_at, updated_at)"
                " VALUES (?1, ?2, ?3, ?4, ?4)",
                (*names, times.iso(times.now())),
            )
            sql = "SELECT id FROM jobs WHERE source = ? AND target = ? AND kind = ?"
            (job_id,) = db.execute(sql, names).fetchone()
        yield Job(journal, job_id)


def every_job(journal: Journal) -> list[Job]:
    return [Job(journal, job_id) for (job_id,) in journal.rows("SELECT id FROM jobs ORDER BY id")]
