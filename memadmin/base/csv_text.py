"""Reads CSV as spreadsheets save it, and keeps a cell that is written from becoming a formula."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

DELIMITERS = ",;\t"

_HEADER_WITHIN_ROWS = 50
_TEXT_FORMULA = re.compile(r'="[^"]*"')
# A spreadsheet that splits on semicolons can see the start of a cell after one.
_CELL_START = r"(^|;)"
_FORMULA_AHEAD = r"""(?='*+[\s"]*+[-=+@\uff1d\uff0b\uff0d\uff20])"""


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: Sequence[str]


class BadQuote(ValueError):
    """Its message follows the file's name in a sentence."""

    hint = "Correct the quotes there, or save the sheet as CSV again."

    def __init__(self, line: int) -> None:
        super().__init__(f"has a stray or unclosed quote in the row at line {line}")


def is_workbook(data: bytes) -> bool:
    """Whether it is a spreadsheet's own file, such as .xlsx, and not CSV."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def find_header(text: str, is_header: Callable[[Sequence[str]], bool]) -> Header | None:
    """Return the first row that is a header with any delimiter. A title may stand above it."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    found = []
    for delimiter in (declared[1] if declared else "") + DELIMITERS:
        with suppress(BadQuote):
            for line, cells in islice(rows(text, delimiter, strict=False), _HEADER_WITHIN_ROWS):
                if is_header(cells):
                    found.append(Header(line, delimiter, cells))
                    break
    return min(found, key=lambda header: header.line, default=None)


def rows(
    text: str, delimiter: str, *, first_line: int = 1, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each row that is not blank, with the line on which it starts."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines = islice(io.StringIO(text.rstrip("\x1a"), newline=""), first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if any(cells):
                yield line, cells
            line = reader.line_num + first_line
    except csv.Error:
        raise BadQuote(line) from None


def without_text_formula(cell: str) -> str:
    """Turn `="007"` into `007`. Exports write that so that a spreadsheet keeps it as text."""
    return cell[2:-1] if cell[:1] == "=" and _TEXT_FORMULA.fullmatch(cell) else cell


def guarded(cell: str) -> str:
    """Put an apostrophe before whatever could start a formula, which makes it text."""
    return re.sub(_CELL_START + _FORMULA_AHEAD, r"\1'", cell)


def unguarded(cell: str) -> str:
    """Return exactly what `guarded` was given."""
    return re.sub(f"{_CELL_START}'{_FORMULA_AHEAD}", r"\1", cell) if "'" in cell else cell
