"""`memadmin migrate legacy-scope` and `undo`, which work on one legacy profile."""

from pathlib import Path

import click

from memadmin.base.profiles import check_name
from memadmin.cli.migrate.migrate_options import (
    EXAMPLE_OWNER_AND_SCOPE,
    NamedMigration,
    migration_options,
    reopen_option,
    report_option,
    show_migration,
)
from memadmin.cli.shared import options, output
from memadmin.cli.shared.copy_options import (
    network_options,
    policy_options,
    save_plan_option,
    undo_options,
)
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate import local_checks
from memadmin.migration.cautions import cautions
from memadmin.migration.claims import Migration, require_confirmation
from memadmin.transfer.by_content.policy import CopyPolicy
from memadmin.transfer.undo.policy import UndoPolicy


@click.command(
    "legacy-scope",
    cls=options.Command,
    epilog=options.examples(
        f"memadmin migrate legacy-scope {EXAMPLE_OWNER_AND_SCOPE}",
        f"memadmin migrate legacy-scope {EXAMPLE_OWNER_AND_SCOPE}"
        " --execute --confirm-exclusive-owner 'auth0|64f1c2'",
    ),
)
@migration_options(required=True)
@click.option(
    "--confirm-exclusive-owner",
    metavar="SUB",
    help="The same value as --owner-sub. With it you confirm that nobody else wrote these "
    "memories. --execute needs this.",
)
@reopen_option
@report_option
@save_plan_option
@policy_options
@network_options
@options.json_option
def legacy_scope(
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
    migration = named.resolve()
    heading = {
        "mode": "copy-only" if policy.execute else "plan-only",
        **variables.destination(),
        "namespace": check_name(namespace, "namespace"),
    }
    warnings = _warnings_about(migration)
    for warning in warnings:
        output.warn(warning)
    if not as_json:
        show_migration(migration, namespace)
    attested = confirm_exclusive_owner is not None
    if policy.execute or (save_plan and attested):
        require_confirmation(migration, confirm_exclusive_owner)
    if policy.execute or save_plan:
        from memadmin.cli.migrate.migrate_runs import run_one
        from memadmin.cli.shared.outputs import Outputs
        from memadmin.jobs.migrate.legacy_scope import MigrateOptions

        how = MigrateOptions(namespace, policy, wants_id_map=report is not None)
        outputs = Outputs(as_json, report, save_plan, attested, [*named.warnings(), *warnings])
        run_one(migration, how, network, heading, outputs)
        return
    fields = {**heading, **migration.to_json()}
    for refusal in local_checks.refusals_from_journal(
        namespace, [migration], output.warn, reopen=policy.reopen
    ):
        refusal.details |= fields
        raise refusal
    if report:
        from memadmin.cli.migrate.migrate_runs import report_plan

        report_plan(migration, heading, report)
    if as_json:
        output.document(fields)
    else:
        output.say(
            "This is a plan: no memory was read or written, and neither profile was looked at. To "
            "copy, add --execute, and give --confirm-exclusive-owner the same value as --owner-sub."
        )


def _warnings_about(migration: Migration) -> list[str]:
    warnings = [f"{migration.name_problem}."] if migration.name_problem else []
    if migration.claim.application:
        warnings.append("a Worker older than 3.2.0 cannot open an application's profile.")
    entries = local_checks.entries_in_registry_file(warn=warnings.append)
    return warnings + [f"{caution}." for caution in cautions(migration.claim, entries)]


@click.command(
    cls=options.Command,
    epilog=options.examples(
        f"memadmin migrate undo {EXAMPLE_OWNER_AND_SCOPE}",
        f"memadmin migrate undo {EXAMPLE_OWNER_AND_SCOPE} --execute",
    ),
)
@migration_options(required=True)
@report_option
@save_plan_option
@undo_options
@network_options
@options.json_option
def undo(
    named: NamedMigration,
    namespace: str,
    report: Path | None,
    save_plan: Path | None,
    policy: UndoPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Delete the copies that a migration made.

    Give the owner and scope that the migration was run with. The owner keeps the memories that
    they had before, and those that they have written since. Afterwards, the legacy profile can be
    migrated again, to the same owner or to another.
    """
    from memadmin.cli.shared.outputs import Outputs
    from memadmin.cli.shared.undo_runs import run_undo_migration

    migration, namespace = named.resolve(), check_name(namespace, "namespace")
    run_undo_migration(migration, namespace, policy, network, Outputs(as_json, report, save_plan))
