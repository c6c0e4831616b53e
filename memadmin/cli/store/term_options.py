"""How `store search` and `store erase` take a search term, and keep it out of their messages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import click

from memadmin.base import textinput
from memadmin.base.errors import MemadminError, UsageError, explain
from memadmin.cli.shared.options import CommandFunction
from memadmin.model.matching import Term

MAX_TERM_BYTES = 65_536
STDIN = "-"

match_file_option = click.option(
    "--match-file",
    metavar="FILE",
    help="Look for each line of this file, or of stdin for -. Use it for a secret too, since "
    "arguments show in the shell's history and in the list of processes.",
)


def whole_words_option(*, default: bool) -> Callable[[CommandFunction], CommandFunction]:
    return click.option(
        "--whole-words/--inside-words",
        default=default,
        help="Whether Ada matches only the word Ada, or Canada too. The default is "
        f"{'--whole-words' if default else '--inside-words'}.",
    )


def read_term(
    typed: Sequence[str], file: str | None, *, whole_words: bool, other_inputs: Iterable[str | None]
) -> Term:
    """`other_inputs` are the command's other file names, of which any may be stdin as well."""
    files = [each for each in typed if each == STDIN] + ([] if file is None else [file])
    if STDIN in files and [*files, *other_inputs].count(STDIN) > 1:
        raise UsageError(
            "only one input can come from stdin",
            code="stdin-used-twice",
            hint="Put the text to look for in a file, and give it with --match-file.",
        )
    texts = [each for each in typed if each != STDIN] + [_read(each) for each in files]
    lists = [_lines_of(text) for text in texts]
    if not all(lists):
        raise UsageError(
            "the text to look for is empty, and would match everything",
            code="empty-match",
            hint="Check the variable, file or pipe that it comes from.",
        )
    return Term(*chain.from_iterable(lists), whole_words=whole_words)


def _read(file: str) -> str:
    what = "the text to look for"
    return textinput.decode(textinput.read_bytes(file, what=what, limit=MAX_TERM_BYTES), what=what)


def _lines_of(text: str) -> list[str]:
    """Leave out blank lines, and the byte-order marks of files that were joined."""
    return [line for line in text.replace("\ufeff", "").splitlines() if line.strip()]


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
