"""`memadmin store sync`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.base.allow import FOR_PRIVACY, Allow
from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import (
    accept_superseded_option,
    backup_option,
    merge_option,
    save_plan_option,
    settle_option,
    verify_option,
)
from memadmin.cli.shared.copying import run_copy
from memadmin.cli.shared.embedding_options import embedding_options
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import gathered_into, network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import secrets_option, selection_options
from memadmin.cli.store.store_options import check_profile, decision_options, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.kinds.registry import parse_address
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin.policy import SyncPolicy


@commands.command(
    examples=[
        "memadmin store sync memory-tool:notes memedge:agent.sqlite",
        "memadmin store sync memory-tool:notes memedge:agent.sqlite --delete --execute",
        "memadmin store sync memory-tool:notes memory-tool:shared --two-way --delete --execute",
    ]
)
@click.argument("source", cls=options.StoreArgument)
@click.argument("target", cls=options.StoreArgument)
@save_plan_option
@options.execute_option
@click.option("--two-way", is_flag=True, help="Also carry the changes of TARGET back to SOURCE.")
@merge_option
@click.option(
    "--delete", is_flag=True, help="Delete the copies of memories that have left the source."
)
@click.option(
    "--max-delete",
    type=click.IntRange(min=0),
    metavar="N",
    help="Allow up to N deletions. The usual limit is 10, or 20% of the synced memories if "
    "that is more.",
)
@click.option(
    "--on-conflict",
    type=click.Choice(["both", "target", "source"]),
    help="Which version to keep of a memory that changed on both sides. With both, the "
    "source's gets a name that says so.",
)
@backup_option
@click.option(
    "--recreate", is_flag=True, help="Bring back deleted copies, or fill a store that was lost."
)
@selection_options
@decision_options
@secrets_option("withhold")
@click.option("--include-expired", is_flag=True, help="Also sync memories that have expired.")
@accept_superseded_option
@verify_option
@settle_option
@options.allow_option(*FOR_PRIVACY, Allow.LOST_STORE, Allow.RING, Allow.UNCHECKED_VECTORS)
@gathered_into("policy", SyncPolicy)
@reading_options
@embedding_options
@network_options
@options.json_option
def command(
    source: str,
    target: str,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    save_plan: Path | None,
    policy: SyncPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Make TARGET hold the current memories of SOURCE, where its agent will find them.

    It copies new memories, and updates the copies of those that were edited. Run it again whenever
    the source has changed. It leaves alone the target's other memories, and never changes the
    source unless you add --two-way.
    """
    if policy.max_delete is not None and not policy.delete:
        raise click.UsageError("--max-delete needs --delete.")
    policy = replace(policy, screens_one_kind=True)
    request = CopyRequest(parse_address(source), parse_address(target), profile, policy, selection)
    check_profile(profile, request.source)
    outputs = Outputs(as_json, save_plan=save_plan)
    if policy.two_way:
        from memadmin.cli.shared.two_way import sync_both_ways

        finish(sync_both_ways(request, network, outputs), outputs)
    else:
        finish(run_copy(request, network, passphrase_file, outputs), outputs)
