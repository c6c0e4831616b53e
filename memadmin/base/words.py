"""Small phrases for messages."""

from collections.abc import Collection
from itertools import islice


def count(number: int, noun: str) -> str:
    """Join a number and a noun: `1 memory`, `2,000 memories`."""
    if number != 1:
        noun = noun[:-1] + "ies" if noun.endswith(("ry", "py", "ty")) else noun + "s"
    return f"{number:,} {noun}"


def is_quoted(value: str) -> bool:
    """Whether a value has quotes around it, as `docker --env-file` or a paste can leave them."""
    return len(value) > 1 and value[0] in "\"'`\u2018\u201c" and value[-1] in "\"'`\u2019\u201d"


def some(names: Collection[str], *, most: int = 5) -> str:
    """List the first few names: `a, b, c and 7 more`."""
    shown = ", ".join(islice(names, most))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


class Caution(str):
    """A remark for the operator that is a warning, and so is printed even with --quiet."""
