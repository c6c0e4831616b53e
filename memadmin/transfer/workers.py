"""The threads that a run's requests share, and the observer that hears of their progress."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

from memadmin.base.halt import Halt
from memadmin.kinds.store import Listed, Source
from memadmin.model.record import Record

Input = TypeVar("Input")
Output = TypeVar("Output")


class Observer:
    """Is told how a run is going, from any thread. This base class ignores what it is told."""

    def expect(self, records: int) -> None:
        """Note that this many more records are to be read or written."""

    def advance(self, records: int) -> None:
        """Note that this many more records are done."""

    def note(self, text: str) -> None:
        """Tell the operator something now, such as why the run is waiting."""


class Pool:
    def __init__(self, size: int, halt: Halt, observer: Observer) -> None:
        self.size = size
        self.halt = halt
        self.observer = observer
        self._threads = ThreadPoolExecutor(size)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def map(
        self, work: Callable[[Input], Output], items: Iterable[Input], *, parallel: bool
    ) -> Generator[Output, None, None]:
        """Yield the results in order, working only a little ahead so that memory stays flat.

        However it ends, work that has begun is finished and the rest is dropped. The work runs in
        the caller's context, so it shares the caller's `Halt.ignored`.
        """
        ahead: deque[Future[Output]] = deque()
        failures: list[Exception] = []

        def unless_failed(item: Input) -> Output:
            if failures:  # fail at once: in an outage, each item would wait for its time-out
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
                ahead.append(self._threads.submit(copy_context().run, unless_failed, item))
                while ahead and (ahead[0].done() or len(ahead) >= 3 * self.size):
                    yield _take(ahead)
            while ahead:
                yield _take(ahead)
        finally:
            wait([future for future in ahead if not future.cancel()])

    def read(self, store: Source, ids: Iterable[str]) -> Generator[Record, None, None]:
        """Yield those of the records that still exist, in order."""
        with closing(self.read_each(store, ids)) as reading:
            yield from (record for _, record in reading if record)

    def read_each(
        self, store: Source, ids: Iterable[str]
    ) -> Generator[tuple[str, Record | None], None, None]:
        """Yield each id with its record, or with None if it no longer exists."""

        def read_batch(batch: list[str]) -> Iterable[tuple[str, Record | None]]:
            matched = _match(batch, store.read(batch))
            return list(matched) if store.traits.parallel else matched  # in the thread, or lazily

        id_batches = batches(ids, store.batch_size)
        with closing(self.map(read_batch, id_batches, parallel=store.traits.parallel)) as reading:
            for batch in reading:
                yield from batch

    def read_watched(self, store: Source, ids: Sequence[str]) -> Iterator[Record]:
        """Read as `read` does, and report the progress."""
        with closing(self.read(store, ids)) as records:
            yield from self.watch(records, len(ids))

    def read_all(self, store: Source, listing: Iterable[Listed]) -> Iterator[Record]:
        ids = [listed.id for listed in listing]
        return self.watch(self.read(store, ids), len(ids))

    def watch(self, records: Iterable[Input], total: int) -> Iterator[Input]:
        """Yield the records, and report each to the observer as progress."""
        self.observer.expect(total)
        for record in records:
            yield record
            total -= 1
            self.observer.advance(1)
        self.observer.advance(total)


def batches(items: Iterable[Input], size: int) -> Iterator[list[Input]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _match(ids: Iterable[str], records: Iterator[Record]) -> Iterator[tuple[str, Record | None]]:
    """Pair ids with their records, given that both are in the same order."""
    upcoming = None
    for record_id in ids:
        upcoming = upcoming or next(records, None)
        if upcoming and upcoming.id == record_id:
            yield record_id, upcoming
            upcoming = None
        else:
            yield record_id, None


def _take(ahead: deque[Future[Output]]) -> Output:
    result = ahead[0].result()  # it stays in the queue until then, to be waited for after Ctrl-C
    ahead.popleft()
    return result
