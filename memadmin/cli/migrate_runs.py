"""Calls the jobs behind `memadmin migrate`, and prints their results and reports."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli import audit_output, copy_output, output
from memadmin.cli.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs import report as reports
from memadmin.jobs.audit import AuditRequest, audit_manifest, result_rows
from memadmin.jobs.batch import BatchRequest, migrate_all, plan_batch
from memadmin.jobs.migrate import Migrated, MigrateOptions, open_migrator
from memadmin.jobs.survey import Survey, survey
from memadmin.migration import batch
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration

Heading = Mapping[str, object]  # the JSON fields that describe a whole run


def report_plan(migration: Migration, heading: Heading, report: Path) -> None:
    reports.check_destination(report)
    _write_report(report, "legacy-scope", heading, [_only_row(migration, None)], attestation=None)


def run_one(
    migration: Migration,
    options: MigrateOptions,
    network: Network,
    heading: Heading,
    *,
    report: Path | None,
    as_json: bool,
) -> None:
    if report:
        reports.check_destination(report)
    with session(network) as opened, open_migrator(options, opened) as migrator:
        migrated = migrator.migrate(migration)
    rows, attestation = [_only_row(migration, migrated)], {"exclusiveOwner": migration.claim.owner}
    _write_report(report, "legacy-scope", heading, rows, attestation=attestation)
    fields = {**heading, **migration.to_json(), **migrated.result.to_json()}
    copy_output.conclude(migrated.result, options.policy, fields, as_json=as_json)


def run_audit(
    request: AuditRequest, network: Network, *, report: Path | None, as_json: bool
) -> None:
    audited, surveyed, heading = _audit(request, network, report=report, as_json=as_json)
    rows = result_rows(audited, surveyed, {})
    _write_report(report, "audit", heading, rows, attestation=None)
    error = None
    if blocked := len(audited.having("blocked")):
        error = MemadminError(
            f"the manifest has {count(blocked, 'blocked row')}",
            code="blocked-rows",
            hint="Each gives its reason. Correct or remove those rows, then audit it again.",
        )
    _conclude(heading, rows, error, as_json=as_json)


def run_batch(
    request: BatchRequest, network: Network, *, report: Path | None, as_json: bool
) -> None:
    audited, surveyed, heading = _audit(request.audit, network, report=report, as_json=as_json)
    error: MemadminError | None
    migrations, error = plan_batch(request, audited)
    execute = request.options.policy.execute
    migrated: dict[Migration, Migrated] = {}
    if execute and not error:
        try:
            migrated = _migrate_all(migrations, request.options, network)
        except MemadminError as before_any_profile:
            error = before_any_profile
    attestation = None
    if migrated:
        copied = sum(each.result.copied for each in migrated.values())
        heading = {**heading, "mode": "copy-only", "copied": copied}
        attestation = {"planDigest": audited.digest}
        error = batch.failure({migration: each.result for migration, each in migrated.items()})
        if not as_json:
            audit_output.show_totals(migrated.values())
    rows = result_rows(audited, surveyed, migrated)
    with_error = {**heading, "error": error and error.to_json()}
    _write_report(report, "batch", with_error, rows, attestation=attestation)
    _conclude(heading, rows, error, as_json=as_json)
    if not (execute or as_json):
        output.say(
            f"This is a plan for {count(len(migrations), 'profile')}: nothing was written. To "
            "copy, add --execute and give the digest as --confirm-plan."
        )


def _migrate_all(
    migrations: Sequence[Migration], options: MigrateOptions, network: Network
) -> dict[Migration, Migrated]:
    with session(network) as opened:
        note = opened.pool.observer.note
        return migrate_all(
            migrations, options, opened, on_end=lambda each: note(audit_output.ending(each))
        )


def _audit(
    request: AuditRequest, network: Network, *, report: Path | None, as_json: bool
) -> tuple[Audit, Survey | None, Heading]:
    if report:
        reports.check_destination(report)
    audited = audit_manifest(request)
    warnings = list(audited.warnings())
    heading: dict[str, object] = {
        "mode": "plan-only",
        **variables.destination(),
        "namespace": audited.namespace,
        "planDigest": audited.digest,
        "counts": audited.counts(),
        "warnings": warnings,
    }
    for warning in warnings:
        output.warn(warning)
    surveyed = None
    if request.online:
        with session(network) as opened:
            surveyed = survey(audited, opened.opener, opened.pool)
        heading |= surveyed.to_json()
    if not as_json:
        audit_output.show(audited, surveyed)
    return audited, surveyed, heading


def _conclude(
    heading: Heading, rows: Sequence[reports.Row], error: MemadminError | None, *, as_json: bool
) -> None:
    fields = {**heading, "rows": [row.to_json() for row in rows]} if as_json else {}
    if error:
        error.details |= fields
        raise error
    if as_json:
        output.document(fields)


def _only_row(migration: Migration, migrated: Migrated | None) -> reports.Row:
    description = {"line": None, "status": "ready", "reason": None, **migration.to_json()}
    return reports.Row(description, migrated=migrated)


def _write_report(
    report: Path | None,
    command: str,
    heading: Heading,
    rows: Sequence[reports.Row],
    *,
    attestation: Mapping[str, str] | None,
) -> None:
    if report:
        run = {"command": command, **heading}
        reports.write(report, run, rows, attestation=attestation, now=times.now())
        output.note(f"Wrote the report {report}.")
