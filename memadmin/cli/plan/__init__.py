"""`memadmin plan`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.cli.migrate.batch_runs import apply_migrations
from memadmin.cli.migrate.migrate_options import path_or_stdin, report_option
from memadmin.cli.plan import plan_output
from memadmin.cli.shared import options, output
from memadmin.cli.shared.copy_options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.undo_runs import run_undo_copy, run_undo_migration
from memadmin.cli.store.copy_runs import run_copy
from memadmin.cli.store.namespace_runs import apply_plan_for_namespace
from memadmin.config.network import Network
from memadmin.jobs.plans import file as plan_file
from memadmin.jobs.plans import requests
from memadmin.migration.claims import Migration


@click.group(
    cls=options.Group,
    epilog=options.examples(
        "memadmin store sync memory-tool:notes memedge:agent.sqlite --save-plan plan.json",
        "memadmin plan show plan.json",
        "memadmin plan apply plan.json --execute",
    ),
)
def plan() -> None:
    """Review and carry out a plan that --save-plan wrote.

    A saved plan lets one person approve a change before another makes it. Its digest is a hash of
    the whole plan, so it shows that the plan being applied is the one that was approved.
    """


@plan.command(epilog=options.examples("memadmin plan show plan.json"))
@click.argument("file", type=path_or_stdin)
@options.json_option
def show(file: str, as_json: bool) -> None:
    """Show what a saved plan would do, and its digest. This needs no credentials."""
    saved = plan_file.load(file)
    if as_json:
        output.document(saved.to_json())
    else:
        plan_output.show(saved)


@plan.command(
    epilog=options.examples(
        "memadmin plan apply plan.json",
        "memadmin plan apply plan.json --execute --confirm-plan DIGEST",
    )
)
@click.argument("file", type=path_or_stdin)
@options.execute_option
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="The digest of the approved plan. Refuse the file if it has another.",
)
@click.option(
    "--allow-new", is_flag=True, help="Also copy records that the source has gained since the plan."
)
@report_option
@click.option(
    "--passphrase-file",
    metavar="FILE",
    help="The file that holds a sealed archive's passphrase.  [MEMADMIN_PASSPHRASE]",
)
@network_options
@options.json_option
def apply(
    file: str,
    execute: bool,
    confirm_plan: str | None,
    allow_new: bool,
    report: Path | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Do what a saved plan says, and nothing else.

    If the source or the target has changed since the plan was saved, it changes nothing and exits
    with status 3. Without --execute, it only checks for such changes. If it is interrupted, run it
    again with the same state folder.
    """
    saved = plan_file.load(file)
    first = saved.jobs[0]
    if report and not isinstance(first.subject, Migration):
        raise click.UsageError("--report is for the plans of `memadmin migrate`.")
    requests.require_confirmation(saved, confirm_plan, execute=execute)
    requests.require_same_account(saved)
    policy, outputs = replace(saved.policy, execute=execute), Outputs(as_json, report)
    if saved.embedding:
        network = replace(network, embed_url=saved.embedding.url, embed_model=saved.embedding.model)
    approved = requests.enforcing(saved, first, allow_new=allow_new)
    if not isinstance(first.subject, Migration):
        request = requests.request_for(first.subject, policy, saved.selection)
        if saved.is_undo:
            run_undo_copy(request, network, passphrase_file, outputs, approved)
        elif request.target.is_namespace:
            apply_plan_for_namespace(
                saved, request, network, passphrase_file, allow_new=allow_new, as_json=as_json
            )
        else:
            run_copy(request, network, passphrase_file, outputs, approved)
    elif saved.command == "migrate undo":
        run_undo_migration(first.subject, str(saved.namespace), policy, network, outputs, approved)
    else:
        apply_migrations(saved, policy, network, outputs, allow_new=allow_new)
