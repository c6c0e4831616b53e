"""Retires legacy profiles, for `migrate retire` and for `plan apply`."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from memadmin.base.words import count, some
from memadmin.cli.shared import migration_output, output
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import passphrase, session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate import registry_check
from memadmin.jobs.migrate.report import Report, Row
from memadmin.jobs.migrate.retire import Retirement, RetireRequest, retire
from memadmin.jobs.migrate.retire_checks import Candidate
from memadmin.jobs.migrate.retire_plans import request_of
from memadmin.jobs.migrate.status import Status
from memadmin.jobs.plans.file import SavedPlan

HIDDEN_HISTORY = (
    "Deleting a profile also deletes its hidden history: the memories that newer ones replaced. "
    "Those cannot be backed up, because the service does not list them."
)


def run_retire(
    request: RetireRequest,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    confirm: Callable[[str], None] = lambda _: None,
) -> Retirement:
    """`confirm` gets the plan's digest, and raises unless the operator has confirmed the plan."""
    backup = request.backup
    outputs.check_files(backup=backup)
    # Copies that their owner cannot open are no reason to delete the originals.
    registry_check.require_agreement(request.migrations, request.allowed, outputs.warn)
    if request.seal and (request.execute or (backup and backup.exists())):
        request = replace(request, passphrase=passphrase(passphrase_file, twice=True))
    with session(network, known_passphrase=request.passphrase) as opened:
        _ = opened.opener.cloudflare  # so that a missing variable is reported before all else
        done = retire(request, opened, confirm)
    outputs.warnings.extend(opened.warnings)
    return done


def apply_plan(
    plan: SavedPlan,
    network: Network,
    passphrase_file: str | None,
    outputs: Outputs,
    *,
    execute: bool,
) -> Outcome:
    request = request_of(plan, execute=execute)
    return outcome_of(
        run_retire(request, network, passphrase_file, outputs),
        request,
        digest={"savedPlanDigest": plan.digest},
        attestation={"planDigest": plan.digest},
        how_to_retire="add --execute, and give the saved plan's digest as --confirm-plan",
    )


def outcome_of(
    done: Retirement,
    request: RetireRequest,
    *,
    digest: Mapping[str, str],
    attestation: Mapping[str, str],
    how_to_retire: str,
) -> Outcome:
    """`digest` is the JSON field that names the plan, if it has one."""
    heading = {
        **migration_output.heading("retire" if request.execute else "plan-only", request.namespace),
        **digest,
        "backup": str(request.backup) if done.backup_is_checked else None,
        "retired": done.retired,
        "profiles": [_to_json(each, done) for each in done.candidates],
    }
    statuses = {each.profile: _status(each, done) for each in done.candidates}
    rows = [replace(Row.of(each), status=statuses.get(each.source)) for each in request.migrations]
    report = Report("retire", heading, rows, attestation if done.backup_is_checked else None)
    error = done.error
    if error and done.retired:
        error = error.adding(f"this run had already retired {some(done.retired)}")

    def ending() -> None:
        if request.execute:
            output.say(f"Retired {count(len(done.retired), 'profile')}.", colour="green")
        else:
            output.say(HIDDEN_HISTORY, colour="yellow")
            output.say(f"This is a plan: nothing was deleted. To retire, {how_to_retire}.")

    return Outcome(
        heading if error else {**heading, "note": HIDDEN_HISTORY},
        lambda: _show(done, request, digest.get("planDigest")),
        ending,
        error,
        write_report=report.with_error(done.error).write,
    )


def _status(candidate: Candidate, done: Retirement) -> Status:
    if candidate.refusal:
        return Status("blocked", candidate.refusal.message)
    return Status("verified" if _state(candidate, done) == "ready" else "retired")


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
