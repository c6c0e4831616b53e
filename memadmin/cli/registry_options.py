"""What the `token` and `registry` commands share: finding, loading and saving the registry."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import click

from memadmin.base.errors import MemadminError
from memadmin.base.times import parse_duration
from memadmin.cli import options, output
from memadmin.credentials import storage, validation
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, PERMISSIONS, Registry
from memadmin.credentials.storage import Home

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def duration(text: str) -> timedelta:
    """A value type."""
    if (value := parse_duration(text)) is None:
        raise click.BadParameter("give a number and a unit (s, m, h, d or w), such as 14d")
    return value


def permissions(text: str) -> tuple[str, ...]:
    """A value type."""
    named = {name.strip() for name in text.split(",")}
    if not named <= set(PERMISSIONS):
        raise click.BadParameter("give one or more of read, write and delete, with commas")
    return tuple(name for name in PERMISSIONS if name in named)


def finds_registry(*, positional: bool, edits: bool, optional: bool = False) -> Decorator:
    """Adds the options that say where the registry is, and passes that on as `home`.

    A command for which it is `optional` gets `find_home`, to call if it needs it.
    """
    where = [
        click.argument("file", required=False)
        if positional
        else click.option(
            "--registry", "file", metavar="FILE", help="Or - for stdin.  [MEMADMIN_REGISTRY]"
        ),
        click.option(
            "--registry-read",
            metavar="COMMAND",
            help="A command that prints the registry.  [MEMADMIN_REGISTRY_READ]",
        ),
        click.option(
            "--registry-write",
            metavar="COMMAND",
            hidden=not edits,  # still taken, so that one set of flags serves every command
            help="A command that stores its stdin as the registry.  [MEMADMIN_REGISTRY_WRITE]",
        ),
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_home(
            file: str | None, registry_read: str | None, registry_write: str | None, **rest: Any
        ) -> None:
            find = functools.partial(storage.locate, file, read=registry_read, write=registry_write)
            if optional:
                command(find_home=find, **rest)
                return
            home = find()
            try:
                command(home=home, **rest)
            finally:  # afterwards, since an edit makes the file private
                warn_if_exposed(home)

        return options.stack(*where)(with_home)

    return decorate


def uses_stdin(home: Home) -> bool:
    return isinstance(home, storage.InManager) and home.stdin


def warn_if_exposed(home: Home) -> None:
    for problem, remedy in home.exposures():
        output.warn(f"{problem}. {remedy}")


def load_deployable(home: Home) -> Registry:
    registry = validation.load(home.read())
    if registry.excess:
        raise MemadminError(
            f"the registry has {registry.excess}, so every credential would be refused",
            code="invalid-registry",
            hint="Drop dead entries with `memadmin registry prune`, or remove some by hand.",
        )
    return registry


def save(home: Home, registry: Registry, summary: str) -> None:
    home.save(registry)
    output.note(summary)
    output.note(f"Saved to {home}: {usage(registry)}.")
    output.note("This takes effect only once pushed: `memadmin registry push --script NAME`.")


def usage(registry: Registry) -> str:
    return (
        f"{len(registry.entries)} of {MAX_KEYS} keys, {len(registry.text):,} of {MAX_BYTES:,} bytes"
    )
