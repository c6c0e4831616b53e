"""Declaring commands. A group is a package, and each of its commands is a module named after it.

So `memadmin migrate legacy-scope` is the function `command` in `cli/migrate/legacy_scope.py`.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from memadmin.cli.shared import help_text, options


def command(*, examples: Sequence[str]) -> Callable[[Callable[..., None]], click.Command]:
    """Declare the module's command. `examples` end its help."""

    def declare(function: Callable[..., None]) -> click.Command:
        epilog = help_text.examples(*examples)
        return click.command(_name(function), cls=options.Command, epilog=epilog)(function)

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


class Group(options.Group):
    """Imports a command only when it is used, so that memadmin starts quickly."""

    def __init__(self, *args: Any, package: str, names: Sequence[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package = package
        self.names = names

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self._load(cmd_name) if cmd_name in self.names else None

    def members(self) -> Mapping[str, click.Command]:
        return {name: self._load(name) for name in self.names}

    def _load(self, name: str) -> click.Command:
        module = importlib.import_module(f"{self.package}.{name.replace('-', '_')}")
        found: click.Command = getattr(module, "command", None) or getattr(module, name)
        return found
