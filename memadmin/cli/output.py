"""Printing. The result goes to stdout and all else to stderr; users' text stays text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from memadmin.base import invisible
from memadmin.base.errors import MemadminError
from memadmin.base.secret_patterns import CREDENTIAL
from memadmin.config import variables


def on_terminal() -> bool:
    """Whether stdout is one. Python has no stdout at all if it was started with it closed."""
    return sys.stdout is not None and sys.stdout.isatty()


def printable(text: str) -> str:
    return invisible.escape(_masked(text))


def _masked(text: str) -> str:
    """A last guard, for a credential that someone pasted into a name."""
    return CREDENTIAL.sub("[a credential, not shown]", text)


def say(line: str = "", *, colour: str | None = None) -> None:
    """One line of the result."""
    _write(line, colour=colour, to_stderr=False)


def note(line: str, *, colour: str | None = None) -> None:
    _write(line, colour=colour, to_stderr=True)


def warn(line: str) -> None:
    note(f"warning: {line}", colour="yellow")


def document(fields: Mapping[str, Any]) -> None:
    """The whole of stdout under `--json`: one line for a program, and indented for a person."""
    click.echo(_masked(json.dumps(fields, indent=2 if on_terminal() else None)))


def facts(pairs: Iterable[tuple[str, object]]) -> None:
    """Labelled values in two columns, leaving out those that are None."""
    table([(label, value) for label, value in pairs if value is not None])


def destination(fields: Mapping[str, Any]) -> list[tuple[str, object]]:
    """The facts that keep a leftover sandbox variable from passing for production."""
    named = [("Environment", fields["environment"])] if fields.get("environment") else []
    account = fields["accountId"] or "(not set)"
    return [*named, ("API host", fields["apiHost"]), ("Account", account)]


def table(rows: Iterable[Sequence[object]], *, header: Sequence[str] = ()) -> None:
    """Aligned columns. A value is never wrapped or cut, so that it can be copied and searched."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        text = "  ".join(
            c + " " * (width - _width(c)) for c, width in zip(line, widths, strict=True)
        )
        say(text.rstrip(), colour="cyan" if header and line is lines[0] else None)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # some characters take two columns, and some none

    return cell_len(text)


def failure(error: MemadminError, *, as_json: bool) -> None:
    note(f"error: {error.message}", colour="red")
    note(f"hint: {error.hint}")
    if as_json:
        document({**error.details, "error": error.to_json()})


def _write(line: str, *, colour: str | None, to_stderr: bool) -> None:
    encoding = getattr(sys.stderr if to_stderr else sys.stdout, "encoding", None) or "utf-8"
    line = printable(line).encode(encoding, "backslashreplace").decode(encoding)
    if colour and not variables.optional("NO_COLOR"):
        line = click.style(line, fg=colour)  # click drops it again unless this is a terminal
    click.echo(line, err=to_stderr)
