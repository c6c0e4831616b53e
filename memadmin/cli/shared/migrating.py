"""Runs migrations, for the `migrate` commands and for `plan apply`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memadmin.base.errors import MemadminError
from memadmin.base.identifiers import check_application
from memadmin.base.times import roughly
from memadmin.base.words import count
from memadmin.cli.shared import copy_output, migration_output, output
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
from memadmin.jobs.migrate import registry_check
from memadmin.jobs.migrate.batch import migrate_all
from memadmin.jobs.migrate.forecast import wait_before_pause
from memadmin.jobs.migrate.migrator import Migrated, MigrateOptions, open_migrator
from memadmin.jobs.migrate.report import Report, Row
from memadmin.jobs.migrate.saved_plans import planned_migration, require_no_drift
from memadmin.jobs.plans import requests
from memadmin.jobs.plans.file import Cloudflare, SavedPlan
from memadmin.migration.claims import Migration
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.saved_plans import Enforcing, Recording, SavedPlanHook


def run_one(
    migration: Migration,
    namespace: str,
    policy: CopyPolicy,
    network: Network,
    outputs: Outputs,
    *,
    attested: bool = False,
    approved: Enforcing | None = None,
) -> Outcome:
    how = MigrateOptions(namespace, policy, wants_id_map=outputs.report is not None)
    recording = Recording() if outputs.save_plan else None
    with session(network) as opened, open_migrator(how, opened) as migrator:
        migrated = migrator.migrate(migration, approved or recording)
        wait = wait_before_pause([migrated], policy, opened)
    result = migrated.result
    heading = migration_output.heading(
        copy_output.mode(policy), namespace, saved_plan=approved.digest if approved else None
    )
    attestation = {"exclusiveOwner": migration.claim.owner} if policy.execute else None
    plan = None
    if recording and not result.error:
        jobs = [planned_migration(migrated, namespace, recording, line=None)]
        plan = SavedPlan(
            "migrate legacy-scope", policy, jobs, Cloudflare.current(), namespace, attested=attested
        )

    def show() -> None:
        copy_output.show_counts(result, policy, unclaimed=migrated.unclaimed)
        _show_wait(wait, policy)

    return Outcome(
        {**heading, **migration.to_json(), **migrated.to_json(), "waitBeforePauseSeconds": wait},
        show,
        ending=lambda: copy_output.show_ending(result, policy),
        error=copy_output.error_of(result, policy),
        write_report=Report(
            "legacy-scope", heading, [Row.of(migration, migrated)], attestation
        ).write,
        plan=plan,
    )


@dataclass(frozen=True)
class Batch:
    migrated: Mapping[Migration, Migrated] = field(default_factory=dict)  # empty if none has run
    error: MemadminError | None = None
    wait_before_pause: int = 0  # seconds


def run_batch(
    migrations: Sequence[Migration],
    options: MigrateOptions,
    network: Network,
    saved_plans: Mapping[Migration, SavedPlanHook],
) -> Batch:
    try:
        with session(network) as opened:
            migrated, error = migrate_all(
                migrations,
                options,
                opened,
                on_end=lambda each: opened.pool.observer.note(_in_one_line(each)),
                saved_plans=saved_plans,
            )
            wait = wait_before_pause(migrated.values(), options.policy, opened)
    except MemadminError as before_any_profile:
        return Batch(error=before_any_profile)
    return Batch(migrated, error, wait)


def batch_outcome(
    done: Batch,
    rows: Sequence[Row],
    heading: Mapping[str, object],
    policy: CopyPolicy,
    attested_digest: str,
) -> Outcome:
    migrated, attestation = done.migrated.values(), None
    if migrated:
        heading = {**heading, "waitBeforePauseSeconds": done.wait_before_pause}
    if migrated and policy.execute:
        copied = sum(each.result.copied for each in migrated)
        heading = {**heading, "mode": "copy-only", "copied": copied}
        attestation = {"planDigest": attested_digest}
    result = Report("batch", heading, rows, attestation)

    def show() -> None:
        left_behind = {each.migration.source: each.unclaimed for each in migrated if each.unclaimed}
        for source, size in left_behind.items():
            output.caution(f"Left behind in {source}: {count(size, 'memory')} that no row claims")
        if attestation:
            _show_totals(migrated)
        _show_wait(done.wait_before_pause, policy)

    return Outcome(
        result.fields(), show, error=done.error, write_report=result.with_error(done.error).write
    )


def apply_plan(
    plan: SavedPlan, policy: CopyPolicy, network: Network, outputs: Outputs, *, allow_new: bool
) -> Outcome:
    """Carry out the saved plan of `legacy-scope` or `batch`, or without --execute only check it."""
    outputs.check_files()
    namespace = str(plan.namespace)
    jobs = {job.subject: job for job in plan.jobs if isinstance(job.subject, Migration)}
    for each in jobs:
        check_application(each.claim.application)
    registry_check.require_agreement(list(jobs), policy.allowed, outputs.warn)
    hooks = {each: requests.enforcing(plan, job, allow_new=allow_new) for each, job in jobs.items()}
    if plan.command == "migrate legacy-scope":
        [(migration, hook)] = hooks.items()
        if not outputs.as_json:
            migration_output.show_migration(migration, namespace)
        return run_one(migration, namespace, policy, network, outputs, approved=hook)
    heading = migration_output.heading(copy_output.mode(policy), namespace, saved_plan=plan.digest)
    heading["planDigest"] = plan.manifest_digest
    if not outputs.as_json:
        output.facts([*output.destination(heading), ("Namespace", namespace)])
    how = MigrateOptions(namespace, policy, wants_id_map=outputs.report is not None)
    with session(network) as opened:
        require_no_drift(hooks, how, opened)
    done = run_batch(list(jobs), how, network, hooks) if policy.execute else Batch()
    rows = [Row.of(each, done.migrated.get(each), line=job.line) for each, job in jobs.items()]
    outcome = batch_outcome(done, rows, heading, policy, plan.digest)
    still_holds = "The plan still holds. Nothing was written: add --execute to carry it out."
    return outcome if policy.execute else replace(outcome, ending=lambda: output.say(still_holds))


def _in_one_line(migrated: Migrated) -> str:
    """Say how a profile of a batch ended. The batch's own error gives each hint, once."""
    result, name = migrated.result, migrated.migration.name
    if error := result.error:
        progress = f"; {copy_output.what_it_did(result)}" if result.wrote else ""
        return f"{name}: {error.message}{progress}"
    if not result.outcome:  # a plan
        return f"{name}: {result.to_copy:,} to copy"
    return f"{name}: {result.outcome}, {result.copied:,} copied"


def _show_totals(migrated: Collection[Migrated]) -> None:
    for each in migrated:
        if pruned := each.result.pruned:
            output.say(f"Deleted from {each.migration.target}: {', '.join(pruned)}")
    results = [each.result for each in migrated]
    done = f"Copied {count(sum(result.copied for result in results), 'memory')}"
    if deleted := sum(len(result.pruned) for result in results):
        done += f", and deleted {count(deleted, 'stale or doubled copy')}"
    endings = Counter(result.error.code if result.error else result.outcome for result in results)
    tally = ", ".join(f"{number:,} {name}" for name, number in endings.most_common())
    output.say(f"{done}. Profiles: {tally}")


def _show_wait(seconds: int, policy: CopyPolicy) -> None:
    if seconds:
        when = "After the precopy, wait" if policy.precopy and not policy.execute else "Wait"
        output.caution(
            f"{when} {roughly(seconds)} before you pause traffic. Until then, the rate limit may "
            "hold up the final pass."
        )
