"""Recent use of a rate limit, and the file through which runs share it.

Times are readings of the monotonic clock. Every process on a machine sees the same one, and
setting the date does not move it.
"""

import json
import sqlite3
import time
import weakref
from bisect import insort
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memadmin.base import files, logs, ownership
from memadmin.net.limits import Limit

_KEPT_SECONDS = 3600
_KEPT_REQUESTS = 100_000  # a larger quota is left to the server's count
_LOCK_WAIT_SECONDS = 5
_RETRY_SECONDS = 30

# The file is not flushed to disk: it has to outlive `kill -9`, but not a power cut.
_SETUP = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = PERSIST;
CREATE TABLE IF NOT EXISTS finished (number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL);
CREATE TABLE IF NOT EXISTS summary (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
"""


class InFlight(NamedTuple):
    """The requests that one run has sent and has no reply to."""

    requests: int
    heard_at: float  # when that run last updated the file


class Reading(NamedTuple):
    """How many requests the server said were left, and when that reply came."""

    at: float
    remaining: int


@dataclass
class Usage:
    """What all the runs with one token have spent, and what the server has told them."""

    finished: list[float] = field(default_factory=list)  # when each request ended, oldest first
    unsaved: list[float] = field(default_factory=list)  # those that the file does not have yet
    in_flight: dict[str, InFlight] = field(default_factory=dict)  # by run
    policies: tuple[Limit, ...] = ()
    readings: list[Reading] = field(default_factory=list)
    server_counts: bool = False  # whether its replies say how many requests remain
    allowed: float = 1  # the most requests that may be in flight, going by the server's count
    blocked_until: float = 0

    def add_finished(self, at: float, *, saved: bool = False) -> None:
        insort(self.finished, at)
        if not saved:
            self.unsaved.append(at)
        if len(self.finished) > 2 * _KEPT_REQUESTS:
            del self.finished[:-_KEPT_REQUESTS], self.unsaved[:-_KEPT_REQUESTS]


class UsageFile:
    """A small SQLite database that holds a `Usage`.

    If the file cannot be used, the run continues with what it has in memory, and tries the file
    again later. It still obeys its own limits and the counts in the server's replies.
    """

    def __init__(
        self,
        path: Path,
        *,
        clock: Callable[[], float] = time.monotonic,
        date: Callable[[], float] = time.time,
    ) -> None:
        # The name carries the format's version, so runs that use different formats never clash.
        self._path = path.with_name(f"{path.name}.v2.sqlite")
        self._clock = clock
        self._date = date
        self._db: sqlite3.Connection | None = None
        self._last_number = 0  # of the last row of `finished` that this run has seen
        self._retry_at = float("-inf")

    @contextmanager
    def shared(self, usage: Usage) -> Iterator[None]:
        """Bring `usage` up to date, keep other runs out during the block, and then save it."""
        if self._clock() >= self._retry_at:
            with self._surviving_failure():
                self._db = self._db or self._connect()
                self._db.execute("BEGIN EXCLUSIVE")
                self._load(self._db, usage)
        try:
            yield
        finally:
            if self._db:
                with self._surviving_failure():
                    self._save(self._db, usage)

    @contextmanager
    def _surviving_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:  # read-only, full or locked
            self._disconnect(error, retry_in=_RETRY_SECONDS)
        except (sqlite3.DatabaseError, ValueError, TypeError, KeyError) as error:  # damaged
            self._disconnect(error, retry_in=0)
            with suppress(OSError):
                self._path.unlink()

    def _connect(self) -> sqlite3.Connection:
        files.make_private_dir(self._path.parent)
        ownership.create_file(self._path)
        db = sqlite3.connect(
            self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, db.close)
        db.executescript(_SETUP)
        return db

    def _disconnect(self, error: Exception, *, retry_in: float) -> None:
        logs.event("usage-not-shared", path=str(self._path), cause=str(error))
        if self._db:
            self._db.close()
        self._db = None
        self._retry_at = self._clock() + retry_in

    def _load(self, db: sqlite3.Connection, usage: Usage) -> None:
        row = db.execute("SELECT json FROM summary").fetchone()
        if row is None:
            return
        saved = json.loads(row[0])
        now = self._clock()
        shift = 0.0
        if now < saved["clock"]:
            # The machine has restarted, and its monotonic clock with it. Only the date can tell
            # how long ago the file was saved.
            shift = now - max(0, self._date() - saved["date"]) - saved["clock"]
            db.execute("UPDATE finished SET at = at + ?", (shift,))
        if not self._last_number:  # tidy up once in each run
            db.execute("DELETE FROM finished WHERE at < ?", (now - _KEPT_SECONDS,))
        for (at,) in db.execute("SELECT at FROM finished WHERE number > ?", (self._last_number,)):
            usage.add_finished(at, saved=True)
        self._last_number = saved["lastNumber"]
        usage.blocked_until = max(usage.blocked_until, saved["blockedUntil"] + shift)
        if now - (saved["clock"] + shift) > _KEPT_SECONDS:
            return  # what the server said that long ago may no longer hold
        usage.in_flight = {
            run: InFlight(requests, at + shift) for run, (requests, at) in saved["inFlight"].items()
        }
        usage.policies = tuple(Limit(*policy) for policy in saved["policies"])
        usage.readings = [Reading(at + shift, remaining) for at, remaining in saved["readings"]]
        usage.server_counts = saved["serverCounts"]
        usage.allowed = saved["allowed"]

    def _save(self, db: sqlite3.Connection, usage: Usage) -> None:
        number = self._last_number
        for at in usage.unsaved:
            number = db.execute("INSERT INTO finished (at) VALUES (?)", (at,)).lastrowid or 0
        summary = {
            "clock": self._clock(),
            "date": self._date(),
            "lastNumber": number,
            "inFlight": usage.in_flight,
            "policies": usage.policies,
            "readings": usage.readings,
            "serverCounts": usage.server_counts,
            "allowed": usage.allowed,
            "blockedUntil": usage.blocked_until,
        }
        db.execute("REPLACE INTO summary VALUES (1, ?)", (json.dumps(summary),))
        db.execute("COMMIT")
        self._last_number = number
        usage.unsaved.clear()
