"""Turns the cells of one manifest row into a `Row`, and finds what is wrong with them.

Identifiers are hashed, so one wrong character sends memories to a profile that nobody opens.
Nothing is guessed or corrected: a damaged row is blocked, and a doubtful one gets a warning.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memadmin.base import identifiers
from memadmin.base.javascript import trim
from memadmin.base.profiles import legacy_name
from memadmin.migration import sessions
from memadmin.migration.claims import Claim
from memadmin.migration.sessions import Patterns

_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", ""), False),
}
MANGLED = re.compile(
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
_EMPTY_OR_BY_ITSELF = "empty the cell or, if that really is its name, use `migrate legacy-scope`"
_EMAIL_ADDRESS = re.compile(r"[^@\s|]+@[^@\s][^@\s.]*\.[^@\s]+")


class Row(NamedTuple):
    """One row of a manifest. The spaces around its identifiers have been removed."""

    line: int
    owner: str
    scope: str  # empty if none was given
    personal: bool | None  # None if the cell is neither yes nor no
    application: str
    fault: str | None  # why the row is blocked
    warnings: tuple[str, ...] = ()
    sessions: Patterns = ()
    legacy_profile: str = ""  # as `migrate discover` found it

    @property
    def claim(self) -> Claim:
        return Claim(self.owner, self.scope or None, self.application or None, self.sessions)


def row_from_cells(line: int, cells: Mapping[str, object]) -> Row:
    fault = None
    texts, warnings = [], []
    for name in ("owner_sub", "logical_scope", "application"):
        value = cells.get(name)
        if value is None or value == "":
            texts.append("")
            continue
        if not isinstance(value, str):
            fault = f"{name} is not text: put it in quotes"
        texts.append(text := trim(str(value)))
        if MANGLED.fullmatch(text):
            fault = (
                f"{name} looks mangled by a spreadsheet: format the column as text, and retype it"
            )
        elif character := identifiers.invisible_character(text):
            fault = f"{name} {character}: retype it"
        elif no_value := identifiers.missing_value(text):
            fault = f"{name} {no_value}: {_EMPTY_OR_BY_ITSELF}"
        if debris := identifiers.export_debris(text):
            warnings.append(f"{name} {debris}. It is used exactly as written")
    owner, scope, application = texts
    if "@" in owner and _EMAIL_ADDRESS.fullmatch(owner):
        warnings.append(
            "owner_sub is an email address. Check that it is the `sub` of the person's JWT, "
            "which is usually an id"
        )
    answer = cells.get("personal")
    personal = False if answer is None else _ANSWERS.get(trim(str(answer)).lower())
    if personal is None:
        fault = "personal is neither yes nor no"
    elif personal == bool(scope):
        fault = (
            "it has both a scope and personal=yes: give only one"
            if personal
            else "it has neither a scope nor personal=yes: give one"
        )
    row = Row(line, owner, scope, personal, application, fault, tuple(warnings))
    if (cell := cells.get("only_sessions")) not in (None, ""):
        row = _with_sessions(row, cell)
    if profile := cells.get("legacy_profile"):
        row = _with_legacy_profile(row, trim(str(profile)))
    return row


def block_if_sessions_are_elsewhere(row: Row, cells: Iterable[tuple[str, object]]) -> Row:
    """Block a row that would take the whole profile, although it seems to name sessions.

    `cells` are the headings and the values of the columns that resemble only_sessions.
    """
    filled = [heading for heading, cell in cells if cell and trim(str(cell))]
    if row.sessions or not filled:
        return row
    return row._replace(
        fault=f"the column {trim(filled[0])} is filled in, but only_sessions is not: rename the "
        "column only_sessions, or remove it to take the whole profile"
    )


def _with_sessions(row: Row, cell: object) -> Row:
    if cell == []:  # it would otherwise mean the whole profile
        return row._replace(fault="only_sessions is an empty list: for every session, leave it out")
    if isinstance(cell, list) and all(isinstance(each, str) for each in cell):
        patterns = sessions.from_options(cell)
    elif isinstance(cell, str):
        patterns = sessions.from_cell(cell)
        if trim(cell) and not patterns:  # it would otherwise mean the whole profile
            return row._replace(fault="only_sessions has separators, but no pattern")
    else:
        return row._replace(fault="only_sessions is neither text nor a list of strings")
    if character := identifiers.invisible_character("".join(patterns)):
        row = row._replace(fault=f"only_sessions {character}: retype it")
    elif no_value := next(filter(None, map(identifiers.missing_value, patterns)), None):
        row = row._replace(
            fault=f"only_sessions {no_value}: empty the cell for every session, or write "
            f"{sessions.NO_SESSION} for the memories with no session"
        )
    if debris := next(filter(None, map(identifiers.export_debris, patterns)), None):
        warning = f"only_sessions {debris}. It is used exactly as written"
        row = row._replace(warnings=(*row.warnings, warning))
    return row._replace(sessions=patterns)


def _with_legacy_profile(row: Row, profile: str) -> Row:
    """Block a row from `migrate discover` unless its owner and scope lead to its profile."""
    fault = row.fault
    if not (row.owner or row.scope):
        fault = "it has no owner yet: fill in owner_sub, and logical_scope or personal"
    elif profile and not fault and (expected := legacy_name(row.scope or row.owner)) != profile:
        fault = (
            f"its {'scope' if row.scope else 'owner'} means the profile {expected}, not {profile}"
        )
    return row._replace(legacy_profile=profile, fault=fault)
