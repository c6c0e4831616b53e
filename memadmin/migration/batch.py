"""The rules of a batch: which rows run, and when it is refused."""

from collections.abc import Iterator, Sequence

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused, UsageError
from memadmin.base.javascript import trim
from memadmin.base.words import count, some
from memadmin.migration.audit import Audit, AuditedRow
from memadmin.migration.claims import Migration


def select(audit: Audit, *, only: Sequence[str]) -> list[Migration]:
    """Return the migrations of the ready rows. `only` limits them to some owners."""
    owners = set(map(trim, only))
    if unknown := owners - {each.row.owner for each in audit.rows}:
        raise UsageError(
            f"--only names an owner who is not in the manifest: {some(sorted(unknown))}",
            code="no-such-owner",
            hint="Owners are case-sensitive.",
        )
    return [each for each in audit.ready() if not owners or each.claim.owner in owners]


def refusals(
    audit: Audit,
    migrations: Sequence[Migration],
    *,
    execute: bool,
    confirmation: str | None,
    skip_blocked: bool,
) -> list[Refused]:
    """Return every reason why the batch must not run."""
    found: list[Refused] = []
    if (blocked := audit.with_status("blocked")) and not skip_blocked:
        found += _refusals_of_blocked_rows(blocked)
    elif not migrations:
        found.append(
            Refused(
                "no row is ready",
                code="nothing-to-do",
                hint="The plan gives the reason for each row.",
            )
        )
    if execute and confirmation is None:
        hint = (
            "Check that nobody but each row's owner wrote that row's memories. To confirm it, give "
            "the plan's digest as --confirm-plan."
        )
        found.append(Refused("--confirm-plan is missing", code="not-confirmed", hint=hint))
    elif confirmation is not None and confirmation.strip().lower() != audit.digest:
        message = (
            "--confirm-plan is not this plan's digest: a row or the namespace may have changed"
        )
        hint = "Review the plan again, and confirm its new digest."
        found.append(Refused(message, code="stale-plan", hint=hint))
    return found


def _refusals_of_blocked_rows(blocked: Sequence[AuditedRow]) -> Iterator[Refused]:
    hint = "Correct those rows, or add --skip-blocked to go on with the other rows."
    if faulty := [each for each in blocked if not each.lifted_by]:
        message = f"the manifest has {count(len(faulty), 'blocked row')}, at {_lines(faulty)}"
        yield Refused(message, code="blocked-rows", hint=hint)
    if contradicted := [each for each in blocked if each.lifted_by]:
        yield Allow.REGISTRY_DISAGREES.refusal(
            f"the registry contradicts the manifest at {_lines(contradicted)}",
            hint=hint,
            to="migrate them all the same",
        )


def _lines(rows: Sequence[AuditedRow]) -> str:
    return f"line{'s' * (len(rows) > 1)} {some([str(each.row.line) for each in rows])}"
