"""`memadmin migrate discover`, `audit`, `batch` and `status`, which work with a manifest."""

from pathlib import Path

import click

from memadmin.base.profiles import check_name
from memadmin.cli.migrate.migrate_options import (
    manifest_options,
    only_option,
    reopen_option,
    report_option,
)
from memadmin.cli.shared import options
from memadmin.cli.shared.copy_options import network_options, policy_options, save_plan_option
from memadmin.config.network import Network
from memadmin.jobs.migrate import local_checks
from memadmin.transfer.by_content.policy import CopyPolicy

_online_option = click.option(
    "--online",
    is_flag=True,
    help="Also ask Cloudflare about the profiles, to show their sizes and how long a copy takes.",
)


@click.command(
    cls=options.Command, epilog=options.examples("memadmin migrate discover > manifest.csv")
)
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
    """Print a manifest: a CSV table with one row for each legacy profile.

    The manifest is where you say who owns each profile. If the registry has exactly one user and
    scope for a profile, they are filled in. Check those rows, and fill in the rest.

    This changes nothing.
    """
    from memadmin.cli.migrate.discover_runs import run_discover

    entries = local_checks.read_entries(registry, registry_read)
    run_discover(check_name(namespace, "namespace"), entries, network, as_json=as_json)


@click.command(
    cls=options.Command, epilog=options.examples("memadmin migrate audit manifest.csv --online")
)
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
    """Find the rows of a manifest that are unsafe to migrate.

    Such a row is called blocked, and the exit status is 1 if there are any.

    MANIFEST is a CSV or JSON file with the columns owner_sub and logical_scope. It may also have
    personal, application and only_sessions. `migrate discover` prints one to start from.
    """
    from memadmin.cli.migrate.batch_runs import run_audit
    from memadmin.jobs.migrate.audit import AuditRequest

    request = AuditRequest(manifest, namespace, encoding, online)
    run_audit(request, network, report=report, as_json=as_json)


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin migrate batch manifest.csv",
        "memadmin migrate batch manifest.csv --prune --save-plan plan.json",
        "memadmin migrate batch manifest.csv --execute --confirm-plan DIGEST",
    ),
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
    policy: CopyPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Migrate all the profiles in a manifest.

    The manifest is audited first, as by `migrate audit`. Several profiles are then copied at once,
    and the legacy profiles are never changed. If some fail, run the same command again: it does
    only what is left.
    """
    from memadmin.cli.migrate.batch_runs import run_batch
    from memadmin.cli.shared.outputs import Outputs
    from memadmin.jobs.migrate.audit import AuditRequest
    from memadmin.jobs.migrate.batch import BatchRequest
    from memadmin.jobs.migrate.legacy_scope import MigrateOptions

    request = BatchRequest(
        AuditRequest(manifest, namespace, encoding, online),
        MigrateOptions(namespace, policy, wants_id_map=report is not None),
        only=only,
        skip_blocked=skip_blocked,
        confirmed_digest=confirm_plan,
    )
    run_batch(request, network, Outputs(as_json, report, save_plan, confirm_plan is not None))


@click.command(
    cls=options.Command,
    epilog=options.examples("memadmin migrate status manifest.csv --report status.csv"),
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
    """Show how far the migration of each row of a manifest has got.

    The exit status is 0 only if every row is verified or retired. This reads the journal, and
    checks that each verified legacy profile has not changed since. It does not look at the targets.
    """
    from memadmin.cli.migrate.status_runs import run_status
    from memadmin.jobs.migrate.audit import AuditRequest

    request = AuditRequest(manifest, namespace, encoding, online=False)
    run_status(request, network, report=report, as_json=as_json)
