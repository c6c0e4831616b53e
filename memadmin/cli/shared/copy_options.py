"""The options that the copying commands share. They reach a command as typed values."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import click

from memadmin.base import paths
from memadmin.cli.shared import options
from memadmin.cli.shared.options import gathered_into
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.undo.policy import UndoPolicy

Callback = Callable[..., None]


settle_option = click.option(
    "--settle",
    type=options.seconds,
    default="10",
    show_default=True,
    metavar="SECONDS",
    help="How long to wait before looking for a write that got no answer, or that is not listed "
    "yet.",
)


def _plan_path(context: click.Context, _: click.Parameter, text: str | None) -> Path | None:
    return None if text is None else paths.expand(text)


def _not_with_execute(callback: Callback) -> Callback:
    @wraps(callback)
    def checked(**arguments: object) -> None:
        if arguments["save_plan"] and arguments["execute"]:
            raise click.UsageError("Save a plan without --execute, then use `memadmin plan apply`.")
        callback(**arguments)

    return checked


# Gives the command `save_plan: Path | None`. It must stand above the options that give `policy`.
save_plan_option = options.stack(
    click.option(
        "--save-plan",
        callback=_plan_path,
        metavar="FILE",
        help="Save the plan in this file, for someone to approve. `memadmin plan apply` runs it.",
    ),
    _not_with_execute,
)

report_option = click.option(
    "--report",
    type=paths.expand,
    metavar="FILE",
    help="Write a report of the run to this .json or .csv file.",
)
merge_option = click.option(
    "--merge", is_flag=True, help="Allow a target that already holds other memories."
)
accept_superseded_option = click.option(
    "--accept-superseded",
    is_flag=True,
    help="Succeed even if Agent Memory hides a copy behind a newer memory on the same topic.",
)
verify_option = click.option(
    "--verify",
    type=click.Choice(["listing", "full"]),
    default="listing",
    show_default=True,
    help="How to check the result: list both stores again, or also read every record again.",
)


def _absolute_path(context: click.Context, _: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    return str(paths.expand(text).absolute()) + "/" * text.endswith(("/", os.sep))


backup_option = click.option(
    "--backup",
    callback=_absolute_path,
    metavar="FILE|DIR/",
    help="Where to save the records that will be overwritten or deleted.  [default: in the state "
    "folder, for 30 days]",
)

# Gives the command `policy: CopyPolicy`. Any option that stands above this one, and is named
# after a field of `CopyPolicy`, goes into the policy too.
policy_options = options.stack(
    options.execute_option,
    click.option(
        "--precopy",
        is_flag=True,
        help="Make a first copy while the source is still in use. It is not verified.",
    ),
    merge_option,
    click.option(
        "--prune",
        is_flag=True,
        help="Delete memadmin's duplicate copies, and its copies of memories that the source no "
        "longer has.",
    ),
    accept_superseded_option,
    verify_option,
    settle_option,
    gathered_into("policy", CopyPolicy),
)

# Gives `policy: UndoPolicy` to the commands that undo a copy.
undo_options = options.stack(
    options.execute_option,
    click.option(
        "--delete-last-copies",
        is_flag=True,
        help="Also delete the copies of memories that the source no longer has. Those memories "
        "are then only in the safety copy.",
    ),
    settle_option,
    gathered_into("policy", UndoPolicy),
)
