"""What the journal knows about legacy profiles: whose each is, and how far its migration got."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from memadmin.transfer.journal.database import Journal, as_text
from memadmin.transfer.journal.job import Job

Retirement = Literal["begun", "done"]  # `begun` is recorded before the profile is deleted


@dataclass(frozen=True)
class LegacyJob:
    """The journal's record of one migration."""

    job: Job
    target: str
    owner: str | None  # None if the job was undone, or is known to have stored nothing
    sessions: tuple[str, ...]  # the patterns that it was limited to, if any
    final_listing: bytes | None  # a digest of the source's listing, when it was verified
    retirement: Retirement | None
    has_run: bool
    last_outcome: str | None

    @property
    def is_final(self) -> bool:
        """Whether it was verified, and no run since has failed or undone it."""
        verified = self.last_outcome in ("verified", "accepted-superseded")
        return verified and self.final_listing is not None


def legacy_jobs(journal: Journal, source: str) -> list[LegacyJob]:
    """Return every migration of the profile with this identity."""
    with journal.reading() as db:
        rows = db.execute(
            "SELECT id, target, owner, sessions, final_listing, retirement,"
            " EXISTS (SELECT 1 FROM runs WHERE job = jobs.id)"
            " FROM jobs WHERE source = ? AND kind = 'legacy' ORDER BY id",
            (as_text(source),),
        ).fetchall()
    return [
        LegacyJob(
            job := Job(journal, job_id),
            target,
            owner,
            tuple(json.loads(sessions or "[]")),
            final_listing,
            retirement,
            has_run=bool(has_run),
            last_outcome=job.last_outcome(),
        )
        for job_id, target, owner, sessions, final_listing, retirement, has_run in rows
    ]


def legacy_job(journal: Journal, *, source: str, target: str) -> LegacyJob | None:
    found = (each for each in legacy_jobs(journal, source) if each.target == as_text(target))
    return next(found, None)


def verified_with_copies_of(journal: Journal, job: Job) -> list[str]:
    """Return the source of each verified migration that relies on a copy which this job wrote.

    Copies are matched by id. The service's ids are unique, so it does not matter whether the job
    reached the profile through `agent-memory:` or through `worker:`.
    """
    with journal.reading() as db:
        rows = db.execute(
            "SELECT DISTINCT jobs.source FROM jobs"
            " CROSS JOIN links AS counted ON counted.job = jobs.id AND counted.status != 'gone'"
            " CROSS JOIN links AS copy ON copy.job = ? AND copy.target_id = counted.target_id"
            " WHERE jobs.kind = 'legacy' AND jobs.final_listing NOT NULL"
            " AND copy.role = 'copy' AND copy.status != 'gone'"
            " AND (jobs.id, counted.fingerprint) IN (SELECT job, fingerprint FROM sources)",
            (job.id,),
        )
        return [source for (source,) in rows]


def record_claim(journal: Journal, job: Job, owner: str, sessions: Sequence[str]) -> None:
    with journal.changing() as db:
        db.execute(
            "UPDATE jobs SET owner = ?, sessions = ? WHERE id = ?",
            (as_text(owner), json.dumps(sessions) if sessions else None, job.id),
        )


def record_retirement(journal: Journal, source: str, retirement: Retirement) -> None:
    with journal.changing() as db:
        db.execute(
            "UPDATE jobs SET retirement = ?"
            " WHERE source = ? AND kind = 'legacy' AND final_listing NOT NULL",
            (retirement, as_text(source)),
        )
