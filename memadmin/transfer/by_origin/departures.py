"""Looks for another reason than their deletion why agreed memories have left a store.

They may have been moved, or the store may have been put back from a backup. Finding out takes
reads, so it is done only when asked.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from memadmin.kinds.store import Source
from memadmin.model.originals import CONFLICT
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin import conflicts
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.lost_stores import Lost, WentBack
from memadmin.transfer.by_origin.model import SourceMemory, SourceView
from memadmin.transfer.by_origin.placing import text_hash_of
from memadmin.transfer.plan.agreement import Agreement, fingerprints_of
from memadmin.transfer.ports import Ports

Ids = Mapping[str, Sequence[str]]  # of each memory's records, by its origin


class Departures:
    def __init__(
        self,
        ports: Ports,
        journal: Mapping[str, Agreement],
        source: SourceView,
        holdings: Holdings,
        selection: Selection,
    ) -> None:
        self._ports = ports
        self._journal = journal
        self._source = source
        self._holdings = holdings
        self._selection = selection
        self._indexes = {*ports.source.format.index_ids, *ports.target.format.index_ids}

    def count_moved(self) -> int:
        """How many of the memories that have left the source are still there, by another name."""
        return len(self._moves)

    def were_moved(self, lost: Lost) -> bool:
        """Whether a store that seems lost has most of its agreed texts under other names."""
        if lost.role == "source":
            return self.count_moved() * 2 > lost.memories
        unknown = {each.target_id: [each.target_id] for each in self._holdings.unknown()}
        agreed = {
            origin: [record.id for record in each.source.records]
            for origin, each in self._journal.items()
            if origin in self._source.unchanged or origin in self._source.read
        }
        moves = self._same_texts(self._ports.source, agreed, self._ports.target, unknown)
        return len(moves) * 2 > lost.memories

    def went_back(self) -> WentBack | None:
        """Look for a deleted or replaced memory that is back in the source, while others left."""
        store = self._ports.source
        if store.traits.logs_versions or not self._departed:
            return None
        if store.traits.assigns_ids and self._has_kept_its_ids():
            return None
        if store.format.edit_changes_id and len(self._departed) <= len(self._new):
            return None  # an entry may have got its earlier wording back
        returned = (each for each in self._returned() if each.origin not in self.chosen_versions)
        back = [*returned, *self._deleted_before()]
        if not back:
            return None
        missing = [each for each in self._departed if each not in self._moves]
        moved_back = set(self._moves.values())
        names = sorted(each.label.name for each in back if each.origin not in moved_back)
        return WentBack(names, missing) if names and missing else None

    @cached_property
    def chosen_versions(self) -> set[str]:
        """The origins whose owner has given their name to a version that a conflict set aside."""
        if not any(CONFLICT in each for each in self._journal.keys() - self._source.unchanged):
            return set()
        return {new for old, new in self._moves_to(self._returned()).items() if CONFLICT in old}

    def _has_kept_its_ids(self) -> bool:
        """A store that assigns ids gives a new one to each record that it is filled with again."""
        kept = [True] if self._source.unchanged else []
        for origin, memory in self._source.read.items():
            before = self._journal[origin].source.records if origin in self._journal else ()
            if fingerprints_of(before) == fingerprints_of(memory.records):
                kept.append({each.id for each in before} == {each.id for each in memory.records})
        return bool(kept) and all(kept)

    @cached_property
    def _departed(self) -> Ids:
        """The copies of the memories that have left the source since the last sync."""
        source, links = self._source, self._holdings.records_of
        left = self._journal.keys() - source.unchanged - source.read.keys() - source.held_back
        departed = {}
        for origin in sorted(left - self._indexes):
            agreed = self._journal[origin]
            is_sure = agreed.source.standing == "agreed" and not agreed.under_way
            if is_sure and self._selection.picks(agreed.source.label):
                departed[origin] = [e.target_id for copy in agreed.copies for e in links(copy)]
        return {origin: ids for origin, ids in departed.items() if ids}

    @cached_property
    def _new(self) -> list[SourceMemory]:
        read = self._source.read
        return [read[each] for each in sorted(read.keys() - self._journal.keys() - self._indexes)]

    @cached_property
    def _moves(self) -> dict[str, str]:
        return self._moves_to(self._new)

    def _moves_to(self, memories: Iterable[SourceMemory]) -> dict[str, str]:
        """The new origin of each memory that was moved to one of these, by its old one."""
        new = {each.origin: [record.id for record in each.records] for each in memories}
        return self._same_texts(self._ports.target, self._departed, self._ports.source, new)

    def _returned(self) -> Iterable[SourceMemory]:
        """A list is no evidence: it goes back whenever its latest entry is removed."""
        for origin, memory in self._source.read.items():
            if memory.entries is not None or origin in self._indexes:
                continue
            agreed = self._journal.get(origin)
            if agreed and conflicts.change_of(agreed.source, memory.now()) == "returned":
                yield memory

    def _deleted_before(self) -> list[SourceMemory]:
        source, target = self._ports.source, self._ports.target
        if not self._new or source.format is not target.format:
            return []
        records = [record for each in self._new for record in each.records]
        carried = self._ports.job.agreements.carried(fingerprints_of(records))
        ids = {each.id for each in records if each.fingerprint in carried}
        if target.has_had:
            read = self._ports.pool.read(source, [each.id for each in records])
            ids.update(each.id for each in read if target.has_had(each))
        ids -= self._holdings.links.keys()
        return [each for each in self._new if any(record.id in ids for record in each.records)]

    def _same_texts(self, one: Source, ours: Ids, other: Source, theirs: Ids) -> dict[str, str]:
        """Pair memories of two stores that have the same text, each at most once."""
        if not (ours and theirs):
            return {}
        waiting: dict[tuple[bytes, ...], list[str]] = {}
        for origin, text in self._texts(other, theirs).items():
            waiting.setdefault(text, []).append(origin)
        texts = self._texts(one, ours)
        return {origin: waiting[text].pop() for origin, text in texts.items() if waiting.get(text)}

    def _texts(self, store: Source, ids: Ids) -> dict[str, tuple[bytes, ...]]:
        """A record that holds several memories tells nothing about one of them."""
        times = Counter(each for some in ids.values() for each in some)
        wanted = [each for each in times if each and times[each] == 1]
        hashes = {
            record.id: text_hash_of(inside[0])
            for record in self._ports.pool.read(store, wanted)
            if len(inside := store.site.memories(record)) == 1
        }
        return {
            origin: tuple(hashes[each] for each in some)
            for origin, some in ids.items()
            if some and all(each in hashes for each in some)
        }
