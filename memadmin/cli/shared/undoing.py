"""Undoes a copy, for `store undo` and `plan apply`. `migrate undo` has the same outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import click

from memadmin.base.errors import Refused
from memadmin.base.words import count
from memadmin.cli.shared import output
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.migration_output import sides
from memadmin.cli.shared.namespace_copying import require_a_folder_for_backup
from memadmin.cli.shared.namespace_output import Column, profiles_to_json, show_profiles
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.safety_output import with_safety_copies
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of, environment, named
from memadmin.config.network import Network
from memadmin.jobs.for_each import overall_error
from memadmin.jobs.plans.file import PlannedJob, SavedPlan
from memadmin.jobs.plans.requests import addresses_of, cloudflare_for
from memadmin.jobs.store.copy_request import UndoRequest
from memadmin.jobs.store.undo import Undone, undo_copy, undo_each
from memadmin.kinds.registry import STORE
from memadmin.transfer.saved_plans import Enforcing, Recording
from memadmin.transfer.undo.policy import UndoPolicy
from memadmin.transfer.undo.result import UndoResult

_COLUMNS: Sequence[Column[Undone]] = (
    Column("toDelete", "To delete", lambda done: len(done.result.to_delete)),
    Column("deleted", "Deleted", lambda done: len(done.result.deleted)),
)


def run_undo_copy(
    request: UndoRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> Outcome:
    outputs.check_files(backup=request.policy.backup)
    if request.target.is_namespace and request.target.holds_any_kind:
        return _undo_each(request, network, passphrase_file, outputs)
    recording = Recording() if outputs.save_plan else None
    with session(network, passphrase_file=passphrase_file) as opened:
        done = undo_copy(request, opened, approved or recording)
    heading: dict[str, object] = {
        "mode": undo_mode(request.policy),
        **destination_of(request.source, request.target),
        "source": done.source,
        "target": done.target,
    }
    if approved:
        heading["savedPlanDigest"] = approved.digest
    outputs.warnings.extend(opened.warnings)
    outcome = undo_outcome(done.result, heading, outputs)
    plan = None
    if recording:
        job = PlannedJob(
            done.source, done.target, addresses_of(request, opened.opener), recording.snapshot
        )
        plan = SavedPlan("store undo", request.policy, [job], cloudflare_for(request))

    def show() -> None:
        output.facts([environment(), *sides(done.source, done.target, is_undo=True)])
        outcome.show()

    whole = replace(outcome, show=show, plan=plan)
    return with_safety_copies(whole, opened, executed=request.policy.execute)


def undo_mode(policy: UndoPolicy) -> str:
    return "undo" if policy.execute else "plan-only"


def _undo_each(
    request: UndoRequest, network: Network, passphrase_file: str | None, outputs: Outputs
) -> Outcome:
    if outputs.save_plan:
        raise click.UsageError("--save-plan takes the undo of one store, as in machine:NAME.")
    require_a_folder_for_backup(request.policy.backup)
    with session(network, passphrase_file=passphrase_file) as opened:
        runs = undo_each(request, opened)
    for result in (run.done.result for run in runs if run.done):
        for warning in result.warnings():
            outputs.warn(warning)
    fields = {
        "mode": undo_mode(request.policy),
        "source": str(request.source),
        "target": str(request.target),
        **profiles_to_json(runs, _COLUMNS, lambda done: done.result.to_json()),
    }
    ending = (
        "Undone: the copies that memadmin recorded are gone from the target."
        if request.policy.execute
        else "This is a plan: nothing was deleted. Add --execute to delete those copies."
    )
    outcome = Outcome(
        fields,
        lambda: show_profiles(runs, _COLUMNS, _in_brief, STORE),
        lambda: output.say(ending),
        overall_error(runs, STORE),
    )
    return with_safety_copies(outcome, opened, executed=request.policy.execute)


def _in_brief(done: Undone) -> str:
    return done.result.outcome or f"delete: {', '.join(done.result.to_delete) or 'nothing'}"


def undo_outcome(result: UndoResult, heading: Mapping[str, object], outputs: Outputs) -> Outcome:
    """Give the undo's warnings, and return its outcome. `heading` begins its JSON."""
    for warning in result.warnings():
        outputs.warn(warning)
    error = result.error
    if error and not isinstance(error, Refused):
        error = error.adding(f"this run deleted {count(len(result.deleted), 'copy')}")
    return Outcome(
        {**heading, **result.to_json()},
        lambda: _show_counts(result),
        ending=lambda: _show_ending(result),
        error=error,
    )


def _show_counts(result: UndoResult) -> None:
    if result.error and not (result.undone or result.to_delete):
        return
    hidden = f", {len(result.hidden):,} of them hidden" if result.hidden else ""
    output.facts(
        [
            ("Deleted", f"{len(result.deleted):,}" if result.deleted or result.undone else None),
            ("Copies to delete", None if result.undone else f"{len(result.to_delete):,}{hidden}"),
            ("Original is gone from the source", named(result.last_copies)),
            ("Owner's memories to write again, to unhide", named(result.own_hidden)),
            ("Owner's memories unhidden", result.put_back or None),
            ("Other records, which stay", f"{result.kept:,}" if result.kept else None),
        ]
    )
    for target_id in result.to_delete if not result.error else ():
        output.say(f"  delete {target_id}")


def _show_ending(result: UndoResult) -> None:
    if result.undone and result.kept_matching_source:
        output.say(
            "The copies that memadmin recorded are gone, but the target still holds "
            f"{count(len(result.kept_matching_source), 'memory')} that the source has too.",
            colour="yellow",
        )
    elif result.undone and not (result.deleted or result.put_back):
        output.say("Nothing to delete: the target has no copies left from this source.")
    elif result.undone:
        output.say("Undone: the copies from this source are gone from the target.", colour="green")
    else:
        output.say("This is a plan: nothing was deleted. Add --execute to delete those copies.")
