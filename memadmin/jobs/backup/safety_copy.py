"""Saves the records that a run is about to overwrite or delete, so that they can be restored."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from memadmin.archive import names, safety_copies
from memadmin.archive.safety_copies import SafetyCopy
from memadmin.base import ownership, times
from memadmin.base.errors import BadArchive, Refused
from memadmin.jobs.session import Session
from memadmin.kinds.store import Listed, ListOptions, Source
from memadmin.model.format_parts import TableOfContents
from memadmin.model.record import Layout, Record
from memadmin.model.remains import with_summaries_of, without_references
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.filtered.rules import ErasedPart, Erasures
from memadmin.transfer.journal.job import Job
from memadmin.transfer.plan.policy import RunPolicy

# Later than this, a run that follows an unfinished one makes a copy of its own, which lasts longer.
_RESUMES_WITHIN = timedelta(days=1)
_FINISHED = ("verified", "accepted-superseded", "precopied", "undone")


def require_backup_outside(policy: RunPolicy, *stores: Source) -> None:
    """Refuse a --backup file inside one of the stores, where it would become a record."""
    if not policy.backup:
        return
    for store in stores:
        if store.holds(Path(policy.backup).resolve()):
            raise Refused(
                f"--backup names a file inside the store {store.path}; nothing was changed",
                code="nested-stores",
                hint="Choose a file outside both stores.",
            )


def is_a_folder(backup: str) -> bool:
    return backup.endswith(("/", os.sep)) or Path(backup).is_dir()


class SafetyBackup:
    """Its `save` is the runner's `Hooks.back_up`. Each copy is added to `session.safety_copies`."""

    def __init__(
        self,
        policy: RunPolicy,
        target: Source,
        job: Job,
        session: Session,
        erasures: Callable[[], Erasures],
    ) -> None:
        """`erasures` tells which of the target's records were erased elsewhere."""
        self.is_needed = False  # whether the run has something to save
        self._policy = policy
        self._target = target
        self._job = job
        self._erasures = erasures
        self._session = session
        self._place = _Place(policy, target.identity, session)

    def save(self, fingerprints: Mapping[str, bytes]) -> None:
        """Save the records with these ids. With none, it makes no file and reads nothing."""
        if self._policy.execute:
            self._session.remove_expired_safety_copies()
        erased = self._erased_among(fingerprints)
        if erased:
            fingerprints = {e: fingerprints[e] for e in fingerprints if e not in erased.ids}
        if not fingerprints:
            return
        if earlier := self._copy_of_the_run_to_resume(fingerprints):
            copy = earlier
        elif self._policy.execute:
            layout, ids = self._in_order(fingerprints.keys())
            with closing(self._session.pool.read(self._target, ids)) as records:
                watched = self._session.pool.watch(records, len(ids))
                kept = self._without_erased_text(watched, erased) if erased else watched
                copy = self._place.write(self._target, layout, kept)
        else:
            copy = self._place.planned(self._target.address, len(fingerprints))
        self._session.safety_copies.append(copy)
        self.is_needed = True

    def _erased_among(self, fingerprints: Mapping[str, bytes]) -> ErasedPart | None:
        """A sync that carries an erasure over to another store must not keep the text."""
        if not (fingerprints and (erasures := self._erasures()).are_any):
            return None
        listing = [Listed(each, fingerprints[each].hex()) for each in fingerprints]
        if self._target.format.index:  # it is saved too, and may quote any note
            everything = self._target.list(ListOptions(allows_large_tool_files=True))
            listing = [each for each in everything if not is_tool_file(each.id)]
        found = erasures.among(listing)
        trimmed = {each: rest for each, rest in found.trimmed.items() if each not in found.doubtful}
        return ErasedPart(found.ids - found.doubtful - found.mixed, trimmed)

    def _without_erased_text(
        self, records: Iterable[Record], erased: ErasedPart
    ) -> Iterator[Record]:
        """An index's line can quote its note, so it goes even if the note loses only some entries.

        It may also quote what the note said earlier, which nothing can check for erased entries.
        """
        target, index = self._target, self._target.format.index
        quoted = {*erased.ids, *erased.trimmed} if index else erased.ids
        for record in (erased.trimmed.get(e.id, e) for e in records if e.id not in erased.ids):
            rest = without_references(record, quoted, target.format) or record
            if isinstance(index, TableOfContents) and rest.id in index.ids:
                listing = target.list(ListOptions(allows_large_tool_files=True))
                linked = index.linked_among(rest, [e.id for e in listing if e.id not in quoted])
                notes = {each.id: each for each in target.read(linked)}
                rest = with_summaries_of(notes, rest, target.site, blank_others=True)
            yield rest

    def _in_order(self, ids: Collection[str]) -> tuple[Layout, list[str]]:
        """Return what a restore needs: the tables, and the records in the order to write them.

        The index and the records' embeddings are among them, or the agent would not find a memory
        that was restored.
        """
        target = self._target
        wanted = dict.fromkeys([*ids, *target.format.index_ids])
        if target.traits.remote or target.format.ids_are_paths:
            return {}, list(wanted)
        listing = target.list()
        in_order = [listed.id for listed in listing]
        if target.format.family:
            site, records = target.site, self._session.pool.read(target, in_order)
            wanted |= {each.id: None for each in records if site.derived_from(each) in ids}
        return listing.overview.layout, [each for each in in_order if each in wanted]

    def _copy_of_the_run_to_resume(self, fingerprints: Mapping[str, bytes]) -> SafetyCopy | None:
        """That copy also has what was destroyed before the interruption, so it is the way back."""
        from memadmin.archive.reader import Archive

        was_interrupted = self._job.has_run() and self._job.last_outcome() not in _FINISHED
        path = self._place.chosen_file or (self._place.newest() if was_interrupted else None)
        if not (path and path.is_file()):
            return None
        try:
            archive = Archive(path, lambda: self._place.passphrase or "")
        except BadArchive:
            return None
        with closing(archive):
            held = {
                record_id: self._fingerprint(section.read(record_id))
                for section in archive.sections
                if section.origin == self._target.identity
                for record_id in section.index.keys() & fingerprints.keys()
            }
        if held != fingerprints or archive.sealed != bool(self._place.passphrase):
            return None
        return SafetyCopy(self._target.address, archive.count, path, is_written=True)

    def _fingerprint(self, archived: Record) -> bytes:
        record = self._target.format.record(archived.id, archived.fields)
        return self._job.fingerprint(self._target.content_hash(record))


def save_all_of(store: Source, records: list[Record], policy: RunPolicy, session: Session) -> None:
    """Make a safety copy of records that are in hand. `store` says where they would be restored."""
    place = _Place(policy, store.identity, session)
    session.safety_copies.append(
        place.write(store, {}, records)
        if policy.execute
        else place.planned(store.address, len(records))
    )


class _Place:
    """Where one store's safety copy goes: the state folder, or what --backup names."""

    def __init__(self, policy: RunPolicy, identity: str, session: Session) -> None:
        self.passphrase = session.opener.seal_of_sources()
        self._source = names.part_of(identity)
        chosen = policy.backup
        self.chosen_file = Path(chosen) if chosen and not is_a_folder(chosen) else None
        self._folder = Path(chosen) if chosen else safety_copies.usual_folder()
        if self.chosen_file:
            self._folder = self.chosen_file.parent

    def newest(self) -> Path | None:
        series = names.series_of(self._source)
        path = max(self._folder.glob(f"{series}-*"), default=None)
        dated = names.parse(path.name) if path else None
        return path if dated and times.now() - dated.time < _RESUMES_WITHIN else None

    def planned(self, address: str, records: int) -> SafetyCopy:
        self._check_chosen_file()
        return SafetyCopy(address, records, self.chosen_file or self._folder, is_written=False)

    def write(self, store: Source, layout: Layout, records: Iterable[Record]) -> SafetyCopy:
        # The ciphers are slow to load, and most runs destroy nothing.
        from memadmin.archive import locks
        from memadmin.archive.drafts import FileDraft
        from memadmin.archive.packing import Packing
        from memadmin.archive.writer import ArchiveWriter, Header

        self._check_chosen_file()
        dated = names.Dated(names.series_of(self._source), times.now())
        name = names.archive_name(dated, sealed=bool(self.passphrase), compressed=False)
        path = self.chosen_file or self._folder / name
        ownership.create_folder(self._folder, ownership.to_inherit(self._folder))
        with locks.adding(self._folder):
            packing = Packing(self.passphrase, names.says_compressed(path.name))
            draft = FileDraft(path, packing, purpose="safety-copy")
            try:
                writer = ArchiveWriter(draft.write, Header(times.iso(dated.time), self._source))
                writer.begin_store(
                    store.format,
                    identity=store.identity,
                    profile=store.profile,
                    layout=layout,
                    left_out=(),
                )
                for record in records:
                    writer.add(record)
                writer.end(stable=True)
                draft.finish()
                draft.read_back().close()  # nothing is destroyed unless this can be restored
                draft.publish()
            finally:
                draft.discard()
        return SafetyCopy(store.address, writer.count, path, is_written=True)

    def _check_chosen_file(self) -> None:
        if self.chosen_file:
            from memadmin.jobs.backup.destination import check_safety_backup

            check_safety_backup(self.chosen_file, sealed=bool(self.passphrase))
