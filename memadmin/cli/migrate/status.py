"""`memadmin migrate status`"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.migrate.options import allow_option, manifest_options, report_or_page_option
from memadmin.cli.shared import commands, migration_output, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import DATA, PAGE, Outputs
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate import registry_check
from memadmin.jobs.migrate.audit import audit_manifest, result_rows
from memadmin.jobs.migrate.report import Report
from memadmin.jobs.migrate.status import IF_IT_WAS_MIGRATED, Status, statuses
from memadmin.migration import sessions
from memadmin.migration.audit import Audit
from memadmin.migration.manifest import ManifestFile
from memadmin.pages.migration import status_page


@commands.command(
    examples=[
        "memadmin migrate status manifest.csv --report status.csv",
        "memadmin migrate status manifest.csv --report status.html",
    ]
)
@manifest_options
@allow_option
@report_or_page_option
@network_options
@options.json_option
def command(
    manifest: ManifestFile,
    namespace: str,
    allowed: Allowed,
    report: Path | None,
    network: Network,
    as_json: bool,
) -> None:
    """Show how far the migration of each row of a manifest has got.

    The exit status is 0 only if every row is verified or retired. This reads the journal and
    the registry, and checks that each verified legacy profile has not changed since. It does not
    look at the targets.
    """
    outputs = Outputs(as_json, report, report_endings=DATA + PAGE)
    outputs.check_files()
    audit = audit_manifest(manifest, namespace)
    contradicted = registry_check.disagreements(audit.ready(), allowed, outputs.warn)
    with session(network) as opened:
        found = statuses(audit, contradicted, opened)
    rows = [
        replace(row, status=status)
        for row, status in zip(result_rows(audit, None, {}), found, strict=True)
    ]
    heading = {
        **migration_output.heading("plan-only", audit.namespace),
        "planDigest": audit.digest,
        "states": Counter(status.state for status in found),
    }
    result = Report("status", heading, rows)
    outcome = Outcome(
        result.fields(),
        lambda: _show(audit, found),
        error=_error(found),
        write_report=result.write,
        page=lambda: status_page(audit, rows, output.destination(heading)),
    )
    finish(outcome, outputs)


def _show(audit: Audit, found: Sequence[Status]) -> None:
    output.table(
        (
            (
                *(each.row.line, status.state, each.row.owner or "-", each.source or "-"),
                *(sessions.in_words(each.row.sessions) or "all", status.note or ""),
            )
            for each, status in zip(audit.rows, found, strict=True)
        ),
        header=("LINE", "STATE", "OWNER", "SOURCE", "SESSIONS", "NOTE"),
    )
    output.say()
    states = Counter(status.state for status in found)
    tally = ", ".join(f"{number:,} {state}" for state, number in states.most_common())
    destination = output.destination(variables.destination())
    output.facts([*destination, ("Namespace", audit.namespace), ("Rows", tally)])


def _error(found: Sequence[Status]) -> MemadminError | None:
    unfinished = sum(not status.is_done for status in found)
    if not unfinished:
        return None
    hint = "See each row's state and note. `memadmin migrate batch` copies what is left."
    if any(status.state == "not-started" for status in found):
        hint += f" {IF_IT_WAS_MIGRATED}"
    if any(status.by_registry for status in found):
        hint += (
            " If the registry is right, undo that row's migration and correct the row. If not, add "
            f"--allow {Allow.REGISTRY_DISAGREES}."
        )
    message = f"the manifest has {count(unfinished, 'unfinished row')}"
    return MemadminError(message, code="not-finished", hint=hint)
