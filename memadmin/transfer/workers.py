"""The threads that a run's requests share, and the observer that hears of their progress."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from typing import TypeVar

from memadmin.base.halt import Halt
from memadmin.formats.base import Record
from memadmin.stores.base import Source

Item = TypeVar("Item")
Result = TypeVar("Result")


class Observer:
    """Hears how a run is going, from any thread. This one ignores it."""

    def expect(self, records: int) -> None:
        """That many more records are to be read or written."""

    def advance(self, records: int) -> None:
        """That many of them are done."""

    def note(self, text: str) -> None:
        """Something that the operator should know now, such as why nothing is moving."""


class Pool:
    def __init__(self, size: int, halt: Halt, observer: Observer) -> None:
        self.size = size
        self.halt = halt
        self.observer = observer
        self._threads = ThreadPoolExecutor(size)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], *, parallel: bool
    ) -> Generator[Result, None, None]:
        """Results in order, working only a little ahead so that memory stays flat.

        However it ends, work that has begun is finished and the rest is dropped.
        """
        ahead: deque[Future[Result]] = deque()
        failures: list[Exception] = []

        def unless_failed(item: Item) -> Result:
            if failures:  # in an outage each would take as long again to fail
                raise failures[0]
            try:
                return work(item)
            except Exception as failure:
                failures.append(failure)
                raise

        try:
            for item in items:
                self.halt.check()
                if not parallel:
                    yield work(item)
                    continue
                ahead.append(self._threads.submit(unless_failed, item))
                while ahead and (ahead[0].done() or len(ahead) >= 3 * self.size):
                    yield _take(ahead)
            while ahead:
                yield _take(ahead)
        finally:
            wait([future for future in ahead if not future.cancel()])

    def read(self, store: Source, ids: Iterable[str]) -> Generator[Record, None, None]:
        """Those of the records that still exist, in order."""
        with closing(
            self.map(store.read, batches(ids, store.batch_size), parallel=store.remote)
        ) as read:
            for batch in read:
                yield from batch

    def read_all(self, store: Source) -> Iterator[Record]:
        ids = [stub.id for stub in store.listing()]
        return self.watch(self.read(store, ids), len(ids))

    def watch(self, records: Iterable[Item], total: int) -> Iterator[Item]:
        """Count records off to the observer as they are taken."""
        self.observer.expect(total)
        for record in records:
            yield record
            total -= 1
            self.observer.advance(1)
        self.observer.advance(total)


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _take(ahead: deque[Future[Result]]) -> Result:
    result = ahead[0].result()  # it stays in the queue until then, to be waited for after Ctrl-C
    ahead.popleft()
    return result
