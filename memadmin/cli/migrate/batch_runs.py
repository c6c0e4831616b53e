"""Runs and prints `migrate audit` and `migrate batch`, and applies saved plans of migrations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from memadmin.base.errors import MemadminError, Refused
from memadmin.base.words import count
from memadmin.cli.migrate import audit_output
from memadmin.cli.migrate.migrate_options import show_migration
from memadmin.cli.migrate.migrate_runs import Heading, run_one
from memadmin.cli.shared import copy_output, output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate import local_checks
from memadmin.jobs.migrate.audit import AuditRequest, audit_manifest, block_overlaps, result_rows
from memadmin.jobs.migrate.batch import BatchRequest, migrate_all, plan_batch
from memadmin.jobs.migrate.legacy_scope import Migrated, MigrateOptions
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.migrate.saved_plans import planned_migration, require_no_drift
from memadmin.jobs.migrate.survey import Survey, survey
from memadmin.jobs.plans import requests
from memadmin.jobs.plans.file import Cloudflare, SavedPlan
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration
from memadmin.transfer.by_content.policy import CopyPolicy
from memadmin.transfer.saved_plans import Recording, SavedPlanHook


def run_audit(
    request: AuditRequest, network: Network, *, report: Path | None, as_json: bool
) -> None:
    outputs = Outputs(as_json, report)
    audited, surveyed, heading = _audit(request, network, outputs)
    rows = result_rows(audited, surveyed, {})
    outputs.write_report("audit", heading, rows, attestation=None)
    error = None
    if blocked := len(audited.with_status("blocked")):
        hint = "The table gives the reason for each. Correct those rows, then audit it again."
        if audited.collisions:
            hint += (
                " If two rows claim one legacy profile, do not just delete one: the owner of the "
                "other row would get both people's memories."
            )
        error = MemadminError(
            f"the manifest has {count(blocked, 'blocked row')}", code="blocked-rows", hint=hint
        )
    audit_output.finish(heading, rows, error, as_json=as_json)


def run_batch(request: BatchRequest, network: Network, outputs: Outputs) -> None:
    audited, surveyed, heading = _audit(request.audit, network, outputs)
    options, execute = request.options, request.options.policy.execute
    error: MemadminError | None
    migrations, error = plan_batch(request, audited)
    if not (error or execute):
        refusals = local_checks.refusals_from_journal(
            options.namespace, migrations, output.warn, reopen=options.policy.reopen
        )
        error = _first_refusal(refusals) if refusals else None
    recordings = {migration: Recording() for migration in migrations} if outputs.save_plan else {}
    migrated: dict[Migration, Migrated] = {}
    if (execute or recordings) and not error:
        migrated, error = _migrate_all(migrations, options, network, recordings, outputs)
    rows = result_rows(audited, surveyed, migrated)
    heading = _report_batch(heading, rows, error, options.policy, audited.digest, outputs)
    if recordings and not error:
        lines = {each.migration: each.row.line for each in audited.with_status("ready")}
        jobs = [
            planned_migration(migrated[each], options.namespace, recording, line=lines[each])
            for each, recording in recordings.items()
        ]
        cloudflare = Cloudflare.current()
        plan = SavedPlan("migrate batch", options.policy, jobs, cloudflare, options.namespace)
        plan = replace(plan, manifest_digest=audited.digest)
        outputs.save(plan, {**heading, "rows": [row.to_json() for row in rows]})
        return
    audit_output.finish(heading, rows, error, as_json=outputs.as_json)
    if not (execute or outputs.as_json):
        output.say(
            f"This is a plan for {count(len(migrations), 'profile')}: nothing was written. To "
            "copy, add --execute and give the digest as --confirm-plan."
        )


def apply_migrations(
    plan: SavedPlan, policy: CopyPolicy, network: Network, outputs: Outputs, *, allow_new: bool
) -> None:
    """Carry out the saved plan of `legacy-scope` or `batch`, or without --execute only check it."""
    options = MigrateOptions(str(plan.namespace), policy, wants_id_map=outputs.report is not None)
    heading = {
        "mode": copy_output.mode(policy),
        **variables.destination(),
        "namespace": options.namespace,
        "savedPlanDigest": plan.digest,
    }
    jobs = {job.subject: job for job in plan.jobs if isinstance(job.subject, Migration)}
    hooks = {each: requests.enforcing(plan, job, allow_new=allow_new) for each, job in jobs.items()}
    if plan.command == "migrate legacy-scope":
        [(migration, hook)] = hooks.items()
        if not outputs.as_json:
            show_migration(migration, options.namespace)
        run_one(migration, options, network, heading, outputs, hook)
        return
    outputs.check_files()
    if not outputs.as_json:
        output.facts([*output.destination(heading), ("Namespace", options.namespace)])
    with session(network) as opened:
        require_no_drift(hooks, options, opened)
    migrated, error = (
        _migrate_all(list(jobs), options, network, hooks, outputs) if policy.execute else ({}, None)
    )
    rows = [Row.of(each, migrated.get(each), line=job.line) for each, job in jobs.items()]
    reported = _report_batch(
        {**heading, "planDigest": plan.manifest_digest}, rows, error, policy, plan.digest, outputs
    )
    audit_output.finish(reported, rows, error, as_json=outputs.as_json)
    if not (policy.execute or outputs.as_json):
        output.say("The plan still holds. Nothing was written: add --execute to carry it out.")


def _migrate_all(
    migrations: Sequence[Migration],
    options: MigrateOptions,
    network: Network,
    saved_plans: Mapping[Migration, SavedPlanHook],
    outputs: Outputs,
) -> tuple[dict[Migration, Migrated], MemadminError | None]:
    try:
        with session(network) as opened:
            note = opened.pool.observer.note
            migrated, error = migrate_all(
                migrations,
                options,
                opened,
                on_end=lambda each: note(audit_output.describe_ending(each)),
                saved_plans=saved_plans,
            )
    except MemadminError as before_any_profile:
        return {}, before_any_profile
    if not outputs.as_json:
        audit_output.show_left_behind(migrated.values())
        if options.policy.execute:
            audit_output.show_totals(migrated.values())
    return migrated, error


def _report_batch(
    heading: Heading,
    rows: Sequence[Row],
    error: MemadminError | None,
    policy: CopyPolicy,
    attested_digest: str,
    outputs: Outputs,
) -> Heading:
    """Write the report if one is wanted, and return the heading with the batch's totals."""
    attestation = None
    if policy.execute and (results := [row.migrated.result for row in rows if row.migrated]):
        heading = {**heading, "mode": "copy-only", "copied": sum(each.copied for each in results)}
        attestation = {"planDigest": attested_digest}
    with_error = {**heading, "error": error and error.to_json()}
    outputs.write_report("batch", with_error, rows, attestation=attestation)
    return heading


def _first_refusal(refusals: Sequence[Refused]) -> Refused:
    first, *others = refusals
    if others:
        first.hint += f" The same problem affects {count(len(others), 'more row')}."
    return first


def _audit(
    request: AuditRequest, network: Network, outputs: Outputs
) -> tuple[Audit, Survey | None, Heading]:
    outputs.check_files()
    audited = audit_manifest(request)
    warnings = list(audited.warnings(local_checks.entries_in_registry_file(outputs.warn)))
    for warning in warnings:
        outputs.warn(warning)
    surveyed = None
    if request.online:
        with session(network) as opened:
            surveyed = survey(audited, opened)
        block_overlaps(audited, surveyed)
    heading = {
        "mode": "plan-only",
        **variables.destination(),
        "namespace": audited.namespace,
        "planDigest": audited.digest,
        "counts": audited.counts(),
        "warnings": warnings,
        **(surveyed.to_json() if surveyed else {}),
    }
    if not outputs.as_json:
        # Scripts look for "Plan digest". But a saved plan has its own digest, and the two labels
        # would be confused.
        label = "Manifest digest" if outputs.save_plan else "Plan digest"
        audit_output.show(audited, surveyed, digest_label=label)
    return audited, surveyed, heading
