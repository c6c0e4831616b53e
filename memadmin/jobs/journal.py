"""`journal list` and `journal show`: what earlier copies recorded."""

from collections.abc import Mapping

from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.words import some
from memadmin.jobs.session import open_journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.jobs import JobSummary, summarize_jobs


def list_jobs() -> list[JobSummary]:
    with open_journal(to_change=False) as journal:
        return summarize_jobs(journal)


def show_job(name: str | None) -> tuple[JobSummary, Mapping[str, str]]:
    """Return one job and its map from old ids to new.

    `name` is the job's id, or a part of its source or target.
    """
    with open_journal(to_change=False) as journal:
        found = [job for job in summarize_jobs(journal) if _matches(job, name)]
        if not found:
            hint = "See `memadmin journal list`, and check MEMADMIN_STATE_DIR."
            raise MemadminError("the journal has no such job", code="no-such-job", hint=hint)
        if len(found) > 1:
            ids = some([str(job.id) for job in found])
            raise UsageError(f"several jobs match: {ids}", hint="Give the id of the one you want.")
        return found[0], Job(journal, found[0].id).id_map()


def _matches(job: JobSummary, name: str | None) -> bool:
    if name and name.isdigit():
        return name == str(job.id)
    return not name or name in f"{job.source} {job.target}"
