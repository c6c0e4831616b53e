"""How a secret comes in, and how a new one goes out."""

import getpass
import sys
from collections.abc import Callable

import click

from memadmin.base import textinput
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.base.program import Program
from memadmin.cli import options, output
from memadmin.credentials import secret as secrets
from memadmin.credentials.secret import Secret

delivery_options = options.stack(
    click.option("--deliver", metavar="COMMAND", help="Give the secret to this command's stdin."),
    click.option(
        "--secret-format",
        type=click.Choice(["plain", "proton-pass"]),
        default="plain",
        help="The secret alone, or a Proton Pass item titled with the id.",
    ),
    click.option("--show", is_flag=True, help="Allow the secret onto a terminal."),
    click.option("--json", "as_json", is_flag=True, help="With --deliver, describe the entry."),
)


def read_secret(*, stdin_is_taken: bool) -> Secret:
    if stdin_is_taken:
        raise UsageError(
            "the secret and the registry cannot both come from stdin",
            code="stdin-used-twice",
            hint="Read the registry with --registry-read 'COMMAND', or from a file.",
        )
    secret = secrets.parse(
        getpass.getpass("Secret: ").encode(errors="replace")
        if sys.stdin.isatty()
        else textinput.read_bytes("-", what="the secret", limit=secrets.MAX_INPUT_BYTES)
    )
    if secret.is_damaged_pat:
        output.warn(
            "this looks like a PAT that is cut, or has something around it. It counts as an API "
            "key, and what follows says nothing of the PAT."
        )
    return secret


def outlet(deliver: str | None, *, show: bool, as_json: bool) -> Callable[[bytes], None]:
    """Where a new secret will go. Chosen and checked before there is one."""
    if deliver is not None:
        if show:
            raise click.UsageError("--deliver never prints the secret, so drop --show.")
        program = Program.parse(deliver, option="--deliver")
        return lambda payload: program.feed(payload, otherwise="no entry was saved")
    if as_json:
        raise click.UsageError("--json needs --deliver, since stdout is otherwise the secret's.")
    if sys.stdout is None:
        raise _unwritten("stdout is closed")
    if output.on_terminal() and not show:
        raise Refused(
            "stdout is a terminal, whose scrollback would keep the secret; nothing was changed",
            code="secret-to-terminal",
            hint="Use --deliver 'COMMAND' or a pipe, or add --show to see it anyway.",
        )
    return _print


def _print(payload: bytes) -> None:
    try:
        sys.stdout.buffer.write(payload + b"\n" * output.on_terminal())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise _unwritten(str(error.strerror)) from None


def _unwritten(cause: str) -> MemadminError:
    return MemadminError(
        f"the secret could not be written out ({cause}), so no entry was saved",
        code="secret-not-written",
        hint="Mend what stdout leads to, and run this again.",
    )
