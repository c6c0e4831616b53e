"""Sends records to a store that takes one at a time, and may not answer."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import Literal

from memadmin.base.errors import MemadminError
from memadmin.formats.base import Record
from memadmin.stores.base import HidingStore, Rejected, Stored, Unanswered
from memadmin.transfer.job import Copy, Job
from memadmin.transfer.report import Report
from memadmin.transfer.source import Write
from memadmin.transfer.workers import Pool

# A first copy; the same again, to put it on top; or the target's own memory, to put that on top.
Purpose = Literal["copy", "rewrite", "reinstate"]

_FAILURES_THAT_END_A_ROUND = 8


class Sender:
    def __init__(
        self, store: HidingStore, copies: dict[str, Copy], job: Job, pool: Pool, report: Report
    ) -> None:
        self.given_up: set[bytes] = set()  # pairs that this run must not send again
        self.unanswered_copies: set[int] = set()  # journal numbers
        self.silence: str | None = None  # why a write of the last round went unanswered
        self.stored_at = time.monotonic()  # when a write was last known to land
        self._store = store
        self._copies = copies
        self._job = job
        self._pool = pool
        self._report = report
        self._lock = threading.Lock()
        self._failures_in_a_row = 0

    def send(self, writes: Iterable[Write], purpose: Purpose) -> None:
        """One round. It ends early if writes keep failing."""
        self.silence, self._failures_in_a_row = None, 0
        send_one = partial(self._send_one, purpose=purpose)
        with closing(self._pool.map(send_one, writes, parallel=True)) as sending:
            for _ in sending:
                if self._is_failing():
                    break
        if self._is_failing() and self.silence is None:
            self._report.require_faithful_writes()

    def _is_failing(self) -> bool:
        return self._failures_in_a_row >= _FAILURES_THAT_END_A_ROUND

    def _send_one(self, write: Write, purpose: Purpose) -> None:
        """Runs in the pool, so that the outcome is journaled even if the run is ending."""
        record, pair = write
        if self._is_failing():
            return
        source_id = None if purpose == "reinstate" else record.source_id
        [number] = self._job.begin_writes([(source_id, pair)])
        try:
            [outcome] = self._store.write([record])
        except MemadminError:
            self._job.end_writes([(number, "unsent", None)])
            raise
        with self._lock:
            faithful = False
            self._report.wrote |= not isinstance(outcome, Rejected)
            match outcome:
                case Stored(echo):
                    faithful = self._keep(number, echo, pair, purpose)
                case Rejected(reason):
                    self._job.end_writes([(number, "rejected", None)])
                    self._report.rejected[record.source_id] = reason
                    self.given_up.add(pair)
                case Unanswered(reason):
                    self.silence = reason
                    self._job.end_writes([(number, "unanswered", None)])
                    if purpose == "copy":
                        self.unanswered_copies.add(number)
            if not self._is_failing():  # once the round has ended, a late success cannot undo that
                self._failures_in_a_row = 0 if faithful else self._failures_in_a_row + 1

    def _keep(self, number: int, echo: Record, pair: bytes, purpose: Purpose) -> bool:
        """Record what the store says that it holds. Returns whether that is what was sent."""
        echoed = self._job.fingerprint(self._store.format.substance(echo.id, echo.fields))
        faithful = echoed == pair
        copy = Copy(echo.version, pair if faithful else echoed, ours=purpose != "reinstate")
        self._job.save_copy(echo.id, copy, write=(number, "stored" if faithful else "altered"))
        self._copies[echo.id] = copy
        self.stored_at = time.monotonic()
        if not faithful:
            self._report.target.changed.append(echo.id)
            self.given_up.add(pair)
        elif purpose == "copy":
            self._report.copied += 1
        return faithful
