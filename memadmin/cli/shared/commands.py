"""Declaring commands. A group is a package, and each of its commands is a module named after it.

So `memadmin migrate legacy-scope` is the function `command` in `cli/migrate/legacy_scope.py`.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import click
from click.core import ParameterSource

from memadmin.base import logs
from memadmin.base.errors import UsageError, explain
from memadmin.cli.shared import help_text, mistakes, output, quiet
from memadmin.cli.shared.options import Setting, StoreArgument
from memadmin.config import variables


def command(
    *, examples: Sequence[str], one_means_no: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Declare the module's command. `examples` end its help.

    With `one_means_no`, exit status 1 is an answer, as in grep, and so no failure has it.
    """

    def declare(function: Callable[..., None]) -> click.Command:
        epilog = help_text.examples(*examples)
        cls = _CommandLikeGrep if one_means_no else Command
        return click.command(_name(function), cls=cls, epilog=epilog)(function)

    return declare


def group(
    names: Sequence[str], *, examples: Sequence[str]
) -> Callable[[Callable[..., None]], click.Group]:
    """Declare the package's group. `names` are its commands, in the order that its help lists."""

    def declare(function: Callable[..., None]) -> click.Group:
        return click.group(
            _name(function),
            cls=Group,
            package=function.__module__,
            names=names,
            epilog=help_text.examples(*examples),
        )(function)

    return declare


def _name(function: Callable[..., None]) -> str:
    return function.__module__.rpartition(".")[2].replace("_", "-")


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


class _CommandLikeGrep(Command):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.UsageError, click.Abort, BrokenPipeError):
            raise
        except Exception as raised:
            error = explain(raised)
            error.exit_status = max(error.exit_status, UsageError.exit_status)
            raise error from None


class Group(click.Group):
    """Imports a command only when it is used, so that memadmin starts quickly."""

    def __init__(self, *args: Any, package: str, names: Sequence[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _global_options()
        self.package = package
        self.names = names

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self._load(cmd_name) if cmd_name in self.names else None

    def members(self) -> Mapping[str, click.Command]:
        return {name: self._load(name) for name in self.names}

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or args[0] in self.list_commands(ctx)):
            raise mistakes.no_such_command(ctx, args[0])
        return super().resolve_command(ctx, args)

    def summaries(self) -> dict[str, str]:
        """Return the first sentence of each command's help. click would cut it to fit one line."""
        return {name: each.get_short_help_str(limit=500) for name, each in self.members().items()}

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

    def _load(self, name: str) -> click.Command:
        module = importlib.import_module(f"{self.package}.{name.replace('-', '_')}")
        found: click.Command = module.command
        return found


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
