"""`memadmin migrate discover`"""

import json

import click

from memadmin.base.profiles import check_name
from memadmin.base.words import count, some
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate.discover import Discovery, discover
from memadmin.jobs.registry_entries import read_entries


@commands.command(examples=["memadmin migrate discover > manifest.csv"])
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
def command(
    namespace: str, registry: str | None, registry_read: str | None, network: Network, as_json: bool
) -> None:
    """Print a manifest: a CSV table with one row for each legacy profile.

    The manifest is where you say who owns each profile. If the registry has exactly one user and
    scope for a profile, they are filled in. Check those rows, and fill in the rest.

    This changes nothing.
    """
    entries = read_entries(registry, registry_read)
    with session(network) as opened:
        found = discover(check_name(namespace, "namespace"), entries, opened)
    # Either form is a manifest that `audit` reads back, so it is UTF-8 whatever the locale.
    rows = [row.to_json() for row in found.rows]
    manifest = json.dumps(rows, indent=1) + "\n" if as_json else found.to_csv()
    click.echo(manifest.encode("utf-8", "backslashreplace"), nl=False)
    _say_what_is_left(found, namespace)


def _say_what_is_left(found: Discovery, namespace: str) -> None:
    where = ", ".join(
        f"{label} {value}" for label, value in output.destination(variables.destination())
    )
    filled = sum(row.only_claim is not None for row in found.rows)
    profiles = count(len(found.rows), "legacy profile")
    output.note(f"Found {profiles} in the namespace {namespace} ({where}).")
    if filled:
        output.note(
            f"The registry names an owner for {filled:,} of them. It does not list people who sign "
            "in through a browser, so check that none of them used those profiles."
        )
    if len(found.rows) > filled:
        output.note(f"Fill in the owner and scope in {count(len(found.rows) - filled, 'row')}.")
    if found.ambiguous:
        output.warn(
            "these profiles have no row, because their names may also be current ones: "
            f"{some(found.ambiguous)}."
        )
