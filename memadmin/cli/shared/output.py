"""Printing. The result goes to stdout, and everything else to stderr.

Control characters in users' text are escaped. Long lines are wrapped only on a terminal, so a
script always gets each message and each row on one line.
"""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import Any, TextIO

import click

from memadmin.base import invisible
from memadmin.base.errors import MemadminError
from memadmin.base.secret_patterns import CREDENTIAL
from memadmin.base.words import Caution
from memadmin.config import variables
from memadmin.model import secrets

WARNING_LABEL = "warning: "
_ACCOUNT = re.compile(r" \(account (\w+ at \S+)\)")  # as it follows the name of a profile
_NARROWEST_COLUMN = 30  # with less room than this, a table's last column goes below its row
_SHORTEST_EXCERPT = 20  # the same for an excerpt
_BELOW = "    "  # how far either is then indented
_GAP = 2  # between two columns
_SHOWS_SECRETS = "shows_secrets"


@dataclass
class _Quiet:
    keep_result: bool
    held_back: list[tuple[str, str | None]] = field(default_factory=list)  # lines, with colours


_quiet: _Quiet | None = None


@contextmanager
def quietly(*, keep_result: bool) -> Iterator[None]:
    """Hold back notes, and also the result unless `keep_result`.

    If the command fails, those lines go to stderr after all, since the error may refer to them.
    """
    global _quiet
    _quiet = _Quiet(keep_result)
    try:
        yield
    except BaseException:
        for line, colour in _quiet.held_back:
            _write(line, colour=colour, to_stderr=True)
        raise
    finally:
        _quiet = None


def is_quiet() -> bool:
    return _quiet is not None


def on_terminal() -> bool:
    """Whether stdout is a terminal. Python has no stdout if it was closed from the start."""
    return sys.stdout is not None and sys.stdout.isatty()


def printable(text: str) -> str:
    return invisible.escape(_masked(text))


def _masked(text: str) -> str:
    """Hide any credential or other secret. This is the last guard, for one that is in a name."""
    text = CREDENTIAL.sub("[a credential, not shown]", text)
    context = click.get_current_context(silent=True)
    return text if context and context.meta.get(_SHOWS_SECRETS) else secrets.redact_text(text)


def show_secrets_in_memories() -> None:
    """For a command that was asked for a memory's exact text."""
    click.get_current_context().meta[_SHOWS_SECRETS] = True


def say(line: str = "", *, colour: str | None = None) -> None:
    """Print one line of the result. A terminal gets it wrapped."""
    for part in wrapped(line, sys.stdout):
        verbatim(part, colour=colour)


def verbatim(line: str, *, colour: str | None = None) -> None:
    """Print one line of the result, and never wrap it."""
    if _quiet and not _quiet.keep_result:
        _quiet.held_back.append((line, colour))
    else:
        _write(line, colour=colour, to_stderr=False)


def caution(line: str, *, colour: str | None = "yellow") -> None:
    """Print a line of the result that is also a warning. --quiet sends it to stderr."""
    if _quiet and not _quiet.keep_result:
        _tell(line, colour=colour)
    else:
        say(line, colour=colour)


def note(line: str, *, colour: str | None = None) -> None:
    """Print a remark on stderr, unless --quiet was given. A job's warnings come this way too."""
    if isinstance(line, Caution):
        warn(line)
    elif _quiet:
        _quiet.held_back.append((line, colour))
    else:
        _tell(line, colour=colour)


def warn(line: str) -> None:
    _tell(line, label=WARNING_LABEL, colour="yellow")


def document(fields: Mapping[str, Any]) -> None:
    """Print the document of `--json`: on one line for a program, and indented for a person."""
    click.echo(_masked(json.dumps(fields, indent=2 if on_terminal() else None)))


def facts(pairs: Iterable[tuple[str, object]]) -> None:
    """Print labelled values in two columns, leaving out those that are None.

    If the values name profiles, their account gets one row of its own.
    """
    rows = [(label, str(value)) for label, value in pairs if value is not None]
    values, account = without_accounts(value for _, value in rows)
    if account:
        labels = [label for label, _ in rows]
        rows = [*zip(labels, values, strict=True), ("Account", account)]
    table(rows)


def destination(fields: Mapping[str, Any]) -> list[tuple[str, object]]:
    """Return the facts that say where a command acts, so that no sandbox passes for production."""
    named = [("Environment", fields["environment"])] if fields.get("environment") else []
    if "apiHost" not in fields:  # it acts on this machine alone
        return [*named]
    account = fields["accountId"] or "(not set)"
    return [*named, ("API host", fields["apiHost"]), ("Account", account)]


def without_accounts(texts: Iterable[str]) -> tuple[list[str], str | None]:
    """Take "(account ...)" out of texts that name stores, and return the account to name once.

    If the stores are in several accounts, the texts stay whole, and no account is returned.
    """
    whole = list(texts)
    accounts = {account for text in whole for account in _ACCOUNT.findall(text)}
    if len(accounts) != 1:
        return whole, None
    return [_ACCOUNT.sub("", text) for text in whole], accounts.pop()


def table(rows: Iterable[Sequence[object]], *, header: Sequence[str] = ()) -> None:
    """Print aligned columns. No id or path is ever cut, so that it can be copied and searched.

    On a terminal that is too narrow, each row goes on in further lines, and so does the header.
    """
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows) if row]
    if not lines:
        return
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    columns = _columns(sys.stdout)
    bands = _bands(widths[:-1], columns)
    for line in lines:
        padded = [
            cell + " " * (width - _width(cell) + _GAP)
            for cell, width in zip(line, widths, strict=True)
        ]
        *above, start = (_BELOW * bool(band.start) + "".join(padded[band]) for band in bands)
        parts = [*above, *_fit_row(start, line[-1], columns, widest=widths[-1])]
        for part in [part.rstrip() for part in parts if part.strip()] or [""]:
            verbatim(part, colour="cyan" if header and line is lines[0] else None)


def excerpt_table(rows: Iterable[Sequence[str]], *, header: Sequence[str] = ()) -> None:
    """Print aligned columns, of which the last is an excerpt that a terminal gets cut to fit.

    An excerpt that would have too little room goes below its row. A few long names do not widen
    their column, so that they cost only their own rows that second line.
    """
    lines = [[printable(cell) for cell in row] for row in (header, *rows) if row]
    columns = _columns(sys.stdout)
    sizes = [sorted(map(_width, column)) for column in zip(*lines, strict=True)][:-1]
    widths = [each[-1] for each in sizes]
    if columns and sum(widths) + _GAP * len(widths) > columns - _SHORTEST_EXCERPT:
        usual = [each[len(each) * 3 // 4] for each in sizes]
        widths = list(map(max, usual, map(_width, header))) if header else usual
    for line in lines:
        *cells, excerpt = line
        start = "".join(map(_padded, cells, widths))
        parts = [start + excerpt]
        if columns and columns - _width(start) >= _SHORTEST_EXCERPT:
            parts = [cut(start + excerpt, columns)]
        elif columns:
            above = [start] if _width(start.rstrip()) <= columns else hanging_lines(start, indent=4)
            parts = [*above, cut(_BELOW + excerpt, columns)]
        for part in filter(None, map(str.rstrip, parts)):
            verbatim(part, colour="cyan" if header and line is lines[0] else None)


def side_by_side(left: str, right: str) -> None:
    """Print the first lines of two texts in two columns."""
    width = max(((_columns(sys.stdout) or 80) - len("   | ")) // 2, _SHORTEST_EXCERPT)

    def column(text: str) -> list[str]:
        characters = max(width * len(text) // max(_width(text), 1), 2)
        lines = textwrap.wrap(text, characters, break_on_hyphens=False)
        return [cut(line, width) for line in (*lines[:3], " ".join(lines[3:])) if line]

    for one, other in zip_longest(column(printable(left)), column(printable(right)), fillvalue=""):
        verbatim(f"  {one}{' ' * (width - _width(one))} | {other}".rstrip())


def _padded(cell: str, width: int) -> str:
    return cell + " " * (max(width - _width(cell), 0) + _GAP)


def cut(text: str, width: int) -> str:
    """Shorten printable text to this many columns."""
    if _width(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1).rstrip() + "…"


def _bands(widths: Sequence[int], columns: int | None) -> list[slice]:
    """Share out the columns among as many lines as they need. A line ends after its widest."""
    bands, first = [], 0
    while columns and first < len(widths) - 1:
        room = columns - len(_BELOW) * bool(first) + _GAP
        fitting = sum(end <= room for end in accumulate(width + _GAP for width in widths[first:]))
        if first + fitting == len(widths):
            break
        widest = max(range(first, first + max(fitting, 1)), key=lambda each: (widths[each], each))
        bands.append(slice(first, widest + 1))
        first = widest + 1
    return [*bands, slice(first, len(widths))]


def row_lines(start: str, last_cell: str) -> list[str]:
    """Fit one row to the terminal, for a table that is printed before all its rows are known."""
    last_cell = printable(last_cell)
    return _fit_row(start, last_cell, _columns(sys.stdout), widest=_width(last_cell))


def _fit_row(start: str, last_cell: str, columns: int | None, *, widest: int) -> list[str]:
    """Wrap a row's last cell within its column, or move it below the row if it has no room."""
    indent = _width(start)
    if not columns or not last_cell or indent + widest <= columns:
        return [start + last_cell]
    room, longest_word = columns - indent, max(map(_width, last_cell.split(" ")))
    helps_to_move = room < longest_word <= columns - len(_BELOW)
    if room < _NARROWEST_COLUMN or helps_to_move:
        return [start, *_wrap(_BELOW + last_cell, columns, indent=_BELOW)]
    first, *rest = _wrap(last_cell, room, indent="")
    return [start + first, *(" " * indent + part for part in rest)]


def wrapped(line: str, stream: TextIO | None, *, label: str = "") -> list[str]:
    """Break a line between words to fit the stream's terminal. Other streams get it whole."""
    columns = _columns(stream)
    if not columns:
        return [label + line]
    indent = len(label) + len(line) - len(line.lstrip(" "))
    return _wrap(label + printable(line), columns, indent=" " * indent)


def hanging_lines(line: str, *, indent: int) -> list[str]:
    """Wrap a line to fit the terminal, indenting every part but the first."""
    line = printable(line)
    first, *rest = wrapped(line, sys.stdout)
    if not rest:
        return [first]
    return [first, *wrapped(" " * indent + line[len(first) :].lstrip(), sys.stdout)]


def say_wrapped(line: str, *, colour: str | None = None) -> None:
    """Print one item of a list. On a terminal, what does not fit is indented below it."""
    for part in hanging_lines(line, indent=4):
        verbatim(part, colour=colour)


def _wrap(text: str, width: int, *, indent: str) -> list[str]:
    """Wrap printable text. A command in backticks stays on one line, so that it can be copied."""
    glued = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(
        glued.lstrip(" "),
        width,
        initial_indent=" " * (len(glued) - len(glued.lstrip(" "))),
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines] or [""]


def _columns(stream: TextIO | None) -> int | None:
    if stream is None or not stream.isatty():
        return None
    return os.get_terminal_size(stream.fileno()).columns or None


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # some characters take two columns, and some none

    return cell_len(text)


def failure(error: MemadminError, *, as_json: bool) -> None:
    """Print each problem and then its hint. Problems that have one hint stand together above it."""
    messages_by_hint: dict[str, list[str]] = {}
    for message, hint in dict.fromkeys(error.problems()):
        messages_by_hint.setdefault(hint, []).append(message)
    for hint, messages in messages_by_hint.items():
        for message in messages:
            _tell(message, label="error: ", colour="red")
        if hint:
            _tell(hint, label="hint: ", colour=None)
    if as_json:
        document({**error.details, "error": error.to_json()})


def _tell(line: str, *, label: str = "", colour: str | None) -> None:
    for part in wrapped(line, sys.stderr, label=label):
        _write(part, colour=colour, to_stderr=True)


def _write(line: str, *, colour: str | None, to_stderr: bool) -> None:
    encoding = getattr(sys.stderr if to_stderr else sys.stdout, "encoding", None) or "utf-8"
    line = printable(line).encode(encoding, "backslashreplace").decode(encoding)
    if colour and not variables.optional("NO_COLOR"):
        line = click.style(line, fg=colour)  # click drops it again unless this is a terminal
    click.echo(line, err=to_stderr)
