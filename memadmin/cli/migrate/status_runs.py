"""Runs and prints `migrate status`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.migrate import audit_output
from memadmin.cli.shared import output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate.audit import AuditRequest, audit_manifest, result_rows
from memadmin.jobs.migrate.status import statuses
from memadmin.migration import sessions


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
        hint = "See each row's state and note. `memadmin migrate batch` copies what is left."
        if states["not-started"]:
            hint += (
                " If you did migrate a row that shows as not-started, set MEMADMIN_STATE_DIR to "
                "the state folder of that run."
            )
        error = MemadminError(
            f"the manifest has {count(unfinished, 'unfinished row')}",
            code="not-finished",
            hint=hint,
        )
    outputs.write_report("status", heading, rows, attestation=None)
    audit_output.finish(heading, rows, error, as_json=as_json)
