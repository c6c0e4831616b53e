"""`memadmin registry diff`"""

import click

from memadmin.base import times
from memadmin.cli.shared import commands, options, registry_options, registry_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.credentials import changes, validation
from memadmin.credentials.storage import Location


@commands.command(examples=["memadmin registry diff old.json new.json"])
@click.argument("before", metavar="OLD")
@click.option("--exit-code", is_flag=True, help="Exit 1 if anything differs.")
@options.json_option
@finds_registry(positional=True)
def command(location: Location, before: str, exit_code: bool, as_json: bool) -> None:
    """Show what changed between two registries.

    OLD is the earlier registry, and FILE is the later one. Without FILE, your usual registry is
    used. An entry that gives access to a new secret is marked "new credential". A change that lets
    someone do more, or for longer, is marked "widens access".
    """
    old, new = registry_options.load_other(before, location), validation.load(location.read())
    found = changes.compare(old, new, now=times.now())
    fields = {"changes": [c.to_json() for c in found], "widens": any(c.widens for c in found)}
    fails = exit_code and bool(found)
    outcome = Outcome(fields, lambda: registry_output.changes(found), answer_is_no=fails)
    finish(outcome, Outputs(as_json))
