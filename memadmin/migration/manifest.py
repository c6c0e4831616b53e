"""Reads a manifest: CSV as spreadsheets save it, or JSON. A damaged file is refused."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from memadmin.base import csv_text, json_input, textinput
from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.javascript import trim
from memadmin.migration.manifest_rows import (
    MANGLED,
    Row,
    block_if_sessions_are_elsewhere,
    row_from_cells,
)

MAX_ROWS = 100_000
MAX_BYTES = 64 << 20

_COLUMNS = {
    name.replace("_", ""): name
    for name in (
        "owner_sub",
        "logical_scope",
        "personal",
        "application",
        "only_sessions",
        "legacy_profile",
    )
}
_COLUMNS["onlysession"] = "only_sessions"  # ignoring this typo would take the whole profile
# Stands for any other column about sessions. A row that fills it in is blocked.
_LIKE_ONLY_SESSIONS = "like only_sessions"
_SESSION_WORDS = ("onlysessions", "sessions")  # to catch a mistyped heading
_HEADER_WORD = re.compile(r"owner[\W_]*sub")
_COMMENT_MARK = re.compile(r"#|//|;|--\s")
_ENCODING_HINT = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252."


class LaterHeader(NamedTuple):
    """A header below the first one, as when two files were joined."""

    line: int


class Manifest(NamedTuple):
    rows: Sequence[Row]
    later_headers: Sequence[LaterHeader]


@dataclass(frozen=True)
class ManifestFile:
    path: str  # or - for stdin
    encoding: str | None


def read(file: ManifestFile) -> Manifest:
    path, encoding = file.path, file.encoding
    text = _decode(textinput.read_bytes(path, what="the manifest", limit=MAX_BYTES), encoding)
    is_json = path.lower().endswith(".json") or re.match(r'\s*(\[\s*[]{]|\{\s*")', text)
    rows: list[Row] = []
    later_headers: list[LaterHeader] = []
    for entry in _json_rows(text) if is_json else _csv_rows(text):
        if isinstance(entry, Row):
            rows.append(entry)
        else:
            later_headers.append(entry)
        if len(rows) > MAX_ROWS or len(later_headers) > MAX_ROWS:
            raise _bad_manifest(
                f"has more than {MAX_ROWS:,} rows", "Split it, keeping each scope's rows together."
            )
    if not rows:
        raise _bad_manifest("has no rows", "Add one for each owner and scope.")
    return Manifest(rows, later_headers)


def _bad_manifest(problem: str, hint: str) -> MemadminError:
    return MemadminError(f"the manifest {problem}", code="bad-manifest", hint=hint)


def _decode(data: bytes, encoding: str | None) -> str:
    if csv_text.is_workbook(data):
        raise _bad_manifest(
            "is a spreadsheet's own file, and not CSV", "Save the sheet as CSV UTF-8."
        )
    try:
        return textinput.decode(data, what="the manifest", encoding=encoding, hint=_ENCODING_HINT)
    except LookupError:
        raise UsageError(f"{encoding!r} is not a text encoding", hint=_ENCODING_HINT) from None


@lru_cache(maxsize=256)  # every item of a JSON manifest repeats its names
def _column_for(heading: str) -> str | None:
    """Return the column that a heading means, ignoring its case and punctuation."""
    letters = re.sub(r"[\W_]", "", heading).lower()
    is_similar = "session" in letters or get_close_matches(letters, _SESSION_WORDS, cutoff=0.8)
    if is_similar and letters != "sessionsfound":  # `migrate discover` writes that one
        return _COLUMNS.get(letters, _LIKE_ONLY_SESSIONS)
    return _COLUMNS.get(letters)


def _csv_rows(text: str) -> Iterator[Row | LaterHeader]:
    """Read each row by the nearest header above it. Joined files may order columns differently."""
    if not (header := csv_text.find_header(text, _is_header)):
        raise _bad_manifest(
            "has no header with the columns owner_sub and logical_scope",
            "Add that row above the others, with commas, semicolons or tabs between the cells.",
        )
    headings: list[str] = []
    columns: list[str | None] = []
    try:
        for line, cells in csv_text.rows(text, header.delimiter, first_line=header.line):
            if _is_header(cells):
                headings, columns = cells, _columns_for(cells)
                if line != header.line:
                    yield LaterHeader(line)
            elif row := _csv_row(line, cells, columns, header.delimiter):
                if _LIKE_ONLY_SESSIONS in columns:
                    row = _check_other_session_columns(row, zip(headings, cells, strict=False))
                yield row
    except csv_text.BadQuote as error:
        raise _bad_manifest(str(error), error.hint) from None


def _check_other_session_columns(row: Row, cells: Iterable[tuple[str, object]]) -> Row:
    alike = [cell for cell in cells if _column_for(cell[0]) == _LIKE_ONLY_SESSIONS]
    return block_if_sessions_are_elsewhere(row, alike)


def _csv_row(
    line: int, cells: Sequence[str], columns: Sequence[str | None], delimiter: str
) -> Row | None:
    named = {
        name: csv_text.without_text_formula(cell)
        for name, cell in zip(columns, cells, strict=False)
        if name
    }
    named.pop(_LIKE_ONLY_SESSIONS, None)
    if not any(map(trim, named.values())):
        return None
    row = row_from_cells(line, named)
    if len(cells) > len(columns) and any(map(trim, cells[len(columns) :])):
        row = row._replace(fault=f"it has more cells than the header: quote any {delimiter!r}")
    if len(cells) == 1 and _is_header(re.split(f"[{csv_text.DELIMITERS}]", cells[0])):
        row = row._replace(fault="it is a second header with another delimiter: use one throughout")
    first = trim(cells[0])
    if (mark := _COMMENT_MARK.match(first)) and not MANGLED.fullmatch(first):
        row = row._replace(
            fault=f"it begins with {mark[0].strip()}, but a manifest has no comments: delete the "
            "row, or that mark"
        )
    return row


def _is_header(cells: Sequence[str]) -> bool:
    if not _HEADER_WORD.search("".join(cells).lower()):  # this runs for every row, so leave early
        return False
    named = set(map(_column_for, cells))
    return "owner_sub" in named and bool(named & {"logical_scope", "personal"})


def _columns_for(headings: Sequence[str]) -> list[str | None]:
    columns = [_column_for(heading) for heading in headings]
    read = [name for name in columns if name and name != _LIKE_ONLY_SESSIONS]
    if repeated := {name for name in read if read.count(name) > 1}:
        raise _bad_manifest(f"has two {min(repeated)} columns", "Remove or rename one.")
    return columns


def _json_rows(text: str) -> Iterator[Row]:
    for line, item in _json_items(text):
        if not isinstance(item, tuple):
            raise _bad_manifest(
                f"has an item at line {line} that is not an object",
                "Make that item an object, with owner_sub and logical_scope.",
            )
        pairs = [(column, value) for name, value in item if (column := _column_for(name))]
        cells = [(column, value) for column, value in pairs if column != _LIKE_ONLY_SESSIONS]
        row = _check_other_session_columns(row_from_cells(line, dict(cells)), item)
        yield row if len(dict(cells)) == len(cells) else row._replace(fault="it repeats a field")


def _json_items(text: str) -> Iterator[tuple[int, object]]:
    """Yield each item of an array with its line. Objects come as pairs, so repeated keys show."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)
    opening = re.compile(r"\s*\[\s*").match(text)
    separator = re.compile(r"\s*(?:,\s*|(?=\]\s*\Z))")
    if not opening:
        raise _bad_manifest("is not a JSON array", "Give an array with an object for each row.")
    try:
        json_input.check_size(text)
    except json_input.TooManyValues as error:
        raise _bad_manifest(f"is too large: {error}", "Check that it is the right file.") from None
    position, counted, line = opening.end(), 0, 1
    try:
        while not text.startswith("]", position) or text[position + 1 :].strip():
            line += text.count("\n", counted, position)
            item, end = decoder.raw_decode(text, counted := position)
            if not (after := separator.match(text, end)):
                raise json.JSONDecodeError("no comma", text, end)
            position = after.end()
            yield line, item
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", line)
        raise _bad_manifest(
            f"is not valid JSON at line {line}", "Correct the JSON on that line."
        ) from None
