"""Runs and prints `store sync`, `store copy` and `store restore`."""

from collections.abc import Callable, Mapping
from pathlib import Path

import click

from memadmin.cli import copy_output, output
from memadmin.cli.namespace_output import report_profiles
from memadmin.cli.outputs import Outputs
from memadmin.cli.session import session
from memadmin.cli.store_output import destination_of
from memadmin.config.network import Network
from memadmin.engine.saved_plans import Enforcing, Recording
from memadmin.jobs.copy import StoreCopy, copy_namespace, copy_store
from memadmin.jobs.copy_request import CopyRequest
from memadmin.jobs.plan_file import Command, Embedding, PlannedJob, SavedPlan
from memadmin.jobs.plans import addresses_of, cloudflare_for
from memadmin.planning.policy import Policy
from memadmin.planning.sync.result import SyncResult

Columns = Mapping[str, tuple[str, Callable[[StoreCopy], int]]]  # heading and count, by JSON name


def _synced(done: StoreCopy) -> SyncResult:
    return done.result.sync or SyncResult()


_COPY_COLUMNS: Columns = {
    "sourceCount": ("In the source", lambda done: done.result.source_count),
    "alreadyPresent": ("Already there", lambda done: done.result.already_present),
    "toCopy": ("To copy", lambda done: done.result.to_copy),
    "copied": ("Copied", lambda done: done.result.copied),
}
_SYNC_COLUMNS: Columns = {
    "created": ("Create", lambda done: len(_synced(done).created)),
    "updated": ("Update", lambda done: len(_synced(done).updated)),
    "deleted": ("Delete", lambda done: len(_synced(done).deleted)),
    "unchanged": ("Unchanged", lambda done: _synced(done).unchanged),
}


def run_copy(
    request: CopyRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> None:
    if request.target.is_namespace:
        _run_for_namespace(request, network, passphrase_file, outputs)
        return
    policy = request.policy
    outputs.check_files(backup=Path(policy.backup) if policy.backup else None)
    recording = Recording() if outputs.save_plan else None
    with session(network, passphrase_file=passphrase_file) as opened:
        done = copy_store(request, opened, approved or recording)
    if not outputs.as_json:
        copy_output.show_stores_and_notes(done, policy.private)
    fields = {
        "mode": copy_output.mode(policy),
        **destination_of(request.source, request.target),
        **({"savedPlanDigest": approved.digest} if approved else {}),
        **done.to_json(),
    }
    copy_output.show_counts_or_raise(done.result, policy, fields, as_json=outputs.as_json)
    if recording:
        job = PlannedJob(
            done.source,
            done.target,
            addresses_of(request, opened.opener),
            recording.snapshot,
            unrelated=len(done.result.unrelated),
            notes=done.notes,
            lost_fields=done.lost_fields,
        )
        outputs.warnings.extend(opened.warnings)
        embedding = Embedding.of(network)
        plan = SavedPlan(
            _command(policy),
            policy,
            [job],
            cloudflare_for(request),
            embedding=embedding,
            selection=request.selection,
        )
        outputs.save(plan, fields)
    else:
        copy_output.show_ending(done.result, policy, fields, as_json=outputs.as_json)


def _command(policy: Policy) -> Command:
    if policy.syncing:
        return "store sync"
    return "store restore" if policy.restoring else "store copy"


def _run_for_namespace(
    request: CopyRequest, network: Network, passphrase_file: str | None, outputs: Outputs
) -> None:
    if outputs.save_plan:
        raise click.UsageError(
            "--save-plan is for one profile, not a whole namespace. Name one profile."
        )
    policy = request.policy
    if policy.backup:
        raise click.UsageError(
            "--backup is for one profile, not a whole namespace. Name one profile."
        )
    with session(network, passphrase_file=passphrase_file) as opened:
        runs = copy_namespace(request, opened)
    destination = destination_of(request.source, request.target)
    sides = {"source": str(request.source), "target": str(request.target)}
    if not outputs.as_json:
        output.facts(
            [*output.destination(destination), ("From", request.source), ("To", request.target)]
        )
    report_profiles(
        runs,
        {"mode": copy_output.mode(policy), **destination, **sides},
        to_json=StoreCopy.to_json,
        columns=_SYNC_COLUMNS if policy.syncing else _COPY_COLUMNS,
        describe=lambda done: copy_output.in_brief(done, policy),
        as_json=outputs.as_json,
    )
    if not outputs.as_json:
        results = [run.done.result for run in runs if run.done and not run.error]
        copy_output.show_ending_of_all(results, policy)
