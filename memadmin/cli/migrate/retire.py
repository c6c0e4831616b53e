"""`memadmin migrate retire`"""

from pathlib import Path

import click

from memadmin.base import paths
from memadmin.base.profiles import check_name
from memadmin.cli.migrate.migrate_options import (
    EXAMPLE_OWNER_AND_SCOPE,
    NamedMigration,
    encoding_option,
    migration_options,
    only_option,
    report_option,
)
from memadmin.cli.shared import options
from memadmin.cli.shared.copy_options import network_options, settle_option
from memadmin.config.network import Network


@click.command(
    cls=options.Command,
    epilog=options.examples(
        f"memadmin migrate retire {EXAMPLE_OWNER_AND_SCOPE}"
        " --backup research.jsonl --execute --confirm-profile research",
        "memadmin migrate retire --manifest manifest.csv"
        " --backup legacy.sealed --seal --execute --confirm-plan DIGEST",
    ),
)
@migration_options(required=False)
@click.option(
    "--confirm-profile",
    metavar="NAME",
    help="The name of the legacy profile, to confirm that you want it deleted.",
)
@click.option(
    "--manifest",
    type=paths.expand_text,
    metavar="FILE",
    help="Retire the legacy profile of every row.",
)
@encoding_option
@only_option
@click.option(
    "--skip-blocked",
    is_flag=True,
    help="Skip the profiles that cannot be retired, and retire the rest.",
)
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="The digest that the plan prints, to confirm that you want those profiles deleted.",
)
@click.option(
    "--backup",
    type=paths.expand,
    metavar="FILE",
    help="The archive to write before deleting. --execute needs this.",
)
@click.option("--seal", is_flag=True, help="Encrypt that archive under a passphrase.")
@click.option(
    "--passphrase-file",
    metavar="FILE",
    help="A file that holds the passphrase for --seal.  [MEMADMIN_PASSPHRASE]",
)
@click.option(
    "--accept-superseded",
    is_flag=True,
    help="Retire a profile even if newer memories hide some of its copies in the target.",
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
    """Back up a legacy profile that has been migrated, and then delete it for good.

    This is optional: a legacy profile that nobody uses does no harm. Name one profile by its owner
    and scope, or many with --manifest. A profile is refused unless all its memories were migrated
    and verified.
    """
    from memadmin.cli.migrate.retire_runs import Confirmation, migrations_of_manifest, run_retire
    from memadmin.cli.shared.outputs import Outputs
    from memadmin.cli.shared.session import passphrase
    from memadmin.jobs.migrate.audit import AuditRequest
    from memadmin.jobs.migrate.retire import RetireRequest

    if named.is_given == (manifest is not None):
        raise click.UsageError("Give either --manifest, or --owner-sub with a scope.")
    if manifest is None and (only or skip_blocked or confirm_plan is not None):
        raise click.UsageError("--only, --skip-blocked and --confirm-plan need --manifest.")
    if manifest is not None and confirm_profile is not None:
        raise click.UsageError("With --manifest, confirm with --confirm-plan.")
    if execute and backup is None:
        raise click.UsageError(
            "--execute needs --backup FILE: Cloudflare cannot bring back a deleted profile."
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
    needs_passphrase = seal and (execute or (backup and backup.exists()))
    request = RetireRequest(
        check_name(namespace, "namespace"),
        migrations,
        execute=execute,
        accept_superseded=accept_superseded,
        skip_refused=skip_blocked,
        settle=settle,
        backup=backup,
        seal=seal,
        passphrase=passphrase(passphrase_file, twice=True) if needs_passphrase else None,
    )
    run_retire(request, confirmation, network, Outputs(as_json, report))
