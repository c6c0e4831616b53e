"""The words for a job's kind and state."""

from memadmin.transfer.journal.jobs import JobSummary


def kind_of(job: JobSummary) -> str:
    if job.kind == "legacy":
        return "migration"
    return "sync" if job.is_sync else "copy"


def state_of(job: JobSummary) -> str:
    outcome = job.outcome or ("unfinished" if job.writes else "nothing written")
    return outcome + ", final" * job.final + ", retired" * job.retired
