"""Gives the target's records for a source memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from memadmin.model.format import Site
from memadmin.model.format_parts import TableOfContents
from memadmin.model.lists import Lists
from memadmin.model.memory import Memory, Unfit
from memadmin.model.owner import Owner
from memadmin.model.pieces import Pieces
from memadmin.model.record import Record, digest
from memadmin.model.spellings import Spellings


class Placer:
    def __init__(
        self,
        source: Site,
        target: Site,
        *,
        spellings: Spellings,
        own_indexes: Set[str],
        source_owner: Owner | None,
        source_assigns_ids: bool,
        target_assigns_ids: bool,
    ) -> None:
        """`own_indexes` has the ids of the target's indexes that are no copy of the source's."""
        self.source, self.source_format = source, source.format
        self.target, self.target_format = target, target.format
        self.same_format = self.source_format is self.target_format
        self.source_assigns_ids = source_assigns_ids
        self.target_assigns_ids = target_assigns_ids
        self._source_owner = source_owner  # of all its memories, if it is one person's store
        self._spellings = spellings
        self.own_indexes = own_indexes
        self._latest: tuple[Record | None, Mapping[str, Sequence[Memory]]] = None, {}

    def travels_whole(self, record: Record) -> bool:
        return (
            self.same_format
            and record.id not in self.own_indexes
            and self.target.moved_from(self.source, record) is not None
        )

    def origin_in_pair(self, memory: Memory) -> str:
        """Between two stores of many people, each may have their own copy of one original."""
        sites = self.source, self.target
        have_many = all(each.format.owner and not each.partition for each in sites)
        return memory.owners_origin if have_many else memory.origin

    def whole(self, record: Record) -> Record:
        """Return a record of the target's own kind, with the hash of its content as its version."""
        record = self.target.moved_from(self.source, record) or record
        return self.target_format.record(self._spellings.theirs(record.id), record.fields)

    def ways(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        if self._source_owner and not memory.owner:
            memory = replace(memory, owner=self._source_owner)
        for way in self.target.places(memory):
            yield way if isinstance(way, Unfit) else [self._respelled(record) for record in way]

    def summary(self, memory: Memory) -> str:
        """Return what the target's index says about the memory."""
        index = self.target_format.index
        return index.summary(memory) if isinstance(index, TableOfContents) else ""

    def candidates(self, records: Iterable[Record], origin: str) -> Iterator[Record]:
        """Yield every record that one memory of these records could become in the target."""
        pieces = Pieces()
        for record in records:
            if self.travels_whole(record):
                yield self.whole(record)
                continue
            for memory in self._joined(record, origin, pieces):
                for way in self.ways(memory):
                    yield from () if isinstance(way, Unfit) else way

    def memory_in(self, records: Iterable[Record], origin: str) -> Memory | None:
        """Return the memory of this origin that these records of the source hold."""
        pieces = Pieces()
        for record in records:
            if self.travels_whole(record):  # it goes by the record's id
                inside = self.source.memories(record)
                return inside[0] if len(inside) == 1 else None
            for memory in self._joined(record, origin, pieces):
                return memory
        return None

    def lists_for(self, memory: Memory) -> Lists | None:
        """Return the rules of either kind of store that make this memory a list."""
        for lists in (self.source_format.lists, self.target_format.lists):
            if lists and not memory.raw and lists.is_list(memory):
                return lists
        return None

    def with_text(self, original: Record, text: str) -> Record | None:
        """Return the target's original row with only its text changed, if that can be done."""
        with_text = self.target_format.with_text
        return with_text(original, text) if with_text else None

    def in_place_of(self, original_id: str, memory: Memory) -> Record | None:
        """Return a file as the target's own, in a place that `ways` would not give it."""
        way = next(self.ways(memory), None) if memory.path is not None else None
        if way is None or isinstance(way, Unfit) or len(way) != 1:
            return None
        return self.target_format.record(original_id, way[0].fields)

    def _joined(self, record: Record, origin: str, pieces: Pieces) -> Iterator[Memory]:
        """Yield the memory of this origin, if the record holds it or the last of its parts."""
        for part in self._memories_of(record).get(origin, ()):
            if whole := pieces.add(part, record.id):
                yield whole.memory

    def _memories_of(self, record: Record) -> Mapping[str, Sequence[Memory]]:
        """The latest answer is kept, because one record can hold thousands of memories."""
        if self._latest[0] is not record:
            by_origin: dict[str, list[Memory]] = {}
            for part in self.source.read(record):
                if isinstance(part, Memory):
                    by_origin.setdefault(part.origin, []).append(part)
            self._latest = record, by_origin
        return self._latest[1]

    def _respelled(self, record: Record) -> Record:
        """Use the target's own spelling of an accented name, so that nothing is doubled."""
        return record if self._spellings.theirs(record.id) == record.id else self.whole(record)


def text_hash_of(memory: Memory) -> bytes:
    """Return a hash that a memory shares with its copies in every kind of store."""
    return digest(memory.raw or memory.first_text.encode("utf-8", "surrogatepass"))


def content_hash_of(memory: Memory) -> bytes:
    """Hash all that an edit can change. Not the time, which also changes if a file is touched."""
    fields = (
        *(memory.name, memory.path, memory.kind, memory.tags, memory.scope, memory.session),
        *(memory.importance, memory.confidence, memory.details),
        memory.expires and memory.expires.timestamp(),
    )
    text = memory.raw or memory.text.encode("utf-8", "surrogatepass")
    return digest(ascii(fields).encode() + text)
