"""`memadmin journal`"""

import re

import click

from memadmin.cli import options, output
from memadmin.jobs import history
from memadmin.journal.jobs import JobSummary


@click.group(cls=options.Group)
def journal() -> None:
    """Show what earlier copies recorded in MEMADMIN_STATE_DIR."""


@journal.command("list", epilog=options.examples("memadmin journal list"))
@options.json_option
def list_jobs(as_json: bool) -> None:
    """List the jobs: one for each source and target."""
    jobs = history.list_jobs()
    if as_json:
        output.document({"jobs": [job.to_json() for job in jobs]})
    elif jobs:
        output.table(
            (
                (
                    job.id,
                    job.kind,
                    _state(job),
                    job.writes.get("stored", 0),
                    job.updated_at,
                    _route(job),
                )
                for job in jobs
            ),
            header=("ID", "KIND", "STATE", "STORED", "UPDATED", "SOURCE -> TARGET"),
        )
    else:
        output.say("The journal is empty.")


@journal.command(
    epilog=options.examples("memadmin journal show 3", "memadmin journal show research --json")
)
@click.argument("name", metavar="[JOB]", required=False)
@options.json_option
def show(name: str | None, as_json: bool) -> None:
    """Show one job, with its map from old ids to new.

    JOB is an id from `journal list`, or part of the job's source or target. It can be left out
    when there is only one.
    """
    job, id_map = history.show_job(name)
    if as_json:
        output.document({**job.to_json(), "idMap": id_map})
        return
    writes = ", ".join(f"{number:,} {outcome}" for outcome, number in job.writes.items())
    output.facts(
        [
            ("Id", job.id),
            ("Kind", job.kind),
            ("Source", job.source),
            ("Target", job.target),
            ("Owner", job.owner),
            ("State", _state(job)),
            ("Started", job.started_at),
            ("Updated", job.updated_at),
            ("Writes", writes or "none"),
        ]
    )
    if id_map:
        output.say()
        output.table(id_map.items(), header=("OLD ID", "NEW ID"))


def _state(job: JobSummary) -> str:
    outcome = job.outcome or ("unfinished" if job.writes else "nothing written")
    return outcome + ", final" * job.final + ", retired" * job.retired


def _route(job: JobSummary) -> str:
    return " -> ".join(re.sub(r" \(account .*", "", end) for end in (job.source, job.target))
