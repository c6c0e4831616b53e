"""The classes of every command, and the options and value types that several commands share."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from memadmin.base import identifiers, logs
from memadmin.base.allow import Allow
from memadmin.cli.shared import help_text, mistakes, output, quiet
from memadmin.cli.shared.help_text import examples as examples
from memadmin.config import variables

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Callback = TypeVar("Callback", bound=Callable[..., Any])
Given = TypeVar("Given", bound=str | tuple[str, ...] | None)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value or value == "":  # an empty --env is a mistake to report, not an absent one
        context.meta[str(option.name)] = value


def _complete_environment(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    return [name for name in variables.environment_names() if name.startswith(typed)]


def _global_options() -> list[click.Option]:
    """Return the options that can stand before or after any command's name."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    return [
        click.Option(
            ["-q", "--quiet"],
            is_flag=True,
            help="Print only warnings, errors, and what you asked for, such as a list or a plan.",
            **shared,
        ),
        click.Option(
            ["--env"],
            metavar="NAME",
            shell_complete=_complete_environment,
            help="Use this environment from the settings file.  [MEMADMIN_ENV]",
            **shared,
        ),
        click.Option(["-v", "--verbose"], is_flag=True, help="Log events to stderr.", **shared),
        click.Option(
            ["--log-format"],
            type=click.Choice(["text", "json"]),
            help="The format of the events that --verbose logs.",
            **shared,
        ),
    ]


class Setting(click.Option):
    """An option whose default is the selected environment's key of the same name."""


class StoreArgument(click.Argument):
    """A store's address. The shell completes its kind, and the command's help lists the forms."""

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        from memadmin.kinds.registry import KINDS

        kinds = (kind for kind in KINDS.values() if kind.name.startswith(incomplete))
        return [CompletionItem(f"{kind.name}:", help=kind.help) for kind in kinds]


class Command(click.Command):
    """A command that takes the global options, and whose help is laid out like all the others."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += [*_global_options(), help_text.help_all_option()]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.MissingParameter:
            raise mistakes.all_that_is_missing(ctx, args) from None

    def invoke(self, ctx: click.Context) -> Any:
        logs.configure(verbose="verbose" in ctx.meta, as_json=ctx.meta.get("log_format") == "json")
        logs.event("command", command=ctx.command_path)
        with ExitStack() as scope:
            if "quiet" in ctx.meta:
                scope.enter_context(output.quietly(keep_result=quiet.keeps_result(ctx)))
            scope.enter_context(variables.using_environment(ctx.meta.get("env"), warn=output.warn))
            for name in (str(p.name) for p in self.params if isinstance(p, Setting)):
                if ctx.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
                    ctx.params[name] = variables.setting(name) or ctx.params[name]
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        help_text.write_options(ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if any(isinstance(each, StoreArgument) for each in self.params):
            help_text.write_address_forms(formatter, briefly=help_text.is_brief(ctx))
        help_text.write_examples(self, formatter)


class Group(click.Group):
    command_class = Command

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _global_options()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # as defined, which is the order of use

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or args[0] in self.list_commands(ctx)):
            raise mistakes.no_such_command(ctx, args[0])
        return super().resolve_command(ctx, args)

    def summaries(self) -> dict[str, str]:
        """Return the first sentence of each command's help. click would cut it to fit one line."""
        return {name: each.get_short_help_str(limit=500) for name, each in self.members().items()}

    def members(self) -> Mapping[str, click.Command]:
        return self.commands

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries().items()))
        help_text.write_options(ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text(f"`{ctx.command_path} COMMAND --help` says more about each command.")
        if self.name == "store":
            help_text.write_address_forms(formatter, briefly=False)
        help_text.write_examples(self, formatter)


def stack(*options: Callable[[Any], Any]) -> Callable[[Callback], Callback]:
    """Combine several option decorators into one."""

    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def check_identifier(_: click.Context, option: click.Parameter, value: Given) -> Given:
    """Warn if an owner, scope or application looks damaged. This is an option's callback."""
    for each in value if isinstance(value, tuple) else (value,):
        for warning in identifiers.warnings({option.opts[0]: each}):
            output.warn(warning)
    return value


def seconds(text: str) -> float:
    """Parse an option's value, such as `10`, `0.5`, `10s` or `2m`."""
    from memadmin.base.times import parse_duration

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
)
