"""Keeps the records of a remote store, so that reading one a second time sends no request."""

from collections.abc import Iterator, Sequence

from memadmin.kinds.store import Source
from memadmin.model.record import Record

_MOST_BYTES = 64 << 20


class KeptReads:
    def __init__(self, store: Source) -> None:
        self._store = store
        self._kept: dict[str, Record] = {}  # each is let go once it has been read again
        self._bytes_kept = 0

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        for record_id in ids:
            if kept := self._kept.pop(record_id, None):
                yield kept
                continue
            for record in self._store.read([record_id]):
                if self._bytes_kept < _MOST_BYTES:
                    self._kept[record_id] = record
                    self._bytes_kept += record.size()
                yield record
