"""One store in a hub. Its records are the files that have arrived whole, as the logs tell."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from memadmin.base import times
from memadmin.base.errors import MemadminError, NotVerified, Temporary
from memadmin.base.words import count, some
from memadmin.hub import conflicts, matching
from memadmin.hub.conflicts import Choice, Rival
from memadmin.hub.encoding import Encoding
from memadmin.hub.folder import HubFolder
from memadmin.hub.history import (
    Content,
    File,
    Version,
    file_of,
    hash_of,
    joined,
    key_of,
    outcome,
    successor,
)
from memadmin.hub.logs import Writer
from memadmin.kinds.shared.files.format import bytes_of
from memadmin.kinds.store import (
    CHANGED_MEANWHILE,
    Erasing,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Source,
    Store,
    Stored,
)
from memadmin.model.carriers import original_of_conflict_copy
from memadmin.model.format import Format, Site
from memadmin.model.marks import is_safe_path
from memadmin.model.overview import Overview
from memadmin.model.record import Layout, Record
from memadmin.model.traits import Traits

# A conflict copy that no log vouches for is taken to be whole once it has not changed for so long.
WHOLE_AFTER = timedelta(minutes=1)
_SET_ASIDE = {"set aside": 1}  # the clock of a version that a conflict has left under a new name


class HubConflict(NamedTuple):
    record_id: str
    choice: Choice | None  # None if it is not settled
    kept_as: Sequence[str] = ()


class HubStore(Store):
    traits = Traits(logs_versions=True)
    takes_only_some = True
    path: Path

    def __init__(
        self, address: str, name: str, format: Format, folder: HubFolder, writer: Writer
    ) -> None:
        self.address = address
        self.profile = name
        self.format = format
        self.path = folder.path
        self.exists = folder.exists
        self.erasing = Erasing(self._out_of_reach, self._wipe_deleted)
        self._folder = folder
        self._encoding = Encoding(format)
        self._writer = writer
        self._choice: Choice | None = "both"  # a search or an erasure must see every version
        self._is_caught_up = False  # from `catch_up` until the next write of a record
        # What the last look has shown, and what that was worked out from.
        self._basis: tuple[object, ...] = ()
        self._records: dict[str, Record] = {}
        self._conflicts: list[HubConflict] = []
        self._settled: dict[str, File] = {}  # changes that end conflicts, and are not written yet

    @property
    def identity(self) -> str:
        return self.address

    @property
    def site(self) -> Site:
        return Site(self.format, find=lambda record_id: self._records.get(record_id))

    def catch_up(
        self, other: Source, choice: Choice | None, *, may_change: bool, gives_up: bool
    ) -> list[HubConflict]:
        """Take in what the carrier has brought, before a sync with the `other` store.

        What the hub has lost is taken from that store, if it has exactly that content. With
        `gives_up`, the rest of it is no longer waited for. The sync's listings show the hub as it
        is now, until the sync writes to it or asks it to look again.
        """
        self._choice, folder = choice, self._folder
        folder.look()
        if self._missing() and (folder.has_logs or gives_up):
            records = other.read([listed.id for listed in other.list()])
            files = {hash_of(bytes_of(f)): f for f in map(self._encoding.file_of, records)}
            folder.contents |= {each: files[each] for each in self._missing() if each in files}
        if gives_up:
            folder.given_up |= self._missing().keys()
        self._work_out_records()
        conflicts = self._conflicts
        if may_change:
            self._change({})
        self._is_caught_up = True
        return conflicts

    def has_had(self, record: Record) -> bool:
        """Whether the logs know of this very version of a record, though it may be gone now."""
        file = self._folder.history.get(key_of(self._encoding.name_of(record.id)))
        return file is not None and file.knows(hash_of(bytes_of(self._encoding.file_of(record))))

    def keep_notes(self) -> None:
        """Remember what the logs have said, without changing the hub."""
        self._folder.keep_notes()

    def _scan(self, options: ListOptions) -> Scan:
        if options.looks_again or not self._is_caught_up:
            self._folder.look()
        self._work_out_records()
        yield from map(Listed.of, list(self._records.values()))
        return Overview(self._folder.layout)

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        return (self._records[each] for each in ids if each in self._records)

    def prepare(self, layout: Layout) -> None:
        if layout and not self.format.ids_are_paths and self.format.is_valid_layout(layout):
            self._folder.layout = layout

    def obstacle(self, record: Record) -> str | None:
        is_safe = is_safe_path(self._encoding.name_of(record.id))
        return None if is_safe else "a hub holds no file of that name"

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        return self._put(records, lambda each: each.id not in self._records)

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected]:
        return self._put(records, lambda each: any(map(only_if, self.read([each.id]))))

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        doomed = {each.id: None for each in self.read(ids) if only_if(each)}
        self._change(doomed)
        yield from (each in doomed and each not in self._records for each in ids)

    def close(self) -> None:
        self._folder.close()

    # Reading

    def _rivals(self, file: File) -> list[Version]:
        return matching.rivals_in(file, writer=self._writer.name, ignoring=self._folder.given_up)

    def _missing(self) -> dict[str, str]:
        """Return the name of each file whose latest content is not in hand, by that hash."""
        return {
            version.hash: file.name
            for file in self._folder.history.values()
            for version in self._rivals(file)
            if file.name and version.hash not in self._folder.contents
        }

    def _work_out_records(self) -> None:
        folder = self._folder
        basis = folder.history, folder.on_disk, folder.given_up, self._choice, self._writer.name
        if basis == self._basis:
            return
        self._basis = ()
        self._require_all_arrived()
        self._records, self._conflicts, self._settled = {}, [], {}
        for file in self._folder.history.values():
            rivals = [Rival(each, self._record_of(file, each)) for each in self._rivals(file)]
            if len(rivals) > 1:
                self._settle(file, rivals)
            elif rivals:
                self._records[rivals[0].record.id] = rivals[0].record
        self._basis = basis

    def _record_of(self, file: File, version: Version) -> Record:
        name = file.name or ""
        if record := self._encoding.record_of(name, self._folder.contents[version.hash]):
            return record
        raise MemadminError(
            f"{self.path / name} does not hold a record of {self.format.name}",
            code="not-understood",
            hint="Upgrade memadmin on this machine.",
        )

    def _require_all_arrived(self) -> None:
        """Until then the whole store waits, since its files belong together."""
        folder = self._folder
        unknown = matching.match(folder.history, folder.on_disk).unknown
        if unknown and all(map(original_of_conflict_copy, unknown)):
            self._take_in_conflict_copies(unknown)
        elif unknown:
            raise Temporary(
                f"{count(len(unknown), 'file')} in {self.path} may not be whole yet: "
                + some(unknown),
                code="still-arriving",
                hint="Run this again once the hub has arrived. If you edited such a file in the "
                "hub, move it out, and make that edit in the agent's own store.",
            )
        if missing := sorted(set(self._missing().values())):
            raise Temporary(
                f"{count(len(missing), 'file')} did not reach {self.path} yet: {some(missing)}",
                code="still-arriving",
                hint="Run this again once the hub has arrived. If a file is lost, a sync on the "
                "machine that wrote it puts it back. Failing that, sync with --recreate.",
            )

    def _take_in_conflict_copies(self, names: Sequence[str]) -> None:
        """Make each a rival of its original, though no log says who wrote it."""
        folder = self._folder
        for name in names:
            original, content_hash = str(original_of_conflict_copy(name)), folder.on_disk[name]
            modified = times.parse_time(folder.contents[content_hash]["modified"]) or times.now()
            if abs(times.now() - modified) < WHOLE_AFTER:
                raise NotVerified(
                    f"{self.path / name} is a conflict copy that may not be whole yet",
                    code="conflicts",
                    hint="In a minute, run this again. --on-conflict both keeps both versions.",
                )
            version = Version(Content(content_hash), {f"copy {content_hash[:12]}": 1})
            folder.history = joined(folder.history, {key_of(original): File(original, (version,))})

    def _settle(self, file: File, rivals: Sequence[Rival]) -> None:
        record_id = rivals[0].record.id
        settled = conflicts.settle(rivals, self._choice, self._encoding, writer=self._writer.name)
        if not settled:
            self._records[record_id] = rivals[0].record
            self._conflicts.append(HubConflict(record_id, None))
            return
        version = outcome(self._in_hand(settled.record), file.versions, writer=self._writer.name)
        self._add_settled(settled.record, version)
        for record in settled.set_aside:
            known = self._folder.history.get(key_of(self._encoding.name_of(record.id)))
            if not known:
                self._add_settled(record, Version(self._in_hand(record), _SET_ASIDE))
            elif not known.name:
                content = self._in_hand(record)
                again = successor(content, known.versions, beside=(), writer=self._writer.name)
                self._add_settled(record, again)
        if settled.choice:
            kept_as = [each.id for each in settled.set_aside]
            self._conflicts.append(HubConflict(record_id, settled.choice, kept_as))

    def _add_settled(self, record: Record, version: Version) -> None:
        name = self._encoding.name_of(record.id)
        self._records[record.id] = record
        self._settled[key_of(name)] = File(name, (version,))

    # Writing

    def _in_hand(self, record: Record) -> Content:
        file = self._encoding.file_of(record)
        content = self._encoding.content_of(record, file)
        self._folder.contents[content.hash] = file
        return content

    def _put(
        self, records: Sequence[Record], may_write: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected]:
        allowed = {each.id: each for each in records if may_write(each) and not self.obstacle(each)}
        self._change(allowed)
        for record in records:
            now = self._records.get(record.id) if record.id in allowed else None
            is_stored = now and now.version == self.format.record(record.id, record.fields).version
            yield Stored(record) if is_stored else Rejected(CHANGED_MEANWHILE)

    def _change(self, records: Mapping[str, Record | None]) -> None:
        """Write records by their ids. None deletes one."""
        self._is_caught_up = False
        self._writer.take_a_name()
        writer = self._writer.name
        self._work_out_records()
        if self._settled or not records:
            self._folder.change(self._settled, writer=writer)
        if records:
            intended = dict(self._next_version(*each) for each in records.items())
            self._folder.change(intended, writer=writer)
        self._work_out_records()

    def _next_version(self, record_id: str, record: Record | None) -> tuple[str, File]:
        """It replaces what this machine has been working with, and no rival of that."""
        name = self._encoding.name_of(record_id)
        file = self._folder.history.get(key_of(name), File(name, ()))
        rival_hashes = {each.hash for each in self._rivals(file)[1:]}
        beside = [
            each
            for each in file.versions
            if each.hash in rival_hashes
            or (each.hash in self._folder.given_up and each.writer != self._writer.name)
        ]
        replaced = [each for each in file.versions if each not in beside]
        content = self._in_hand(record) if record else None
        version = successor(content, replaced, beside=beside, writer=self._writer.name)
        return key_of(name), file_of(name, [version])

    def _wipe_deleted(self) -> None:
        if self._folder.exists:
            self._writer.take_a_name()
            self._folder.remove_drafts()
            self._folder.change({}, writer=self._writer.name)
            self._folder.drop_logs_with_deleted_names(writer=self._writer.name)

    def _out_of_reach(self) -> Iterator[str]:
        yield (
            f"The program that carries {self.path.parent} may keep earlier versions of its files. "
            "The other machines keep their copies until they sync with --delete. Erase there too."
        )
