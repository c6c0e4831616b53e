"""Everything outside the planner that a run touches. Tests replace these one by one."""

import time
from dataclasses import dataclass
from typing import Protocol

from memadmin.base.halt import Halt
from memadmin.kinds.store import Source, Store
from memadmin.model import secrets
from memadmin.model.record import Record
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.journal.job import Job
from memadmin.transfer.workers import Pool


class Clock(Protocol):
    def now(self) -> float:
        """Return the seconds since 1970."""

    def sleep(self, seconds: float) -> None: ...


@dataclass(frozen=True)
class SystemClock:
    halt: Halt

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        self.halt.sleep(seconds)


@dataclass(frozen=True)
class Ports:
    source: Source
    target: Store
    job: Job
    pool: Pool
    clock: Clock

    def secrets_in(self, record: Record) -> tuple[str, ...]:
        """Return the kinds of secret in a record of the source. A filter notes them too."""
        if isinstance(self.source, FilteredSource):
            return self.source.note_secrets(record)
        return secrets.kinds_in(record)

    def can_hide(self, record: Record) -> bool:
        """Whether a record of the target hides, and is hidden by, others on its topic."""
        return self.target.hiding is not None and self.target.hiding.can_hide(record)

    def obstacle(self, record: Record, *, is_new: bool) -> str | None:
        """Say why the target cannot take a record. As a rule, a replacement always fits."""
        may_object = is_new or self.target.traits.has_limited_room
        return self.target.obstacle(record) if self.target.obstacle and may_object else None

    def recall(self, record_id: str, *, tries: int | None) -> Record | None:
        """Read a record of the target that may be hidden. See `Hiding.recall`."""
        assert self.target.hiding
        return self.target.hiding.recall(record_id, tries)
