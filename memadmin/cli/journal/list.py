"""`memadmin journal list`"""

from collections.abc import Sequence

from memadmin.base.words import count
from memadmin.cli.journal.job_output import kind_of, state_of
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.jobs import journal as history
from memadmin.transfer.journal.jobs import JobSummary


@commands.command(examples=["memadmin journal list"])
@options.json_option
def command(as_json: bool) -> None:
    """List the jobs. A job is all the runs from one source to one target."""
    jobs = history.list_jobs()
    finish(
        Outcome({"jobs": [job.to_json() for job in jobs]}, lambda: _show(jobs)), Outputs(as_json)
    )


def _show(jobs: Sequence[JobSummary]) -> None:
    if not jobs:
        output.say("The journal is empty.")
        return
    routes, account = output.without_accounts(f"from {job.source} to {job.target}" for job in jobs)
    output.facts([("Account", account)])
    output.table(
        (
            (job.id, kind_of(job), state_of(job), _written(job), job.updated_at, route)
            for job, route in zip(jobs, routes, strict=True)
        ),
        # The last column has no heading, since a narrow terminal moves it below its row.
        header=("ID", "KIND", "STATE", "WRITTEN", "UPDATED", ""),
    )


def _written(job: JobSummary) -> str:
    return count(job.writes.get("stored", 0) + job.writes.get("pruned", 0), "record")
