"""Runs and prints `migrate undo` and `store undo`."""

from collections.abc import Mapping
from dataclasses import replace

from memadmin.base.errors import Refused
from memadmin.base.words import count
from memadmin.cli.migrate.migrate_options import show_migration, sides
from memadmin.cli.shared import output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.cli.store.store_output import destination_of, named
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.plans.file import Cloudflare, PlannedJob, SavedPlan
from memadmin.jobs.plans.requests import addresses_of, cloudflare_for
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.jobs.store.undo import undo_copy, undo_migration
from memadmin.migration.claims import Migration
from memadmin.transfer.plan.policy import Policy
from memadmin.transfer.saved_plans import Enforcing, Recording
from memadmin.transfer.undo.plan import UndoResult


def run_undo_migration(
    migration: Migration,
    namespace: str,
    policy: Policy,
    network: Network,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> None:
    outputs.check_files()
    if not outputs.as_json:
        show_migration(migration, namespace, is_undo=True)
    recording = Recording() if outputs.save_plan else None
    with session(network) as opened:
        done = undo_migration(migration, namespace, policy, opened, approved or recording)
    heading: dict[str, object] = {
        "mode": _mode(policy),
        **variables.destination(),
        "namespace": namespace,
    }
    if approved:
        heading["savedPlanDigest"] = approved.digest
    row = replace(Row.of(migration), undo=done.result)
    outputs.write_report("undo", heading, [row], attestation=None)
    plan = None
    if recording:
        job = PlannedJob(done.source, done.target, migration, recording.snapshot)
        plan = SavedPlan("migrate undo", policy, [job], Cloudflare.current(), namespace)
    _conclude(done.result, {**heading, **migration.to_json()}, outputs, plan)
    if done.result.undone and not (done.result.kept_matching_source or outputs.as_json):
        output.say(f"{migration.source} can now be migrated to another owner.")


def run_undo_copy(
    request: CopyRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> None:
    outputs.check_files()
    recording = Recording() if outputs.save_plan else None
    with session(network, passphrase_file=passphrase_file) as opened:
        done = undo_copy(request, opened, approved or recording)
    heading: dict[str, object] = {
        "mode": _mode(request.policy),
        **destination_of(request.source, request.target),
        "source": done.source,
        "target": done.target,
    }
    if approved:
        heading["savedPlanDigest"] = approved.digest
    if not outputs.as_json:
        environment = ("Environment", variables.environment_name())
        output.facts([environment, *sides(done.source, done.target, is_undo=True)])
    outputs.warnings.extend(opened.warnings)
    plan = None
    if recording:
        job = PlannedJob(
            done.source, done.target, addresses_of(request, opened.opener), recording.snapshot
        )
        plan = SavedPlan("store undo", request.policy, [job], cloudflare_for(request))
    _conclude(done.result, heading, outputs, plan)


def _mode(policy: Policy) -> str:
    return "undo" if policy.execute else "plan-only"


def _conclude(
    result: UndoResult, heading: Mapping[str, object], outputs: Outputs, plan: SavedPlan | None
) -> None:
    fields = {**heading, **result.to_json()}
    for warning in result.warnings():
        outputs.warn(warning)
    if not outputs.as_json and (result.undone or result.to_delete or not result.error):
        _show_counts(result)
    if error := result.error:
        error.details |= fields
        if not isinstance(error, Refused):
            error.message += f"; this run deleted {count(len(result.deleted), 'copy')}"
        raise error
    if plan:
        outputs.save(plan, fields)
    elif outputs.as_json:
        output.document(fields)
    elif result.undone and result.kept_matching_source:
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


def _show_counts(result: UndoResult) -> None:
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
