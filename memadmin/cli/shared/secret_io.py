"""Reads a secret from stdin, and decides where a new secret is sent."""

import getpass
import sys

import click

from memadmin.base import pipes, textinput
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.base.program import TIMEOUT_SECONDS, Program
from memadmin.cli.shared import options, output
from memadmin.credentials import secret as secrets
from memadmin.credentials.secret import Secret
from memadmin.jobs.credentials.issuing import Delivery

delivery_options = options.stack(
    click.option(
        "--deliver",
        multiple=True,  # so that we can refuse a second one; click would keep only the last
        metavar="COMMAND",
        help="Store the secret by running this command with the secret on its stdin. {id} is "
        "replaced by the new entry's id, such as ci.r2, and {name} by the part that rotation "
        "keeps, such as ci. The command runs without a shell.",
    ),
    click.option(
        "--secret-format",
        type=click.Choice(["plain", "proton-pass"]),
        default="plain",
        help="Give out the secret alone (plain), or as a Proton Pass item whose title is the "
        "entry's id.  [default: plain]",
    ),
    click.option("--show", is_flag=True, help="Print the secret even if stdout is a terminal."),
    click.option(
        "--json", "as_json", is_flag=True, help="Print the new entry as JSON. Needs --deliver."
    ),
)


def read_secret(*, stdin_is_taken: bool) -> Secret:
    """Read a secret, and warn if it looks as if it was copied wrongly."""
    secret = read_secret_as_typed(stdin_is_taken=stdin_is_taken)
    if secret.likely_mistake:
        output.warn(
            f"the secret {secret.likely_mistake}. memadmin takes the text exactly as typed, as an "
            "API key, so the result may not be about the secret that you meant."
        )
    return secret


def read_secret_as_typed(*, stdin_is_taken: bool) -> Secret:
    if stdin_is_taken:
        raise UsageError(
            "the secret and the registry cannot both come from stdin",
            code="stdin-used-twice",
            hint="Read the registry with --registry-read 'COMMAND', or from a file.",
        )
    return secrets.parse(
        getpass.getpass("Secret: ").encode(errors="replace")
        if sys.stdin.isatty()
        else textinput.read_bytes("-", what="the secret", limit=secrets.MAX_INPUT_BYTES)
    )


def delivery(
    commands: tuple[str, ...], secret_format: str, *, show: bool, as_json: bool
) -> Delivery:
    """Decide where a new secret will go, so that a mistake is found before it is made."""
    if len(commands) > 1:
        raise click.UsageError("Give --deliver once: a secret is handed to one command.")
    if commands:
        if show:
            raise click.UsageError(
                "--show cannot be used with --deliver, which never prints the secret."
            )
        return Delivery(Program.parse(commands[0], option="--deliver"), secret_format)
    if as_json:
        raise click.UsageError(
            "--json needs --deliver, because the secret would otherwise go to stdout too."
        )
    if sys.stdout is None:
        raise _unwritten("stdout is closed")
    if output.on_terminal() and not show:
        raise Refused(
            "the secret would be printed on this terminal and stay in its scrollback; nothing "
            "was changed",
            code="secret-to-terminal",
            hint="Store the secret with --deliver 'COMMAND', or pipe it into a command. To see "
            "it anyway, add --show.",
        )
    return Delivery(_print, secret_format)


def _print(payload: bytes) -> None:
    try:
        sys.stdout.buffer.write(payload + b"\n" * output.on_terminal())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise _unwritten(str(error.strerror)) from None
    if not pipes.wait_until_read(sys.stdout, timeout=TIMEOUT_SECONDS):
        raise _unwritten("nothing read it from the pipe")


def _unwritten(cause: str) -> MemadminError:
    return MemadminError(
        f"the secret could not be written out ({cause}), so no entry was saved",
        code="secret-not-written",
        hint="Check the pipe or file that stdout goes to, and run this again.",
    )
