"""Small phrases for messages."""

from collections.abc import Collection
from itertools import islice


def count(number: int, noun: str) -> str:
    """`1 memory`, `2,000 memories`"""
    if number != 1:
        noun = noun[:-1] + "ies" if noun.endswith(("ry", "py", "ty")) else noun + "s"
    return f"{number:,} {noun}"


def some(names: Collection[str], *, most: int = 5) -> str:
    """`a, b, c and 7 more`"""
    shown = ", ".join(islice(names, most))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
