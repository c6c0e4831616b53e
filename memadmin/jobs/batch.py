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
    """Return the migrations to run, and the refusal if they must not."""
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
    """One failed profile does not stop the rest. However the batch ends, each has a result."""
    halt = session.pool.halt
    was_unavailable: deque[bool] = deque(maxlen=_FAILURES_THAT_MEAN_AN_OUTAGE)
    with halt.gracefully(), open_migrator(options, session) as migrator:
        session.opener.cloudflare.require_namespace(options.namespace)  # one error, not one a row

        def migrate(migration: Migration) -> Migrated:
            migrated = migrator.migrate(migration, saved_plans.get(migration))
            on_end(migrated)
            error = migrated.result.error
            was_unavailable.append(error is not None and error.code == "unavailable")
            if was_unavailable.count(True) == was_unavailable.maxlen and not halt.is_set():
                halt.reason = _outage
                halt.set()
            return migrated

        return {each.migration: each for each in steer(migrate, migrations, session)}


def steer(
    work: Callable[[Migration], Output], migrations: Iterable[Migration], session: Session
) -> list[Output]:
    """Do the work for each migration, side by side, and return the results in order."""
    # These threads only steer. Their requests share the session's pool and pacer.
    with ThreadPoolExecutor(session.pool.size) as steering:
        return list(steering.map(work, migrations))


def _outage() -> Temporary:
    return Temporary(
        f"stopped, since the service failed {_FAILURES_THAT_MEAN_AN_OUTAGE} profiles in a row",
        code="unavailable",
        hint="Check the service's status, then run this again to resume.",
    )
