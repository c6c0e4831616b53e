"""`memadmin store restore`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import backup_option, policy_options, save_plan_option
from memadmin.cli.shared.copying import run_copy
from memadmin.cli.shared.embedding_options import embedding_options
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.store.store_options import check_profile, decision_options, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.kinds.registry import archive_address, parse_address
from memadmin.model.selection import Selection
from memadmin.transfer.plan.policy import CopyPolicy


@commands.command(
    examples=[
        "memadmin store restore monday.jsonl agent-memory:memory --execute",
        "memadmin store restore team.jsonl agent-memory:memory/team --include ID --execute",
        "memadmin store restore notes.jsonl memory-tool:notes --overwrite --backup damaged.jsonl",
    ]
)
@click.argument("file")
@click.argument("target", cls=options.StoreArgument, metavar="STORE")
@selection_options
@decision_options
@click.option(
    "--include-expired",
    is_flag=True,
    help="Also restore expired records to stores that have no expiry. They become permanent.",
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Also replace the files and rows that differ from the archive. This needs --backup.",
)
@backup_option
@reading_options
@save_plan_option
@policy_options
@embedding_options
@network_options
@options.json_option
def command(
    file: str,
    target: str,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    save_plan: Path | None,
    policy: CopyPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Bring back the records that STORE lacks, from the archive FILE.

    FILE can also be a folder of archives, for the newest one in it, or - for stdin. Expired records
    come back too, if the store can keep their expiry.

    If the store has a record with the same name but other content, the restore is refused. Add
    --overwrite to replace that record, or --merge to keep it.

    --prune works only if STORE is in Agent Memory.
    """
    if policy.overwrite != bool(policy.backup):
        raise click.UsageError("--overwrite and --backup FILE go together: give both or neither.")
    policy = replace(policy, restoring=True)
    request = CopyRequest(archive_address(file), parse_address(target), profile, policy, selection)
    check_profile(profile, request.source)
    outputs = Outputs(as_json, save_plan=save_plan)
    finish(run_copy(request, network, passphrase_file, outputs), outputs)
