"""Runs and prints `migrate discover`."""

import json
from collections.abc import Sequence

import click

from memadmin.base.words import count, some
from memadmin.cli.shared import output
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate.discover import discover
from memadmin.migration.cautions import RegistryEntry


def run_discover(
    namespace: str, entries: Sequence[RegistryEntry], network: Network, *, as_json: bool
) -> None:
    with session(network) as opened:
        found = discover(namespace, entries, opened)
    if as_json:
        click.echo(json.dumps([row.to_json() for row in found.rows], indent=1))
    else:  # as UTF-8 whatever the locale, since `audit` has to read it back
        click.echo(found.to_csv().encode("utf-8", "backslashreplace"), nl=False)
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
