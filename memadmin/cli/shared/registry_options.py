"""The options that the `token` and `registry` commands share."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import click

from memadmin.base.errors import UsageError
from memadmin.base.times import months_warning, parse_duration
from memadmin.base.words import some
from memadmin.cli.shared import options, output
from memadmin.credentials import storage, validation
from memadmin.credentials.history import History
from memadmin.credentials.history_file import HistoryFile
from memadmin.credentials.registry import PERMISSIONS, Entry, Registry
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials.editing import Edit

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def warn_if_minutes(_: click.Context, option: click.Parameter, text: str | None) -> str | None:
    """Warn that `3m` means minutes. This is the callback of options that usually span days."""
    if warning := months_warning(option.opts[0], text or ""):
        output.warn(warning)
    return text


def long_duration(
    context: click.Context, option: click.Parameter, text: str | None
) -> timedelta | None:
    """Parse a duration, with the warning of `warn_if_minutes`."""
    warn_if_minutes(context, option, text)
    return None if text is None else duration(text)


expires_option = click.option(
    "--expires",
    callback=warn_if_minutes,
    required=True,
    metavar="WHEN",
    help="When the new credential stops working: after a duration (90d), on a date (2030-01-31, "
    "at 00:00 UTC) or at an RFC 3339 time.",
)
reason_option = click.option(
    "--reason", metavar="TEXT", help="Why you are doing this. `memadmin registry log` shows it."
)


script_option = click.option(
    "--script",
    metavar="NAME",
    cls=options.Setting,
    help="The name of the Worker's script at Cloudflare, usually memory-server. Required unless "
    "--env sets it.",
)


allow_revive_option = click.option(
    "--allow-revive",
    "revive",
    multiple=True,
    metavar="ID",
    help="Go ahead although this entry's secret was revoked, and would work again. Can be "
    "repeated.",
)


def required_script(script: str | None) -> str:
    if script is None:
        raise click.UsageError(
            "Missing option '--script'. Give it, or use --env with an environment that sets script."
        )
    return script


def duration(text: str) -> timedelta:
    """Parse an option's value, such as `14d`."""
    if (value := parse_duration(text)) is None:
        raise click.BadParameter("give a number and a unit (s, m, h, d, w, mo or y), such as 14d")
    return value


def user_ids_option(help: str) -> Decorator:
    return click.option(
        "--user-id",
        "user_ids",
        metavar="SUB",
        multiple=True,
        callback=options.check_identifier,
        help=f"{help} Can be repeated.",
    )


def permissions_option(*names: str, help: str, required: bool = False) -> Decorator:
    """Make an option that takes a list of permissions. If it is repeated, the lists add up."""

    def combine(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
        named = {name.strip().lower() for text in lists for name in text.split(",")}
        if not named <= set(PERMISSIONS):
            raise click.BadParameter(
                "give one or more of read, write and delete, separated by commas"
            )
        return tuple(name for name in PERMISSIONS if name in named)

    return click.option(
        *names, multiple=True, required=required, callback=combine, metavar="LIST", help=help
    )


def finds_registry(*, positional: bool, edits: bool = False, optional: bool = False) -> Decorator:
    """Add the options that say where the registry is, and pass the command a `location`.

    If the registry is `optional`, the command gets `find_location` instead, to call when it needs
    the registry.
    """
    where = [
        click.argument("file", required=False)
        if positional
        else click.option(
            "--registry",
            "file",
            metavar="FILE",
            help="The registry file, or - for stdin.  [default: the one that --env sets, "
            "MEMADMIN_REGISTRY, or registry.json in your data folder]",
        ),
        click.option(
            "--registry-read",
            metavar="COMMAND",
            help="Read the registry from this command's output instead of from a file.  "
            "[MEMADMIN_REGISTRY_READ]",
        ),
        click.option(
            "--registry-write",
            metavar="COMMAND",
            hidden=not edits,  # accepted anyway, so that every command takes the same flags
            help="Save the edited registry by giving it to this command on stdin.  "
            "[MEMADMIN_REGISTRY_WRITE]",
        ),
        click.option(
            "--history",
            metavar="FILE",
            help="The registry's history.  [default: the one that --env sets, MEMADMIN_HISTORY, "
            "or NAME.history.jsonl beside NAME.json]",
        ),
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_location(
            file: str | None,
            registry_read: str | None,
            registry_write: str | None,
            history: str | None,
            **rest: Any,
        ) -> None:
            find = functools.partial(
                storage.locate, file, read=registry_read, write=registry_write, history=history
            )
            if optional:
                command(find_location=find, **rest)
                return
            location = find()
            try:
                command(location=location, **rest)
            finally:  # afterwards, since an edit makes the file private
                warn_if_exposed(location)

        return options.stack(*where)(with_location)

    return decorate


def edits_registry(*, positional: bool) -> Decorator:
    """Like `finds_registry`, but also add --reason, and pass the command both as `edit`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_edit(location: Location, reason: str | None, **rest: Any) -> None:
            command(edit=Edit(location, reason, output.warn), **rest)

        return reason_option(finds_registry(positional=positional, edits=True)(with_edit))

    return decorate


def uses_stdin(location: Location) -> bool:
    return isinstance(location, storage.InManager) and location.stdin


def warn_if_exposed(location: Location) -> None:
    for problem, remedy in location.privacy_problems():
        output.warn(f"{problem}. {remedy}")


def read_history(location: Location, registry: Registry | None) -> History:
    history = HistoryFile.open(location, registry).history
    warn_if_damaged(history, location)
    return history


def warn_if_damaged(history: History, location: Location) -> None:
    if history.unreadable_lines:
        lines = some([str(number) for number in history.unreadable_lines])
        output.warn(
            f"these lines of {location.history} cannot be read, and may hide a revocation: "
            f"{lines}. If a later version wrote them, upgrade memadmin. Otherwise restore them, "
            "or delete them."
        )


def known_entries(location: Location) -> list[Entry]:
    """Read the registry, if there is one, and return every entry that it has or had."""
    if isinstance(location, storage.InFile) and not location.path.exists():
        return []
    return entries_ever(location, validation.load(location.read()))


def entries_ever(location: Location, registry: Registry) -> list[Entry]:
    return [*read_history(location, registry).entries, *registry.entries]


def load_other(file: str, location: Location) -> Registry:
    """Load a second registry, to compare with the one at `location`."""
    if file == "-" and uses_stdin(location):
        raise UsageError(
            "two registries cannot both come from stdin",
            code="stdin-used-twice",
            hint="Read one from a file, or with --registry-read 'COMMAND'.",
        )
    other = storage.locate(file)
    warn_if_exposed(other)
    return validation.load(other.read(), what="the registry to compare with")
