"""`memadmin registry validate`"""

from datetime import timedelta

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output, registry_options
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.credentials import policy, validation
from memadmin.credentials.storage import Location


@commands.command(
    examples=[
        "memadmin registry validate registry.json",
        "memadmin registry validate --expiring-within 14d --forbid-permission delete",
    ]
)
@click.option(
    "--expiring-within",
    callback=registry_options.long_duration,
    metavar="DURATION",
    help="Fail if an entry expires within this time or has expired. Entries that were rotated or "
    "revoked do not count.",
)
@click.option(
    "--max-lifetime",
    callback=registry_options.long_duration,
    metavar="DURATION",
    help="Fail if an entry will keep working for longer than this.",
)
@registry_options.permissions_option(
    "--forbid-permission", "forbidden", help="Fail if a working entry has one of these permissions."
)
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
@options.json_option
@finds_registry(positional=True)
def command(
    location: Location,
    expiring_within: timedelta | None,
    max_lifetime: timedelta | None,
    forbidden: tuple[str, ...],
    strict: bool,
    as_json: bool,
) -> None:
    """Check a registry, and list every problem in it.

    This also says whether the Worker would accept the file exactly as it is. One mistake in a
    registry makes the Worker refuse every credential.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    try:
        checked = validation.read(location.read())
    except MemadminError as unread:
        if unread.code != "too-large":
            raise
        finding = validation.Finding("error", unread.code, "$", f"{unread.message}. {unread.hint}")
        checked = validation.CheckedRegistry([finding])
    rules = policy.Policy(expiring_within, max_lifetime, forbidden, strict)
    findings = policy.review(checked, rules, now=times.now())
    fields = {"workerAccepts": checked.worker_accepts, "findings": [f.to_json() for f in findings]}
    errors = sum(finding.severity == "error" for finding in findings)
    error = None
    if errors:
        error = MemadminError(
            f"the registry has {count(errors, 'error')}",
            code="policy-broken" if checked.worker_accepts else "invalid-registry",
            hint="Each error says what to do about it.",
        )

    def show() -> None:
        for finding in findings:
            colour = "red" if finding.severity == "error" else "yellow"
            output.caution(f"{finding.severity}: {finding.path}: {finding.message}", colour=colour)
        if not checked.worker_accepts:
            output.say("The Worker would reject this registry, and refuse every PAT and API key.")
        elif errors:
            output.say("The Worker would accept this registry, but it fails your checks.")
        else:
            output.say("This registry is valid: the Worker would accept it.")

    finish(Outcome(fields, show, error=error), Outputs(as_json))
