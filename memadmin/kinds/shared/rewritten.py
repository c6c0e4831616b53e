"""A store that is read whole, and rewritten for every change."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from memadmin.kinds.store import (
    CHANGED_MEANWHILE,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Store,
    Stored,
)
from memadmin.model.overview import Overview
from memadmin.model.record import Record

Records = dict[str, Record]  # by id, in the store's order


class RewrittenStore(Store):
    """Each change yields its outcomes only after the save, since only then are they true."""

    batch_size = 50_000  # every batch rewrites the store, so fewer batches are quicker

    def __init__(self) -> None:
        self._listed: Records = {}

    @abstractmethod
    def _load(self) -> Records:
        """Return the records as they are now."""

    @abstractmethod
    def _editing(self) -> AbstractContextManager[Records]:
        """Give the records as they are now, and at the end save them if they were changed."""

    def _why_unfit(self, record: Record, records: Records) -> str | None:
        """Say why the record cannot join these, or take the place of the one with its id."""
        return None

    def _scan(self, options: ListOptions) -> Scan:
        self._listed = self._load()
        yield from map(Listed.of, self._listed.values())
        return Overview()

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        """Give the records as they were listed."""
        return filter(None, map(self._listed.get, ids))

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        taken = Rejected("the target has another record of that name")
        with self._editing() as held:
            outcomes = [taken if each.id in held else self._put(each, held) for each in records]
        yield from outcomes

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected]:
        changed = Rejected(CHANGED_MEANWHILE)
        with self._editing() as held:
            outcomes = [
                self._put(each, held) if each.id in held and only_if(held[each.id]) else changed
                for each in records
            ]
        yield from outcomes

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        outcomes = []
        with self._editing() as held:
            for each in ids:
                outcomes.append(each in held and only_if(held[each]))
                if outcomes[-1]:
                    del held[each]
        yield from outcomes

    def _put(self, record: Record, held: Records) -> Stored | Rejected:
        if reason := self._why_unfit(record, held):
            return Rejected(reason)
        held[record.id] = self.format.record(record.id, record.fields)
        return Stored(held[record.id])
