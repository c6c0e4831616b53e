"""`memadmin journal`"""

import re
from contextlib import closing
from typing import Any

import click

from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.words import some
from memadmin.cli import options, output
from memadmin.transfer.job import every_job
from memadmin.transfer.journal import Journal


@click.group(cls=options.Group)
def journal() -> None:
    """Show what earlier copies recorded in MEMADMIN_STATE_DIR."""


@journal.command("list")
@options.json_option
def list_jobs(as_json: bool) -> None:
    """List the jobs: one for each source and target."""
    with closing(Journal(scratch=True)) as recorded:
        jobs = [job.to_json() for job in every_job(recorded)]
    if as_json:
        output.document({"jobs": jobs})
    elif jobs:
        output.table(
            (
                (
                    j["id"],
                    j["kind"],
                    _state(j),
                    j["writes"].get("stored", 0),
                    j["updatedAt"],
                    _route(j),
                )
                for j in jobs
            ),
            header=("ID", "KIND", "STATE", "STORED", "UPDATED", "SOURCE -> TARGET"),
        )
    else:
        output.say("The journal is empty.")


@journal.command()
@click.argument("name", metavar="[JOB]", required=False)
@options.json_option
def show(name: str | None, as_json: bool) -> None:
    """Show one job, with its map from old ids to new.

    JOB is an id from `journal list`, or part of the job's source or target. It can be left out
    when there is only one.
    """
    with closing(Journal(scratch=True)) as recorded:
        jobs = [(job, job.to_json()) for job in every_job(recorded)]
        found = [pair for pair in jobs if str(pair[0].id) == name] or [
            pair
            for pair in jobs
            if not name
            or (not name.isdigit() and name in f"{pair[1]['source']} {pair[1]['target']}")
        ]
        if not found:
            hint = "See `memadmin journal list`, and check MEMADMIN_STATE_DIR."
            raise MemadminError("the journal has no such job", code="no-such-job", hint=hint)
        if len(found) > 1:
            ids = some([str(job.id) for job, _ in found])
            raise UsageError(f"several jobs match: {ids}", hint="Give one id.")
        [(job, fields)] = found
        id_map = job.id_map()
    if as_json:
        output.document({**fields, "idMap": id_map})
        return
    writes = ", ".join(f"{number:,} {outcome}" for outcome, number in fields["writes"].items())
    output.facts(
        [
            *(
                (label.title(), fields[label])
                for label in ("id", "kind", "source", "target", "owner")
            ),
            ("State", _state(fields)),
            ("Started", fields["startedAt"]),
            ("Updated", fields["updatedAt"]),
            ("Writes", writes or "none"),
        ]
    )
    if id_map:
        output.say()
        output.table(id_map.items(), header=("OLD ID", "NEW ID"))


def _state(job: dict[str, Any]) -> str:
    outcome = job["outcome"] or ("unfinished" if job["writes"] else "nothing written")
    return f"{outcome}, final" if job["final"] else outcome


def _route(job: dict[str, Any]) -> str:
    return " -> ".join(re.sub(r" \(account .*", "", job[end]) for end in ("source", "target"))
