"""Gives the target's records for a source memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from memadmin.model.format import Site
from memadmin.model.format_parts import TableOfContents
from memadmin.model.memory import Memory, Unfit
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
        source_assigns_ids: bool,
        target_assigns_ids: bool,
    ) -> None:
        """`own_indexes` has the ids of the target's indexes that are no copy of the source's."""
        self.source, self.source_format = source, source.format
        self.target, self.target_format = target, target.format
        self.same_format = self.source_format is self.target_format
        self.source_assigns_ids = source_assigns_ids
        self.target_assigns_ids = target_assigns_ids
        self._spellings = spellings
        self.own_indexes = own_indexes
        self._latest: tuple[Record | None, Mapping[str, Sequence[Memory]]] = None, {}

    def travels_whole(self, record: Record) -> bool:
        return (
            self.same_format
            and record.id not in self.own_indexes
            and self.target.moved_from(self.source, record) is not None
        )

    def whole(self, record: Record) -> Record:
        """Return a record of the target's own kind, with the hash of its content as its version."""
        record = self.target.moved_from(self.source, record) or record
        return self.target_format.record(self._spellings.theirs(record.id), record.fields)

    def ways(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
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

    def original_with_text_of(
        self, original: Record, records: Iterable[Record], origin: str
    ) -> Record | None:
        """Return the target's original with the text that its edited copy has in the source."""
        pieces = Pieces()
        for record in records:
            for memory in self._joined(record, origin, pieces):
                with_text = self.target_format.with_text
                return (
                    with_text(original, memory.first_text) if with_text and not memory.raw else None
                )
        return None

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
