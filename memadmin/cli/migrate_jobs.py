"""The parts of `memadmin migrate` that read a manifest, reach the network or write a report."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memadmin.base import times
from memadmin.base.errors import MemadminError, Refused
from memadmin.base.profiles import check_name
from memadmin.base.words import count
from memadmin.cli import audit_output, copy_output, output
from memadmin.cli.session import session
from memadmin.config import variables
from memadmin.migration import batch, evidence
from memadmin.migration import manifest as manifests
from memadmin.migration.audit import Audit, audit
from memadmin.migration.legacy import Migrated, Migrator
from memadmin.migration.plan import Plan
from memadmin.migration.survey import survey
from memadmin.transfer.journal import Journal

Fields = dict[str, Any]


def run_one(
    plan: Plan, run: Fields, *, reopen: bool, report: str | None, as_json: bool, settings: Fields
) -> None:
    _check_report(report)
    row = {"line": None, "status": "ready", "reason": None, **plan.to_json()}
    if not settings["execute"]:
        _write_report(report, "legacy-scope", {**run, "rows": [row]}, None)
        return
    with _migrator(run["namespace"], reopen, report, settings) as migrator:
        migrated = migrator.migrate(plan)
    attestation = {"exclusiveOwner": plan.claim.owner}
    _write_report(report, "legacy-scope", {**run, "rows": [row | _result(migrated)]}, attestation)
    fields = {**run, **plan.to_json(), **migrated.report.to_json()}
    copy_output.conclude(migrated.report, fields, as_json=as_json)


def run_audit(report: str | None, as_json: bool, **arguments: Any) -> None:
    audited, fields = _audit(report=report, show=not as_json, **arguments)
    _write_report(report, "audit", fields, None)
    if blocked := len(audited.having("blocked")):
        raise MemadminError(
            f"the manifest has {count(blocked, 'blocked row')}",
            code="blocked-rows",
            hint="Each gives its reason. runbooks/migrate-a-deployment.md says what to do.",
            details=fields,
        )
    if as_json:
        output.document(fields)


def run_batch(
    manifest: str,
    namespace: str,
    encoding: str | None,
    online: bool,
    report: str | None,
    confirm_plan: str | None,
    skip_blocked: bool,
    only: Sequence[str],
    reopen: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    execute = settings["execute"]
    audited, fields = _audit(manifest, namespace, encoding, online, report, not as_json, **settings)
    plans = batch.select(audited, only=only)
    refusals = batch.refusals(
        audited, plans, execute=execute, confirmation=confirm_plan, skip_blocked=skip_blocked
    )
    error: MemadminError | None = Refused.of_all(refusals, details={}) if refusals else None
    attestation = None
    results = []
    if execute and not error:
        try:
            results = _migrate_all(plans, namespace, reopen, report, settings)
        except MemadminError as before_any_profile:
            error = before_any_profile
    if results:
        by_plan = {migrated.plan: migrated for migrated in results}
        for each, row in zip(audited.rows, fields["rows"], strict=True):
            if each.status == "ready" and each.plan in by_plan:
                row |= _result(by_plan[each.plan])
        fields |= {"mode": "copy-only", "copied": sum(each.report.copied for each in results)}
        attestation = {"planDigest": audited.digest}
        error = batch.failure(results)
        if not as_json:
            audit_output.show_totals(results)
    _write_report(report, "batch", fields | {"error": error and error.to_json()}, attestation)
    for row in fields["rows"]:
        row.pop("idMap", None)
    if error:
        error.details |= fields
        raise error
    if as_json:
        output.document(fields)
    elif not execute:
        output.say(
            f"This is a plan for {count(len(plans), 'profile')}: nothing was written. To copy, add "
            "--execute and give the digest as --confirm-plan."
        )


def _migrate_all(
    plans: Sequence[Plan], namespace: str, reopen: bool, report: str | None, settings: Fields
) -> list[Migrated]:
    with _migrator(namespace, reopen, report, settings | {"wait_out_interrupt": True}) as migrator:
        migrator.opener.cloudflare.require_namespace(namespace)  # one error, not one a row
        observer = migrator.pool.observer
        return batch.run(plans, migrator, lambda done: observer.note(audit_output.ending(done)))


def _audit(
    manifest: str,
    namespace: str,
    encoding: str | None,
    online: bool,
    report: str | None,
    show: bool,
    **settings: Any,
) -> tuple[Audit, Fields]:
    _check_report(report)
    rows = manifests.read(manifest, encoding=encoding)
    audited = audit(rows, namespace=check_name(namespace, "namespace"))
    fields = {"mode": "plan-only", **variables.destination(), **audited.to_json()}
    for warning in fields["warnings"]:
        output.warn(warning)
    surveyed = None
    if online:
        with session(**settings) as run:
            surveyed = survey(audited, run.opener, run.pool)
        fields |= surveyed.to_json()
        for row in fields["rows"]:
            row["sourceCount"] = surveyed.sizes.get(row["sourceProfile"])
            row["targetCount"] = surveyed.sizes.get(row["targetProfile"])
    if show:
        audit_output.show(audited, fields, surveyed)
    return audited, fields


@contextmanager
def _migrator(
    namespace: str, reopen: bool, report: str | None, settings: Fields
) -> Iterator[Migrator]:
    with session(**settings) as run:
        _ = run.opener.cloudflare  # a missing variable is reported before a journal is made
        with closing(Journal(scratch=False)) as journal:
            yield Migrator(
                namespace, run.options, reopen, bool(report), run.opener, journal, run.pool
            )


def _result(migrated: Migrated) -> Fields:
    error = migrated.report.error
    return {
        **migrated.report.to_json(),
        "error": error and error.to_json(),
        "idMap": migrated.id_map,
    }


def _check_report(report: str | None) -> None:
    if report is not None:
        evidence.check_destination(Path(report))


def _write_report(
    report: str | None, command: str, fields: Fields, attestation: Mapping[str, str] | None
) -> None:
    if report is not None:
        run = {"command": command, **{k: v for k, v in fields.items() if k != "rows"}}
        evidence.write(Path(report), run, fields["rows"], attestation=attestation, now=times.now())
        output.note(f"Wrote the report {report}.")
