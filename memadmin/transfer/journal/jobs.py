"""Finds, creates and lists the journal's jobs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.transfer.journal.database import Journal, as_text
from memadmin.transfer.journal.job import Job

JobKind = Literal["legacy", "copy"]


@dataclass(frozen=True)
class JobSummary:
    id: int
    kind: JobKind
    source: str
    target: str
    owner: str | None
    started_at: str
    updated_at: str
    is_sync: bool
    final: bool
    retired: bool
    outcome: str | None
    writes: Mapping[str, int]  # how many ended with each outcome

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "kind": self.kind,
            "source": self.source,
            "target": self.target,
            "owner": self.owner,
            "outcome": self.outcome,
            "final": self.final,
            "retired": self.retired,
            "startedAt": self.started_at,
            "updatedAt": self.updated_at,
            "writes": self.writes,
        }


@contextmanager
def open_job(journal: Journal, kind: JobKind, *, source: str, target: str) -> Iterator[Job]:
    """Open the job for this source and target, or create it. The caller must lock the target."""
    names = (as_text(source), as_text(target), kind)
    with journal.changing() as db:
        db.execute(
            "INSERT OR IGNORE INTO jobs (source, target, kind, started_at, updated_at)"
            " VALUES (?1, ?2, ?3, ?4, ?4)",
            (*names, times.iso(times.now())),
        )
        sql = "SELECT id FROM jobs WHERE source = ? AND target = ? AND kind = ?"
        job = Job(journal, db.execute(sql, names).fetchone()[0])
    try:
        yield job
    finally:
        with suppress(MemadminError):  # an unusable journal has already failed the run
            job.drop_if_never_run(keep_reads=True)


def find_jobs(
    journal: Journal, kind: JobKind, *, source_prefix: str, target_prefix: str
) -> list[tuple[Job, str, str]]:
    """Return each job with these prefixes, with its source and target. The latest comes first."""
    with journal.reading() as db:
        rows = db.execute(
            "SELECT id, source, target FROM jobs WHERE kind = ?"
            " AND instr(source, ?) = 1 AND instr(target, ?) = 1 ORDER BY updated_at DESC",
            (kind, as_text(source_prefix), as_text(target_prefix)),
        )
        return [(Job(journal, job_id), source, target) for job_id, source, target in rows]


def rename_job(journal: Journal, job: Job, *, source: str, target: str) -> None:
    """The job in the other direction shares its agreements, so that one is renamed too."""
    names = (as_text(source), as_text(target), job.id)
    with journal.changing() as db:
        db.execute(
            "UPDATE OR IGNORE jobs SET source = ?2, target = ?1"
            " WHERE (source, target, kind) = (SELECT target, source, kind FROM jobs WHERE id = ?3)",
            names,
        )
        db.execute("UPDATE jobs SET source = ?, target = ? WHERE id = ?", names)


def summarize_jobs(journal: Journal) -> list[JobSummary]:
    count_writes = "SELECT outcome, count(*) FROM writes WHERE job = ? GROUP BY outcome"
    any_sync = "SELECT 1 FROM runs WHERE job = ? AND kind = 'sync'"
    with journal.reading() as db:
        rows = db.execute(
            "SELECT id, kind, source, target, owner, started_at, updated_at, final_listing,"
            " retirement FROM jobs ORDER BY id"
        ).fetchall()
        return [
            JobSummary(
                job_id,
                kind,
                source,
                target,
                owner,
                started,
                updated,
                is_sync=bool(db.execute(any_sync, (job_id,)).fetchone()),
                final=listing is not None,
                retired=retirement == "done",
                outcome=Job(journal, job_id).last_outcome(),
                writes=dict(db.execute(count_writes, (job_id,)).fetchall()),
            )
            for job_id, kind, source, target, owner, started, updated, listing, retirement in rows
        ]
