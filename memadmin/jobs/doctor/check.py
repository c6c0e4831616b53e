"""The result of one check, and what becomes of a check that raises an error."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from memadmin.base.errors import MemadminError, explain


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "skipped", "warning", "failed"]
    detail: str
    remedy: str | None = None


def guarded(name: str, checks: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    """A failure ends only its own group of checks."""
    try:
        yield from checks()
    except (MemadminError, OSError) as raised:
        error = explain(raised)
        yield Check(name, "failed", error.message, error.hint)
