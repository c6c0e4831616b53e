"""Reads a manifest, as CSV the way spreadsheets save it, or as JSON.

Identifiers are hashed, so one wrong character sends memories to a profile that nobody opens.
Nothing is guessed or corrected: a damaged row carries its fault, a doubtful one carries a
warning, and a damaged file is refused.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from memadmin.base import identifiers, textinput
from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.javascript import trim
from memadmin.base.profiles import legacy_name
from memadmin.migration import sessions
from memadmin.migration.claims import Claim
from memadmin.migration.sessions import Patterns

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
_COLUMNS["onlysession"] = "only_sessions"  # to ignore it would give one owner the whole profile
# Stands for any other column about sessions. Its cells are not read, but they get a warning.
_LIKE_ONLY_SESSIONS = "like only_sessions"
_DELIMITERS = ",;\t"
_HEADER_WITHIN_ROWS = 50
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", ""), False),
}
_MANGLED = re.compile(
    r"""
      -?[0-9]([.,][0-9]+)?[Ee][+-][0-9]{2,3}    # a long number in scientific notation
    | [0-9][.,][0-9]+[Ee][0-9]{2,3}
    | [0-9]{15}0{3,}                            # or rounded to a spreadsheet's 15 digits
    | [0-9]{5,}[.,]0+                           # or given decimals
    | [0-9]{1,3}([,\u00a0\u202f][0-9]{3}){2,}   # or thousands separators
    | \#([A-Z/0]+[!?]|N/A|\#{2,}) | Err:5[0-9]{2}
    | .*[\ufffd\x00].*                          # a character lost to the wrong encoding
    """,
    re.VERBOSE | re.DOTALL,
)
_HEADER_WORD = re.compile(r"owner[\W_]*sub")
_TEXT_FORMULA = re.compile(r'="[^"]*"')
_EMAIL_ADDRESS = re.compile(r"[^@\s|]+@[^@\s]+\.[^@\s]+")
_ENCODING_HINT = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252."


class Row(NamedTuple):
    """Its identifiers are already trimmed."""

    line: int
    owner: str
    scope: str  # empty if none was given
    personal: bool | None  # None if the cell is neither yes nor no
    application: str
    fault: str | None  # why the row is blocked
    doubts: tuple[str, ...] = ()  # what to warn about
    sessions: Patterns = ()
    legacy_profile: str = ""  # as `migrate discover` found it

    @property
    def claim(self) -> Claim:
        return Claim(self.owner, self.scope or None, self.application or None, self.sessions)


class LaterHeader(NamedTuple):
    """A header below the first one, as when two files were joined."""

    line: int


class Manifest(NamedTuple):
    rows: Sequence[Row]
    later_headers: Sequence[LaterHeader]


def read(path: str, *, encoding: str | None) -> Manifest:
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
            raise _bad(
                f"has more than {MAX_ROWS:,} rows", "Split it, keeping each scope's rows together."
            )
    if not rows:
        raise _bad("has no rows", "Add one for each owner and scope.")
    return Manifest(rows, later_headers)


def _bad(problem: str, hint: str) -> MemadminError:
    return MemadminError(f"the manifest {problem}", code="bad-manifest", hint=hint)


def _decode(data: bytes, encoding: str | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise _bad("is a spreadsheet's own file", "Save the sheet as CSV UTF-8.")
    try:
        return textinput.decode(data, what="the manifest", encoding=encoding, hint=_ENCODING_HINT)
    except LookupError:
        raise UsageError(f"{encoding!r} is not a text encoding", hint=_ENCODING_HINT) from None


@lru_cache(maxsize=256)  # every item of a JSON manifest repeats its names
def _column(heading: str) -> str | None:
    letters = re.sub(r"[\W_]", "", heading).lower()
    if "session" in letters and letters != "sessionsfound":  # `migrate discover` writes that one
        return _COLUMNS.get(letters, _LIKE_ONLY_SESSIONS)
    return _COLUMNS.get(letters)


def _row(line: int, cells: Mapping[str, object]) -> Row:
    fault = None
    texts, doubts = [], []
    for name in ("owner_sub", "logical_scope", "application"):
        value = cells.get(name)
        if value is None or value == "":
            texts.append("")
            continue
        if not isinstance(value, str):
            fault = f"{name} is not text: put it in quotes"
        texts.append(text := trim(str(value)))
        if _MANGLED.fullmatch(text):
            fault = (
                f"{name} looks mangled by a spreadsheet: format the column as text, and retype it"
            )
        elif character := identifiers.invisible_character(text):
            fault = f"{name} {character}: retype it"
        if debris := identifiers.export_debris(text):
            doubts.append(f"{name} {debris}. It is used exactly as written")
    owner, scope, application = texts
    if "@" in owner and _EMAIL_ADDRESS.fullmatch(owner):
        doubts.append(
            "owner_sub is an email address. Check that it is the `sub` of the person's JWT, "
            "which is usually an id"
        )
    answer = cells.get("personal")
    personal = False if answer is None else _ANSWERS.get(trim(str(answer)).lower())
    if personal is None:
        fault = "personal is neither yes nor no"
    elif personal == bool(scope):
        fault = f"it has {'both a scope and' if personal else 'neither a scope nor'} personal set"
    row = Row(line, owner, scope, personal, application, fault, tuple(doubts))
    if (cell := cells.get("only_sessions")) not in (None, ""):
        row = _with_sessions(row, cell)
    if profile := cells.get("legacy_profile"):
        row = _with_legacy_profile(row, trim(str(profile)))
    return row


def _with_ignored_sessions(row: Row, cells: Iterable[object]) -> Row:
    if row.sessions or not any(cell and trim(str(cell)) for cell in cells):
        return row
    doubt = (
        "a column about sessions is filled in, but it is ignored, so the whole profile is taken. "
        "To take only those sessions, name the column only_sessions"
    )
    return row._replace(doubts=(*row.doubts, doubt))


def _with_sessions(row: Row, cell: object) -> Row:
    if cell == []:  # it would otherwise mean the whole profile
        return row._replace(fault="only_sessions is an empty list: to take them all, leave it out")
    if isinstance(cell, list) and all(isinstance(each, str) for each in cell):
        patterns = sessions.from_options(cell)
    elif isinstance(cell, str):
        patterns = sessions.from_cell(cell)
        if trim(cell) and not patterns:  # it would otherwise mean the whole profile
            return row._replace(fault="only_sessions has separators, but no pattern")
    else:
        return row._replace(fault="only_sessions is neither text nor a list of texts")
    if character := identifiers.invisible_character("".join(patterns)):
        row = row._replace(fault=f"only_sessions {character}: retype it")
    if debris := next(filter(None, map(identifiers.export_debris, patterns)), None):
        doubt = f"only_sessions {debris}. It is used exactly as written"
        row = row._replace(doubts=(*row.doubts, doubt))
    return row._replace(sessions=patterns)


def _with_legacy_profile(row: Row, profile: str) -> Row:
    fault = row.fault
    if not (row.owner or row.scope):
        fault = "it has no owner yet: fill in owner_sub, and logical_scope or personal"
    elif profile and not fault and (meant := legacy_name(row.scope or row.owner)) != profile:
        fault = f"its {'scope' if row.scope else 'owner'} means the profile {meant}, not {profile}"
    return row._replace(legacy_profile=profile, fault=fault)


def _csv_rows(text: str) -> Iterator[Row | LaterHeader]:
    """Each row is read by the nearest header above it, since joined files may differ in order."""
    delimiter, header_line = _find_header(text)
    columns: list[str | None] = []
    for line, cells in _records(text, delimiter, strict=True, first_line=header_line):
        if _is_header(cells):
            columns = _columns(cells)
            if line != header_line:
                yield LaterHeader(line)
        elif row := _csv_row(line, cells, columns, delimiter):
            yield row


def _csv_row(
    line: int, cells: Sequence[str], columns: Sequence[str | None], delimiter: str
) -> Row | None:
    named = {name: _unwrap(cell) for name, cell in zip(columns, cells, strict=False) if name}
    named.pop(_LIKE_ONLY_SESSIONS, None)
    if not any(map(trim, named.values())):
        return None
    row = _row(line, named)
    if _LIKE_ONLY_SESSIONS in columns:
        pairs = zip(columns, cells, strict=False)
        row = _with_ignored_sessions(row, (c for name, c in pairs if name == _LIKE_ONLY_SESSIONS))
    if len(cells) > len(columns) and any(map(trim, cells[len(columns) :])):
        row = row._replace(fault=f"it has more cells than the header: quote any {delimiter!r}")
    if len(cells) == 1 and _is_header(re.split(f"[{_DELIMITERS}]", cells[0])):
        row = row._replace(fault="it is a second header with another delimiter: save both alike")
    if trim(cells[0]).startswith("#") and not _MANGLED.fullmatch(trim(cells[0])):
        doubt = "the row begins with #, but a manifest has no comments. To leave it out, delete it"
        row = row._replace(doubts=(*row.doubts, doubt))
    return row


def _is_header(cells: Sequence[str]) -> bool:
    if not _HEADER_WORD.search("".join(cells).lower()):  # this runs for every row, so leave early
        return False
    named = set(map(_column, cells))
    return "owner_sub" in named and bool(named & {"logical_scope", "personal"})


def _columns(headings: Sequence[str]) -> list[str | None]:
    columns = [_column(heading) for heading in headings]
    read = [name for name in columns if name and name != _LIKE_ONLY_SESSIONS]
    if repeated := {name for name in read if read.count(name) > 1}:
        raise _bad(f"has two {min(repeated)} columns", "Remove or rename one.")
    return columns


def _find_header(text: str) -> tuple[str, int]:
    """The delimiter is whichever gives a header, near the top, with the columns that are needed."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    for delimiter in (declared[1] if declared else "") + _DELIMITERS:
        for line, cells in islice(_records(text, delimiter, strict=False), _HEADER_WITHIN_ROWS):
            if _is_header(cells):
                return delimiter, line
    raise _bad(
        "has no header with the columns owner_sub and logical_scope",
        "Add that row above the others, with commas, semicolons or tabs between the cells.",
    )


def _records(
    text: str, delimiter: str, *, strict: bool, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with the line on which it starts."""
    csv.field_size_limit(MAX_BYTES)
    lines = islice(io.StringIO(text.rstrip("\x1a"), newline=""), first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if any(cells):
                yield line, cells
            line = reader.line_num + first_line
    except csv.Error:
        if strict:
            raise _bad(
                f"has a stray or unclosed quote in the row at line {line}",
                "Mend it, or save the sheet again.",
            ) from None


def _unwrap(cell: str) -> str:
    """`="007"` is how exports keep a spreadsheet from making a number of text."""
    return cell[2:-1] if cell[:1] == "=" and _TEXT_FORMULA.fullmatch(cell) else cell


def _json_rows(text: str) -> Iterator[Row]:
    for line, item in _json_items(text):
        if not isinstance(item, tuple):
            raise _bad(f"has an item at line {line} that is not an object", "Mend that item.")
        pairs = [(column, value) for name, value in item if (column := _column(name))]
        cells = [(column, value) for column, value in pairs if column != _LIKE_ONLY_SESSIONS]
        ignored = [value for column, value in pairs if column == _LIKE_ONLY_SESSIONS]
        row = _with_ignored_sessions(_row(line, dict(cells)), ignored)
        yield row if len(dict(cells)) == len(cells) else row._replace(fault="it repeats a field")


def _json_items(text: str) -> Iterator[tuple[int, object]]:
    """Each item of an array with its line, and objects as pairs, so that repeats show."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)
    opening = re.compile(r"\s*\[\s*").match(text)
    separator = re.compile(r"\s*(?:,\s*|(?=\]\s*\Z))")
    if not opening:
        raise _bad("is not a JSON array", "Give an array with an object for each row.")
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
        raise _bad(f"is not valid JSON at line {line}", "Mend it there.") from None
