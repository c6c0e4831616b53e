"""Runs and prints `migrate legacy-scope`."""

from collections.abc import Mapping
from pathlib import Path

from memadmin.base import times
from memadmin.cli.shared import copy_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
from memadmin.jobs.migrate import report
from memadmin.jobs.migrate.legacy_scope import MigrateOptions, open_migrator
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.migrate.saved_plans import planned_migration
from memadmin.jobs.plans.file import Cloudflare, SavedPlan
from memadmin.migration.claims import Migration
from memadmin.transfer.saved_plans import Enforcing, Recording

Heading = Mapping[str, object]  # the JSON fields that describe a whole run


def report_plan(migration: Migration, heading: Heading, report: Path) -> None:
    outputs = Outputs(as_json=False, report=report)
    outputs.check_files()
    outputs.write_report("legacy-scope", heading, [Row.of(migration)], attestation=None)


def run_one(
    migration: Migration,
    options: MigrateOptions,
    network: Network,
    heading: Heading,
    outputs: Outputs,
    approved: Enforcing | None = None,
) -> None:
    outputs.check_files()
    policy = options.policy
    recording = Recording() if outputs.save_plan else None
    with session(network) as opened, open_migrator(options, opened) as migrator:
        migrated = migrator.migrate(migration, approved or recording)
    attestation = {"exclusiveOwner": migration.claim.owner} if policy.execute else None
    rows = [Row.of(migration, migrated)]
    plan = None
    if recording and not migrated.result.error:
        job = planned_migration(migrated, options.namespace, recording, line=None)
        plan = SavedPlan(
            "migrate legacy-scope",
            policy,
            [job],
            Cloudflare.current(),
            options.namespace,
            attested=outputs.attested,
        )
    error = copy_output.error_of(migrated.result, policy)
    outcome = Outcome(
        {**heading, **migration.to_json(), **migrated.to_json()},
        lambda: copy_output.show_counts(migrated.result, policy, unclaimed=migrated.unclaimed),
        ending=lambda: copy_output.show_ending(migrated.result, policy),
        error=error,
        write_report=lambda path: report.write(
            path,
            {"command": "legacy-scope", **heading},
            rows,
            attestation=attestation,
            now=times.now(),
        ),
        plan=plan,
    )
    finish(outcome, outputs)
