"""`migrate batch`: migrates the ready rows of an audited manifest, side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from memadmin.base.errors import Refused, Temporary
from memadmin.engine.saved_plans import SavedPlanHook
from memadmin.jobs.audit import AuditRequest
from memadmin.jobs.migrate import Migrated, MigrateOptions, open_migrator
from memadmin.jobs.session import Session
from memadmin.migration import batch
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration

_FAILURES_THAT_MEAN_AN_OUTAGE = 5

Output = TypeVar("Output")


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
    was_unavailable: deque[bool] = deque(maxlen=_FAILURES_THAT_MEAN_AN_OUTAGE)
    with halt.gracefully(), open_migrator(options, session) as migrator:
        # Check this first, or a wrong namespace would give one error for each row.
        session.opener.cloudflare.require_namespace(options.namespace)

        def migrate(migration: Migration) -> Migrated:
            migrated = migrator.migrate(migration, saved_plans.get(migration))
            on_end(migrated)
            error = migrated.result.error
            was_unavailable.append(error is not None and error.code == "unavailable")
            if was_unavailable.count(True) == was_unavailable.maxlen and not halt.is_set():
                halt.reason = _outage
                halt.set()
            return migrated

        return {each.migration: each for each in side_by_side(migrate, migrations, session)}


def side_by_side(
    work: Callable[[Migration], Output], migrations: Iterable[Migration], session: Session
) -> list[Output]:
    """Do the work for each migration, side by side, and return the results in order."""
    # These threads mostly wait. The session's pool and pacer still limit all their requests.
    with ThreadPoolExecutor(session.pool.size) as threads:
        return list(threads.map(work, migrations))


def _outage() -> Temporary:
    return Temporary(
        f"stopped, because the service was unavailable for {_FAILURES_THAT_MEAN_AN_OUTAGE} "
        "profiles in a row",
        code="unavailable",
        hint="Check the service's status, then run this again to resume.",
    )
