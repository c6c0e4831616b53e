"""The options of every command that runs the copy engine."""

import click

from memadmin.cli import options

copy_options = options.stack(
    options.execute_option,
    click.option("--precopy", is_flag=True, help="Copy under live traffic, without verifying."),
    click.option("--merge", is_flag=True, help="Allow a target that holds other memories."),
    click.option("--prune", is_flag=True, help="Delete memadmin's own stale or doubled copies."),
    click.option(
        "--accept-superseded", is_flag=True, help="Succeed even if a newer copy hides an older."
    ),
    click.option(
        "--verify",
        type=click.Choice(["listing", "full"]),
        default="listing",
        show_default=True,
        help="With full, read both sides again.",
    ),
    click.option(
        "--settle",
        type=options.seconds,
        default="10",
        show_default=True,
        metavar="SECONDS",
        help="How long an unanswered write may take to land.",
    ),
    options.network_options,
    options.json_option,
)
