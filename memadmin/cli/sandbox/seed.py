"""`memadmin sandbox seed`"""

from contextlib import closing
from pathlib import Path

import click

from memadmin.base.errors import MemadminError
from memadmin.base.profiles import check_name
from memadmin.base.words import count
from memadmin.cli.sandbox.database_file import database_file
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.config import variables
from memadmin.sandbox import seeds
from memadmin.sandbox.database import Database, Profile


@commands.command(
    examples=[
        "memadmin sandbox seed team-memory --count 200",
        "memadmin sandbox seed support --from memories.jsonl",
    ]
)
@click.argument("profile")
@click.option(
    "--count",
    "number",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="Generate this many memories.",
)
@click.option(
    "--size",
    type=click.IntRange(0, 32_768),
    metavar="BYTES",
    default=0,
    help="Pad each generated memory to this many bytes.",
)
@click.option(
    "--from",
    "file",
    metavar="FILE",
    help="Read the memories from this file, or from stdin for -. Each line is a JSON object with "
    "content, and optionally sessionId and createdAt.",
)
@options.namespace_option
@click.option(
    "--db",
    type=database_file,
    metavar="FILE",
    default=lambda: variables.optional("MEMADMIN_SANDBOX_DB"),
    help="The sandbox's database.  [default: MEMADMIN_SANDBOX_DB]",
)
@options.json_option
def command(
    profile: str,
    number: int | None,
    size: int,
    file: str | None,
    namespace: str,
    db: Path | None,
    as_json: bool,
) -> None:
    """Add test memories to a profile in the sandbox.

    Give either --count or --from. The namespace and PROFILE are created if they do not exist. This
    command writes straight to the sandbox's database file, so it cannot reach a real account.
    """
    if (number is None) == (file is None):
        raise click.UsageError("Give either --count or --from.")
    if db is None:
        raise MemadminError(
            "MEMADMIN_SANDBOX_DB is not set",
            code="missing-variable",
            hint="Export the variables that `memadmin sandbox serve` prints, or give --db.",
        )
    place = Profile(check_name(namespace, "namespace"), check_name(profile, "profile"))
    memories = seeds.generated(number, size=size) if number else list(seeds.from_file(str(file)))
    with closing(Database(db)) as database:
        database.add_namespace(place.namespace)
        seeded = len(database.seed(place, memories))
    fields = {"namespace": namespace, "profile": profile, "seeded": seeded}
    summary = f"Seeded {count(seeded, 'memory')} into {namespace}/{profile}."
    finish(Outcome(fields, lambda: output.say(summary)), Outputs(as_json))
