"""Takes account of the sync that runs between the same two stores in the other direction.

Each direction remembers what both sides held when they last agreed. If the other direction has made
them agree since, its entry is the one to compare with. Otherwise an edit that it carried over
would look like a change of the target, and a memory that it brought here would look new.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from memadmin.transfer.by_origin.model import (
    Copy,
    Decision,
    SourceMemory,
    SourceRecord,
    SourceView,
    Synced,
)
from memadmin.transfer.by_origin.placing import Placer

_ANOTHER_VERSION = b"\0"  # a fingerprint that no memory has


class OppositeSync:
    """In its entries the roles are swapped: `records` are in our target, `copies` in our source."""

    def __init__(
        self, entries: Sequence[Synced], journal: Mapping[str, Synced], placer: Placer
    ) -> None:
        self._journal = journal
        self._placer = placer
        self._uses = Counter(record.id for entry in entries for record in entry.records)
        agreed = [each for each in entries if each.agreed_in_run and not each.is_unfinished]
        self._by_our_record: dict[str | bytes, Synced] = {
            copy.target_id or copy.fingerprint: entry for entry in agreed for copy in entry.copies
        }
        self._newer: dict[str, Synced] = {}  # by our origin
        self.exists = bool(agreed)
        if self.exists:
            self._find_newer_entries()

    @property
    def overtaken(self) -> set[str]:
        """The origins that the other direction has changed since this one last saw them."""
        return set(self._newer)

    def brought_up_to_date(self, source: SourceView) -> dict[str, Synced]:
        """Return the journal as if this direction had made the other's changes."""
        journal = dict(self._journal)
        for origin, entry in self._newer.items():
            journal[origin] = journal[origin]._replace(copies=self._our_copies(entry))
        for origin, memory in source.read.items():
            is_new = origin not in self._journal
            if found := self._entry_for(memory.records) if is_new else self._newer.get(origin):
                journal[origin] = self._mirrored(found, memory)
        return journal

    def origins_there(self, decisions: Iterable[Decision]) -> dict[str, str]:
        """For each memory that is to leave both stores, return the other direction's origin.

        That direction has to forget it too, or a new memory of the same name would be a conflict.
        """
        leaving = (each.origin for each in decisions if each.verdict in ("delete", "forget"))
        return {
            origin: entry.origin
            for origin in leaving
            if (ours := self._journal.get(origin)) and (entry := self._entry_for(ours.records))
        }

    def _find_newer_entries(self) -> None:
        for origin, ours in self._journal.items():
            entry = None if ours.is_unfinished else self._entry_for(ours.records)
            if entry and entry.agreed_in_run > ours.agreed_in_run:
                same_source = _fingerprints(entry.copies) == _fingerprints(ours.records)
                same_target = _fingerprints(self._our_copies(entry)) == _fingerprints(ours.copies)
                if not (same_source and same_target):
                    self._newer[origin] = entry

    def _entry_for(self, records: Sequence[SourceRecord]) -> Synced | None:
        keys = (key for record in records for key in (record.id, record.fingerprint))
        return next(filter(None, map(self._by_our_record.get, keys)), None)

    def _mirrored(self, entry: Synced, memory: SourceMemory) -> Synced:
        synced = memory.synced(self._our_copies(entry), agreed_in_run=entry.agreed_in_run)
        is_unchanged = _fingerprints(entry.copies) == _fingerprints(memory.records)
        return synced if is_unchanged else synced._replace(fingerprint=_ANOTHER_VERSION)

    def _our_copies(self, entry: Synced) -> list[Copy]:
        """A record that holds several memories is never one memory's copy."""
        placer = self._placer
        return [
            Copy("" if placer.target_assigns_ids else record.id, record.fingerprint)
            for record in entry.records
            if self._uses[record.id] == 1 and record.id not in placer.target_format.index_ids
        ]


def _fingerprints(records: Iterable[Copy | SourceRecord]) -> set[bytes]:
    return {record.fingerprint for record in records}
