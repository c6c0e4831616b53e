"""Reads the paths, fragments and names of variables that follow the colon in an address."""

import re
from pathlib import Path

from memadmin.base import paths
from memadmin.base.errors import UsageError


def bad_address(message: str, hint: str) -> UsageError:
    return UsageError(message, code="bad-address", hint=hint)


def path_of(place: str) -> Path:
    if not place:
        raise bad_address("the address has no path", "Put the store's path after the colon.")
    return paths.expand(place)  # a shell leaves the ~ of `monok:~/data` alone


def split_fragment(place: str) -> tuple[str, str | None]:
    """Split at the last #. The fragment `*` means none, for a path that itself has a # in it."""
    before, found, fragment = place.rpartition("#")
    return (before, None if fragment == "*" else fragment) if found else (place, None)


def variable_and_fragment(place: str) -> tuple[str, str | None]:
    variable, fragment = split_fragment(place)
    if not variable:
        raise bad_address(
            "the address names no variable",
            "Export the database's URL, and put the variable's name after the colon.",
        )
    return variable_name(variable), fragment


def variable_name(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise bad_address(  # the message omits the name, which may be the secret itself
            "the address must end in the name of a variable, not in its value",
            "Export the secret, then name its variable, as in opencode:VARIABLE or "
            "worker:URL#VARIABLE.",
        )
    return name
