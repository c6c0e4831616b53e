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
    """Stop if an argument is recognisably a secret."""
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
                hint="Give secrets on stdin or in the environment. Your shell's history may now "
                "hold this one: replace it.",
            )


def withhold_long(message: str, arguments: Sequence[str]) -> str:
    """For click's messages, which quote what they reject. Any long word could be an API key."""
    for value in _long_values(arguments):
        message = message.replace(value, _WITHHELD).replace(repr(value), _WITHHELD)
    return message


def withhold_random(message: str, arguments: Sequence[str]) -> str:
    """For memadmin's messages, where a long path or name is worth showing and a key is not."""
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
