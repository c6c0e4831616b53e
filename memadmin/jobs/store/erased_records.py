"""Tells a copy, restore or sync which records of its source hold a memory that was erased."""

from collections.abc import Sequence

from memadmin.kinds.store import Listed, Source
from memadmin.model.erased_texts import hashes_of_record
from memadmin.model.record import Record
from memadmin.transfer.journal import erasures
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.erasures import Texts
from memadmin.transfer.workers import Pool, batches


class ErasedRecords:
    """The journal keeps the fingerprints of each record's texts, so a version is read only once.

    They are kept in place of a yes or no, which the next erasure would outdate.
    """

    def __init__(self, source: Source, journal: Journal, pool: Pool) -> None:
        self._source = source
        self._journal = journal
        self._pool = pool
        self._erased = erasures.erased_fingerprints(journal)
        self._source_key = self._key(source.identity)

    @property
    def are_any(self) -> bool:
        return bool(self._erased)

    def among(self, listing: Sequence[Listed]) -> set[str]:
        listed_by_key = {self._key(listed.id): listed for listed in listing}
        unknown = dict(listed_by_key)
        erased: set[bytes] = set()
        owners: dict[bytes, bytes] = {}

        def judge(texts: Texts) -> None:
            if not self._erased.isdisjoint(texts.each_fingerprint()):
                erased.add(texts.record)
            if texts.owner:
                owners[texts.record] = texts.owner

        for texts in erasures.saved_texts(self._journal, self._source_key):
            if texts.record in unknown and texts.version == self._key(
                unknown[texts.record].version
            ):
                judge(texts)
                del unknown[texts.record]
        versions = {listed.id: listed.version for listed in unknown.values()}
        records = self._pool.watch(self._pool.read(self._source, versions), len(versions))
        described = (self._texts(record, versions[record.id]) for record in records)
        for batch in batches(described, self._source.batch_size):
            erasures.save_texts(self._journal, self._source_key, batch)
            for texts in batch:
                judge(texts)
        erased.update([each for each, owner in owners.items() if owner in erased])
        return {listed_by_key[each].id for each in erased}

    def note(self, record: Record) -> None:
        """Only a remote store is slow enough to prepare for an erasure that may never come."""
        if self._source.traits.remote and not self._erased:
            texts = self._texts(record, record.version)
            erasures.save_texts(self._journal, self._source_key, [texts])

    def _texts(self, record: Record, version: str) -> Texts:
        site = self._source.site
        hashes, owner = hashes_of_record(record, site), site.derived_from(record)
        return Texts(
            self._key(record.id),
            self._key(version),
            b"".join(map(self._journal.fingerprint, hashes)),
            self._key(owner) if owner else None,
        )

    def _key(self, text: str) -> bytes:
        return self._journal.fingerprint(text.encode("utf-8", "surrogatepass"))
