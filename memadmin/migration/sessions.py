"""Patterns that pick one person's memories out of a shared profile, by their sessions.

Throughout, the empty string stands for "no session", both as a session and as a pattern.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from memadmin.base.javascript import trim

Patterns = tuple[str, ...]  # sorted. An empty tuple means the whole profile

NO_SESSION = "(none)"  # how people see and type the empty pattern


def from_options(texts: Iterable[str]) -> Patterns:
    return tuple(sorted({"" if text == NO_SESSION else text for text in texts}))


def from_cell(cell: str) -> Patterns:
    """Read a manifest's cell, whose patterns are separated by commas, semicolons, | or lines."""
    texts = filter(None, map(trim, re.split(r"[,;|\r\n]", cell)))
    return from_options(NO_SESSION if text in ("''", '""') else text for text in texts)


def in_words(patterns: Iterable[str]) -> str:
    return ", ".join(pattern or NO_SESSION for pattern in patterns)


def selects(patterns: Patterns, session: str) -> bool:
    return not patterns or any(fnmatchcase(session, pattern) for pattern in patterns)


def shared(sessions: Iterable[str], one: Patterns, others: Sequence[Patterns]) -> list[str]:
    """Return the sessions that `one` selects, and that one of the others selects too."""
    return sorted(
        session
        for session in sessions
        if selects(one, session) and any(selects(other, session) for other in others)
    )


def overlap_unless_empty(new: Patterns, taken: Patterns) -> bool:
    """Whether the patterns alone show that a new claim, if it selects anything, overlaps another.

    That is so if it takes everything, or if it has no wildcard and names only such sessions.
    """
    has_wildcard = any(character in pattern for pattern in new for character in "*?[")
    return "*" in new or (not has_wildcard and all(selects(taken, session) for session in new))


def always_overlap(one: Patterns, other: Patterns) -> bool:
    """Whether one of two claims takes the whole profile, or both have the same pattern."""
    return not (one and other) or not set(one).isdisjoint(other)
