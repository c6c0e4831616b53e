"""`memadmin migrate batch`"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from memadmin.base.errors import Refused
from memadmin.base.words import count
from memadmin.cli.migrate import auditing
from memadmin.cli.migrate.options import (
    allow_option,
    manifest_options,
    online_option,
    only_option,
    reopen_option,
    report_or_page_option,
)
from memadmin.cli.shared import commands, migrating, options, output
from memadmin.cli.shared.copy_options import policy_options, save_plan_option
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import DATA, PAGE, Outputs
from memadmin.cli.shared.selection_options import include_erased_option
from memadmin.config.network import Network
from memadmin.jobs.migrate import local_checks
from memadmin.jobs.migrate.audit import result_rows
from memadmin.jobs.migrate.migrator import Migrated, MigrateOptions
from memadmin.jobs.migrate.saved_plans import planned_migration
from memadmin.jobs.plans.file import Cloudflare, SavedPlan
from memadmin.migration import batch
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration
from memadmin.migration.manifest import ManifestFile
from memadmin.pages.migration import batch_page
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.saved_plans import Recording


@commands.command(
    examples=[
        "memadmin migrate batch manifest.csv",
        "memadmin migrate batch manifest.csv --prune --save-plan plan.json",
        "memadmin migrate batch manifest.csv --execute --confirm-plan DIGEST",
    ]
)
@manifest_options
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="The digest that the plan prints. With it you confirm that nobody but each row's owner "
    "wrote that row's memories. --execute needs this.",
)
@click.option(
    "--skip-blocked",
    is_flag=True,
    help="Skip the blocked rows and migrate the rest. Otherwise one blocked row stops them all.",
)
@only_option
@online_option
@reopen_option
@include_erased_option
@allow_option
@report_or_page_option
@save_plan_option
@policy_options
@network_options
@options.json_option
def command(
    manifest: ManifestFile,
    namespace: str,
    online: bool,
    report: Path | None,
    save_plan: Path | None,
    confirm_plan: str | None,
    skip_blocked: bool,
    only: tuple[str, ...],
    policy: CopyPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Migrate all the profiles in a manifest.

    The manifest is audited first, as by `migrate audit`. Several profiles are then copied at once,
    and the legacy profiles are never changed. If some fail, run the same command again: it does
    only what is left.
    """
    outputs = Outputs(as_json, report, save_plan, report_endings=DATA + PAGE)
    audited = auditing.run_audit(
        manifest, namespace, policy.allowed, network, outputs, online=online
    )
    audit = audited.audit
    migrations = batch.select(audit, only=only)
    refusals = batch.refusals(
        audit,
        migrations,
        execute=policy.execute,
        confirmation=confirm_plan,
        skip_blocked=skip_blocked,
    )
    refusal = Refused.of_all(refusals, details={}) if refusals else None
    if not (refusal or policy.execute):
        refusal = _refusal_from_journal(namespace, migrations, policy)
    recordings = {migration: Recording() for migration in migrations} if save_plan else {}
    done = migrating.Batch(error=refusal)
    if (policy.execute or save_plan) and not refusal:
        how = MigrateOptions(namespace, policy, wants_id_map=report is not None)
        done = migrating.run_batch(migrations, how, network, recordings)
    rows = result_rows(audit, audited.survey, done.migrated)
    outcome = migrating.batch_outcome(done, rows, audited.heading, policy, audit.digest)
    page = partial(
        batch_page,
        audit,
        rows,
        output.destination(audited.heading),
        survey=audited.survey,
        warnings=outputs.warnings,
        error=done.error,
        executed=policy.execute and bool(done.migrated),
    )
    outcome = replace(outcome, page=page)
    if save_plan and not done.error:
        plan = _saved_plan(audit, policy, done.migrated, recordings)
        outcome = replace(outcome, plan=replace(plan, attested=confirm_plan is not None))
    elif not policy.execute:
        outcome = replace(outcome, ending=lambda: _say_how_to_copy(len(migrations)))
    finish(outcome, outputs)


def _refusal_from_journal(
    namespace: str, migrations: Sequence[Migration], policy: CopyPolicy
) -> Refused | None:
    found = local_checks.refusals_from_journal(
        namespace, migrations, output.warn, reopen=policy.reopen
    )
    if len(found) > 1:
        found[0].hint += f" The same problem affects {count(len(found) - 1, 'more row')}."
    return found[0] if found else None


def _saved_plan(
    audit: Audit,
    policy: CopyPolicy,
    migrated: Mapping[Migration, Migrated],
    recordings: Mapping[Migration, Recording],
) -> SavedPlan:
    lines = {each.migration: each.row.line for each in audit.with_status("ready")}
    jobs = [
        planned_migration(migrated[each], audit.namespace, recording, line=lines[each])
        for each, recording in recordings.items()
    ]
    return SavedPlan(
        "migrate batch", policy, jobs, Cloudflare.current(), audit.namespace, audit.digest
    )


def _say_how_to_copy(profiles: int) -> None:
    output.say(
        f"This is a plan for {count(profiles, 'profile')}: nothing was written. To copy, add "
        "--execute and give the digest as --confirm-plan."
    )
