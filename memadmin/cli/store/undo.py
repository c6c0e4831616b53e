"""`memadmin store undo`"""

from pathlib import Path

import click

from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import backup_option, save_plan_option, undo_options
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import user_id_option
from memadmin.cli.shared.undoing import run_undo_copy
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.copy_request import UndoRequest
from memadmin.kinds.registry import parse_address
from memadmin.transfer.undo.policy import UndoPolicy


@commands.command(
    examples=[
        "memadmin store undo memory-tool:notes memedge:agent.sqlite",
        "memadmin store undo memory-tool:notes memedge:agent.sqlite --execute",
    ]
)
@click.argument("source", cls=options.StoreArgument)
@click.argument("target", cls=options.StoreArgument)
@reading_options
@save_plan_option
@backup_option
@user_id_option
@undo_options
@network_options
@options.json_option
def command(
    source: str,
    target: str,
    profile: str | None,
    passphrase_file: str | None,
    save_plan: Path | None,
    policy: UndoPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Delete from TARGET the copies that `sync`, `copy` or `restore` made from SOURCE.

    It keeps what the target held before, and what its owner has written or edited since. To undo a
    restore, give archive:FILE as the source.
    """
    request = UndoRequest(parse_address(source), parse_address(target), profile, policy)
    check_profile(profile, request.source)
    outputs = Outputs(as_json, save_plan=save_plan)
    finish(run_undo_copy(request, network, passphrase_file, outputs), outputs)
