"""What to say about a mistyped command, and about options that were left out."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import click

from memadmin.cli.shared.options import Alternative, UsuallyNeeded

_ALIKE = 0.7  # how similar a name must be to what was typed, from 0 to 1


class Mistyped(click.UsageError):
    def __init__(self, message: str, context: click.Context, *, suggestion: str = "") -> None:
        super().__init__(message, context)
        self.suggestion = suggestion


def no_such_command(context: click.Context, typed: str) -> Mistyped:
    """Suggest a command of that name in another group, or else one with a similar name."""
    everywhere = list(_all_commands(context.find_root()))
    nearby = [words for words in everywhere if words[:-1] == context.command_path.split()]
    likely = (
        [words for words in everywhere if words[-1] == typed.lower()]
        or _similar(typed, nearby)
        or _similar(typed, everywhere)
    )
    choices = _listed([f"`{' '.join(words)}`" for words in likely], "or")
    suggestion = f"Did you mean {choices}?" if likely else ""
    return Mistyped(f"No such command {typed!r}.", context, suggestion=suggestion)


def _all_commands(root: click.Context) -> Iterator[list[str]]:
    """Yield the words of each group and each command. This does not load a group's commands."""
    assert isinstance(root.command, click.Group)
    for name in root.command.list_commands(root):
        yield [root.command_path, name]
        if isinstance(group := root.command.get_command(root, name), click.Group):
            yield from ([root.command_path, name, each] for each in group.list_commands(root))


def _similar(typed: str, commands: Sequence[list[str]]) -> list[list[str]]:
    names = {words[-1] for words in commands}
    closest = get_close_matches(typed.lower(), names, n=1, cutoff=_ALIKE)
    longer = [name for name in names if name.startswith(typed.lower())] if typed else []
    return [words for words in commands if words[-1] in (closest or longer)]


def all_that_is_missing(context: click.Context, arguments: Sequence[str]) -> Mistyped:
    """Name every required argument and option that was left out. click names only the first."""
    command = context.command
    values, _, _ = command.make_parser(context).parse_args(list(arguments))
    given = {name for name, value in values.items() if _was_typed(value)}
    needed = (each for each in command.params if each.required or isinstance(each, UsuallyNeeded))
    missing = [each for each in needed if each.name not in given]
    left_out = (each for each in missing if isinstance(each, click.Argument))
    names = [each.make_metavar(context).removesuffix("...") for each in left_out]
    suggestion = argument_order(context) if names else ""
    names += [each.opts[-1] for each in missing if isinstance(each, click.Option)]
    alternatives = [each for each in command.params if isinstance(each, Alternative)]
    if alternatives and not any(each.name in given for each in alternatives):
        names.append(f"either {_listed([each.opts[-1] for each in alternatives], 'or')}")
    return Mistyped(f"Missing {_listed(names, 'and')}.", context, suggestion=suggestion)


def _was_typed(value: object) -> bool:
    """Tell a parsed value from what click's parser puts in the place of a missing argument."""
    return isinstance(value, str | bool) or (isinstance(value, list | tuple) and bool(value))


def argument_order(context: click.Context) -> str:
    """Return a sentence that shows a command with its arguments in their order."""
    names = (name for each in context.command.params for name in each.get_usage_pieces(context))
    return f"Write the command as `{context.command_path} {' '.join(names)}`."


def _listed(names: Sequence[str], conjunction: str) -> str:
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"
