"""`memadmin journal`"""

import click

from memadmin.base.words import count
from memadmin.cli.shared import options, output
from memadmin.jobs import journal as history
from memadmin.transfer.journal.jobs import JobSummary


@click.group(
    cls=options.Group, epilog=options.examples("memadmin journal list", "memadmin journal show 3")
)
def journal() -> None:
    """Show what earlier migrations, copies and syncs did.

    The journal is memadmin's record of its own work. It is kept in the state folder, which
    MEMADMIN_STATE_DIR can name.
    """


@journal.command("list", epilog=options.examples("memadmin journal list"))
@options.json_option
def list_jobs(as_json: bool) -> None:
    """List the jobs. A job is all the runs from one source to one target."""
    jobs = history.list_jobs()
    if as_json:
        output.document({"jobs": [job.to_json() for job in jobs]})
    elif jobs:
        routes, account = output.without_accounts(
            f"from {job.source} to {job.target}" for job in jobs
        )
        output.facts([("Account", account)])
        output.table(
            (
                (job.id, _kind(job), _state(job), _written(job), job.updated_at, route)
                for job, route in zip(jobs, routes, strict=True)
            ),
            # The last column has no heading, since a narrow terminal moves it below its row.
            header=("ID", "KIND", "STATE", "WRITTEN", "UPDATED", ""),
        )
    else:
        output.say("The journal is empty.")


@journal.command(
    epilog=options.examples("memadmin journal show 3", "memadmin journal show research --json")
)
@click.argument("name", metavar="[JOB]", required=False)
@options.json_option
def show(name: str | None, as_json: bool) -> None:
    """Show one job, with the old and the new id of each memory that it copied.

    JOB is an id from `journal list`, or part of the job's source or target. You can leave it out
    if the journal has only one job.
    """
    job, id_map = history.show_job(name)
    if as_json:
        output.document({**job.to_json(), "idMap": id_map})
        return
    writes = ", ".join(
        f"{number:,} {'stored and later deleted' if outcome == 'pruned' else outcome}"
        for outcome, number in job.writes.items()
    )
    output.facts(
        [
            ("Id", job.id),
            ("Kind", _kind(job)),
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


def _kind(job: JobSummary) -> str:
    if job.kind == "legacy":
        return "migration"
    return "sync" if job.is_sync else "copy"


def _written(job: JobSummary) -> str:
    return count(job.writes.get("stored", 0) + job.writes.get("pruned", 0), "record")


def _state(job: JobSummary) -> str:
    outcome = job.outcome or ("unfinished" if job.writes else "nothing written")
    return outcome + ", final" * job.final + ", retired" * job.retired
