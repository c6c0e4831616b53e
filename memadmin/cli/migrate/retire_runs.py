"""Runs and prints `migrate retire`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memadmin.base.errors import MemadminError, Refused
from memadmin.base.words import count, some
from memadmin.cli.shared import output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate.audit import AuditRequest, audit_manifest
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.migrate.retire import Retirement, RetireRequest, retire
from memadmin.jobs.migrate.retire_checks import Candidate
from memadmin.jobs.migrate.status import Status
from memadmin.migration import batch
from memadmin.migration.claims import Migration

_HIDDEN_HISTORY = (
    "Deleting a profile also deletes its hidden history: the memories that newer ones replaced. "
    "Those cannot be backed up, because the service does not list them."
)


@dataclass(frozen=True)
class Confirmation:
    """What the operator typed to confirm the deletion, and what they had to type."""

    profile: str | None  # the name to repeat, or None if the plan's digest is to be given
    given: str | None

    def require(self, digest: str, *, execute: bool) -> None:
        option = "--confirm-profile" if self.profile else "--confirm-plan"
        what = (
            f"the profile's name, {self.profile}" if self.profile else "the digest that it prints"
        )
        if self.given is None and execute:
            message, code = f"{option} is missing", "not-confirmed"
        elif self.given is None or self.given.strip().lower() == (self.profile or digest):
            return
        elif self.profile:
            message, code = f"{option} is not the profile that would be deleted", "not-confirmed"
        else:
            message = f"{option} is not the digest of the plan to retire these profiles"
            code = "stale-plan"
        hint = f"Review the plan of `migrate retire`, then give {what}."
        raise Refused(f"{message}; nothing was deleted", code=code, hint=hint)


def migrations_of_manifest(
    request: AuditRequest, *, only: Sequence[str], skip_blocked: bool
) -> list[Migration]:
    audited = audit_manifest(request)
    migrations = batch.select(audited, only=only)
    if refusals := batch.refusals(
        audited, migrations, execute=False, confirmation=None, skip_blocked=skip_blocked
    ):
        raise Refused.of_all(refusals, details={}, ending="nothing was deleted")
    return migrations


def run_retire(
    request: RetireRequest, confirmation: Confirmation, network: Network, outputs: Outputs
) -> None:
    outputs.check_files(backup=request.backup)
    with session(network, known_passphrase=request.passphrase) as opened:
        _ = opened.opener.cloudflare  # so that a missing variable is reported before all else
        done = retire(
            request, opened, lambda digest: confirmation.require(digest, execute=request.execute)
        )
    digest = None if confirmation.profile else done.digest
    heading: dict[str, object] = {
        "mode": "retire" if request.execute else "plan-only",
        **variables.destination(),
        "namespace": request.namespace,
        **({"planDigest": digest} if digest else {}),
        "backup": str(request.backup) if done.backup_is_checked else None,
        "retired": done.retired,
        "profiles": [_to_json(each, done) for each in done.candidates],
    }
    if not outputs.as_json:
        _show(done, request, digest)
    _report(done, request, confirmation, heading, outputs)
    if done.error:
        raise _with_progress(done.error, done, heading)
    if outputs.as_json:
        output.document({**heading, "note": _HIDDEN_HISTORY})
    elif request.execute:
        output.say(f"Retired {count(len(done.retired), 'profile')}.", colour="green")
    else:
        confirm = (
            "the digest as --confirm-plan"
            if digest
            else f"--confirm-profile {confirmation.profile}"
        )
        output.say(_HIDDEN_HISTORY, colour="yellow")
        output.say(
            "This is a plan: nothing was deleted. To retire, add --execute, --backup FILE and "
            f"{confirm}."
        )


def _state(candidate: Candidate, done: Retirement) -> str:
    if candidate.refusal:
        return "refused"
    if candidate.profile in done.retired:
        return "retired"
    return "already-retired" if candidate.is_gone else "ready"


def _to_json(candidate: Candidate, done: Retirement) -> dict[str, object]:
    return {
        "profile": candidate.profile,
        "state": _state(candidate, done),
        "count": len(candidate.items),
        "owners": candidate.owners,
        "hiddenCopies": candidate.hidden,
        "missingCopies": candidate.deleted,
        "error": candidate.refusal and candidate.refusal.to_json(),
    }


def _show(done: Retirement, request: RetireRequest, digest: str | None) -> None:
    if done.candidates:
        output.table(
            (
                (each.profile, _state(each, done), len(each.items), _remark(each))
                for each in done.candidates
            ),
            header=("PROFILE", "STATE", "MIGRATED", "NOTE"),
        )
        output.say()
    output.facts(
        [
            *output.destination(variables.destination()),
            ("Namespace", request.namespace),
            (
                "Backup",
                f"{request.backup}, written and checked" if done.backup_is_checked else None,
            ),
            ("Plan digest", digest),
        ]
    )


def _remark(candidate: Candidate) -> str:
    if candidate.refusal:
        return candidate.refusal.message
    remarks = []
    if len(candidate.owners) > 1:
        remarks.append(f"split between {some(candidate.owners)}: retiring deletes every part")
    if candidate.hidden:
        remarks.append(f"hidden in the target: {some(candidate.hidden)}")
    return "; ".join(remarks)


def _report(
    done: Retirement,
    request: RetireRequest,
    confirmation: Confirmation,
    heading: dict[str, object],
    outputs: Outputs,
) -> None:
    statuses = {
        each.profile: Status("blocked", each.refusal.message)
        if each.refusal
        else Status("verified" if _state(each, done) == "ready" else "retired")
        for each in done.candidates
    }
    rows = [replace(Row.of(each), status=statuses.get(each.source)) for each in request.migrations]
    attestation = None
    if request.execute and done.backup_is_checked and confirmation.given:
        attestation = {"profile" if confirmation.profile else "planDigest": confirmation.given}
    with_error = {**heading, "error": done.error and done.error.to_json()}
    outputs.write_report("retire", with_error, rows, attestation=attestation)


def _with_progress(
    error: MemadminError, done: Retirement, heading: dict[str, object]
) -> MemadminError:
    error.details |= heading
    if done.retired:
        error.message += f"; this run had already retired {some(done.retired)}"
    return error
