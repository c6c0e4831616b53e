"""Copies, syncs or restores a whole namespace, for the `store` commands and `plan apply`."""

from collections.abc import Sequence
from dataclasses import replace

import click

from memadmin.cli.shared import copy_output, output
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.namespace_output import (
    Column,
    profiles_to_json,
    show_profiles,
    with_failures,
)
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.safety_output import with_safety_copies
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of
from memadmin.config.network import Network
from memadmin.jobs.backup.safety_copy import is_a_folder
from memadmin.jobs.for_each import Run, overall_error
from memadmin.jobs.plans.namespaces import plan_namespace
from memadmin.jobs.plans.requests import plan_of_copies
from memadmin.jobs.session import Session
from memadmin.jobs.store import machines, restore
from memadmin.jobs.store.copy import StoreCopy, copy_profiles, profiles_to_copy
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.kinds.registry import noun_for
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import SyncResult


def _synced(done: StoreCopy) -> SyncResult:
    return done.result if isinstance(done.result, SyncResult) else SyncResult()


_COPY_COLUMNS: Sequence[Column[StoreCopy]] = (
    Column("sourceCount", "In the source", lambda done: done.result.source_count),
    Column("alreadyPresent", "Already there", lambda done: done.result.already_present),
    Column("toCopy", "To copy", lambda done: done.result.to_copy),
    Column("copied", "Copied", lambda done: done.result.copied),
)
_SYNC_COLUMNS: Sequence[Column[StoreCopy]] = (
    Column("created", "Create", lambda done: len(_synced(done).created)),
    Column("updated", "Update", lambda done: len(_synced(done).updated)),
    Column("deleted", "Delete", lambda done: len(_synced(done).deleted)),
    Column("unchanged", "Unchanged", lambda done: _synced(done).unchanged),
)


def copy_namespace(
    request: CopyRequest, network: Network, passphrase_file: str | None, outputs: Outputs
) -> Outcome:
    require_a_folder_for_backup(request.policy.backup)
    outputs.check_files()
    with session(network, passphrase_file=passphrase_file) as opened:
        if restore.is_a_restore(request):
            restore.checked_archive(request, opened)
        machines.begin(request, opened)
        if not outputs.save_plan:
            runs = copy_profiles(profiles_to_copy(request, opened), request, opened, {})
            runs = [restore.again_if_damaged(run, request, opened) for run in runs]
            machines.note_what_is_kept([run.name for run in runs], request, opened)
            return namespace_outcome(runs, request, opened)
        runs, jobs = plan_namespace(request, opened)
        outcome = namespace_outcome(runs, request, opened)
    plan = replace(plan_of_copies(request, jobs, network), warnings=opened.warnings)
    return replace(outcome, plan=plan)


def require_a_folder_for_backup(backup: str | None) -> None:
    if backup and not is_a_folder(backup):
        raise click.UsageError("Each profile has its own safety copy, so give --backup a folder/.")


def namespace_outcome(
    runs: Sequence[Run[StoreCopy]],
    request: CopyRequest,
    session: Session,
    *,
    plan_digest: str | None = None,
) -> Outcome:
    """Call this while the session is open."""
    policy = request.policy
    columns = _SYNC_COLUMNS if isinstance(policy, SyncPolicy) else _COPY_COLUMNS
    noun = noun_for(request.target)
    destination = destination_of(request.source, request.target)
    fields = {
        "mode": copy_output.mode(policy),
        **destination,
        **({"savedPlanDigest": plan_digest} if plan_digest else {}),
        "source": str(request.source),
        "target": str(request.target),
        **profiles_to_json(runs, columns, StoreCopy.to_json),
    }

    def show() -> None:
        output.facts(
            [*output.destination(destination), ("From", request.source), ("To", request.target)]
        )
        show_profiles(runs, columns, lambda done: copy_output.in_brief(done, policy), noun)

    def ending() -> None:
        results = [run.done.result for run in runs if run.done and not run.error]
        copy_output.show_ending_of_all(results, policy)

    error = overall_error(runs, noun) or restore.profiles_not_in_archive(request, session)
    outcome = with_failures(Outcome(fields, show, ending, error), session)
    return with_safety_copies(outcome, session, executed=policy.execute)
