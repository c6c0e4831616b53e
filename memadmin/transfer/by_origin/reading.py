"""Turns the source's records into the memories that a sync decides about."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import datetime

from memadmin.model import marks, old_copies, secrets
from memadmin.model.memory import LeftOut, Memory, Unfit, Vacant
from memadmin.model.old_copies import OldText
from memadmin.model.pieces import Pieces, Whole
from memadmin.model.record import Label, Record
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin.model import (
    SourceMemory,
    SourceView,
    Way,
)
from memadmin.transfer.by_origin.old_copies import FindOldCopy
from memadmin.transfer.by_origin.placing import Placer, content_hash_of, text_hash_of
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.agreement import Agreement, Held, fingerprints_of
from memadmin.transfer.plan.model import EMBEDDING_LEFT_OUT, Item, Note

# The records that fit in this much memory are kept until they are written. The others are made
# again then, which costs a second read of the source.
KEPT_BYTES = 40 << 20
_OVERHEAD_BYTES = 600


def unchanged_origins(
    journal: Mapping[str, Agreement], records: Mapping[str, Item], *, but_not: Set[str]
) -> set[str]:
    """Return the origins whose source records need no reading, since they are as they were."""
    changed = {
        origin
        for origin, agreed in journal.items()
        if origin in but_not or not _is_unchanged(agreed, records)
    }
    in_doubt = {record.id for origin in changed for record in journal[origin].source.records}
    return {
        origin
        for origin, agreed in journal.items()
        if origin not in changed
        and (not in_doubt or in_doubt.isdisjoint(record.id for record in agreed.source.records))
    }


def _is_unchanged(agreed: Agreement, records: Mapping[str, Item]) -> bool:
    for record_id, _, version in agreed.source.records:
        listed = records.get(record_id)
        if listed is None or listed.version != version:
            return False
    has_a_copy = agreed.target.standing != "absent"
    return agreed.source.standing == "agreed" and has_a_copy and not agreed.under_way


class SourceMemories:
    """Takes in the records that had to be read, and builds the view of the source."""

    def __init__(
        self,
        placer: Placer,
        policy: SyncPolicy,
        journal: Mapping[str, Agreement],
        records: Mapping[str, Item],
        *,
        unchanged: set[str],
        find_old_copy: FindOldCopy | None,
        fingerprint: Callable[[bytes], bytes],
        obstacle: Callable[[Record, Sequence[str]], str | None],
        now: datetime,
    ) -> None:
        self._placer = placer
        self._policy = policy
        self._journal = journal
        self._records = records
        self._find_old_copy = find_old_copy
        self._fingerprint = fingerprint
        self._obstacle = obstacle
        self._now = now
        self._view = SourceView(unchanged=unchanged)
        self._pieces = Pieces()
        self._room = KEPT_BYTES
        self._read_every_run: set[str] = set()  # ids of records whose fate can change by itself
        self._unreadable: set[str] = set()  # ids of records that may hold more than was read
        self._held_ids: set[str] = set()  # ids of the records of the memories that are held back

    def add(self, record: Record, secret_kinds: Sequence[str]) -> None:
        """`secret_kinds` are those of the whole record, if --secrets withhold applies."""
        if self._placer.travels_whole(record):
            self._add_whole(record, secret_kinds)
            return
        parts = list(self._placer.source.read(record))
        old_texts = self._placer.source.old_texts_by_origin(record) if self._find_old_copy else {}
        for part in parts:
            if isinstance(part, Unfit):
                self._unreadable.add(record.id)
                self._note(Note("unfit", *part), [record.id])
            elif not isinstance(part, Memory):
                self._view.notes.append(Note("leftOut", *part))
            elif whole := self._pieces.add(part, record.id):
                texts = old_texts.get(part.origin, ())
                self._add_memory(whole, record, texts, is_shared=len(parts) > 1)

    @property
    def held_ids(self) -> Set[str]:
        """The ids of the records so far whose memories do not reach the target."""
        return self._held_ids | self._unreadable

    def add_missing(self, record_id: str) -> None:
        """Take note of a listed record that could not be read."""
        self._unreadable.add(record_id)

    def claimed_again(self) -> list[str]:
        """Return the unread records whose origin a record that was read has too. Read them next."""
        view = self._view
        origins = view.unchanged & view.read.keys()
        ids = {record.id for origin in origins for record in self._journal[origin].source.records}
        for origin in list(view.unchanged) if ids else ():
            if any(record.id in ids for record in self._journal[origin].source.records):
                view.unchanged.remove(origin)
        return sorted(ids)

    def view(self, held_back: Set[str], left_out: Set[str]) -> SourceView:
        """`left_out` has the names that the listing could not enter, such as symbolic links."""
        view = self._view
        for whole, unfit in self._pieces.incomplete():
            if whole.memory.origin not in view.read and whole.memory.origin not in view.unchanged:
                self._hold_back(whole.memory.origin, whole.record_ids)
                view.notes.append(Note("unfit", *unfit))
        for memory in view.read.values():
            if any(record.id in self._read_every_run for record in memory.records):
                memory.records = tuple(record._replace(version="") for record in memory.records)
        unseen = self._unreadable.union(held_back, left_out)
        for origin in self._journal.keys() - view.unchanged - view.read.keys():
            records = self._journal[origin].source.records
            if any(
                _is_within(record.id, unseen) for record in records
            ) or not self._held_ids.isdisjoint(
                record.id for record in records if not self._journal[origin].source.is_shared
            ):
                view.held_back.add(origin)
        view.held_back -= view.read.keys() | view.unchanged
        view.is_complete = not view.held_back and all(map(is_tool_file, unseen))
        if self._placer.same_format:
            view.lacks_record = lambda each: not (each in self._records or _is_within(each, unseen))
        return view

    def _add_whole(self, record: Record, secret_kinds: Sequence[str]) -> None:
        placer = self._placer
        may_be_emptied = placer.source_format.ids_are_paths and not self._policy.only_creates
        must_look_inside = (
            placer.source_format.has_expiry
            or placer.target_format.index_ids
            or placer.source_format.lists
            or self._policy.private == "skip"
            or self._policy.refuses_private
            or marks.may_be_in(record)
        )
        parts = list(placer.source.read(record)) if must_look_inside or may_be_emptied else []
        if may_be_emptied and self._is_cut_to_nothing(record, parts):
            self._view.notes.append(Note("leftOut", record.id, "empty"))
            return
        inside = [part for part in parts if isinstance(part, Memory)] if must_look_inside else []
        label = placer.source_format.label(record)
        for each in inside:
            if not self._is_wanted(each, record.id, label, [record.id]):
                return
        if self._held_ids and placer.source.derived_from(record) in self._held_ids:
            self._hold_back(record.id, [record.id])
            self._note(Note("leftOut", record.id, EMBEDDING_LEFT_OUT), [record.id])
            return
        if self._withholds(secret_kinds, record.id, label.name, [record.id]):
            return
        copy = placer.whole(record)
        if ways := self._ways(record.id, label.name, [record.id], [[copy]]):
            records = self._source_records([record.id])
            memory = SourceMemory(
                record.id, label.name, label, records, records[0].fingerprint, ways
            )
            if len(inside) == 1 and inside[0].marked and not inside[0].piece:
                _add_clues(memory, inside[0])  # it may be on its way back to its original
            memory.summary = placer.summary(inside[0]) if inside else ""
            memory.entries = self._entries(inside[0]) if len(inside) == 1 else None
            self._take(memory)

    def _add_memory(
        self, whole: Whole, record: Record, old_texts: Sequence[OldText], *, is_shared: bool
    ) -> None:
        original, placer = whole.memory, self._placer
        origin, ids = placer.origin_in_pair(original), whole.record_ids
        label = placer.source_format.label(record)
        if not self._is_wanted(original, origin, label, ids):
            return
        kinds = secrets.kinds_in_memory(original) if self._policy.secrets == "withhold" else ()
        if self._withholds(kinds, origin, label.name, ids):
            return
        if not (ways := self._ways(origin, label.name, ids, placer.ways(original))):
            return
        records = self._source_records(ids)
        memory = SourceMemory(
            origin,
            original.name,
            label,
            records,
            self._fingerprint(content_hash_of(original)),
            ways,
            summary=placer.summary(original),
            is_shared=is_shared,
            entries=self._entries(original),
        )
        _add_clues(memory, original)
        # An old copy in Agent Memory looks like any other memory there.
        memory.may_be_unmarked_copy = bool(old_copies.key_in(record.id)) or (
            placer.source_assigns_ids and not original.marked
        )
        self._add_old_copies(memory, old_texts)
        self._take(memory)
        self._view.rebuilt.add(origin)
        if lost_fields := placer.target_format.lost_fields:
            self._view.lost_fields.update(lost_fields(original))

    def _take(self, memory: SourceMemory) -> None:
        """Several records can claim one origin, as when two machines have written at once."""
        first = self._view.read.setdefault(memory.origin, memory)
        if first is not memory:
            if all(each.text_hash != memory.text_hash for each in (first, *first.twins)):
                first.twins = [*first.twins, memory]
            first.records += memory.records

    def _is_cut_to_nothing(self, record: Record, parts: Iterable[Memory | LeftOut | Unfit]) -> bool:
        """An empty file is no memory, unless the stores agreed on it when it was empty."""
        if not any(isinstance(part, Vacant) for part in parts):
            return False
        agreed = self._journal.get(record.id)
        now = fingerprints_of(self._source_records([record.id]))
        return not (agreed and fingerprints_of(agreed.source.records) == now)

    def _entries(self, memory: Memory) -> tuple[bytes, ...] | None:
        lists = self._placer.lists_for(memory)
        return lists and lists.entries(memory.first_text, self._fingerprint)

    def _add_old_copies(self, memory: SourceMemory, old_texts: Sequence[OldText]) -> None:
        if self._find_old_copy and old_texts:
            found = [self._find_old_copy(each) for each in old_texts]
            memory.old_copies = tuple(dict.fromkeys(filter(None, found)))
            memory.has_all_old_copies = all(found)
            # A memory that shares its record is named by its position, which may have moved since.
            memory.old_name = None if "#" in old_texts[0].name else old_texts[0].name

    def _is_wanted(
        self, memory: Memory, origin: str, label: Label, record_ids: Sequence[str]
    ) -> bool:
        """Apply --include-expired and --private. An expired memory counts as gone."""
        policy = self._policy
        if memory.expires:
            self._read_every_run.update(record_ids)
            if memory.has_expired(self._now) and not policy.include_expired:
                self._view.notes.append(Note("expired", label.name, "it has expired"))
                return False
        if memory.is_private:
            self._read_every_run.update(record_ids)
            is_screened = policy.screens_one_kind or not self._placer.same_format
            if policy.private == "skip" or is_screened:
                self._view.notes.append(Note("private", label.name, "it has a privacy marker"))
            if policy.private == "skip":
                self._hold_back(origin, record_ids)
                return False
        return True

    def _withholds(self, kinds: Sequence[str], origin: str, name: str, ids: Sequence[str]) -> bool:
        """Apply --secrets withhold. An earlier copy stays as it is."""
        if not kinds:
            return False
        self._hold_back(origin, ids)
        self._note(Note("withheld", name, secrets.as_reason(kinds)), ids)
        return True

    def _ways(
        self,
        origin: str,
        name: str,
        record_ids: Sequence[str],
        offered: Iterable[Sequence[Record] | Unfit],
    ) -> list[Way]:
        """Return the ways that the target can take. If there is none, say why."""
        ways, reason = [], "the target has no place for it"
        for way in offered:
            if isinstance(way, Unfit):
                reason = way.reason
            elif obstacle := next(filter(None, (self._obstacle(e, record_ids) for e in way)), None):
                reason = obstacle
            else:
                ways.append(tuple(map(self._copy, way)))
                if len(ways) == 1:
                    self._keep_if_there_is_room(ways[0], way)
        if not ways:
            self._hold_back(origin, record_ids)
            self._note(Note("unfit", name, reason), record_ids)
        return ways

    def _keep_if_there_is_room(self, way: Way, records: Sequence[Record]) -> None:
        for copy, record in zip(way, records, strict=True):
            self._room -= record.size() + _OVERHEAD_BYTES
            if self._room > 0:
                self._view.placed[copy.fingerprint] = record

    def _hold_back(self, origin: str, record_ids: Iterable[str]) -> None:
        self._view.held_back.add(origin)
        self._held_ids.update(record_ids)

    def _note(self, note: Note, record_ids: Iterable[str]) -> None:
        self._view.notes.append(note)
        self._read_every_run.update(record_ids)

    def _copy(self, record: Record) -> Held:
        target_id = "" if self._placer.target_assigns_ids else record.id
        return Held(target_id, self._fingerprint(bytes.fromhex(record.version)))

    def _source_records(self, record_ids: Iterable[str]) -> tuple[Held, ...]:
        listed = (self._records[each] for each in record_ids)
        return tuple(Held(each.id, each.fingerprint or b"", each.version) for each in listed)


def _add_clues(memory: SourceMemory, original: Memory) -> None:
    """Note what a copy of the memory, or its original, can be recognised by."""
    memory.text_hash = text_hash_of(original)
    memory.first_origin = original.first_origin
    memory.is_marked = original.marked


def _is_within(path: str, names: Set[str]) -> bool:
    """Whether a path is one of these names, or lies in a folder that is."""
    while path and path not in names:
        path = path.rpartition("/")[0]
    return bool(path)
