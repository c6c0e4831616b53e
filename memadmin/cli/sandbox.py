"""`memadmin sandbox`"""

import random
import shlex
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from memadmin.base import paths
from memadmin.base.errors import MemadminError
from memadmin.base.profiles import check_name
from memadmin.base.words import count
from memadmin.cli import options, output
from memadmin.config import variables
from memadmin.sandbox import seeds
from memadmin.sandbox.behaviour import FAULTS, SCRIPT, WORKER_RELEASES, Behaviour
from memadmin.sandbox.database import Database, Profile
from memadmin.sandbox.server import Sandbox


def _database_file(text: str) -> Path:
    path = paths.expand_or_keep_stray(text, warn=output.warn).resolve()
    if path.is_dir():
        raise click.BadParameter(f"{path} is a folder")
    return path


def _fault(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    with suppress(ValueError):
        if name in FAULTS and 0 <= float(share or 1) <= 1:
            return name, float(share or 1)
    raise click.BadParameter(f"give NAME=CHANCE, a chance from 0 to 1 of: {', '.join(FAULTS)}")


def _time(
    flag: str, text: str, default: str | None = "0"
) -> Callable[[options.Callback], options.Callback]:
    return click.option(flag, type=options.seconds, default=default, metavar="SECONDS", help=text)


@click.group(cls=options.Group)
def sandbox() -> None:
    """Rehearse against a local stand-in for Cloudflare and the Worker."""


@sandbox.command(
    epilog=options.examples(
        "memadmin sandbox serve", "memadmin sandbox serve --db rehearsal.sqlite --rate-limit off"
    )
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port.  [default: a free one]"
)
@click.option(
    "--db", type=_database_file, help="Keep the data in this file, not in a temporary one."
)
@click.option(
    "--namespace",
    "namespaces",
    multiple=True,
    default=["memory"],
    help="A namespace to start with. Repeatable. The Worker uses the first.  [default: memory]",
)
@click.option(
    "--rate-limit",
    type=options.rate_limit,
    default="1200/300",
    show_default=True,
    metavar="REQUESTS/SECONDS",
    help="The rate limit of the API, or off.",
)
@click.option(
    "--advertise-limit/--hide-limit", default=True, help="Whether replies announce the rate limit."
)
@_time(
    "--block-seconds",
    "How long to block a client that goes over the limit.  [default: the limit's window]",
    None,
)
@_time("--read-latency", "Delay every request that is not a write.")
@_time("--write-latency", "Delay every write.")
@click.option(
    "--page-size", type=click.IntRange(1, 500), default=500, help="The most entries on a page."
)
@click.option("--newest-first", is_flag=True, help="List the newest memories first.")
@_time("--listing-lag", "Keep a write out of listings for this long.")
@click.option(
    "--unknown-profile-404",
    is_flag=True,
    help="Answer 404 for an unknown profile, not an empty list.",
)
@click.option(
    "--account-token", is_flag=True, help="Treat the API token as an account's, not a user's."
)
@click.option(
    "--undeployed-version",
    is_flag=True,
    help="Refuse to change secrets, as if the script's latest version were not deployed.",
)
@_time("--secret-delay", "How long a pushed secret takes to come into effect.")
@click.option(
    "--worker-release",
    type=click.Choice(WORKER_RELEASES),
    default=WORKER_RELEASES[-1],
    show_default=True,
    help="The release of the Worker to imitate. 3.0.1 refuses version 3 registries, and both it "
    "and 3.1.1 ignore the application header.",
)
@click.option(
    "--clock-offset",
    type=click.IntRange(-(10**9), 10**9),
    default=0,
    metavar="SECONDS",
    help="Run the sandbox's clock this far ahead of this machine's, or behind if negative.",
)
@_time("--clock-step", "Round the time of each write down to a multiple of this, so times tie.")
@click.option(
    "--fault",
    "faults",
    type=_fault,
    multiple=True,
    metavar="NAME=CHANCE",
    help="Make requests fail, with a chance from 0 to 1. Repeatable. "
    f"NAME is one of: {', '.join(FAULTS)}.",
)
@_time("--late-write-delay", "How long after its 504 a late-write is stored.  [default: 2]", "2")
@click.option("--random-seed", type=int, help="Draw the same faults each time.")
@options.json_option
def serve(
    port: int,
    db: Path | None,
    rate_limit: tuple[int, float] | str,
    faults: tuple[tuple[str, float], ...],
    random_seed: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run a local stand-in for Cloudflare's API and the memory Worker, until stopped.

    It prints variables. Export them in another shell, and memadmin, Wrangler and the Worker's
    clients will use the sandbox. It is for rehearsal and development, and serves only loopback.
    """
    for namespace in settings["namespaces"]:
        check_name(namespace, "namespace")
    behaviour = Behaviour(
        rate_limit=None if isinstance(rate_limit, str) else rate_limit,
        faults=dict(faults),
        chance=random.Random(random_seed),
        **settings,
    )
    with tempfile.TemporaryDirectory(prefix="memadmin-sandbox-") as folder:
        server = Sandbox(db or Path(folder, "sandbox.sqlite"), behaviour, port=port)
        with server, suppress(KeyboardInterrupt):
            if as_json:
                output.document({"url": server.url, "variables": server.variables})
            else:
                for name, value in server.variables.items():
                    output.say(f"export {name}={shlex.quote(value)}")
            output.note(f"Serving {server.url} with the script {SCRIPT}. Ctrl-C stops it.")
            output.note(f"MCP clients connect to {server.url}/mcp once a registry is pushed.")
            threading.Event().wait()


@sandbox.command(epilog=options.examples("memadmin sandbox seed research --count 200"))
@click.argument("profile")
@click.option(
    "--count", "number", type=click.IntRange(1, 1_000_000), help="Generate this many memories."
)
@click.option(
    "--size",
    type=click.IntRange(0, 32_768),
    default=0,
    help="Pad each generated memory to this many bytes.",
)
@click.option(
    "--from", "file", metavar="FILE", help="Read JSON Lines of {content, sessionId}. - is stdin."
)
@options.namespace_option
@click.option(
    "--db",
    type=_database_file,
    default=lambda: variables.optional("MEMADMIN_SANDBOX_DB"),
    help="The sandbox's database.  [default: MEMADMIN_SANDBOX_DB]",
)
@options.json_option
def seed(
    profile: str,
    number: int | None,
    size: int,
    file: str | None,
    namespace: str,
    db: Path | None,
    as_json: bool,
) -> None:
    """Add memories to a profile of a sandbox.

    The namespace is created if the sandbox lacks it. This writes to the sandbox's database, so it
    cannot reach a real account.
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
    if as_json:
        output.document({"namespace": namespace, "profile": profile, "seeded": seeded})
    else:
        output.say(f"Seeded {count(seeded, 'memory')} into {namespace}/{profile}.")
