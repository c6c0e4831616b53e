"""Runs and prints `migrate undo`."""

from dataclasses import replace
from pathlib import Path

from memadmin.base import times
from memadmin.cli.migrate.migrate_options import show_migration
from memadmin.cli.shared import output
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.cli.shared.undoing import undo_mode, undo_outcome
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate import report
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.plans.file import Cloudflare, PlannedJob, SavedPlan
from memadmin.jobs.store.undo import undo_migration
from memadmin.migration.claims import Migration
from memadmin.transfer.saved_plans import Enforcing, Recording
from memadmin.transfer.undo.policy import UndoPolicy


def run_undo_migration(
    migration: Migration,
    namespace: str,
    policy: UndoPolicy,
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
        "mode": undo_mode(policy),
        **variables.destination(),
        "namespace": namespace,
    }
    if approved:
        heading["savedPlanDigest"] = approved.digest
    row = replace(Row.of(migration), undo=done.result)
    plan = None
    if recording:
        job = PlannedJob(done.source, done.target, migration, recording.snapshot)
        plan = SavedPlan("migrate undo", policy, [job], Cloudflare.current(), namespace)
    outcome = undo_outcome(done.result, {**heading, **migration.to_json()}, outputs)

    def ending() -> None:
        outcome.ending()
        if done.result.undone and not done.result.kept_matching_source:
            output.say(f"{migration.source} can now be migrated to another owner.")

    def write_report(path: Path) -> None:
        report.write(path, {"command": "undo", **heading}, [row], attestation=None, now=times.now())

    finish(replace(outcome, ending=ending, write_report=write_report, plan=plan), outputs)
