"""`memadmin token verify`"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError, UsageError
from memadmin.cli.shared import commands, options, output, registry_options, secret_io
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry, uses_stdin
from memadmin.config import variables
from memadmin.credentials import validation, verdict
from memadmin.credentials.registry import Entry
from memadmin.credentials.secret import Secret, fingerprint_of
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials.verifying import VerifyRequest, ask_worker
from memadmin.net.transport import Settings

_CONFIGURED_SERVER = "(configured)"  # the value of a --server that is given no URL
_LABELS = {
    "id": "Entry",
    "kind": "Kind",
    "userId": "User",
    "logicalScope": "Scope",
    "profile": "Profile",
    "permissions": "Permissions",
    "state": "State",
    "expiresAt": "Expires",
    "disabledAt": "Revoked from",
}


@commands.command(
    examples=[
        "pass show memory/ci | memadmin token verify --require write",
        "pass show memory/ci | memadmin token verify --server --wait 60s",
        "pass show memory/old | memadmin token verify --server --expect refused",
    ]
)
@registry_options.permissions_option(
    "--require",
    "required",
    help="Fail unless the credential has these permissions, such as read,write.",
)
@click.option(
    "--server",
    is_flag=False,
    flag_value=_CONFIGURED_SERVER,
    metavar="[URL]",
    help="Ask the Worker at this address instead of reading the registry. Without a URL, use the "
    "environment's server-url or MEMORY_SERVER_URL.",
)
@click.option(
    "--expect",
    type=click.Choice(["accepted", "refused"]),
    default="accepted",
    help="Exit 0 only if this is the answer.  [default: accepted]",
)
@click.option(
    "--wait",
    type=options.seconds,
    metavar="DURATION",
    help="With --server, keep asking for up to this long until the answer is the expected one. A "
    "push can take a moment to reach the Worker.",
)
@options.timeout_option
@options.json_option
@finds_registry(positional=False, optional=True)
def command(
    find_location: Callable[[], Location],
    required: tuple[str, ...],
    server: str | None,
    expect: str,
    wait: float | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Check whether a secret is accepted, and with which permissions.

    The secret is read from stdin. It is checked against your copy of the registry, or with --server
    against the running Worker.
    """
    expected = expect == "accepted"
    if wait is not None and server is None:
        raise click.UsageError("--wait needs --server.")
    if required and not expected:
        raise click.UsageError("--require cannot be used with --expect refused.")
    if server is None:
        secret = _read_secret(stdin_is_taken=uses_stdin(location := find_location()))
        registry_options.warn_if_exposed(location)
        registry = validation.load_deployable(location.read())
        found = verdict.by_registry(registry, secret, now=times.now()).requiring(required)
        if not found.entry and (mistake := verdict.copying_mistake(registry, secret)):
            _require_known(
                secret, mistake, lambda: registry_options.entries_ever(location, registry)
            )
    else:
        if server == _CONFIGURED_SERVER:
            server = variables.server_url()
        secret = _read_secret(stdin_is_taken=False)
        settings = Settings(timeout=timeout, notify=output.note)
        found = ask_worker(VerifyRequest(secret, server, required, expected, wait or 0, settings))
        if not found.entry and (mistake := secret.likely_mistake):
            _require_known(secret, mistake, lambda: registry_options.known_entries(find_location()))

    def show() -> None:
        output.say("accepted" if found.accepted else f"refused: {found.explanation}")
        output.facts(_labelled(found.entry))

    error = None
    if found.accepted != expected:
        error = MemadminError(
            "the credential is still accepted"
            if found.accepted
            else f"the credential is refused: {found.explanation}",
            code=found.refusal or "still-accepted",
            hint=_hint(found, asked_worker=server is not None),
        )
    fields = {"accepted": found.accepted, "reason": found.refusal, **found.entry}
    finish(Outcome(fields, show, error=error), Outputs(as_json))
    if server and not expected:
        output.note(
            "An invalid registry makes the Worker refuse every credential. To rule that out, "
            "also verify one that should work."
        )


def _read_secret(*, stdin_is_taken: bool) -> Secret:
    """Read the secret. Bad input is exit 2, since exit 1 would say that a secret is refused."""
    try:
        return secret_io.read_secret_as_typed(stdin_is_taken=stdin_is_taken)
    except MemadminError as error:
        raise UsageError(error.message, code=error.code, hint=error.hint) from None


def _require_known(secret: Secret, mistake: str, entries: Callable[[], list[Entry]]) -> None:
    """Give no verdict on a miscopied secret. An API key that really looks so has had an entry."""
    with suppress(MemadminError):
        if any(entry.fingerprint == fingerprint_of(secret.digest) for entry in entries()):
            return
    raise UsageError(
        f"the input {mistake}, so its refusal says nothing about the secret that you meant",
        code="bad-secret",
        hint="Give the whole secret, with nothing around it.",
    )


def _hint(found: verdict.Verdict, *, asked_worker: bool) -> str:
    if found.refusal == "missing-permission":
        hint = "Use a credential that has every permission in --require, or mint one."
    else:
        hint = "See the entries with `memadmin token list`."
    if asked_worker:
        hint += " The Worker knows of an edit only after `memadmin registry push`."
    return hint


def _labelled(entry: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Yield the entry's JSON fields, with labels for people."""
    for name, label in _LABELS.items():
        value = entry.get(name)
        if name == "state" and value == "disabled":
            value = "revoked"
        yield label, ",".join(value) if isinstance(value, tuple) else value
