"""`memadmin migrate`. An offline plan must start quickly, so the rest is imported when needed."""

from pathlib import Path

import click

from memadmin.base import identifiers, paths
from memadmin.base.profiles import check_name
from memadmin.cli import options, output
from memadmin.cli.copy_options import network_options, policy_options
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.migration.claims import Claim, migration_for, require_confirmation
from memadmin.planning.policy import Policy


def _path(text: str) -> Path:
    return paths.expand_or_keep_stray(text, warn=output.warn)


def _path_or_stdin(text: str) -> str:
    return str(_path(text)) if text.startswith("~") else text


_report_option = click.option(
    "--report", type=_path, metavar="FILE", help="Write evidence for the ticket, as .json or .csv."
)
_reopen_option = click.option(
    "--reopen", is_flag=True, help="Copy again although verified. This can undo deletions."
)
_manifest_options = options.stack(
    click.argument("manifest", type=_path_or_stdin),
    options.namespace_option,
    click.option("--encoding", help="The CSV's encoding, if it is not UTF-8 or UTF-16."),
    click.option("--online", is_flag=True, help="Add sizes and an estimate, by listing only."),
    _report_option,
)


@click.group(cls=options.Group)
def migrate() -> None:
    """Copy legacy profiles to user-bound ones."""


@migrate.command("legacy-scope")
@click.option("--owner-sub", required=True, help="The owner's JWT `sub`.")
@click.option("--logical-scope", help="The scope as their client sent it.")
@click.option("--personal", is_flag=True, help="Their personal profile, in place of a scope.")
@click.option("--application", help="Copy into this application's partition.")
@options.namespace_option
@click.option(
    "--confirm-exclusive-owner",
    metavar="SUB",
    help="Repeat the owner, to attest that nobody else used the profile.",
)
@_reopen_option
@_report_option
@policy_options
@network_options
@options.json_option
def legacy_scope(
    owner_sub: str,
    logical_scope: str | None,
    personal: bool,
    application: str | None,
    namespace: str,
    confirm_exclusive_owner: str | None,
    reopen: bool,
    report: Path | None,
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Copy one legacy profile to its owner's current one. The source is never changed."""
    if personal == (logical_scope is not None):
        raise click.UsageError("Give exactly one of --logical-scope and --personal.")
    for warning in identifiers.warnings(
        {"--owner-sub": owner_sub, "--logical-scope": logical_scope, "--application": application}
    ):
        output.warn(warning)
    migration = migration_for(Claim.of(owner_sub, logical_scope, application))
    destination = variables.destination()
    heading = {
        "mode": "copy-only" if policy.execute else "plan-only",
        **destination,
        "namespace": check_name(namespace, "namespace"),
    }
    if migration.warning:
        output.warn(f"{migration.warning}.")
    if migration.claim.application:
        output.warn("a Worker before 3.2.0 cannot reach an application's profile.")
    if not as_json:
        output.facts(
            [
                *output.destination(destination),
                ("Namespace", namespace),
                ("Owner", migration.claim.owner),
                ("Scope", migration.claim.scope or "(personal)"),
                ("Application", migration.claim.application),
                ("From", migration.source),
                ("To", migration.target),
            ]
        )
    if policy.execute:
        require_confirmation(migration, confirm_exclusive_owner)
        from memadmin.cli.migrate_runs import run_one
        from memadmin.jobs.migrate import MigrateOptions

        how = MigrateOptions(namespace, policy, reopen, wants_id_map=report is not None)
        run_one(migration, how, network, heading, report=report, as_json=as_json)
        return
    if report:
        from memadmin.cli.migrate_runs import report_plan

        report_plan(migration, heading, report)
    if as_json:
        output.document({**heading, **migration.to_json()})
    else:
        output.say(
            "This is a plan: nothing was read or written. To copy, add --execute and repeat the "
            "owner in --confirm-exclusive-owner."
        )


@migrate.command()
@_manifest_options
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

    MANIFEST is CSV or JSON with owner_sub, logical_scope, and optionally personal and application.
    """
    from memadmin.cli.migrate_runs import run_audit
    from memadmin.jobs.audit import AuditRequest

    run_audit(
        AuditRequest(manifest, namespace, encoding, online), network, report=report, as_json=as_json
    )


@migrate.command()
@_manifest_options
@click.option(
    "--confirm-plan", metavar="DIGEST", help="Attest that each row's owner is the only one."
)
@click.option(
    "--skip-blocked", is_flag=True, help="Migrate the ready rows, although others are blocked."
)
@click.option("--only", multiple=True, metavar="OWNER", help="Run this owner's rows. Repeatable.")
@_reopen_option
@policy_options
@network_options
@options.json_option
def batch(
    manifest: str,
    namespace: str,
    encoding: str | None,
    online: bool,
    report: Path | None,
    confirm_plan: str | None,
    skip_blocked: bool,
    only: tuple[str, ...],
    reopen: bool,
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Migrate every ready row of a manifest, side by side."""
    from memadmin.cli.migrate_runs import run_batch
    from memadmin.jobs.audit import AuditRequest
    from memadmin.jobs.batch import BatchRequest
    from memadmin.jobs.migrate import MigrateOptions

    request = BatchRequest(
        AuditRequest(manifest, namespace, encoding, online),
        MigrateOptions(namespace, policy, reopen, wants_id_map=report is not None),
        only=only,
        skip_blocked=skip_blocked,
        confirmed_digest=confirm_plan,
    )
    run_batch(request, network, report=report, as_json=as_json)
