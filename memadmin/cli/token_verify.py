"""`memadmin token verify`"""

from collections.abc import Callable

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.cli import options, output, registry_options, secret_io
from memadmin.cli.registry_options import finds_registry, uses_stdin
from memadmin.config import variables
from memadmin.credentials import validation, verdict
from memadmin.credentials.storage import Location

_CONFIGURED_SERVER = "(configured)"  # the value of a --server that is given no URL


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "pass show memory/ci | memadmin token verify --require write",
        "pass show memory/ci | memadmin token verify --server --wait 60s",
    ),
)
@registry_options.permissions_option(
    "--require", "required", help="Permissions that it must have, with commas."
)
@click.option(
    "--server",
    is_flag=False,
    flag_value=_CONFIGURED_SERVER,
    metavar="[URL]",
    help="Ask the live Worker, not the registry. With no URL, the address is the environment's "
    "server-url or MEMORY_SERVER_URL.",
)
@click.option(
    "--expect",
    type=click.Choice(["accepted", "refused"]),
    default="accepted",
    help="The answer that exits 0.  [default: accepted]",
)
@click.option(
    "--wait", type=options.seconds, metavar="DURATION", help="Keep asking the Worker this long."
)
@options.timeout_option
@options.json_option
@finds_registry(positional=False, optional=True)
def verify(
    find_location: Callable[[], Location],
    required: tuple[str, ...],
    server: str | None,
    expect: str,
    wait: float | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Say whether the secret on stdin is accepted, and what it opens."""
    expected = expect == "accepted"
    if wait is not None and server is None:
        raise click.UsageError("--wait needs --server.")
    if required and not expected:
        raise click.UsageError("--require cannot go with --expect refused.")
    if server is None:
        secret = secret_io.read_secret(stdin_is_taken=uses_stdin(location := find_location()))
        registry_options.warn_if_exposed(location)
        registry = validation.load_deployable(location.read())
        found = verdict.by_registry(registry, secret, now=times.now()).requiring(required)
    else:
        from memadmin.jobs.credentials.verifying import VerifyRequest, ask_worker
        from memadmin.net.transport import Settings

        if server == _CONFIGURED_SERVER:
            server = variables.server_url()
        secret = secret_io.read_secret(stdin_is_taken=False)
        settings = Settings(timeout=timeout, notify=output.note)
        found = ask_worker(VerifyRequest(secret, server, required, expected, wait or 0, settings))
    fields = {"accepted": found.accepted, "reason": found.refusal, **found.entry}
    if not as_json:
        output.say("accepted" if found.accepted else f"refused: {found.explanation}")
        output.facts(
            (name, ",".join(value) if isinstance(value, tuple) else value)
            for name, value in found.entry.items()
            if name != "secondsLeft"
        )
    if found.accepted != expected:
        raise MemadminError(
            "the credential is still accepted"
            if found.accepted
            else f"the credential is refused: {found.explanation}",
            code=found.refusal or "still-accepted",
            hint="Compare with `memadmin token list`. An edit takes effect only once pushed.",
            details=fields,
        )
    if server and not expected:
        output.note("A broken registry refuses everyone, so check a good credential too.")
    if as_json:
        output.document(fields)
