"""Gives the records that a sync writes. Those that were not kept in memory are made again."""

from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import groupby, islice

from memadmin.model.record import Record
from memadmin.transfer.by_origin.observer import SyncObserver
from memadmin.transfer.by_origin.plan import SyncPlan, origin_of
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


class SyncItems:
    def __init__(self, state: State, ports: Ports, observer: SyncObserver) -> None:
        self.plan = SyncPlan()
        self._state = state
        self._ports = ports
        self._observer = observer

    def read(self, ids: Sequence[str]) -> Generator[tuple[str, Record, bytes], None, None]:
        source = self._state.source
        with closing(self._records(ids)) as records:
            for item_id, record in self._ports.pool.watch(records, len(ids)):
                fingerprint = source.items[item_id].fingerprint
                if record and fingerprint:
                    yield item_id, record, fingerprint
                else:  # it has changed in the source since it was read
                    source.unreadable.add(item_id)

    def _records(self, ids: Sequence[str]) -> Generator[tuple[str, Record | None], None, None]:
        ready_made = self._observer.ready_made
        held_in = {
            each.origin: tuple(record.id for record in each.after.source.records)
            for each in self.plan.decisions
            if each.after and not all(copy.fingerprint in ready_made for copy in each.way)
        }
        # Neighbours are often the parts of one memory, or the memories of one record. Each group
        # of neighbours that comes from the same source records has those read once.
        groups = [
            (record_ids, list(item_ids))
            for record_ids, item_ids in groupby(ids, lambda each: held_in.get(origin_of(each), ()))
        ]
        to_read = (record_id for record_ids, _ in groups for record_id in record_ids)
        items = self._state.source.items
        with closing(self._ports.pool.read_each(self._ports.source, to_read)) as reading:
            for record_ids, item_ids in groups:
                if not record_ids:
                    yield from ((each, self._from_elsewhere(each)) for each in item_ids)
                    continue
                records = [record for _, record in islice(reading, len(record_ids)) if record]
                for origin, parts in groupby(item_ids, origin_of):
                    placed = self._placed(records, origin)
                    yield from ((each, placed.get(items[each].fingerprint)) for each in parts)

    def _placed(self, records: Sequence[Record], origin: str) -> dict[bytes | None, Record]:
        fingerprint = self._ports.job.fingerprint
        candidates = self._observer.placer.candidates(records, origin)
        return {fingerprint(bytes.fromhex(record.version)): record for record in candidates}

    def _from_elsewhere(self, item_id: str) -> Record | None:
        """Return a record that is ready, or else a hidden copy that has to be written again."""
        fingerprint = self._state.source.items[item_id].fingerprint
        if record := self._observer.ready_made.get(fingerprint or b""):
            return record
        for link in self._state.target.with_status("hidden", "replaced", "active"):
            if link.fingerprint == fingerprint:
                return self._ports.recall(link.target_id, tries=None)
        return None
