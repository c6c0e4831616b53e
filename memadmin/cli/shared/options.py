"""The options and value types that several commands share."""

import dataclasses
import re
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from memadmin.base import identifiers, paths
from memadmin.base.allow import Allow
from memadmin.base.times import parse_duration
from memadmin.cli.shared import output
from memadmin.config import variables
from memadmin.config.network import Network

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Callback = TypeVar("Callback", bound=Callable[..., Any])
CommandFunction = Callable[..., None]
Given = TypeVar("Given", bound=str | tuple[str, ...] | None)


class Setting(click.Option):
    """An option whose default is the selected environment's key of the same name."""


class Alternative(click.Option):
    """One of several options, of which the command needs exactly one."""


class UsuallyNeeded(click.Option):
    """An option that the command asks for itself, since there is a case that does not need it."""


class StoreArgument(click.Argument):
    """A store's address. The shell completes its kind, and the command's help lists the forms."""

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        from memadmin.kinds.registry import KINDS

        kinds = (kind for kind in KINDS.values() if kind.name.startswith(incomplete))
        return [CompletionItem(f"{kind.name}:", help=kind.help) for kind in kinds]


def stack(*options: Callable[[Any], Any]) -> Callable[[Callback], Callback]:
    """Combine several option decorators into one."""

    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def gathered_into(name: str, value_type: type) -> Callable[[CommandFunction], CommandFunction]:
    """Pass the options that are fields of a dataclass to the command as one argument, `name`."""
    field_names = [field.name for field in dataclasses.fields(value_type)]

    def decorate(callback: CommandFunction) -> CommandFunction:
        @wraps(callback)
        def gather(**arguments: object) -> None:
            fields = {each: arguments.pop(each) for each in field_names if each in arguments}
            callback(**arguments, **{name: value_type(**fields)})

        return gather

    return decorate


def check_identifier(_: click.Context, option: click.Parameter, value: Given) -> Given:
    """Warn if an owner, scope or application looks damaged. This is an option's callback."""
    for each in value if isinstance(value, tuple) else (value,):
        for warning in identifiers.warnings({option.opts[0]: each}):
            output.warn(warning)
    return value


def seconds(text: str) -> float:
    """Parse an option's value, such as `10`, `0.5`, `10s` or `2m`."""
    duration = parse_duration(text if text.strip()[-1:].isalpha() else f"{text}s")
    if duration is None:
        raise click.BadParameter("give seconds, or a duration such as 10s or 2m")
    return duration.total_seconds()


def rate_limit(text: str) -> tuple[int, float] | str:
    """Parse an option's value, such as `1200/300` or `off`."""
    if text.lower() == "off":
        return "off"
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,6}(?:\.[0-9]+)?)s?", text)
    if not match or not int(match[1]) or not float(match[2]):
        raise click.BadParameter("give REQUESTS/SECONDS, such as 1200/300, or off")
    return int(match[1]), float(match[2])


def allow_option(*codes: Allow) -> Callable[[Callback], Callback]:
    """Return `--allow`, for a command that has these refusals. It gives the command `allowed`."""
    return click.option(
        "--allow",
        "allowed",
        type=click.Choice([code.value for code in codes]),
        multiple=True,
        metavar="CODE",
        callback=lambda _, __, given: frozenset(map(Allow, given)),
        help=f"Go ahead despite the refusal with this code: {', '.join(codes)}. Can be repeated.",
    )


page_option = click.option(
    "--report",
    type=paths.expand,
    metavar="FILE.html",
    help="Also write a page to look at in a browser. Only you can read the file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
execute_option = click.option(
    "--execute", is_flag=True, help="Make the changes. Without this, only the plan is printed."
)
passphrase_option = click.option(
    "--passphrase-file",
    metavar="FILE",
    help="The file that holds a sealed archive's passphrase.  [MEMADMIN_PASSPHRASE]",
)
namespace_option = click.option(
    "--namespace",
    cls=Setting,
    default="memory",
    metavar="NAME",
    help="The Agent Memory namespace.  [default: the one that --env sets, or memory]",
)
timeout_option = click.option(
    "--timeout",
    type=seconds,
    default=lambda: variables.optional("MEMADMIN_TIMEOUT") or "20",
    metavar="SECONDS",
    help="How long to wait for a reply, and to keep retrying a read.  [default: 20]",
)
# Gives the command `network: Network`.
network_options = stack(
    click.option(
        "--concurrency",
        type=click.IntRange(1, 256),
        default=16,
        metavar="N",
        help="How many requests to send at once, up to 256.  [default: 16]",
    ),
    click.option(
        "--rate-limit",
        type=rate_limit,
        metavar="REQUESTS/SECONDS",
        help="Send no faster than this, such as 1200/300, or give off.  [default: 5% below "
        "Cloudflare's limits]",
    ),
    timeout_option,
    gathered_into("network", Network),
)
