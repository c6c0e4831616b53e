"""`memadmin store copy`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.base.allow import FOR_PRIVACY, Allow
from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import policy_options, save_plan_option
from memadmin.cli.shared.copying import run_copy
from memadmin.cli.shared.embedding_options import embedding_options
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import secrets_option, selection_options
from memadmin.cli.store.store_options import check_profile, decision_options, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.kinds.registry import parse_address
from memadmin.model.selection import Selection
from memadmin.transfer.plan.policy import CopyPolicy


@commands.command(
    examples=[
        "memadmin store copy memory-tool:notes agent-memory:memory/team --execute",
        "memadmin store copy memory-tool:notes memedge:agent.sqlite --include 'projects/'",
        "memadmin store copy agent-memory:memory agent-memory:staging --secrets redact",
    ]
)
@click.argument("source", cls=options.StoreArgument)
@click.argument("target", cls=options.StoreArgument)
@selection_options
@decision_options
@secrets_option("withhold")
@click.option("--include-expired", is_flag=True, help="Also copy records that have expired.")
@reading_options
@save_plan_option
@options.allow_option(*FOR_PRIVACY, Allow.UNCHECKED_VECTORS)
@policy_options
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
    policy: CopyPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Copy the memories of SOURCE into TARGET, once.

    It never changes the source, and never overwrites anything in the target. If it stops, run it
    again: it copies only what is still missing. To keep a target up to date as the source changes,
    use `memadmin store sync` instead.

    --prune works only if TARGET is in Agent Memory.
    """
    policy = replace(policy, screens_one_kind=True)
    request = CopyRequest(parse_address(source), parse_address(target), profile, policy, selection)
    check_profile(profile, request.source)
    outputs = Outputs(as_json, save_plan=save_plan)
    finish(run_copy(request, network, passphrase_file, outputs), outputs)
