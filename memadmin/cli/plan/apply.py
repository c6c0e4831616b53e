"""`memadmin plan apply`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.base import paths
from memadmin.cli.shared import commands, migrating, options, retiring, undoing_migration
from memadmin.cli.shared.copy_options import report_option
from memadmin.cli.shared.copying import run_copy
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.namespace_copying import namespace_outcome
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.cli.shared.two_way import sync_both_ways
from memadmin.cli.shared.undoing import run_undo_copy
from memadmin.config.network import Network
from memadmin.jobs.plans import file as plan_file
from memadmin.jobs.plans import requests
from memadmin.jobs.plans.file import Addresses, SavedPlan
from memadmin.jobs.plans.namespaces import apply_to_namespace
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.migration.claims import Migration
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.undo.policy import UndoPolicy


@commands.command(
    examples=[
        "memadmin plan apply plan.json",
        "memadmin plan apply plan.json --execute --confirm-plan DIGEST",
    ]
)
@click.argument("file", type=paths.expand_text)
@options.execute_option
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="The digest of the approved plan. Refuse the file if it has another.",
)
@click.option(
    "--allow-new", is_flag=True, help="Also copy records that the source has gained since the plan."
)
@report_option
@options.passphrase_option
@network_options
@options.json_option
def command(
    file: str,
    execute: bool,
    confirm_plan: str | None,
    allow_new: bool,
    report: Path | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Do what a saved plan says, and nothing else.

    If the source or the target has changed since the plan was saved, it changes nothing and exits
    with status 3. Without --execute, it only checks for such changes. If it is interrupted, run it
    again with the same state folder.
    """
    saved = plan_file.load(file)
    first = saved.jobs[0]
    if report and not isinstance(first.subject, Migration):
        raise click.UsageError("--report is for the plans of `memadmin migrate`.")
    requests.require_confirmation(saved, confirm_plan, execute=execute)
    requests.require_same_account(saved)
    policy, outputs = replace(saved.policy, execute=execute), Outputs(as_json, report)
    if saved.embedding:
        network = replace(network, embed_url=saved.embedding.url, embed_model=saved.embedding.model)
    subject, approved = first.subject, requests.enforcing(saved, first, allow_new=allow_new)
    if isinstance(subject, Addresses) and isinstance(policy, UndoPolicy):
        undo = requests.undo_request_for(subject, policy)
        outcome = run_undo_copy(undo, network, passphrase_file, outputs, approved)
    elif isinstance(subject, Addresses) and not isinstance(policy, UndoPolicy):
        request = requests.request_for(subject, policy, saved.selection)
        outcome = _apply_to_stores(
            saved, request, network, passphrase_file, outputs, allow_new=allow_new
        )
    elif isinstance(subject, Migration) and isinstance(policy, UndoPolicy):
        namespace = str(saved.namespace)
        outcome = undoing_migration.run_undo(subject, namespace, policy, network, outputs, approved)
    elif saved.retirement:
        outcome = retiring.apply_plan(saved, network, passphrase_file, outputs, execute=execute)
    else:
        assert isinstance(policy, CopyPolicy)
        outcome = migrating.apply_plan(saved, policy, network, outputs, allow_new=allow_new)
    finish(outcome, outputs)


def _apply_to_stores(
    plan: SavedPlan,
    request: CopyRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    *,
    allow_new: bool,
) -> Outcome:
    if isinstance(request.policy, SyncPolicy) and request.policy.two_way:
        return sync_both_ways(request, network, outputs, approved=plan, allow_new=allow_new)
    approved = requests.enforcing(plan, plan.jobs[0], allow_new=allow_new)
    if not request.target.is_namespace:
        return run_copy(request, network, passphrase_file, outputs, approved)
    with session(network, passphrase_file=passphrase_file) as opened:
        runs = apply_to_namespace(plan, request, opened, allow_new=allow_new)
        return namespace_outcome(runs, request, opened, plan_digest=plan.digest)
