"""Notices an owner, scope or application that was damaged by a paste or an export.

These identifiers are hashed into a profile's name, so one wrong character gives a different
profile. Any text could be a real identifier, so this module only warns and never corrects.
"""

import unicodedata
from collections.abc import Iterator, Mapping

from memadmin.base import invisible
from memadmin.base.javascript import trim
from memadmin.base.words import is_quoted

_NO_VALUE = ("null", "(null)", "\\n", "none", "nil", "nan", "<na>", "n/a", "undefined")


def invisible_character(identifier: str) -> str | None:
    """Describe an invisible character in the identifier, as a phrase like "has the ..."."""
    character = invisible.first_in(identifier)
    return character and f"has the invisible character {character} ({invisible.escape(identifier)})"


def export_debris(identifier: str) -> str | None:
    """Describe anything that another program seems to have added, as a phrase like "is ..."."""
    if identifier.lower() in _NO_VALUE:
        return f"is {identifier}, which is how some programs write a missing value"
    if is_quoted(identifier):
        return "is still in quotes"
    if identifier.startswith("'"):
        return "begins with an apostrophe, which spreadsheets add to keep a number as text"
    if not unicodedata.is_normalized("NFC", identifier):
        return "has an accent stored apart from its letter, as in a file name from macOS"
    return None


def warnings(values_by_option: Mapping[str, str | None]) -> Iterator[str]:
    """Warn about each identifier that was given as an option and looks damaged."""
    for option, value in values_by_option.items():
        identifier = trim(value or "")
        if doubt := invisible_character(identifier) or export_debris(identifier):
            yield (
                f"{option} {doubt}. It is used exactly as given, so it may select the wrong "
                "profile."
            )
