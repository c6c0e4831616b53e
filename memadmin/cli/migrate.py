"""`memadmin migrate`. An offline plan must start quickly, so the rest is imported when needed."""

from typing import Any

import click

from memadmin.base.profiles import check_name
from memadmin.cli import options, output
from memadmin.cli.copy_options import copy_options
from memadmin.config import variables
from memadmin.migration.plan import Claim, plan_for, require_confirmation

_report_option = click.option(
    "--report", metavar="FILE", help="Write evidence for the ticket, as .json or .csv."
)
_reopen_option = click.option(
    "--reopen", is_flag=True, help="Copy again although verified. This can undo deletions."
)
_manifest_options = options.stack(
    click.argument("manifest"),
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
@copy_options
def legacy_scope(
    owner_sub: str,
    logical_scope: str | None,
    personal: bool,
    application: str | None,
    namespace: str,
    confirm_exclusive_owner: str | None,
    reopen: bool,
    report: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Copy one legacy profile to its owner's current one. The source is never changed."""
    if personal == (logical_scope is not None):
        raise click.UsageError("Give exactly one of --logical-scope and --personal.")
    plan = plan_for(Claim.of(owner_sub, logical_scope, application))
    execute = settings["execute"]
    run = {
        "mode": "copy-only" if execute else "plan-only",
        **variables.destination(),
        "namespace": check_name(namespace, "namespace"),
    }
    if plan.warning:
        output.warn(f"{plan.warning}.")
    if plan.claim.application:
        output.warn("a Worker before 3.2.0 cannot reach an application's profile.")
    if not as_json:
        output.facts(
            [
                *output.destination(run),
                ("Namespace", namespace),
                ("Owner", plan.claim.owner),
                ("Scope", plan.claim.scope or "(personal)"),
                ("Application", plan.claim.application),
                ("From", plan.source),
                ("To", plan.target),
            ]
        )
    if execute:
        require_confirmation(plan, confirm_exclusive_owner)
    if execute or report:
        from memadmin.cli.migrate_jobs import run_one

        run_one(plan, run, reopen=reopen, report=report, as_json=as_json, settings=settings)
    if not execute and as_json:
        output.document({**run, **plan.to_json()})
    elif not execute:
        output.say(
            "This is a plan: nothing was read or written. To copy, add --execute and repeat the "
            "owner in --confirm-exclusive-owner."
        )


@migrate.command()
@_manifest_options
@options.network_options
@options.json_option
def audit(**arguments: Any) -> None:
    """Find the rows of a manifest that are unsafe to migrate. Exit 1 if there are any.

    MANIFEST is CSV or JSON with owner_sub, logical_scope, and optionally personal and application.
    """
    from memadmin.cli.migrate_jobs import run_audit

    run_audit(**arguments)


@migrate.command()
@_manifest_options
@click.option(
    "--confirm-plan", metavar="DIGEST", help="Attest that each row's owner is the only one."
)
@click.option("--skip-blocked", is_flag=True, help="Migrate the ready rows all the same.")
@click.option("--only", multiple=True, metavar="OWNER", help="Run this owner's rows. Repeatable.")
@_reopen_option
@copy_options
def batch(**arguments: Any) -> None:
    """Migrate every ready row of a manifest, side by side."""
    from memadmin.cli.migrate_jobs import run_batch

    run_batch(**arguments)
