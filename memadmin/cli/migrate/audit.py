"""`memadmin migrate audit`"""

from pathlib import Path

from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.migrate import auditing
from memadmin.cli.migrate.options import allow_option, manifest_options, online_option
from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import report_option
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.config.network import Network
from memadmin.jobs.migrate.audit import result_rows
from memadmin.jobs.migrate.report import Report
from memadmin.migration.audit import Audit
from memadmin.migration.manifest import ManifestFile


@commands.command(examples=["memadmin migrate audit manifest.csv --online"])
@manifest_options
@online_option
@allow_option
@report_option
@network_options
@options.json_option
def command(
    manifest: ManifestFile,
    namespace: str,
    online: bool,
    allowed: Allowed,
    report: Path | None,
    network: Network,
    as_json: bool,
) -> None:
    """Find the rows of a manifest that are unsafe to migrate.

    Such a row is called blocked, and the exit status is 1 if there are any.

    MANIFEST is a CSV or JSON file with the columns owner_sub and logical_scope. It may also have
    personal, application and only_sessions. `migrate discover` prints one to start from.
    """
    outputs = Outputs(as_json, report)
    done = auditing.run_audit(manifest, namespace, allowed, network, outputs, online=online)
    result = Report("audit", done.heading, result_rows(done.audit, done.survey, {}))
    fields = result.fields() if as_json else {}  # a manifest can be large
    finish(Outcome(fields, error=_error(done.audit), write_report=result.write), outputs)


def _error(audit: Audit) -> MemadminError | None:
    blocked = audit.with_status("blocked")
    if not blocked:
        return None
    hint = "The table gives the reason for each. Correct those rows, then audit it again."
    if audit.collisions:
        hint += (
            " If two rows claim one legacy profile, do not just delete one: the owner of the "
            "other row would get both people's memories."
        )
    if any(each.lifted_by for each in blocked):
        hint += f" To overrule the registry, add --allow {Allow.REGISTRY_DISAGREES}."
    message = f"the manifest has {count(len(blocked), 'blocked row')}"
    return MemadminError(message, code="blocked-rows", hint=hint)
