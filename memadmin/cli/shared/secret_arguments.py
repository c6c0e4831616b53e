"""Keeps a secret that was typed as an argument out of everything that memadmin prints."""

import os
import re
from collections.abc import Iterator, Sequence

from memadmin.base.errors import UsageError
from memadmin.base.secret_patterns import CREDENTIAL, URL_WITH_PASSWORD
from memadmin.config import variables

_SECRET_VARIABLES = ("CLOUDFLARE_API_TOKEN", "MEMORY_PAT", "MEMORY_API_KEY")
_SHORTEST_KEY = 32
_WITHHELD = "[not shown]"


def refuse(arguments: Sequence[str]) -> None:
    """Raise a usage error if an argument can be recognised as a secret."""
    known = [variables.text(name).strip() for name in _SECRET_VARIABLES]
    for position, argument in enumerate(arguments, start=1):
        if (
            CREDENTIAL.search(argument)
            or URL_WITH_PASSWORD.search(argument)
            or any(len(secret) >= _SHORTEST_KEY and secret in argument for secret in known)
        ):
            raise UsageError(
                f"argument {position} holds a secret, so nothing was done",
                code="secret-in-arguments",
                hint="Give secrets on stdin or in a variable. Your shell's history may now hold "
                "this secret, so replace it with a new one.",
            )


def withhold_long(message: str, arguments: Sequence[str]) -> str:
    """Hide every long argument in one of click's messages, since any could be an API key."""
    for value in _long_values(arguments):
        message = message.replace(value, _WITHHELD).replace(repr(value), _WITHHELD)
    return message


def withhold_random(message: str, arguments: Sequence[str]) -> str:
    """Hide the arguments that look random in one of memadmin's own messages.

    A long path or name stays, because the user needs to see it.
    """
    for value in _long_values(arguments):
        hexadecimal = re.fullmatch(r"[0-9a-f]{32,}", value)
        base64 = re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])[\w+-][\w+/-]*=*", value)
        if hexadecimal or (base64 and not os.path.lexists(value.split("/")[0])):
            message = message.replace(value, _WITHHELD)
    return message


def _long_values(arguments: Sequence[str]) -> Iterator[str]:
    for argument in arguments:
        option = re.fullmatch(r"--[a-z-]+=(.*)", argument)
        value = option[1] if option else argument
        if len(value) >= _SHORTEST_KEY:
            yield value
