"""Runs and prints `migrate legacy-scope`."""

from collections.abc import Mapping
from pathlib import Path

from memadmin.cli.shared import copy_output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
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
    outputs.write_report(
        "legacy-scope", heading, [Row.of(migration, migrated)], attestation=attestation
    )
    fields = {**heading, **migration.to_json(), **migrated.to_json()}
    copy_output.show_counts_or_raise(
        migrated.result, policy, fields, as_json=outputs.as_json, unclaimed=migrated.unclaimed
    )
    if recording:
        job = planned_migration(migrated, options.namespace, recording, line=None)
        plan = SavedPlan(
            "migrate legacy-scope", policy, [job], Cloudflare.current(), options.namespace
        )
        outputs.save(plan, fields)
    else:
        copy_output.show_ending(migrated.result, policy, fields, as_json=outputs.as_json)
