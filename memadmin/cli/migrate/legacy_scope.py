"""`memadmin migrate legacy-scope`

A plan makes no request and must start quickly, so what copies and reports is imported late.
"""

from pathlib import Path

import click

from memadmin.base.identifiers import check_application
from memadmin.base.profiles import check_name
from memadmin.cli.migrate.options import (
    EXAMPLE_OWNER_AND_SCOPE,
    NamedMigration,
    allow_option,
    migration_options,
    reopen_option,
)
from memadmin.cli.shared import commands, migration_output, options, output
from memadmin.cli.shared.copy_options import policy_options, report_option, save_plan_option
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import include_erased_option
from memadmin.config.network import Network
from memadmin.jobs.migrate import local_checks, registry_check
from memadmin.migration.cautions import cautions
from memadmin.migration.claims import Migration, require_confirmation
from memadmin.transfer.plan.policy import CopyPolicy


@commands.command(
    examples=[
        f"memadmin migrate legacy-scope {EXAMPLE_OWNER_AND_SCOPE}",
        f"memadmin migrate legacy-scope {EXAMPLE_OWNER_AND_SCOPE}"
        " --execute --confirm-exclusive-owner 'auth0|64f1c2'",
    ]
)
@migration_options(required=True)
@click.option(
    "--confirm-exclusive-owner",
    metavar="SUB",
    help="The same value as --owner-sub. With it you confirm that nobody else wrote these "
    "memories. --execute needs this.",
)
@reopen_option
@include_erased_option
@allow_option
@report_option
@save_plan_option
@policy_options
@network_options
@options.json_option
def command(
    named: NamedMigration,
    namespace: str,
    confirm_exclusive_owner: str | None,
    report: Path | None,
    save_plan: Path | None,
    policy: CopyPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Copy one legacy profile to its owner's current profile, and verify the copy.

    Give the owner, and either --logical-scope or --personal. The legacy profile is never changed.
    If the copy is interrupted, run the same command again.
    """
    outputs = Outputs(as_json, report, save_plan)
    migration, namespace = named.resolve(outputs.warn), check_name(namespace, "namespace")
    check_application(migration.claim.application)
    for warning in _warnings_about(migration):
        outputs.warn(warning)
    if not as_json:
        migration_output.show_migration(migration, namespace)
    registry_check.require_agreement([migration], policy.allowed, outputs.warn)
    attested = confirm_exclusive_owner is not None
    if policy.execute or (save_plan and attested):
        require_confirmation(migration, confirm_exclusive_owner)
    outputs.check_files()
    if policy.execute or save_plan:
        from memadmin.cli.shared.migrating import run_one

        outcome = run_one(migration, namespace, policy, network, outputs, attested=attested)
    else:
        outcome = _offline_plan(migration, namespace, policy)
    finish(outcome, outputs)


def _warnings_about(migration: Migration) -> list[str]:
    warnings = [f"{migration.name_problem}."] if migration.name_problem else []
    if migration.claim.application:
        warnings.append("a Worker older than 3.2.0 cannot open an application's profile.")
    return warnings + [f"{caution}." for caution in cautions(migration.claim)]


def _offline_plan(migration: Migration, namespace: str, policy: CopyPolicy) -> Outcome:
    heading = migration_output.heading("plan-only", namespace)
    refusals = local_checks.refusals_from_journal(
        namespace, [migration], output.warn, reopen=policy.reopen
    )

    def write_report(path: Path) -> None:
        from memadmin.jobs.migrate.report import Report, Row

        Report("legacy-scope", heading, [Row.of(migration)]).write(path)

    return Outcome(
        {**heading, **migration.to_json()},
        ending=lambda: output.say(
            "This is a plan: no memory was read or written, and neither profile was looked at. To "
            "copy, add --execute, and give --confirm-exclusive-owner the same value as --owner-sub."
        ),
        error=refusals[0] if refusals else None,
        write_report=write_report,
    )
