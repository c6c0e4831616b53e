"""`memadmin store restore`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.base.allow import FOR_PRIVACY, Allow
from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import backup_option, policy_options, save_plan_option
from memadmin.cli.shared.copying import run_copy
from memadmin.cli.shared.embedding_options import embedding_options
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import secrets_option, selection_options
from memadmin.cli.store.store_options import check_profile, decision_options, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.kinds.registry import archive_address, parse_address
from memadmin.model.selection import Selection
from memadmin.transfer.plan.policy import CopyPolicy


@commands.command(
    examples=[
        "memadmin store restore backups/ agent-memory:memory --execute",
        "memadmin store restore team.jsonl agent-memory:memory/team --include ID --execute",
        "memadmin store restore backups/ memory-tool:notes --exact --as-of 2d",
    ]
)
@click.argument("file")
@click.argument("target", cls=options.StoreArgument, metavar="STORE")
@selection_options
@decision_options
@secrets_option("warn")
@click.option(
    "--include-expired",
    is_flag=True,
    help="Also restore expired records to stores that have no expiry. They become permanent.",
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Also replace the files and rows that differ from the archive.",
)
@click.option(
    "--exact",
    is_flag=True,
    help="Make the store equal to the archive: replace what differs, and delete the rest.",
)
@options.allow_option(*FOR_PRIVACY, Allow.EMPTY_ARCHIVE, Allow.UNCHECKED_VECTORS)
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

    FILE can also be a folder of archives, for the store's newest one, or - for stdin. Expired
    records come back too, if the store can keep their expiry.

    If the store has a record with the same name but other content, the restore is refused. Add
    --overwrite to replace that record, or --merge to keep it. Whatever is replaced or deleted is
    first saved in a safety copy.

    --prune works only if STORE is in Agent Memory.
    """
    if policy.exact:
        _refuse_what_is_not_exact(policy, selection)
    policy = replace(policy, restoring=True, overwrite=policy.overwrite or policy.exact)
    request = CopyRequest(archive_address(file), parse_address(target), profile, policy, selection)
    check_profile(profile, request.source)
    outputs = Outputs(as_json, save_plan=save_plan)
    finish(run_copy(request, network, passphrase_file, outputs), outputs)


def _refuse_what_is_not_exact(policy: CopyPolicy, selection: Selection) -> None:
    given = {
        str(selection.for_any_owner): not selection.for_any_owner.is_everything,
        "--merge": policy.merge,
        "--precopy": policy.precopy,
        "--skip-unfit": policy.skip_unfit,
        "--private skip": policy.private == "skip",
        f"--secrets {policy.secrets}": policy.secrets not in ("warn", "refuse"),
    }
    if option := next((name for name, is_given in given.items() if is_given), None):
        raise click.UsageError(
            f"--exact makes the whole store equal to the archive, so it cannot go with {option}."
        )
