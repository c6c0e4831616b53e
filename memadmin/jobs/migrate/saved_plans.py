"""The saved plans of `migrate legacy-scope` and `migrate batch`."""

from collections.abc import Mapping
from dataclasses import replace

from memadmin.jobs.for_each import for_each
from memadmin.jobs.migrate.migrator import Migrated, MigrateOptions, open_migrator
from memadmin.jobs.plans.file import PlannedJob
from memadmin.jobs.profile_identity import profile_identity
from memadmin.jobs.session import Session
from memadmin.migration.claims import Migration
from memadmin.transfer.approval import Drift
from memadmin.transfer.saved_plans import Enforcing, PlanDrifted, Recording


def planned_migration(
    migrated: Migrated, namespace: str, recording: Recording, *, line: int | None
) -> PlannedJob:
    migration = migrated.migration
    return PlannedJob(
        profile_identity(namespace, migration.source),
        profile_identity(namespace, migration.target),
        migration,
        recording.snapshot,
        line=line,
        is_final=migrated.result.outcome is not None,
        unrelated=len(migrated.result.unrelated),
        unclaimed=migrated.unclaimed,
    )


def require_no_drift(
    approved: Mapping[Migration, Enforcing], options: MigrateOptions, session: Session
) -> None:
    """Check every migration of a plan before any of them writes."""
    checking = replace(options, policy=replace(options.policy, execute=False))
    changes = []
    with open_migrator(checking, session) as migrator:
        runs = for_each(
            approved,
            lambda migration: migrator.check_listings(migration, approved[migration]),
            session,
        )
    for migration, run in zip(approved, runs, strict=True):
        error = run.error or run.done
        if isinstance(error, PlanDrifted):
            changes += [each.within(migration.name) for each in error.differences]
        elif error and error.code == "source-changed":  # of a migration that is already final
            changes.append(Drift(error.message, "source changed").within(migration.name))
        elif error:
            raise error
    if changes:
        raise PlanDrifted(changes)
