"""Runs and prints a sync, copy or restore of a whole namespace."""

from collections.abc import Callable, Mapping, Sequence

import click

from memadmin.cli.shared import copy_output, output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.cli.store.namespace_output import report_profiles
from memadmin.cli.store.store_output import destination_of
from memadmin.config.network import Network
from memadmin.jobs.plans.file import SavedPlan
from memadmin.jobs.plans.namespaces import apply_to_namespace, plan_namespace
from memadmin.jobs.plans.requests import plan_of_copies
from memadmin.jobs.store.copy import StoreCopy, copy_profiles, profiles_to_copy
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.jobs.store.namespaces import ProfileRun
from memadmin.transfer.by_origin.result import SyncResult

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


def run_for_namespace(
    request: CopyRequest, network: Network, passphrase_file: str | None, outputs: Outputs
) -> None:
    if request.policy.backup:
        raise click.UsageError(
            "--backup is for one profile, not a whole namespace. Name one profile."
        )
    outputs.check_files()
    with session(network, passphrase_file=passphrase_file) as opened:
        if outputs.save_plan:
            runs, jobs = plan_namespace(request, opened)
        else:
            runs = copy_profiles(profiles_to_copy(request, opened), request, opened, {})
    document = _report(runs, request, as_json=outputs.as_json)
    if outputs.save_plan:
        outputs.warnings.extend(opened.warnings)
        outputs.save(plan_of_copies(request, jobs, network), document)
    else:
        _show_ending(runs, request, document, as_json=outputs.as_json)


def apply_plan_for_namespace(
    plan: SavedPlan,
    request: CopyRequest,
    network: Network,
    passphrase_file: str | None,
    *,
    allow_new: bool,
    as_json: bool,
) -> None:
    with session(network, passphrase_file=passphrase_file) as opened:
        runs = apply_to_namespace(plan, request, opened, allow_new=allow_new)
    document = _report(runs, request, as_json=as_json, plan_digest=plan.digest)
    _show_ending(runs, request, document, as_json=as_json)


def _report(
    runs: Sequence[ProfileRun[StoreCopy]],
    request: CopyRequest,
    *,
    as_json: bool,
    plan_digest: str | None = None,
) -> Mapping[str, object]:
    """Print the table of profiles, and return the JSON document. Raise if a profile failed."""
    policy = request.policy
    destination = destination_of(request.source, request.target)
    if not as_json:
        output.facts(
            [*output.destination(destination), ("From", request.source), ("To", request.target)]
        )
    fields = {
        "mode": copy_output.mode(policy),
        **destination,
        **({"savedPlanDigest": plan_digest} if plan_digest else {}),
        "source": str(request.source),
        "target": str(request.target),
    }
    return report_profiles(
        runs,
        fields,
        to_json=StoreCopy.to_json,
        columns=_SYNC_COLUMNS if policy.syncing else _COPY_COLUMNS,
        describe=lambda done: copy_output.in_brief(done, policy),
        as_json=as_json,
    )


def _show_ending(
    runs: Sequence[ProfileRun[StoreCopy]],
    request: CopyRequest,
    document: Mapping[str, object],
    *,
    as_json: bool,
) -> None:
    if as_json:
        output.document(document)
    else:
        results = [run.done.result for run in runs if run.done and not run.error]
        copy_output.show_ending_of_all(results, request.policy)
