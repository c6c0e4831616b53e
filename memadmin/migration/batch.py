"""Migrates the ready rows of an audited manifest, side by side."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from memadmin.base.errors import MemadminError, Refused, Temporary, UsageError
from memadmin.base.javascript import trim
from memadmin.base.words import count, some
from memadmin.migration.audit import Audit
from memadmin.migration.legacy import Migrated, Migrator
from memadmin.migration.plan import Plan

_GRAVEST_FIRST = (130, 1, 4, 5, 3)
_FAILURES_THAT_MEAN_AN_OUTAGE = 5


def select(audit: Audit, *, only: Sequence[str]) -> list[Plan]:
    owners = set(map(trim, only))
    if unknown := owners - {each.row.owner for each in audit.rows}:
        raise UsageError(
            f"--only names an owner that the manifest lacks: {some(sorted(unknown))}",
            code="no-such-owner",
            hint="Owners are case-sensitive.",
        )
    plans = (each.plan for each in audit.having("ready"))
    return [plan for plan in plans if plan and (not owners or plan.claim.owner in owners)]


def refusals(
    audit: Audit,
    plans: Sequence[Plan],
    *,
    execute: bool,
    confirmation: str | None,
    skip_blocked: bool,
) -> list[Refused]:
    found = []
    if (blocked := audit.having("blocked")) and not skip_blocked:
        lines = some([str(each.row.line) for each in blocked])
        message = f"the manifest has {count(len(blocked), 'blocked row')}, at line {lines}"
        hint = "Mend them, or leave them for later with --skip-blocked."
        found.append(Refused(message, code="blocked-rows", hint=hint))
    elif not plans:
        found.append(Refused("no row is ready", code="nothing-to-do", hint="The plan says why."))
    if execute and confirmation is None:
        hint = "Review the plan, then give its digest to attest that each owner is the only one."
        found.append(Refused("--confirm-plan is missing", code="not-confirmed", hint=hint))
    elif confirmation is not None and confirmation.strip().lower() != audit.digest:
        message = "--confirm-plan is stale: the manifest's meaning or the namespace has changed"
        hint = "Review the plan again, and confirm its new digest."
        found.append(Refused(message, code="stale-plan", hint=hint))
    return found


def run(
    plans: Sequence[Plan], migrator: Migrator, on_end: Callable[[Migrated], None]
) -> list[Migrated]:
    """One failed profile does not stop the rest. However it ends, each is accounted for."""
    unanswered: deque[bool] = deque(maxlen=_FAILURES_THAT_MEAN_AN_OUTAGE)

    def migrate(plan: Plan) -> Migrated:
        on_end(migrated := migrator.migrate(plan))
        error = migrated.report.error
        unanswered.append(error is not None and error.code == "unavailable")
        if unanswered.count(True) == unanswered.maxlen and not migrator.pool.halt.is_set():
            migrator.pool.halt.reason = _outage
            migrator.pool.halt.set()
        return migrated

    # These threads only steer: their requests share the run's pool and pacer.
    with ThreadPoolExecutor(migrator.pool.size) as steering:
        return list(steering.map(migrate, plans))


def _outage() -> Temporary:
    return Temporary(
        f"stopped, since the service failed {_FAILURES_THAT_MEAN_AN_OUTAGE} profiles in a row",
        code="unavailable",
        hint="Check the service's status, then run this again to resume.",
    )


def failure(results: Sequence[Migrated]) -> MemadminError | None:
    """The batch's own error, whose exit status is that of its gravest."""
    failed = [each for each in results if each.report.error]
    wrote = any(each.report.wrote for each in results)
    # Status 3 promises that nothing was written.
    statuses = {1 if wrote and each.report.status == 3 else each.report.status for each in failed}
    if not failed:
        return None
    error = MemadminError(
        f"{len(failed):,} of {count(len(results), 'profile')} did not finish: "
        + some([each.plan.source for each in failed]),
        code="batch-incomplete",
        hint="Each has its cause above. A rerun does only what is left.",
    )
    error.exit_status = next((status for status in _GRAVEST_FIRST if status in statuses), 1)
    return error
