"""Copies, syncs or restores a store, for the `store` commands and `plan apply`."""

from dataclasses import replace

from memadmin.cli.shared import copy_output
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.safety_output import with_safety_copies
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of
from memadmin.config.network import Network
from memadmin.jobs.store.copy import copy_store
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.jobs.store.restore import is_a_restore, restore_store
from memadmin.transfer.saved_plans import Enforcing, Recording


def run_copy(
    request: CopyRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> Outcome:
    if request.target.is_namespace:
        from memadmin.cli.shared.namespace_copying import copy_namespace

        return copy_namespace(request, network, passphrase_file, outputs)
    policy = request.policy
    outputs.check_files(backup=policy.backup)
    recording = Recording() if outputs.save_plan else None
    with session(network, passphrase_file=passphrase_file) as opened:
        job = restore_store if is_a_restore(request) else copy_store
        done = job(request, opened, approved or recording)
    fields = {
        "mode": copy_output.mode(policy),
        **destination_of(request.source, request.target),
        **({"savedPlanDigest": approved.digest} if approved else {}),
        **done.to_json(),
    }
    plan = None
    if recording and not done.result.error:
        from memadmin.jobs.plans import requests

        planned = requests.planned_copy(
            done, requests.addresses_of(request, opened.opener), recording
        )
        plan = replace(
            requests.plan_of_copies(request, [planned], network), warnings=opened.warnings
        )

    def show() -> None:
        copy_output.show_stores_and_notes(done, policy.private)
        copy_output.show_counts(done.result, policy)

    outcome = Outcome(
        fields,
        show,
        ending=lambda: copy_output.show_ending(done.result, policy, erased=done.filtered.erased),
        error=copy_output.error_of(done.result, policy),
        plan=plan,
    )
    return with_safety_copies(outcome, opened, executed=policy.execute)
