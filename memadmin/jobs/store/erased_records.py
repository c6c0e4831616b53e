"""Tells a copy, restore, sync or migration which records of its source were erased."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from memadmin.jobs.store import trimmed_copies
from memadmin.jobs.store.identities import whole_store
from memadmin.kinds.store import Listed, Source
from memadmin.model import erased_texts
from memadmin.model.entries import Entry, Outline, body_of_copy
from memadmin.model.record import Record
from memadmin.transfer.filtered.rules import ErasedPart
from memadmin.transfer.journal import erasures
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.erasures import NAMELESS, UNKNOWN, Remembered, Texts
from memadmin.transfer.workers import Pool, batches

_OF_WHOLE_RECORDS = ("memory", "untrimmed", "origin")


class ErasedRecords:
    """An erasure counts for a record if it was for the record's owner, or for the target's.

    Where no name says whose a memory is, the store stands for its owner. An equal text in any other
    such store may be the same person's or another's, so it stays out as *doubtful*.

    The journal keeps the fingerprints of each record's texts, so a version is read only once. They
    are kept in place of a yes or no, which the next erasure would outdate.
    """

    def __init__(
        self,
        source: Source,
        target: Source,
        journal: Journal,
        pool: Pool,
        *,
        trims_copies: bool = False,
    ) -> None:
        """Set `trims_copies` if only the memories travel, and not the records that hold them."""
        self._trims_copies = trims_copies
        self._source = source
        self._target = target
        self._journal = journal
        self._pool = pool
        self._erased = erasures.remembered(journal, archived_at=source.archived_at)
        self._source_key = self._key(source.identity)
        self._store = whole_store(source)
        linked = erasures.stores_copied_with(journal, self._store) if self._erased else []
        self._of_source = {erasures.whose(journal, None, each) for each in (self._store, *linked)}
        self._of_target = erasures.whose(journal, target.owner, whole_store(target))

    @property
    def are_any(self) -> bool:
        return bool(self._erased)

    def among(self, listing: Sequence[Listed]) -> ErasedPart:
        id_of = {self._key(listed.id): listed.id for listed in listing}
        part, parents, to_take_apart = ErasedPart(), {}, {}
        with_an_erased_entry: dict[str, bytes | None] = {}  # and whose each is
        for texts in self._texts_of(listing):
            record_id = id_of[texts.record]
            if texts.parent in id_of:
                parents[record_id] = id_of[texts.parent]
            found = self._look_up(texts.each_fingerprint(), texts.person)
            if any(each.meaning == "entry" for each in found):
                with_an_erased_entry[record_id] = texts.person
            if found and self._source.format.entries:
                to_take_apart[record_id] = texts.person
            elif found := [each for each in found if each.meaning in _OF_WHOLE_RECORDS]:
                part.ids.add(record_id)
                if all(each.meaning == "untrimmed" for each in found):
                    part.untrimmed.add(record_id)
                if _are_doubtful(found):
                    part.doubtful.add(record_id)
        for record in self._pool.read(self._source, to_take_apart):
            self._judge_by_entries(record, to_take_apart[record.id], part)
        part.mixed.update(with_an_erased_entry.keys() - part.ids - part.trimmed.keys())
        copies = with_an_erased_entry.keys() & (part.mixed | part.untrimmed)
        for record in self._pool.read(self._source, sorted(copies) if self._trims_copies else ()):
            self._trim_copy(record, with_an_erased_entry[record.id], part)
        part.ids.update(part.mixed, self._with_an_erased_phrase(listing))
        part.ids.update([each for each, parent in parents.items() if parent in part.ids])
        return part

    def of_the_way_back(self) -> "ErasedRecords":
        return ErasedRecords(
            self._target, self._source, self._journal, self._pool, trims_copies=self._trims_copies
        )

    def note(self, record: Record) -> None:
        """Only a remote store is slow enough to prepare for an erasure that may never come."""
        if self._source.traits.remote and not self._erased:
            texts = self._describe(record, record.version)
            erasures.save_texts(self._journal, self._source_key, [texts])

    def _with_an_erased_phrase(self, listing: Sequence[Listed]) -> Iterator[str]:
        """Yield those records of a profile's older archive that the erasure would have taken."""

        def was_erased(hashes: Iterable[bytes]) -> bool:
            return any(self._journal.fingerprint(each) in self._erased for each in hashes)

        if was_erased([erased_texts.hash_of_store(self._store)]):
            for record in self._pool.read_all(self._source, listing):
                texts = (memory.text for memory in self._source.site.memories(record))
                if any(was_erased(erased_texts.hashes_of_phrases(self._store, e)) for e in texts):
                    yield record.id

    def _texts_of(self, listing: Sequence[Listed]) -> Iterator[Texts]:
        unknown = {self._key(listed.id): listed for listed in listing}
        for texts in erasures.saved_texts(self._journal, self._source_key):
            listed = unknown.get(texts.record)
            if listed and texts.version == self._key(listed.version):
                del unknown[texts.record]
                yield texts
        versions = {listed.id: listed.version for listed in unknown.values()}
        records = self._pool.watch(self._pool.read(self._source, versions), len(versions))
        described = (self._describe(record, versions[record.id]) for record in records)
        for batch in batches(described, self._source.batch_size):
            erasures.save_texts(self._journal, self._source_key, batch)
            yield from batch

    def _describe(self, record: Record, version: str) -> Texts:
        site, format = self._source.site, self._source.format
        hashes = self._hashes_of_whole(record)
        if entries := format.entries and format.entries.of(record):
            hashes.update(erased_texts.hash_of_entry(each.text) for each in entries)
            hashes.add(erased_texts.hash_of_origin(self._store, record.id))
        elif body := body_of_copy(site.memories(record)):
            hashes.update(erased_texts.hash_of_entry(e.text) for e in Outline(body).entries())
        parent, owner = site.derived_from(record), self._source.owner_of(record)
        return Texts(
            self._key(record.id),
            self._key(version),
            b"".join(map(self._journal.fingerprint, hashes)),
            self._key(parent) if parent else None,
            erasures.whose(self._journal, owner, self._store) if owner else None,
        )

    def _hashes_of_whole(self, record: Record) -> set[bytes]:
        site = self._source.site
        origins = (memory.origin for memory in site.memories(record))
        hashes = erased_texts.hashes_of_record(record, site)
        return hashes.union(erased_texts.hash_of_origin(self._store, each) for each in origins)

    def _look_up(self, fingerprints: Iterable[bytes], person: bytes | None) -> list[Remembered]:
        found = [row for each in fingerprints for row in self._erased.get(each, ())]
        if not found:
            return []
        counting = {UNKNOWN, *([person] if person else self._of_source)}
        keeps_its_owner = person and self._target.format.owner and not self._target.owner
        if not keeps_its_owner:
            counting.add(self._of_target)
        if not (person or self._target.owner):
            counting.add(NAMELESS)
        return [row for row in found if row.whose in counting]

    def _judge_by_entries(self, record: Record, person: bytes | None, part: ErasedPart) -> None:
        """Leave out only the record's erased entries, unless it was erased whole."""
        format, site = self._source.format, self._source.site
        assert format.entries

        def look_up(hashes: Iterable[bytes], *meanings: erased_texts.Meaning) -> list[Remembered]:
            found = self._look_up(map(self._journal.fingerprint, hashes), person)
            return [row for row in found if row.meaning in meanings]

        entries, of_whole = format.entries.of(record), self._hashes_of_whole(record)
        old_texts = site.old_texts_by_origin(record)
        lost_entries = look_up([erased_texts.hash_of_origin(self._store, record.id)], "phrase")

        def erasures_of(entry: Entry) -> list[Remembered]:
            found = look_up([erased_texts.hash_of_entry(entry.text)], "entry")
            if entry.origin:
                hashes = erased_texts.hashes_of_listed(entry, old_texts)
                origin = erased_texts.hash_of_origin(self._store, entry.origin)
                found += look_up([*hashes, origin], "memory", "origin")
            if lost_entries:
                found += look_up(erased_texts.hashes_of_phrases(record.id, entry.text), "phrase")
            return found

        is_list = any(entry.origin for entry in entries)
        of_record = [format.content_hash(record.id, record.fields)] if is_list else of_whole
        whole = look_up(of_record, "memory", "origin")
        erased = {n: found for n, entry in enumerate(entries) if (found := erasures_of(entry))}
        trimmed = format.entries.without(record, erased.keys()) if erased and not whole else None
        if trimmed:
            part.trimmed[record.id] = trimmed.record
            is_doubtful = any(map(_are_doubtful, erased.values()))
        else:
            found = look_up(of_whole, "memory", "untrimmed", "origin")
            if not (found := found + [row for rows in erased.values() for row in rows]):
                return
            part.ids.add(record.id)
            if all(each.meaning == "untrimmed" for each in found):
                part.untrimmed.add(record.id)
            is_doubtful = _are_doubtful(found)
        if is_doubtful:
            part.doubtful.add(record.id)

    def _trim_copy(self, copy: Record, person: bytes | None, part: ErasedPart) -> None:
        """Let the other entries of a copy through, if the erased ones are sure to be found."""
        site = self._source.site
        memories = site.memories(copy)
        if not (body := body_of_copy(memories)) or memories[0].piece:
            return
        is_of_a_file = memories[0].path and not memories[0].earlier
        if copy.id in part.untrimmed and not is_of_a_file:
            return  # an erased observation may be several entries here, and so not be recognised
        outline, erased = Outline(body), {}
        for position, entry in enumerate(outline.entries()):
            fingerprint = self._journal.fingerprint(erased_texts.hash_of_entry(entry.text))
            if found := self._look_up([fingerprint], person):
                erased[position] = found
        if (rest := outline.without(erased.keys())) is None:
            part.ids.add(copy.id)
        elif trimmed := trimmed_copies.with_body(copy, rest, site):
            part.trimmed[copy.id] = trimmed
            part.ids.discard(copy.id)
        else:
            return
        part.mixed.discard(copy.id)
        part.untrimmed.discard(copy.id)
        if any(map(_are_doubtful, erased.values())):
            part.doubtful.add(copy.id)

    def _key(self, text: str) -> bytes:
        return self._journal.fingerprint(text.encode("utf-8", "surrogatepass"))


def erasures_in(store: Source, journal: Journal, pool: Pool) -> Callable[[], ErasedRecords]:
    """Return a way to look at a store that a run writes to. Most runs never need to."""
    return lambda: ErasedRecords(store, store, journal, pool)


def _are_doubtful(found: Iterable[Remembered]) -> bool:
    return all(row.whose in (UNKNOWN, NAMELESS) for row in found)
