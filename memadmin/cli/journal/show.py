"""`memadmin journal show`"""

from collections.abc import Mapping

import click

from memadmin.cli.journal.job_output import kind_of, state_of
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.jobs import journal as history
from memadmin.transfer.journal.jobs import JobSummary


@commands.command(examples=["memadmin journal show 3", "memadmin journal show research --json"])
@click.argument("name", metavar="[JOB]", required=False)
@options.json_option
def command(name: str | None, as_json: bool) -> None:
    """Show one job, with the old and the new id of each memory that it copied.

    JOB is an id from `journal list`, or part of the job's source or target. You can leave it out
    if the journal has only one job.
    """
    job, id_map = history.show_job(name)
    finish(
        Outcome({**job.to_json(), "idMap": id_map}, lambda: _show(job, id_map)), Outputs(as_json)
    )


def _show(job: JobSummary, id_map: Mapping[str, str]) -> None:
    writes = ", ".join(
        f"{number:,} {'stored and later deleted' if outcome == 'pruned' else outcome}"
        for outcome, number in job.writes.items()
    )
    output.facts(
        [
            ("Id", job.id),
            ("Kind", kind_of(job)),
            ("Source", job.source),
            ("Target", job.target),
            ("Owner", job.owner),
            ("State", state_of(job)),
            ("Started", job.started_at),
            ("Updated", job.updated_at),
            ("Writes", writes or "none"),
        ]
    )
    if id_map:
        output.say()
        output.table(id_map.items(), header=("OLD ID", "NEW ID"))
