"""Options and value types that several commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from memadmin.base import identifiers, logs
from memadmin.cli import output
from memadmin.config import variables

Callback = TypeVar("Callback", bound=Callable[..., Any])
Given = TypeVar("Given", bound=str | tuple[str, ...] | None)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value or value == "":  # an empty --env is a mistake to report, not an absent one
        context.meta[str(option.name)] = value


def _shared_options() -> list[click.Option]:
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    return [
        click.Option(
            ["--env"],
            metavar="NAME",
            help="Use this environment from the settings file.  [MEMADMIN_ENV]",
            **shared,
        ),
        click.Option(["-v", "--verbose"], is_flag=True, help="Log events to stderr.", **shared),
        click.Option(
            ["--log-format"],
            type=click.Choice(["text", "json"]),
            help="The form of those events.",
            **shared,
        ),
    ]


class Setting(click.Option):
    """An option whose default is the selected environment's key of the same name."""


class Command(click.Command):
    """A command that takes --env and the logging options, before or after its name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_options()

    def invoke(self, ctx: click.Context) -> Any:
        logs.configure(verbose="verbose" in ctx.meta, as_json=ctx.meta.get("log_format") == "json")
        logs.event("command", command=ctx.command_path)
        with variables.using_environment(ctx.meta.get("env"), warn=output.warn):
            for name in (str(p.name) for p in self.params if isinstance(p, Setting)):
                if ctx.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
                    ctx.params[name] = variables.setting(name) or ctx.params[name]
            return super().invoke(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Unlike click's, this does not indent it, so that "Examples" lines up with "Options"."""
        if self.epilog:
            formatter.write_paragraph()
            formatter.write_text(self.epilog)


class Group(click.Group):
    command_class = Command

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_options()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # as defined, which is the order of use


def stack(*options: Callable[[Any], Any]) -> Callable[[Callback], Callback]:
    """Several option decorators as one."""

    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def examples(*commands: str) -> str:
    """The "Examples" section that ends a command's help, to give as its `epilog`."""
    lines = (line for command in commands for line in command.splitlines())
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def check_identifier(_: click.Context, option: click.Parameter, value: Given) -> Given:
    """An option's callback, which warns if an owner, scope or application looks damaged."""
    for each in value if isinstance(value, tuple) else (value,):
        for warning in identifiers.warnings({option.opts[0]: each}):
            output.warn(warning)
    return value


def seconds(text: str) -> float:
    """A value type: `10`, `0.5`, `10s` or `2m`."""
    from memadmin.base.times import parse_duration

    duration = parse_duration(text if text.strip()[-1:].isalpha() else f"{text}s")
    if duration is None:
        raise click.BadParameter("give seconds, or a duration such as 10s or 2m")
    return duration.total_seconds()


def rate_limit(text: str) -> tuple[int, float] | str:
    """A value type: `1200/300`, or `off`."""
    if text.lower() == "off":
        return "off"
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,6}(?:\.[0-9]+)?)s?", text)
    if not match or not int(match[1]) or not float(match[2]):
        raise click.BadParameter("give REQUESTS/SECONDS, such as 1200/300, or off")
    return int(match[1]), float(match[2])


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
execute_option = click.option("--execute", is_flag=True, help="Carry out the plan.")
namespace_option = click.option(
    "--namespace",
    cls=Setting,
    default="memory",
    help="The Agent Memory namespace.  [default: the environment's, or memory]",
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
        help="Requests in flight at once.  [default: 16]",
    ),
    click.option(
        "--rate-limit",
        type=rate_limit,
        metavar="REQUESTS/SECONDS",
        help="A pace to keep, or off.  [default: Cloudflare's limits less 5%]",
    ),
    timeout_option,
)
