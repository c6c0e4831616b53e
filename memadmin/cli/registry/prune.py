"""`memadmin registry prune`"""

import click

from memadmin.base import times
from memadmin.cli.shared import commands, options, output, registry_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import edits_registry
from memadmin.jobs.credentials import maintaining
from memadmin.jobs.credentials.editing import Edit


@commands.command(examples=["memadmin registry prune"])
@click.option(
    "--keep-overdue",
    is_flag=True,
    help="Keep entries that expired without being rotated or revoked. You can then still rotate "
    "them, and `registry validate` keeps reporting them.",
)
@options.json_option
@edits_registry(positional=True)
def command(edit: Edit, keep_overdue: bool, as_json: bool) -> None:
    """Remove expired and revoked entries, to make room for new ones.

    A registry holds at most 20 entries. The last entry is never removed, because the Worker rejects
    an empty registry.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    done = maintaining.prune(edit, keep_overdue=keep_overdue, now=times.now())
    dropped = [entry.id for entry in done.dropped]
    if dropped:
        output.note(f"Removed {', '.join(dropped)}.")
        registry_output.saved(edit.location, done.registry)
    else:
        output.note("No entry can be removed; nothing was changed.")
    for entry in done.never_replaced:
        output.warn(
            f"{entry.id} had expired without being replaced, and `registry validate` will no "
            "longer report it. If a client still needs it, mint a new credential."
        )
    kept = [entry.id for entry in done.registry.entries]
    finish(Outcome({"dropped": dropped, "kept": kept}), Outputs(as_json))
