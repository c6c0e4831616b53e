"""`memadmin migrate`. An offline plan must start quickly, so the jobs are imported when needed."""

from pathlib import Path

import click

from memadmin.base.profiles import check_name
from memadmin.cli import options, output
from memadmin.cli.copy_options import (
    network_options,
    policy_options,
    save_plan_option,
    settle_option,
    undo_options,
)
from memadmin.cli.migrate_options import (
    NamedMigration,
    encoding_option,
    manifest_options,
    migration_options,
    only_option,
    path,
    path_or_stdin,
    reopen_option,
    report_option,
    show_migration,
)
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs import local_checks
from memadmin.migration.cautions import cautions
from memadmin.migration.claims import Migration, require_confirmation
from memadmin.planning.policy import Policy

_online_option = click.option(
    "--online", is_flag=True, help="Also list the profiles, to add sizes and an estimate."
)
_NAMED = "--owner-sub 'auth0|64f1c2' --logical-scope Research"


@click.group(cls=options.Group)
def migrate() -> None:
    """Move legacy profiles to user-bound ones, from finding them to deleting them."""


@migrate.command(epilog=options.examples("memadmin migrate discover > manifest.csv"))
@options.namespace_option
@click.option(
    "--registry", metavar="FILE", help="Take owners from this registry.  [MEMADMIN_REGISTRY]"
)
@click.option(
    "--registry-read",
    metavar="COMMAND",
    help="A command that prints the registry.  [MEMADMIN_REGISTRY_READ]",
)
@network_options
@options.json_option
def discover(
    namespace: str, registry: str | None, registry_read: str | None, network: Network, as_json: bool
) -> None:
    """Print a manifest with one row for each legacy profile. This only lists.

    Where exactly one user and scope in the registry lead to a profile, they are filled in. Check
    those rows, and fill in the rest.
    """
    from memadmin.cli.migrate_overview import run_discover

    keys = local_checks.read_keys(registry, registry_read)
    run_discover(check_name(namespace, "namespace"), keys, network, as_json=as_json)


@migrate.command(epilog=options.examples("memadmin migrate audit manifest.csv --online"))
@manifest_options
@_online_option
@report_option
@network_options
@options.json_option
def audit(
    manifest: str,
    namespace: str,
    encoding: str | None,
    online: bool,
    report: Path | None,
    network: Network,
    as_json: bool,
) -> None:
    """Find the rows of a manifest that are unsafe to migrate. Exit 1 if there are any.

    MANIFEST is CSV or JSON with owner_sub and logical_scope, and optionally personal, application
    and only_sessions.
    """
    from memadmin.cli.migrate_runs import run_audit
    from memadmin.jobs.audit import AuditRequest

    request = AuditRequest(manifest, namespace, encoding, online)
    run_audit(request, network, report=report, as_json=as_json)


@migrate.command(
    "legacy-scope",
    epilog=options.examples(
        f"memadmin migrate legacy-scope {_NAMED}",
        f"memadmin migrate legacy-scope {_NAMED} \\\n"
        "  --execute --confirm-exclusive-owner 'auth0|64f1c2'",
    ),
)
@migration_options(required=True)
@click.option(
    "--confirm-exclusive-owner",
    metavar="SUB",
    help="Repeat the owner, to attest that nobody else wrote these memories.",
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
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Copy one legacy profile to its owner's current one. The source is never changed."""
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
        from memadmin.cli.migrate_runs import run_one
        from memadmin.cli.outputs import Outputs
        from memadmin.jobs.migrate import MigrateOptions

        how = MigrateOptions(namespace, policy, wants_id_map=report is not None)
        outputs = Outputs(as_json, report, save_plan, attested, [*named.warnings(), *warnings])
        run_one(migration, how, network, heading, outputs)
        return
    fields = {**heading, **migration.to_json()}
    for refusal in local_checks.claimed_by_others(namespace, [migration], output.warn).values():
        refusal.details |= fields
        raise refusal
    if report:
        from memadmin.cli.migrate_runs import report_plan

        report_plan(migration, heading, report)
    if as_json:
        output.document(fields)
    else:
        output.say(
            "This is a plan: no memory was read or written. To copy, add --execute and repeat the "
            "owner in --confirm-exclusive-owner."
        )


def _warnings_about(migration: Migration) -> list[str]:
    warnings = [f"{migration.warning}."] if migration.warning else []
    if migration.claim.application:
        warnings.append("a Worker before 3.2.0 cannot reach an application's profile.")
    keys = local_checks.keys_in_registry_file(warn=warnings.append)
    return warnings + [f"{caution}." for caution in cautions(migration.claim, keys)]


@migrate.command(
    epilog=options.examples(
        "memadmin migrate batch manifest.csv",
        "memadmin migrate batch manifest.csv --prune --save-plan plan.json",
        "memadmin migrate batch manifest.csv --execute --confirm-plan DIGEST",
    )
)
@manifest_options
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="Give the manifest's digest, to attest that each row's owner is the only one.",
)
@click.option(
    "--skip-blocked", is_flag=True, help="Migrate the ready rows, although others are blocked."
)
@only_option
@_online_option
@reopen_option
@report_option
@save_plan_option
@policy_options
@network_options
@options.json_option
def batch(
    manifest: str,
    namespace: str,
    encoding: str | None,
    online: bool,
    report: Path | None,
    save_plan: Path | None,
    confirm_plan: str | None,
    skip_blocked: bool,
    only: tuple[str, ...],
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Migrate every ready row of a manifest, side by side."""
    from memadmin.cli.migrate_runs import run_batch
    from memadmin.cli.outputs import Outputs
    from memadmin.jobs.audit import AuditRequest
    from memadmin.jobs.batch import BatchRequest
    from memadmin.jobs.migrate import MigrateOptions

    request = BatchRequest(
        AuditRequest(manifest, namespace, encoding, online),
        MigrateOptions(namespace, policy, wants_id_map=report is not None),
        only=only,
        skip_blocked=skip_blocked,
        confirmed_digest=confirm_plan,
    )
    run_batch(request, network, Outputs(as_json, report, save_plan, confirm_plan is not None))


@migrate.command(
    epilog=options.examples("memadmin migrate status manifest.csv --report status.csv")
)
@manifest_options
@report_option
@network_options
@options.json_option
def status(
    manifest: str,
    namespace: str,
    encoding: str | None,
    report: Path | None,
    network: Network,
    as_json: bool,
) -> None:
    """Show how far each row of a manifest has got. Exit 1 unless all are verified or retired.

    This goes by the journal, and lists each verified source to see whether it has changed.
    """
    from memadmin.cli.migrate_overview import run_status
    from memadmin.jobs.audit import AuditRequest

    request = AuditRequest(manifest, namespace, encoding, online=False)
    run_status(request, network, report=report, as_json=as_json)


@migrate.command(epilog=options.examples(f"memadmin migrate undo {_NAMED} --execute"))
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
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Delete the copies that a migration made, so that its source can go to another owner.

    Whatever the target held before, and whatever its owner has written since, is kept.
    """
    from memadmin.cli.outputs import Outputs
    from memadmin.cli.undo_runs import run_undo_migration

    migration, namespace = named.resolve(), check_name(namespace, "namespace")
    run_undo_migration(migration, namespace, policy, network, Outputs(as_json, report, save_plan))


@migrate.command(
    epilog=options.examples(
        f"memadmin migrate retire {_NAMED} \\\n"
        "  --backup research.jsonl --execute --confirm-profile research",
        "memadmin migrate retire --manifest manifest.csv \\\n"
        "  --backup legacy.sealed --seal --execute --confirm-plan DIGEST",
    )
)
@migration_options(required=False)
@click.option("--confirm-profile", metavar="NAME", help="Repeat the name of the profile to delete.")
@click.option(
    "--manifest", type=path_or_stdin, metavar="FILE", help="Retire the profile of every row."
)
@encoding_option
@only_option
@click.option(
    "--skip-blocked",
    is_flag=True,
    help="With --manifest, retire the profiles that can be, although others cannot.",
)
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="With --manifest, give the digest that the plan prints.",
)
@click.option("--backup", type=path, metavar="FILE", help="The archive to write before deleting.")
@click.option("--seal", is_flag=True, help="Encrypt that archive under a passphrase.")
@click.option("--passphrase-file", metavar="FILE", help="For --seal.  [MEMADMIN_PASSPHRASE]")
@click.option(
    "--accept-superseded",
    is_flag=True,
    help="Go on although newer memories hide some of the copies.",
)
@settle_option
@report_option
@options.execute_option
@network_options
@options.json_option
def retire(
    named: NamedMigration,
    namespace: str,
    confirm_profile: str | None,
    manifest: str | None,
    encoding: str | None,
    only: tuple[str, ...],
    skip_blocked: bool,
    confirm_plan: str | None,
    backup: Path | None,
    seal: bool,
    passphrase_file: str | None,
    accept_superseded: bool,
    settle: float,
    report: Path | None,
    execute: bool,
    network: Network,
    as_json: bool,
) -> None:
    """Back up a legacy profile whose memories have all been migrated, and delete it for good."""
    from memadmin.cli.outputs import Outputs
    from memadmin.cli.retire_runs import Confirmation, migrations_of_manifest, run_retire
    from memadmin.cli.session import passphrase
    from memadmin.jobs.audit import AuditRequest
    from memadmin.jobs.retire import RetireRequest

    if named.is_given == (manifest is not None):
        raise click.UsageError("Give either --manifest, or --owner-sub with a scope.")
    if manifest is None and (only or skip_blocked or confirm_plan is not None):
        raise click.UsageError("--only, --skip-blocked and --confirm-plan need --manifest.")
    if manifest is not None and confirm_profile is not None:
        raise click.UsageError("With --manifest, confirm with --confirm-plan.")
    if execute and backup is None:
        raise click.UsageError(
            "--execute needs --backup FILE: a deleted profile cannot be restored."
        )
    if passphrase_file and not seal:
        raise click.UsageError("--passphrase-file needs --seal, or the archive would be readable.")
    if manifest is None:
        migrations = [named.resolve()]
        confirmation = Confirmation(migrations[0].source, confirm_profile)
    else:
        rows = AuditRequest(manifest, namespace, encoding, online=False)
        migrations = migrations_of_manifest(rows, only=only, skip_blocked=skip_blocked)
        confirmation = Confirmation(None, confirm_plan)
    request = RetireRequest(
        check_name(namespace, "namespace"),
        migrations,
        execute=execute,
        accept_superseded=accept_superseded,
        skip_refused=skip_blocked,
        settle=settle,
        backup=backup,
        passphrase=passphrase(passphrase_file, twice=True) if seal and execute else None,
    )
    run_retire(request, confirmation, network, Outputs(as_json, report))
