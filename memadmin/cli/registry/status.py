"""`memadmin registry status`"""

import click

from memadmin.base.errors import MemadminError
from memadmin.cli.shared import options, output, registry_options, registry_output
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.config import variables
from memadmin.credentials import marker, validation
from memadmin.credentials.storage import Location


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin registry status --script memory-server",
        "memadmin registry status theirs.json --env production",
    ),
)
@registry_options.script_option
@options.timeout_option
@options.json_option
@finds_registry(positional=True)
def status(location: Location, script: str | None, timeout: float, as_json: bool) -> None:
    """Check whether this registry is the one that was pushed last.

    It exits 0 only if the marker that the last push set on the script matches this registry. That
    works from any machine. It cannot see a push made by Wrangler or an older memadmin, because
    those do not update the marker.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    from memadmin.jobs.credentials.observing import check_status
    from memadmin.net.transport import Settings

    script = registry_options.required_script(script)
    registry = validation.load_deployable(location.read())
    settings = Settings(timeout=timeout, notify=output.note)
    found, deployment = check_status(registry, script, settings, warn=output.warn)
    fields = {
        **variables.destination(),
        "script": script,
        "state": found.state,
        "marker": marker.of(registry),
        "deployedMarkers": sorted(deployment.markers),
        "unpushedRevocations": found.unpushed_revocations,
        "comparedWith": found.compared_with,
        "changes": [change.to_json() for change in found.changes],
    }
    if not as_json:
        if found.unpushed_revocations:
            output.say(_as_sentence(found.revocation_summary), colour="red")
        output.facts(
            [
                ("Environment", variables.environment_name()),
                ("Checked", deployment.destination),
                ("Compared with", found.compared_with),
            ]
        )
        if found.compared_with:
            registry_output.changes(found.changes)
    registry_output.warn_of_wrong_clock(deployment.clocks)
    if found.state != "current":
        first = f"{found.revocation_summary}; " if found.unpushed_revocations else ""
        raise MemadminError(
            first + found.summary, code=found.state, hint=found.remedy, details=fields
        )
    if as_json:
        output.document(fields)
    else:
        output.say(_as_sentence(found.summary))


def _as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
