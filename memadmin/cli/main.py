"""The entry point: finds the command, and turns every failure into a message and a status."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from memadmin.base.errors import Interrupted, MemadminError, UsageError, explain
from memadmin.cli.shared import commands, output, secret_arguments
from memadmin.cli.shared.help_text import examples
from memadmin.cli.shared.mistakes import Mistyped
from memadmin.config import variables

_COMPLETION_VARIABLE = "_MEMADMIN_COMPLETE"  # a shell sets this when it wants completions

# Listed here so that `--help` imports none of them.
COMMANDS = {
    "token": "Mint, check, rotate and revoke credentials.",
    "registry": "Validate, edit and deploy the registry of credentials.",
    "profile": "Work out and list profile names.",
    "migrate": "Copy memories from legacy profiles to their owners' current ones.",
    "plan": "Review and carry out a saved plan.",
    "store": "Find, search, copy, sync, back up and restore memory stores.",
    "archive": "List, check, prune and reseal backups.",
    "journal": "Show what earlier migrations, copies and syncs did.",
    "sandbox": "Rehearse against a local stand-in for Cloudflare and the Worker.",
    "demo": "Watch a token being minted and a profile migrated, in a sandbox.",
    "doctor": "Check the configuration and say how to fix it.",
}


class _Root(commands.Group):
    def summaries(self) -> dict[str, str]:
        return COMMANDS


@click.group(
    cls=_Root,
    package="memadmin.cli",
    names=list(COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples(
        "memadmin demo",
        "memadmin store find",
        "memadmin migrate discover > manifest.csv",
    ),
)
@click.version_option(package_name="memadmin", message="memadmin %(version)s")
def root() -> None:
    """Credentials, backups and verified migrations for AI agents' memory services.

    A command that would change a remote system or a memory store only prints its plan. Add
    --execute to carry the plan out.
    """


def main(arguments: Sequence[str]) -> int:
    try:
        if request := variables.optional(_COMPLETION_VARIABLE):
            from memadmin.cli.shared import completion

            click.echo(completion.answer(root, _COMPLETION_VARIABLE, request))
            return 0
        secret_arguments.refuse(arguments)
        # Not `root.main`, which would print errors and handle Ctrl-C in its own way.
        with root.make_context("memadmin", list(arguments)) as context:
            root.invoke(context)
        return 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as bare:
        bare.show()
        return UsageError.exit_status
    except click.UsageError as misuse:
        message = secret_arguments.withhold_long(misuse.format_message(), arguments)
        error: MemadminError = UsageError(message, hint=_hint_for(misuse))
    except BrokenPipeError:  # such as `| head`, which wants no more
        return 1
    except click.Abort:
        error = Interrupted()
    except (Exception, KeyboardInterrupt) as raised:
        error = explain(raised)
    error.reword(lambda text: secret_arguments.withhold_random(text, arguments))
    with suppress(OSError):  # the failure may be that nobody reads our output any more
        output.failure(error, as_json="--json" in arguments)
    return error.exit_status


def _hint_for(misuse: click.UsageError) -> str:
    if not (context := misuse.ctx):
        return "See `memadmin --help`."
    see_help = f"See `{context.command_path} --help`."
    if isinstance(misuse, Mistyped):
        return f"{misuse.suggestion} {see_help}".lstrip()
    is_user_id = isinstance(misuse, click.NoSuchOption) and misuse.option_name == "--user-id"
    if is_user_id and any("--owner-sub" in each.opts for each in context.command.params):
        return f"Give the user's id with --owner-sub. {see_help}"
    return see_help


def run() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # a closed stdin is an empty one
    status = main(sys.argv[1:])
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:  # or Python would report the broken pipe again, and exit with 120
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
