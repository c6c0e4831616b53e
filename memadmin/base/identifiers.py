"""Notices an owner, scope or application that was damaged by a paste or an export.

These identifiers are hashed into a profile's name, so one wrong character gives a different
profile. Any text could be a real identifier, so this module never corrects one.
"""

import unicodedata
from collections.abc import Iterator, Mapping

from memadmin.base import invisible
from memadmin.base.errors import Refused
from memadmin.base.javascript import length, trim
from memadmin.base.words import is_quoted

_NO_VALUE = (
    *("null", "(null)", "\\n", "none", "nil", "nan", "undefined"),
    *("na", "<na>", "n/a", "(blank)", "(empty)", "-", "?", "tbd", "unknown"),
)
MAX_APPLICATION_LENGTH = 100


def invisible_character(identifier: str) -> str | None:
    """Describe an invisible character in the identifier, as a phrase like "has the ..."."""
    character = invisible.first_in(identifier)
    return character and f"has the invisible character {character} ({invisible.escape(identifier)})"


def missing_value(identifier: str) -> str | None:
    """Describe a word that stands for an empty cell, as a phrase like "is ..."."""
    if identifier.lower() in _NO_VALUE:
        return f"is {identifier}, which often stands for a missing value"
    return None


def export_debris(identifier: str) -> str | None:
    """Describe anything that another program seems to have added, as a phrase like "is ..."."""
    if is_quoted(identifier):
        return "is still in quotes"
    if identifier.startswith("'"):
        return "begins with an apostrophe, which spreadsheets add to keep a number as text"
    if not unicodedata.is_normalized("NFC", identifier):
        return "has an accent stored apart from its letter, as in a file name from macOS"
    return None


def check_application(application: str | None) -> None:
    """Refuse an application that the Worker refuses, since nobody could open its profile."""
    if application and (size := length(trim(application))) > MAX_APPLICATION_LENGTH:
        raise Refused(
            f"the application is {size} characters long, and the Worker refuses one of over "
            f"{MAX_APPLICATION_LENGTH}",
            code="bad-application",
            hint="Give the name that the client sends in its x-memory-application header.",
        )


def warnings(values_by_option: Mapping[str, str | None]) -> Iterator[str]:
    """Warn about each identifier that was given as an option and looks damaged."""
    for option, value in values_by_option.items():
        identifier = trim(value or "")
        if doubt := (
            invisible_character(identifier)
            or missing_value(identifier)
            or export_debris(identifier)
        ):
            yield (
                f"{option} {doubt}. It is used exactly as given, so it may select the wrong "
                "profile."
            )
