"""`memadmin registry emit`"""

import click

from memadmin.base import times
from memadmin.cli.shared import commands, output, registry_options
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials import emitting


@commands.command(
    examples=["memadmin registry emit --bulk | wrangler secret bulk --name memory-server"]
)
@click.option(
    "--bulk",
    is_flag=True,
    help="Print input for `wrangler secret bulk`, which also sets the marker and removes earlier "
    "ones. Without this, the output is for `wrangler secret put`, which leaves the marker wrong.",
)
@registry_options.allow_revive_option
@finds_registry(positional=True)
def command(location: Location, bulk: bool, revive: tuple[str, ...]) -> None:
    """Print the registry as the Worker needs it, to push with Wrangler.

    It must be version 3, which needs Worker 3.1.0 or later. This refuses to bring back a revoked
    secret. Prefer `memadmin registry push`, which also checks what the script has now.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    text = emitting.emit(location, bulk=bulk, may_revive=revive, warn=output.warn, now=times.now())
    click.echo(text, nl=output.on_terminal())
