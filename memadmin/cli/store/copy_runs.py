"""Runs and prints `store sync`, `store copy` and `store restore`."""

from pathlib import Path

from memadmin.cli.shared import copy_output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.cli.store.store_output import destination_of
from memadmin.config.network import Network
from memadmin.jobs.store.copy import copy_store
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.transfer.saved_plans import Enforcing, Recording


def run_copy(
    request: CopyRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> None:
    if request.target.is_namespace:
        from memadmin.cli.store.namespace_runs import run_for_namespace

        run_for_namespace(request, network, passphrase_file, outputs)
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
        from memadmin.jobs.plans import requests

        job = requests.planned_copy(done, requests.addresses_of(request, opened.opener), recording)
        outputs.warnings.extend(opened.warnings)
        outputs.save(requests.plan_of_copies(request, [job], network), fields)
    else:
        copy_output.show_ending(done.result, policy, fields, as_json=outputs.as_json)
