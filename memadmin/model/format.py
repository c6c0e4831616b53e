"""The rules of one kind of store: how its records are read, and where a memory goes in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memadmin.base.times import parse_time
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.old_copies import OldCopies, OldText
from memadmin.model.record import Fields, Label, Layout, Record


class Problem(NamedTuple):
    """Something about a record that its owner should look at. `store inspect` reports it."""

    code: str
    remedy: str
    name: str
    rank: tuple[float, ...] = ()  # sorts problems in the order that the store's program uses


Reader = Callable[[str], Record | None]  # gives a store's record by its id, if there is one


class Format(ABC):
    """The rules for the records of one kind of store. It does no I/O."""

    name: str
    reassigned_fields: tuple[str, ...] = ()  # what is lost even in a copy to the same kind
    time_fields: tuple[str, ...]  # where a memory's time comes from
    has_expiry = False
    has_vectors = False  # whether each record has a `vectors` field, outside its content hash
    copy_keeps_name = True  # whether a copy within the kind has its original's name
    ids_are_paths = False  # then an id may have another spelling: see `Spellings`
    # Whether a copy within this kind keeps a record whose name is taken, under another name.
    keeps_other_versions = False
    old_copies: OldCopies | None = None

    @abstractmethod
    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        """Return a hash that two records share exactly when one is a copy of the other."""

    @abstractmethod
    def is_valid(self, record_id: str, fields: Fields) -> bool:
        """Whether a record from an archive is one that such a store could have held."""

    @abstractmethod
    def groups(self, record: Record) -> Mapping[str, str]:
        """Return the groups in which `store inspect` counts the record, as in {"type": "fact"}."""

    def placement(self) -> "Placement":
        """Return the rules by which `store sync` reads and places memories."""
        raise NotImplementedError

    def placement_in(self, read: Reader) -> "Placement":
        """Return the rules for one store, where what a record means can depend on the others."""
        return self.placement()

    def label(self, record: Record) -> Label:
        """Return what the record can be selected by. This must not need the record's text."""
        found = (parse_time(record.fields.get(name)) for name in self.time_fields)
        return Label(record.id, time=next(filter(None, found), None))

    def shown_id(self, record: Record) -> str:
        """Return the id by which the store's program knows the record."""
        return record.id

    def old_texts(self, record: Record) -> Iterable[OldText]:
        return self.old_copies.texts_of(record) if self.old_copies else ()

    def is_valid_layout(self, layout: Layout) -> bool:
        return not layout

    def stem(self, record_id: str) -> str:
        """Return the part of an id that stays the same when the record is edited."""
        return record_id

    def needs(self, record: Record) -> str | None:
        """Return the id of the record that this one belongs to, such as an embedding's text."""
        return None

    def can_have_parent(self, record_id: str) -> bool:
        """Whether `needs` names a parent for this record. Erasing a parent keeps its child."""
        return False

    def without_parent(self, record: Record) -> Record:
        """Return the record as it should be once its parent has been erased."""
        return record

    def problems(self, record: Record, *, ids: Collection[str], now: datetime) -> Iterator[Problem]:
        yield from ()

    def edited(self, record: Record, fields: Fields) -> Record:
        """Return the record with other text in its fields, under the id that it then has."""
        return self.record(record.id, fields)

    def record(self, record_id: str, fields: Fields) -> Record:
        """Return a record whose version is the hash of its content."""
        return Record(record_id, self.content_hash(record_id, fields).hex(), fields)


class Placed(NamedTuple):
    """A memory's copy, as an index needs to know it."""

    target_id: str
    name: str
    summary: str  # from `Placement.summary`


class Placement(ABC):
    """The rules of one kind of store. They do no I/O, and give the same result on every run."""

    # The records that list or announce the copies, such as MEMORY.md. See `update_index`.
    index_ids: tuple[str, ...] = ()
    index_lists_every_memory = False  # then the agent finds only what its index lists

    @abstractmethod
    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        """Yield the record's memories. From a copy that `places` made, recover the original."""

    def memories(self, record: Record) -> list[Memory]:
        return [part for part in self.read(record) if isinstance(part, Memory)]

    @abstractmethod
    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        """Yield each way to store the memory, the best first. Sync takes the first that is free.

        Each way is one record, or several if the text has to be split. Two memories of different
        origins never give the same records. A record's version is the hash of its content.
        """

    @abstractmethod
    def lost_fields(self, memory: Memory) -> Iterator[str]:
        """Yield the names of the memory's fields that have a value and no place in this store."""

    @abstractmethod
    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        """Yield sentences on what the agent now sees, and on what the operator must still do.

        `copies` has the ids of all the copies, and `indexes` the indexes as the sync leaves them.
        """

    def travels_whole(self, record: Record) -> bool:
        """Whether the record goes to another store of its own kind exactly as it is."""
        return True

    def moved_from(self, source: "Placement", record: Record) -> Record:
        """Return a record of this kind of store as it would be at the target's address."""
        return record

    def with_text(self, original: Record, text: str) -> Record | None:
        """Return one of the program's own records with only its text changed, if that can be done.

        A sync uses this when a copy of the record has been edited, and comes back.
        """
        return None

    def may_be_part(self, record: Record) -> bool:
        """Whether `read` might give a part of a split text. This is much quicker than `read`."""
        return False

    def is_vacant(self, record: Record) -> bool:
        """Whether the record is an empty place that a copy may fill, such as an empty block."""
        return False

    def is_programs_own(self, record: Record) -> bool:
        """Whether the record is in a place where no copy from another kind of store is put."""
        return record.id in self.index_ids

    def summary(self, memory: Memory) -> str:
        """Return the few words that an index says about the memory."""
        return ""

    def index_following(
        self, of_source: Record, current: Record, ids: Iterable[str]
    ) -> Record | None:
        """Return the source's index as the target should have it, or None if `current` is that.

        `ids` are the records that the target has after the run.
        """
        return None

    def update_index(
        self, index_id: str, current: Record | None, added: Sequence[Placed], removed: Sequence[str]
    ) -> Record | None:
        """Return the index as it should be, or None if it needs no change.

        `added` has the copies that this run made or updated, and `removed` the ids of those that it
        deleted. Everything else in the index stays. Doing this twice is the same as doing it once.
        """
        return None


def named_parts(
    record: Record, format: Format, placement: Placement
) -> Iterator[tuple[str, Memory | LeftOut | Unfit]]:
    """Yield each part of a record, with a name that says where it is and quotes none of it."""
    parts, name = list(placement.read(record)), format.shown_id(record)
    for number, part in enumerate(parts, start=1):
        yield (f"{name}#{number}" if len(parts) > 1 else name), part
