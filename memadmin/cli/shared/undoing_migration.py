"""Undoes a migration, for `migrate undo` and for `plan apply`."""

from dataclasses import replace

from memadmin.cli.shared import migration_output, output, undoing
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.safety_output import with_safety_copies
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
from memadmin.jobs.migrate.report import Report, Row
from memadmin.jobs.migrate.undo import undo_migration
from memadmin.jobs.plans.file import Cloudflare, PlannedJob, SavedPlan
from memadmin.migration.claims import Migration
from memadmin.transfer.saved_plans import Enforcing, Recording
from memadmin.transfer.undo.policy import UndoPolicy


def run_undo(
    migration: Migration,
    namespace: str,
    policy: UndoPolicy,
    network: Network,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> Outcome:
    outputs.check_files()
    if not outputs.as_json:
        migration_output.show_migration(migration, namespace, is_undo=True)
    recording = Recording() if outputs.save_plan else None
    with session(network) as opened:
        done = undo_migration(migration, namespace, policy, opened, approved or recording)
    outputs.warnings.extend(opened.warnings)
    heading = migration_output.heading(
        undoing.undo_mode(policy), namespace, saved_plan=approved.digest if approved else None
    )
    outcome = undoing.undo_outcome(done.result, {**heading, **migration.to_json()}, outputs)
    plan = None
    if recording:
        job = PlannedJob(done.source, done.target, migration, recording.snapshot)
        plan = SavedPlan("migrate undo", policy, [job], Cloudflare.current(), namespace)

    def ending() -> None:
        outcome.ending()
        if done.result.undone:
            output.say(f"{migration.source} can now be migrated to another owner.")

    report = Report("undo", heading, [replace(Row.of(migration), undo=done.result)])
    whole = replace(outcome, ending=ending, write_report=report.write, plan=plan)
    return with_safety_copies(whole, opened, executed=policy.execute)
