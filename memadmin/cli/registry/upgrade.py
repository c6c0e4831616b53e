"""`memadmin registry upgrade`"""

import click

from memadmin.base import times
from memadmin.cli.shared import commands, options, output, registry_options, registry_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import edits_registry
from memadmin.credentials import timestamps
from memadmin.credentials.registry import VERSION_3_NEEDS
from memadmin.jobs.credentials import maintaining
from memadmin.jobs.credentials.editing import Edit


@commands.command(examples=["memadmin registry upgrade --expires 180d"])
@click.option(
    "--expires",
    callback=registry_options.warn_if_minutes,
    metavar="WHEN",
    help="When the credentials are to expire, such as 180d. Required for version 1, whose "
    "entries have no expiry.",
)
@options.json_option
@edits_registry(positional=True)
def command(edit: Edit, expires: str | None, as_json: bool) -> None:
    """Upgrade an older registry to version 3, which can hold PATs.

    The same secrets keep working, provided that the Worker is release 3.1.0 or later. An older
    Worker refuses every credential in a version 3 registry, so upgrade the Worker first.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    now = times.now()
    until = None if expires is None else timestamps.future(expires, option="--expires", now=now)
    done = maintaining.upgrade(edit, expires=until, now=now)
    if until and done.from_version > 1:
        output.warn("--expires was ignored, because each entry already has an expiry.")
    if done.from_version == 3:
        output.note("The registry is already version 3; nothing was changed.")
    else:
        output.note(f"Upgraded from version {done.from_version} to 3.")
        registry_output.saved(edit.location, done.registry)
        output.note(f"The push asks the Worker for its release. {VERSION_3_NEEDS}")
    finish(Outcome({"fromVersion": done.from_version, "version": 3}), Outputs(as_json))
