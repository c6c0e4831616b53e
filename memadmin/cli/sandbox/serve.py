"""`memadmin sandbox serve`"""

import random
import shlex
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from memadmin.base.profiles import check_name
from memadmin.cli.sandbox.database_file import database_file
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.sandbox.behaviour import FAULTS, SCRIPT, WORKER_RELEASES, Behaviour
from memadmin.sandbox.server import Sandbox


def _fault(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    with suppress(ValueError):
        if name in FAULTS and 0 <= float(share or 1) <= 1:
            return name, float(share or 1)
    raise click.BadParameter(
        f"give NAME=CHANCE, where CHANCE is from 0 to 1 and NAME is one of: {', '.join(FAULTS)}"
    )


def _seconds_option(
    flag: str, text: str, default: str | None = "0"
) -> Callable[[options.Callback], options.Callback]:
    return click.option(flag, type=options.seconds, default=default, metavar="SECONDS", help=text)


@commands.command(
    examples=[
        "memadmin sandbox serve",
        "memadmin sandbox serve --port 8787 --db rehearsal.sqlite",
        "memadmin sandbox serve --write-latency 0.5 --fault lost-reply=0.1",
    ]
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    default=0,
    help="The port to listen on.  [default: a free one]",
)
@click.option(
    "--db",
    type=database_file,
    metavar="FILE",
    help="Keep the data in this file. Without it, the data is deleted when the sandbox stops.",
)
@click.option(
    "--namespace",
    "namespaces",
    metavar="NAME",
    multiple=True,
    default=["memory"],
    help="Start with this namespace. Can be repeated, and the Worker uses the first.  [default: "
    "memory]",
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
    "--advertise-limit/--hide-limit",
    default=True,
    help="State the rate limit in the replies' headers, or hide it.  [default: --advertise-limit]",
)
@_seconds_option(
    "--block-seconds",
    "How long to block a client that goes over the limit.  [default: the limit's window]",
    None,
)
@_seconds_option("--read-latency", "Delay every request that is not a write.")
@_seconds_option("--write-latency", "Delay every write.")
@click.option(
    "--page-size",
    type=click.IntRange(1, 500),
    metavar="N",
    default=500,
    help="The most entries on one page of a listing.  [default: 500]",
)
@click.option("--newest-first", is_flag=True, help="List the newest memories first.")
@_seconds_option("--listing-lag", "How long a new memory takes to appear in listings.")
@click.option(
    "--unknown-profile-404",
    is_flag=True,
    help="Answer 404 instead of an empty list when an unknown profile is listed.",
)
@click.option(
    "--account-token",
    is_flag=True,
    help="Treat the API token as an account token instead of a user token.",
)
@click.option(
    "--undeployed-version",
    is_flag=True,
    help="Refuse to change secrets, as if the script's latest version were not deployed.",
)
@_seconds_option("--secret-delay", "How long a pushed registry takes to come into effect.")
@click.option(
    "--worker-release",
    type=click.Choice(WORKER_RELEASES),
    default=WORKER_RELEASES[-1],
    show_default=True,
    help="The release of the Worker to imitate. 3.0.1 refuses version 3 registries. Releases "
    "before 3.2.0 ignore the application header.",
)
@click.option(
    "--clock-offset",
    type=click.IntRange(-(10**9), 10**9),
    default=0,
    metavar="SECONDS",
    help="Run the sandbox's clock this far ahead of this machine's, or behind if negative.",
)
@_seconds_option(
    "--clock-step",
    "Round the time of each write down to a multiple of this, so that several memories get the "
    "same time.",
)
@click.option(
    "--fault",
    "faults",
    type=_fault,
    multiple=True,
    metavar="NAME=CHANCE",
    help="Make requests fail, with a chance from 0 to 1. Can be repeated. "
    f"NAME is one of: {', '.join(FAULTS)}.",
)
@_seconds_option(
    "--late-write-delay",
    "With the late-write fault, how long after the 504 reply the memory is stored.  [default: 2]",
    "2",
)
@click.option(
    "--random-seed", type=int, help="Seed the random faults, so that each run gets the same ones."
)
@options.json_option
def command(
    port: int,
    db: Path | None,
    rate_limit: tuple[int, float] | str,
    faults: tuple[tuple[str, float], ...],
    random_seed: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run a local imitation of Cloudflare's API and the memory Worker.

    It prints some `export` lines, and runs until you press Ctrl-C. Paste those lines into another
    shell. In that shell, memadmin, Wrangler and the Worker's clients then use the sandbox instead
    of the real services. It is only for rehearsal and development, and listens only on 127.0.0.1.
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
            fields = {"url": server.url, "variables": server.variables}
            finish(Outcome(fields, lambda: _show_exports(server)), Outputs(as_json))
            output.note(f"Serving {server.url} with the script {SCRIPT}. Ctrl-C stops it.")
            output.note(f"MCP clients connect to {server.url}/mcp once a registry is pushed.")
            threading.Event().wait()


def _show_exports(server: Sandbox) -> None:
    for name, value in server.variables.items():
        output.verbatim(f"export {name}={shlex.quote(value)}")
