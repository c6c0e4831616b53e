"""`memadmin registry status`"""

from memadmin.base.errors import MemadminError
from memadmin.cli.shared import commands, options, output, registry_options, registry_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.config import variables
from memadmin.credentials import marker, validation
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials.observing import check_status
from memadmin.net.transport import Settings


@commands.command(
    examples=[
        "memadmin registry status --script memory-server",
        "memadmin registry status theirs.json --env production",
    ]
)
@registry_options.script_option
@options.timeout_option
@options.json_option
@finds_registry(positional=True)
def command(location: Location, script: str | None, timeout: float, as_json: bool) -> None:
    """Check whether this registry is the one that was pushed last.

    It exits 0 only if the marker that the last push set on the script matches this registry. It
    cannot see a push by `wrangler secret put`, which leaves the marker as it was.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    script = registry_options.required_script(script)
    registry = validation.load_deployable(location.read())
    settings = Settings(timeout=timeout, notify=output.note)
    history = registry_options.read_history(location, registry)
    found, deployment = check_status(registry, history, script, settings)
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

    def show() -> None:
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
    error = None
    if found.state != "current":
        first = f"{found.revocation_summary}; " if found.unpushed_revocations else ""
        error = MemadminError(first + found.summary, code=found.state, hint=found.remedy)
    outcome = Outcome(fields, show, lambda: output.say(_as_sentence(found.summary)), error)
    finish(outcome, Outputs(as_json))


def _as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
