"""How `store search` and `store erase` take a search term, and keep it out of their messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from memadmin.base import textinput
from memadmin.base.errors import MemadminError, UsageError, explain
from memadmin.cli.shared import output
from memadmin.model.matching import Term

MAX_TERM_BYTES = 65_536
STDIN = "-"

match_file_option = click.option(
    "--match-file",
    metavar="FILE",
    help="Read the text to look for from this file, or from stdin for -. Use it if the text is "
    "a secret, since arguments show in the shell's history and in the list of processes.",
)


def read_term(typed: str | None, file: str | None, *, other_inputs: Iterable[str | None]) -> Term:
    """`other_inputs` are the command's other file names, of which any may be stdin as well."""
    if typed == STDIN:
        file = STDIN
    if file == STDIN and STDIN in other_inputs:
        raise UsageError(
            "only one input can come from stdin",
            code="stdin-used-twice",
            hint="Put the text to look for in a file, and give it with --match-file.",
        )
    text = typed or ""
    if file is not None:
        what = "the text to look for"
        data = textinput.read_bytes(file, what=what, limit=MAX_TERM_BYTES)
        text = textinput.decode(data, what=what)
    if len(text.strip().splitlines()) > 1:
        output.warn("the text has several lines. It is looked for as one phrase, not as a list.")
    try:
        return Term(text)
    except ValueError:
        raise UsageError(
            "the text to look for is empty, and would match everything",
            code="empty-match",
            hint="Check the variable, file or pipe that it comes from.",
        ) from None


@contextmanager
def hiding(term: Term | None) -> Iterator[None]:
    """Take the term out of any error, which may name a file that is named after it."""
    try:
        yield
    except (MemadminError, OSError) as raised:
        if not term or isinstance(raised, BrokenPipeError):
            raise
        error = explain(raised)
        error.reword(term.hide)
        raise error from None
