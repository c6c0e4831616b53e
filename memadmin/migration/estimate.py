"""Counts the requests that migrating a deployment takes, and works out how long they take.

The steps are those of `runbooks/migrate-a-deployment.md`. Traffic is paused for the last three.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.net.limits import Limit
from memadmin.net.memories import PAGE_SIZE

# In the middle of what has been seen on the live service.
LIST_SECONDS = 0.4
READ_SECONDS = 1.4
WRITE_SECONDS = 2.5


class Sizes(NamedTuple):
    """The numbers of memories that decide what one migration costs."""

    source: int  # in the whole legacy profile, even if it is split
    target: int
    to_copy: int = 0
    unknown_in_target: int = 0  # the journal has not seen them, so each has to be read
    is_final: bool = False  # it was verified, so a run only lists the source


@dataclass(frozen=True)
class Requests:
    listings: int = 0  # one for each page
    reads: int = 0
    writes: int = 0

    def __add__(self, other: "Requests") -> "Requests":
        return Requests(
            self.listings + other.listings, self.reads + other.reads, self.writes + other.writes
        )

    @property
    def total(self) -> int:
        return self.listings + self.reads + self.writes


class Step(NamedTuple):
    name: str
    requests: Requests
    is_paused: bool = False


class Pace(NamedTuple):
    limits: Sequence[Limit]
    concurrency: int

    def shortest_seconds(self, requests: Requests) -> float:
        """How long the rate limit makes them take, however fast the service is."""
        return self._seconds(requests.total, gap=0)

    def likely_seconds(self, requests: Requests) -> float:
        """How long they take if the service is as slow as it has been seen to be."""
        busy = (
            requests.listings * LIST_SECONDS
            + requests.reads * READ_SECONDS
            + requests.writes * WRITE_SECONDS
        )
        return self._seconds(requests.total, gap=busy / self.concurrency / max(requests.total, 1))

    def _seconds(self, requests: int, *, gap: float) -> float:
        """A limit lets a whole window's requests through at once. Only the next ones must wait."""
        longest = requests * gap
        for limit in self.limits:
            full_windows, rest = divmod(max(requests - 1, 0), limit.requests)
            longest = max(longest, full_windows * limit.seconds + (rest + 1) * gap)
        return longest


_NAMESPACE_CHECK = Requests(listings=1)


def total(parts: Iterable[Requests]) -> Requests:
    return sum(parts, Requests())


def one_batch(migrations: Iterable[Sizes]) -> Requests:
    """Count `migrate batch --execute` by itself, with no backup, saved plan or precopy."""
    return _NAMESPACE_CHECK + total(_copy(each) + _check_source(each) for each in migrations)


def preparation(*, namespace: Sequence[int], legacy: Sequence[int]) -> list[Step]:
    """Count the steps before the first copy. Each argument has the size of each such profile."""
    profiles = _NAMESPACE_CHECK + _list(len(namespace))
    audit = profiles + total(map(_list, namespace))
    backup = profiles + total(
        _list(size) + _list(size) + Requests(reads=size) for size in namespace
    )
    discovery = profiles + total(map(_list, legacy))
    return [Step("discover and audit", discovery + audit), Step("back up", backup)]


def precopy(migrations: Sequence[Sizes]) -> list[Step]:
    return [
        Step("plan the precopy", _saving_a_plan(migrations)),
        Step(
            "precopy",
            _checking_a_plan(migrations) + _NAMESPACE_CHECK + total(map(_copy, migrations)),
        ),
    ]


def pause(migrations: Sequence[Sizes]) -> list[Step]:
    status = total(_list(each.source) for each in migrations)
    return [
        Step("plan the final pass", _saving_a_plan(migrations), is_paused=True),
        Step("final pass", _checking_a_plan(migrations) + one_batch(migrations), is_paused=True),
        Step("status", status, is_paused=True),
    ]


def after_copying(sizes: Sizes) -> Sizes:
    return Sizes(sizes.source, sizes.target + sizes.to_copy, is_final=sizes.is_final)


def _list(size: int) -> Requests:
    return Requests(listings=max(1, math.ceil(size / PAGE_SIZE)))


def _look(sizes: Sizes) -> Requests:
    """Count a first look at both sides."""
    if sizes.is_final or not sizes.source:
        return _list(sizes.source)
    return _list(sizes.source) + _list(sizes.target) + Requests(reads=sizes.unknown_in_target)


def _copy(sizes: Sizes) -> Requests:
    if not sizes.to_copy:
        return _look(sizes)
    writing = Requests(reads=sizes.to_copy, writes=sizes.to_copy)
    return _look(sizes) + writing + _list(sizes.target + sizes.to_copy)


def _check_source(sizes: Sizes) -> Requests:
    return Requests() if sizes.is_final or not sizes.source else _list(sizes.source)


def _saving_a_plan(migrations: Sequence[Sizes]) -> Requests:
    """A saved plan reads what it would copy, to leave out what the source holds twice."""
    return _NAMESPACE_CHECK + total(
        _look(each) + Requests(reads=each.to_copy) for each in migrations
    )


def _checking_a_plan(migrations: Sequence[Sizes]) -> Requests:
    return _NAMESPACE_CHECK + total(map(_look, migrations))
