"""Makes the records for a memory that is not simply copied.

It may go back to its original, be merged with the target's list, or be kept under another name.
"""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memadmin.model import secrets
from memadmin.model.memory import Memory, Unfit
from memadmin.model.names import short_hash
from memadmin.model.originals import CONFLICT
from memadmin.model.pieces import Pieces
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin.model import MergedList, SourceMemory, Way
from memadmin.transfer.by_origin.placing import Placer, text_hash_of
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.agreement import Held
from memadmin.transfer.plan.model import Link
from memadmin.transfer.ports import Ports

_MOST_NAMES = 10  # that are tried for a version which a conflict sets aside


class Versions:
    def __init__(
        self,
        ports: Ports,
        placer: Placer,
        ready_made: dict[bytes, Record],
        policy: SyncPolicy,
        selection: Selection,
    ) -> None:
        """Each record that it makes goes into `ready_made`, by its fingerprint."""
        self._ports = ports
        self._placer = placer
        self._ready_made = ready_made
        self._policy = policy
        self._selection = selection

    def read(self, memory: SourceMemory) -> Memory | None:
        """Read the source's memory again, for its text."""
        of_twins = {each.id for twin in memory.twins for each in twin.records}
        ids = [each.id for each in memory.records if each.id not in of_twins]
        return self._placer.memory_in(self._ports.pool.read(self._ports.source, ids), memory.origin)

    def aim_at_row(self, memory: SourceMemory, original_id: str) -> None:
        """Have an edited copy change only the text of its original, if the target allows it."""
        if (ours := self.read(memory)) and not ours.raw:
            for original in self._ports.pool.read(self._ports.target, [original_id]):
                self._aim(memory, self._placer.with_text(original, ours.first_text))
                keeps_it = self._placer.target_format.keeps_originals
                memory.misses_original = keeps_it and not memory.aims_at_original

    def aim_at_file(self, memory: SourceMemory, original_id: str) -> None:
        """Have the copy of a file go back to that file, wherever other copies are put."""
        if ours := self.read(memory):
            self._aim(memory, self._placer.in_place_of(original_id, ours))

    def merged(
        self, memory: SourceMemory, base: Sequence[bytes] | None, theirs: Sequence[Link]
    ) -> MergedList | None:
        ours = self.read(memory) if memory.entries is not None else None
        lists = ours and self._placer.lists_for(ours)
        if not (ours and lists) or (base is None and not lists.unites_strangers):
            return None
        records = list(self._ports.pool.read(self._ports.target, [e.target_id for e in theirs]))
        if (other := self._only_memory_in(records)) is None or other.raw:
            return None
        fingerprint = self._ports.job.fingerprint
        text, clashes = lists.merge(base or (), ours.first_text, other.first_text, fingerprint)
        merged = _with_text(ours, text)
        original = None
        if memory.aims_at_original or not (other.marked or other.path):
            original = self._placer.with_text(records[0], text)
            original = original or self._placer.in_place_of(records[0].id, merged)
        ways = [self._way([original])] if original else self._ways(merged)
        is_ours, is_theirs = text == ours.first_text, text == other.first_text
        return MergedList(ways, bool(original), is_ours, is_theirs, clashes) if ways else None

    def renamed(self, memory: SourceMemory) -> Iterator[SourceMemory]:
        if (ours := self.read(memory)) is None:
            return
        # The names depend on the text alone, so that every machine chooses the same one.
        key = text_hash_of(ours).hex()
        for _ in range(_MOST_NAMES):
            key = short_hash(key)
            if renamed := self._with_ending(memory, ours, CONFLICT + key):
                yield renamed

    def is_in(self, theirs: Sequence[Link], renamed: SourceMemory) -> bool:
        records = self._ports.pool.read(self._ports.target, [each.target_id for each in theirs])
        other = self._only_memory_in(records)
        return other is not None and text_hash_of(other) == renamed.text_hash

    def _with_ending(self, memory: SourceMemory, ours: Memory, ending: str) -> SourceMemory | None:
        if ours.path is None:
            renamed = replace(ours, origin=ours.origin + ending, name=ours.name + ending)
        else:
            stem, extension = posixpath.splitext(ours.path)
            path = stem + ending + extension
            renamed = replace(ours, origin=path, name=path, path=path)
        if not (ways := self._ways(renamed)):
            return None
        label = memory.label._replace(name=renamed.name)
        return SourceMemory(
            renamed.origin,
            renamed.name,
            label,
            (),
            memory.fingerprint,
            ways,
            text_hash=text_hash_of(ours),
            summary=memory.summary,
        )

    def are_held_back(self, theirs: Sequence[Link]) -> bool:
        placer, policy = self._placer, self._policy
        records = list(self._ports.pool.read(self._ports.target, [e.target_id for e in theirs]))
        if policy.secrets in ("withhold", "skip") and any(map(secrets.kinds_in, records)):
            return True
        # The other store may know the memory by another name, and under another owner.
        selection = replace(self._selection.for_any_owner, include=(), exclude=())
        if not all(selection.picks(placer.target_format.label(each)) for each in records):
            return True
        if (memory := self._only_memory_in(records)) is None:
            return False
        if policy.private == "skip" and memory.is_private:
            return True
        ways = placer.source.places(memory)
        return not placer.same_format and all(isinstance(way, Unfit) for way in ways)

    def _only_memory_in(self, records: Iterable[Record]) -> Memory | None:
        pieces = Pieces()
        parts = ((part, each.id) for each in records for part in self._placer.target.memories(each))
        found = [whole.memory for part in parts if (whole := pieces.add(*part))]
        return found[0] if len(found) == 1 else None

    def _aim(self, memory: SourceMemory, original: Record | None) -> None:
        if original:
            memory.ways, memory.aims_at_original = [self._way([original])], True

    def _ways(self, memory: Memory) -> list[Way]:
        return [self._way(way) for way in self._placer.ways(memory) if not isinstance(way, Unfit)]

    def _way(self, records: Iterable[Record]) -> Way:
        way = []
        for record in records:
            fingerprint = self._ports.job.fingerprint(bytes.fromhex(record.version))
            self._ready_made[fingerprint] = record
            way.append(Held("" if self._placer.target_assigns_ids else record.id, fingerprint))
        return tuple(way)


def _with_text(memory: Memory, text: str) -> Memory:
    """A file that was made from a record keeps its front matter."""
    if memory.earlier is None:
        return replace(memory, text=text)
    front_matter = memory.text.removesuffix(memory.earlier.text)
    return replace(memory, text=front_matter + text, earlier=memory.earlier._replace(text=text))
