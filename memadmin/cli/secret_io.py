"""How a secret comes in, and how a new one goes out."""

import getpass
import sys

import click

from memadmin.base import textinput
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.base.program import Program
from memadmin.cli import options, output
from memadmin.credentials import secret as secrets
from memadmin.credentials.secret import Secret
from memadmin.jobs.credentials.issuing import Delivery

delivery_options = options.stack(
    click.option(
        "--deliver",
        multiple=True,  # so that a second one is refused, where click would drop the first
        metavar="COMMAND",
        help="Give the secret to this command's stdin. {id} stands for the new entry's id. No "
        "shell runs the command.",
    ),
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
    if secret.likely_mistake:
        output.warn(
            f"the secret {secret.likely_mistake}. memadmin takes the text exactly as typed, as an "
            "API key, so the result may not be about the secret that you meant."
        )
    return secret


def delivery(
    commands: tuple[str, ...], secret_format: str, *, show: bool, as_json: bool
) -> Delivery:
    """Where a new secret will go. Chosen and checked before there is one."""
    if len(commands) > 1:
        raise click.UsageError("Give --deliver once: a secret is handed to one command.")
    if commands:
        if show:
            raise click.UsageError("--deliver never prints the secret, so drop --show.")
        return Delivery(Program.parse(commands[0], option="--deliver"), secret_format)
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
    return Delivery(_print, secret_format)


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
        hint="Check the pipe or file that stdout goes to, and run this again.",
    )
