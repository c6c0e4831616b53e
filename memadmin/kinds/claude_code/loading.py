"""How much of MEMORY.md Claude Code loads. Front matter and block comments do not count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memadmin.base import javascript
from memadmin.model import front_matter

_FENCE = re.compile(r" {0,3}(```|~~~)")
_COMMENT_START = re.compile(r" {0,3}<!--")


class Limits(NamedTuple):
    lines: int
    characters: int


LOADED = Limits(200, 25_000)
# memadmin's own lines stop here, so that the agent has room for its later memories.
WITH_ROOM_TO_SPARE = Limits(150, 18_000)


def lines_past(limits: Limits, text: str) -> list[int]:
    """Return the number of each line that lies past either limit, except blank ones."""
    lines = list(counted_lines(text))
    characters = 0
    for at, (_, line) in enumerate(lines):
        characters += javascript.length(line)
        if at >= limits.lines or characters > limits.characters:
            return [number for number, each in lines[at:] if each.strip()]
        characters += 1
    return []


def room_left(limits: Limits, text: str) -> Limits:
    """Return how much can be added. A negative number says how much is too much."""
    lines = [line for _, line in counted_lines(text.rstrip())]
    return Limits(
        limits.lines - len(lines), limits.characters - javascript.length("\n".join(lines))
    )


def counted_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that counts, with its number in the file."""
    has_begun = False
    for number, line in _outside_comments(text):
        if has_begun := has_begun or bool(javascript.trim(line)):
            yield number, line


def _outside_comments(text: str) -> Iterator[tuple[int, str]]:
    body = front_matter.split(text)[1]
    first = 1 + text.count("\n", 0, len(text) - len(body))
    comment: list[tuple[int, str]] = []
    is_code = False
    for number, line in enumerate(body.split("\n"), start=first):
        if comment or (not is_code and _COMMENT_START.match(line)):
            comment.append((number, line))
            if "-->" in line:
                comment = []
                if (rest := line.partition("-->")[2]).strip():
                    yield number, rest
        else:
            is_code ^= bool(_FENCE.match(line))
            yield number, line
    yield from comment  # it is never closed, so it is ordinary text
