"""The source, as one run knows it."""

import hashlib
import sys
from collections.abc import Container, Generator, Iterable
from contextlib import closing

from memadmin.base.javascript import stringify
from memadmin.formats.base import Record
from memadmin.stores.base import Source
from memadmin.transfer.job import Job
from memadmin.transfer.report import Changes
from memadmin.transfer.workers import Pool

Write = tuple[Record, bytes]  # a record, and its fingerprint


class SourceView:
    def __init__(self, store: Source, job: Job, pool: Pool) -> None:
        self.store = store
        self.versions: dict[str, str] = {}  # in the order of writing
        self.fingerprints: dict[str, bytes] = {}  # of the records whose substance is known
        self._job = job
        self._pool = pool

    def survey(self) -> None:
        """List, and take from the journal whatever it knows of records that have not changed."""
        for stub in self.store.listing():
            self.versions[stub.id] = stub.version
            if stub.substance:
                self.fingerprints[stub.id] = self._job.fingerprint(stub.substance)
        for record_id, version, fingerprint in self._job.sources():
            if self.versions.get(record_id) == version:
                self.fingerprints.setdefault(sys.intern(record_id), fingerprint)

    def save(self) -> None:
        """Make the journal's account of the source the one that this run ended with."""
        self._job.keep_only_sources(self.fingerprints)
        known = self.fingerprints.items()
        self._job.save_sources((each, self.versions[each], pair) for each, pair in known)

    def basis(self) -> bytes:
        """Changes whenever the listing does."""
        running = hashlib.sha256()
        for entry in self.versions.items():
            running.update(stringify(entry))
        return running.digest()

    def pairs(self) -> set[bytes]:
        return set(self.fingerprints.values())

    def fingerprint(self, record: Record) -> bytes:
        """Of a record from either side, since both are of the target's format."""
        return self._job.fingerprint(self.store.format.substance(record.id, record.fields))

    def lacking(self, held: Container[bytes]) -> list[str]:
        """The ids that may still need copying."""
        return [each for each in self.versions if self.fingerprints.get(each, b"") not in held]

    def read(self, ids: Iterable[str]) -> Generator[Write, None, None]:
        """Records that have gone or been edited since the listing are passed over."""
        with closing(self._pool.read(self.store, ids)) as records:
            for record in records:
                each = record.source_id
                if each not in self.fingerprints:
                    fingerprint = self.fingerprints[each] = self.fingerprint(record)
                    self._job.save_sources([(each, self.versions[each], fingerprint)])
                elif record.version != self.versions[each]:
                    continue
                yield record, self.fingerprints[each]

    def read_the_rest(self) -> None:
        unread = [each for each in self.versions if each not in self.fingerprints]
        for _ in self._pool.watch(self.read(unread), len(unread)):
            pass

    def changes(self, *, read_again: bool) -> Changes:
        """List again, and compare with the survey."""
        changes = Changes()
        listed = []
        for stub in self.store.glance():
            if stub.id not in self.versions:
                changes.added.append(stub.id)
            elif stub.version != self.versions[stub.id]:
                changes.changed.append(stub.id)
            else:
                listed.append(stub.id)
        if read_again:
            for record in self._pool.watch(self._pool.read(self.store, listed), len(listed)):
                if self.fingerprint(record) != self.fingerprints.get(record.source_id):
                    changes.changed.append(record.source_id)
        if len(listed) != len(self.versions):
            still_there = {*listed, *changes.changed}
            changes.removed = [each for each in self.versions if each not in still_there]
        return changes
