"""`migrate batch`: migrates the ready rows of an audited manifest, side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from memadmin.base.errors import Refused
from memadmin.jobs.migrate.audit import AuditRequest
from memadmin.jobs.migrate.legacy_scope import Migrated, MigrateOptions, open_migrator
from memadmin.jobs.session import Session
from memadmin.jobs.side_by_side import OutageWatch, side_by_side
from memadmin.migration import batch
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration
from memadmin.transfer.saved_plans import SavedPlanHook


@dataclass(frozen=True)
class BatchRequest:
    audit: AuditRequest
    options: MigrateOptions
    only: Sequence[str]  # owners; none means all
    skip_blocked: bool
    confirmed_digest: str | None


def plan_batch(request: BatchRequest, audited: Audit) -> tuple[list[Migration], Refused | None]:
    """Return the migrations to run, and a refusal if the batch must not run."""
    migrations = batch.select(audited, only=request.only)
    refusals = batch.refusals(
        audited,
        migrations,
        execute=request.options.policy.execute,
        confirmation=request.confirmed_digest,
        skip_blocked=request.skip_blocked,
    )
    return migrations, Refused.of_all(refusals, details={}) if refusals else None


def migrate_all(
    migrations: Sequence[Migration],
    options: MigrateOptions,
    session: Session,
    *,
    on_end: Callable[[Migrated], None],
    saved_plans: Mapping[Migration, SavedPlanHook],
) -> dict[Migration, Migrated]:
    """Run the migrations, and return a result for each, even if the batch is stopped.

    One failure does not stop the others, but an outage of the service does.
    """
    halt = session.pool.halt
    outage_watch = OutageWatch(halt)
    with halt.gracefully(), open_migrator(options, session) as migrator:
        # Check this first, or a wrong namespace would give one error for each row.
        session.opener.cloudflare.require_namespace(options.namespace)

        def migrate(migration: Migration) -> Migrated:
            migrated = migrator.migrate(migration, saved_plans.get(migration))
            on_end(migrated)
            outage_watch.profile_ended(migrated.result.error)
            return migrated

        return {each.migration: each for each in side_by_side(migrate, migrations, session)}
