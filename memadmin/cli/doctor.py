"""`memadmin doctor`"""

from collections.abc import Callable
from dataclasses import asdict

import click

from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.credentials.storage import Location
from memadmin.jobs.doctor.check import Check
from memadmin.jobs.doctor.examine import examine
from memadmin.net.transport import Settings

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@commands.command(
    examples=["memadmin doctor --script memory-server", "memadmin doctor --env production"]
)
@options.namespace_option
@click.option(
    "--script",
    metavar="NAME",
    cls=options.Setting,
    help="Also check that the registry has been pushed to this Worker script.",
)
@options.timeout_option
@options.json_option
@finds_registry(positional=False, optional=True)
def command(
    find_location: Callable[[], Location],
    namespace: str,
    script: str | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Check your set-up, and say how to fix each problem.

    This checks the Cloudflare account and token, this machine's clock, the Worker, the registry and
    the state folder. It skips whatever is not configured, and changes nothing.
    """
    settings = Settings(timeout=timeout, notify=output.note)
    checks = []
    for check in examine(find_location, namespace=namespace, script=script, settings=settings):
        checks.append(check)
        if not as_json:  # at once, since the next check may wait for the network
            _show(check)
    error = None
    if failed := sum(check.status == "failed" for check in checks):
        error = MemadminError(
            f"{count(failed, 'check')} failed",
            code="checks-failed",
            hint="Each failed check says what to do about it.",
        )
    finish(Outcome({"checks": [asdict(check) for check in checks]}, error=error), Outputs(as_json))


def _show(check: Check) -> None:
    start = f"{check.status:<8} {check.name:<17} "
    show = output.caution if check.status in ("warning", "failed") else output.say
    for line in output.row_lines(start, check.detail):
        show(line, colour=_COLOURS.get(check.status))
    for line in output.row_lines(" " * len(start), check.remedy) if check.remedy else ():
        show(line, colour=None)
