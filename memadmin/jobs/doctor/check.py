"""The result of one check, and what becomes of a check that raises an error."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from memadmin.base.errors import MemadminError, explain

Status = Literal["ok", "skipped", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    remedy: str | None = None


def guarded(
    name: str, checks: Callable[[], Iterator[Check]], *, on_error: Status = "failed"
) -> Iterator[Check]:
    """Yield the checks. If they raise an error, report it as a check so that the others run."""
    try:
        yield from checks()
    except (MemadminError, OSError) as raised:
        error = explain(raised)
        yield Check(name, on_error, error.message, error.hint)
