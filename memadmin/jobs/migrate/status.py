"""`migrate status`: how far each row of a manifest has got, by the journal and by listings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from memadmin.base.words import count
from memadmin.jobs.migrate.migrator import open_source, unclaimed_count
from memadmin.jobs.migrate.ownership import job_of, other_owner, overlap_with_other_rows
from memadmin.jobs.profile_identity import profile_identity
from memadmin.jobs.session import Session, open_journal
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration
from memadmin.transfer.journal.claims import LegacyJob, legacy_jobs
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.plan.source_state import listing_digest

IF_IT_WAS_MIGRATED = (
    "If you did migrate a row that shows as not-started, set MEMADMIN_STATE_DIR to the state "
    "folder of that run."
)

RowState = Literal[
    "not-started",
    "incomplete",
    "precopied",
    "verified",
    "source-changed",
    "undone",
    "retired",
    "blocked",
]


@dataclass(frozen=True)
class Status:
    state: RowState
    note: str | None = None
    by_registry: bool = False  # whether the registry is what blocks it

    @property
    def is_done(self) -> bool:
        return self.state in ("verified", "retired")


def statuses(
    audited: Audit, contradicted: Mapping[Migration, str], session: Session
) -> Sequence[Status]:
    """Return the status of each row. A duplicate gets the status of the row that it repeats.

    `contradicted` says how the registry disagrees with some of the migrations.
    """
    migrations = audited.ready()
    with open_journal(to_change=False) as journal:

        def status_of(migration: Migration) -> Status:
            status = _status(migration, audited.namespace, journal, session)
            if migration not in contradicted or status.state in ("retired", "undone", "blocked"):
                return status
            was = "it was copied and verified, but " if status.state == "verified" else ""
            return Status("blocked", was + contradicted[migration], by_registry=True)

        found = session.pool.map(status_of, migrations, parallel=True)
        by_migration = dict(
            zip(migrations, session.pool.watch(found, len(migrations)), strict=True)
        )
    return [
        by_migration[each.migration]
        if each.migration and each.status != "blocked"
        else Status("blocked", each.reason)
        for each in audited.rows
    ]


def _status(migration: Migration, namespace: str, journal: Journal, session: Session) -> Status:
    job = job_of(migration, namespace, journal)
    if job and job.last_outcome == "undone":
        return Status("undone")
    if reason := _why_blocked(migration, job, namespace, journal, session):
        return Status("blocked", reason)
    if not (job and job.has_run):
        return Status("not-started")
    if job.is_final:
        return _final_status(migration, job, namespace, session)
    if job.last_outcome == "precopied":
        return Status("precopied")
    if job.last_outcome == "source-changed":
        return Status("source-changed", "the source changed during the last run")
    ending = f"ended with {job.last_outcome}" if job.last_outcome else "is running, or was killed"
    if job.job.last_run_was_an_undo():
        return Status("incomplete", f"an undo {ending}: `migrate undo` finishes it")
    return Status("incomplete", f"the last run {ending}")


def _why_blocked(
    migration: Migration, job: LegacyJob | None, namespace: str, journal: Journal, session: Session
) -> str | None:
    """Say why, if some of the row's memories are also another row's or another owner's."""
    jobs = legacy_jobs(journal, profile_identity(namespace, migration.source))
    other = other_owner(migration, jobs)
    if migration.claim.sessions and not (other or (job and job.is_final)):
        entries = Namespace(namespace, session.opener).store(migration.source).summaries()
        found = {str(entry.fields.get("sessionId") or "") for entry in entries}
        if overlap := overlap_with_other_rows(migration, found):
            return overlap
        other = other_owner(migration, jobs, found)
    return other.reason if other else None


def _final_status(migration: Migration, job: LegacyJob, namespace: str, session: Session) -> Status:
    source = open_source(migration, namespace, session)
    digest = listing_digest((each.id, each.version, None) for each in source.list())
    if job.retirement == "done":
        if source.sessions:
            note = "it was retired, but holds memories again: move them with `store copy --merge`"
            return Status("source-changed", note)
        return Status("retired")
    if job.retirement == "begun" and not source.sessions:
        return Status("incomplete", "its retirement was interrupted: run `migrate retire` again")
    if digest != job.final_listing:
        if job.sessions != migration.claim.sessions:
            return Status("incomplete", "it was verified with other session patterns")
        return Status("source-changed", "the source has changed since it was verified")
    notes = ["superseded memories were accepted"] * (job.last_outcome == "accepted-superseded")
    if unclaimed := unclaimed_count(migration, source):
        notes.append(f"no row claims {count(unclaimed, 'memory')} of this profile")
    return Status("verified", "; ".join(notes) or None)
