"""Runs and prints `migrate discover` and `migrate status`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from memadmin.base.errors import MemadminError
from memadmin.base.words import count, some
from memadmin.cli import output
from memadmin.cli.migrate_runs import conclude
from memadmin.cli.outputs import Outputs
from memadmin.cli.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.audit import AuditRequest, audit_manifest, result_rows
from memadmin.jobs.discover import discover
from memadmin.jobs.status import statuses
from memadmin.migration import sessions
from memadmin.migration.cautions import Key


def run_discover(namespace: str, keys: Sequence[Key], network: Network, *, as_json: bool) -> None:
    with session(network) as opened:
        found = discover(namespace, keys, opened)
    if as_json:
        click.echo(json.dumps([row.to_json() for row in found.rows], indent=1))
    else:  # as UTF-8 whatever the locale, since `audit` has to read it back
        click.echo(found.to_csv().encode("utf-8", "backslashreplace"), nl=False)
    where = ", ".join(
        f"{label} {value}" for label, value in output.destination(variables.destination())
    )
    filled = sum(row.only_claim is not None for row in found.rows)
    output.note(f"Found {count(len(found.rows), 'legacy profile')} in {namespace} ({where}).")
    if filled:
        output.note(
            f"The registry names an owner for {filled:,} of them. It knows nothing of people who "
            "sign in, so check that nobody else used those."
        )
    if len(found.rows) > filled:
        output.note(f"Fill in the owner and scope in {count(len(found.rows) - filled, 'row')}.")
    if found.ambiguous:
        output.warn(
            f"these have no row, since their names may also be current ones: "
            f"{some(found.ambiguous)}."
        )


def run_status(
    request: AuditRequest, network: Network, *, report: Path | None, as_json: bool
) -> None:
    outputs = Outputs(as_json, report)
    outputs.check_files()
    audited = audit_manifest(request)
    with session(network) as opened:
        found = statuses(audited, opened)
    rows = [
        replace(row, status=status)
        for row, status in zip(result_rows(audited, None, {}), found, strict=True)
    ]
    states = Counter(status.state for status in found)
    destination = variables.destination()
    heading = {
        "mode": "plan-only",
        **destination,
        "namespace": audited.namespace,
        "planDigest": audited.digest,
        "states": states,
    }
    if not as_json:
        output.table(
            (
                (
                    *(each.row.line, status.state, each.row.owner or "-", each.source or "-"),
                    *(sessions.in_words(each.row.sessions) or "all", status.note or ""),
                )
                for each, status in zip(audited.rows, found, strict=True)
            ),
            header=("LINE", "STATE", "OWNER", "SOURCE", "SESSIONS", "NOTE"),
        )
        output.say()
        tally = ", ".join(f"{number:,} {state}" for state, number in states.most_common())
        output.facts(
            [*output.destination(destination), ("Namespace", audited.namespace), ("Rows", tally)]
        )
    error = None
    if unfinished := sum(not status.is_done for status in found):
        hint = "See each row's state and note. `memadmin migrate batch` does what is left to copy."
        if states["not-started"]:
            hint += " If a not-started row has been migrated, use the state folder of that run."
        error = MemadminError(
            f"the manifest has {count(unfinished, 'unfinished row')}",
            code="not-finished",
            hint=hint,
        )
    outputs.write_report("status", heading, rows, attestation=None)
    conclude(heading, rows, error, as_json=as_json)
