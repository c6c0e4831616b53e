"""The rules of one kind of store: how its records are read, and where a memory goes in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from memadmin.base.times import parse_time
from memadmin.model.entries import Entries
from memadmin.model.format_parts import DerivedIds, Family, Index
from memadmin.model.lists import Lists
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.old_copies import OldCopies, OldText, share_out
from memadmin.model.originals import Original, original_of
from memadmin.model.owner import Owner
from memadmin.model.record import Fields, Label, Layout, Record


class Problem(NamedTuple):
    """Something about a record that its owner should look at. `store inspect` reports it."""

    code: str
    remedy: str
    name: str
    rank: tuple[float, ...] = ()  # sorts problems in the order that the store's program uses


class Format(ABC):
    """The rules for the records of one kind of store. They do no I/O and read no clock.

    A kind must have a `name`, `time_fields` and the five abstract methods. The rest is optional.
    """

    name: str
    reassigned_fields: tuple[str, ...] = ()  # what is lost even in a copy to the same kind
    time_fields: tuple[str, ...]  # where a memory's time comes from
    touch_fields: tuple[str, ...] = ()  # the times of its later changes and uses
    has_expiry = False
    is_for_handing_out = False  # whether a copy of one person's memories may be given to them
    has_vectors = False  # whether each record has a `vectors` field, outside its content hash
    copy_keeps_name = True  # whether a copy within the kind has its original's name
    ids_are_paths = False  # then an id may have another spelling: see `Spellings`
    edit_changes_id = False  # then a sync sees an edit as a deletion and a new memory
    # Whether a copy within this kind keeps a record whose name is taken, under another name.
    keeps_other_versions = False
    splits_long_texts = False  # whether `places` can give several records for one memory
    # Whether an edit that `with_text` cannot make is a conflict, and does not replace the original.
    keeps_originals = False
    copies_go_under = ""  # how the id of every copy from another kind of store begins

    # The optional parts. A kind sets those that it has in its `__init__`.
    index: Index | None = None
    entries: Entries | None = None
    family: Family | None = None
    derived_ids: DerivedIds | None = None
    old_copies: OldCopies | None = None
    # Whose a record is, in a store that keeps several people's. Its label must say the same.
    owner: Callable[[Record], Owner | None] | None = None
    # Whose the whole store with this identity is. An archive knows no more of it than that.
    store_owner: Callable[[str], Owner | None] | None = None
    lists: Lists | None = None
    # What `store inspect` should say of a record, given the ids of all records and the time.
    problems: Callable[[Record, Collection[str], datetime], Iterable[Problem]] | None = None
    # The same, for what no single record shows. It is given the ids of all records.
    problems_of_store: "Callable[[Collection[str], Site], Iterable[Problem]] | None" = None
    # Sentences on what the agent will see, and on what the operator must still do. It is given
    # the ids of all the copies, and the indexes as the run leaves them.
    advice: "Callable[[Sequence[str], Sequence[Record], Site], Iterable[str]] | None" = None
    # The names of a memory's fields that have a value, and no place in a copy or its mark.
    lost_fields: Callable[[Memory], Iterable[str]] | None = None
    # For a memory that comes back to this kind, the record that it was, if it can be that here.
    as_original: "Callable[[Original, Site], Record | None] | None" = None
    # One of the program's own records with only its text changed, or None if that cannot be done.
    # It is for a copy that has been edited, and comes back.
    with_text: Callable[[Record, str], Record | None] | None = None
    # The record without those of its extracts that pass the test. An extract is text that the
    # program took from a memory, and may have kept when the memory was edited.
    without_extracts: Callable[[Record, Callable[[str], bool]], Record] | None = None
    # The first record with the extracts of the second too. They have the same text.
    with_extracts_of: Callable[[Record, Record], Record] | None = None
    # A record as it goes from the first store of this kind to the second, or None if only its
    # memories can go. Without this part, every record goes as it is.
    moved: "Callable[[Record, Site, Site], Record | None] | None" = None

    @abstractmethod
    def read(self, record: Record, at: "Site") -> Iterator[Memory | LeftOut | Unfit]:
        """Yield the record's memories. From a copy that `places` made, recover the original."""

    @abstractmethod
    def places(self, memory: Memory, at: "Site") -> Iterator[Sequence[Record] | Unfit]:
        """Yield each way to store the memory, the best first. A run takes the first that is free.

        Each way is one record, or several if the text has to be split. Two memories of different
        origins never give the same records. A record's version is the hash of its content.
        """

    @abstractmethod
    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        """Return a hash that two records share exactly when one is a copy of the other."""

    @abstractmethod
    def is_valid(self, record_id: str, fields: Fields) -> bool:
        """Whether a record from an archive is one that such a store could have held."""

    @abstractmethod
    def groups(self, record: Record) -> Mapping[str, str]:
        """Return the groups in which `store inspect` counts the record, as in {"type": "fact"}."""

    def label(self, record: Record) -> Label:
        """Return what the record can be selected by. This must not need the record's text."""
        for name in self.time_fields:
            if time := parse_time(record.fields.get(name)):
                return Label(record.id, time=time)
        return Label(record.id)

    def last_touched(self, record: Record) -> datetime | None:
        """Return the latest time at which the record is known to have been written or used."""
        found = (parse_time(record.fields.get(name)) for name in self.touch_fields)
        return max(filter(None, (self.label(record).time, *found)), default=None)

    def context_of(self, record: Record) -> str | None:
        """Return what the record's place adds to its text, such as whom or what it is about.

        Equal texts are duplicates only in the same context. A record that the program looks for
        by its name gives its id, and so is never removed as a duplicate.
        """
        return None

    def is_valid_layout(self, layout: Layout) -> bool:
        return not layout

    def edited(self, record: Record, fields: Fields) -> Record:
        """Return the record with other text in its fields, under the id that it then has."""
        return self.record(record.id, fields)

    def record(self, record_id: str, fields: Fields) -> Record:
        """Return a record whose version is the hash of its content."""
        return Record(record_id, self.content_hash(record_id, fields).hex(), fields)

    def is_programs_own(self, record_id: str) -> bool:
        """Whether it is a place where no copy from another kind of store is put."""
        return record_id in self.index_ids or not record_id.startswith(self.copies_go_under)

    @property
    def index_ids(self) -> tuple[str, ...]:
        return self.index.ids if self.index else ()


@dataclass(frozen=True)
class Site:
    """A format at one store's address. Every command reads records through this."""

    format: Format
    partition: str | None = None  # the Mem0 user or LangGraph namespace that the address names
    # Gives the store's record with an id, for a kind where one record's meaning depends on another.
    find: Callable[[str], Record | None] = field(default=lambda _: None)
    listed: Collection[str] = ()  # the store's ids, for a kind that places memories by them

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        parts = self.format.read(record, self)
        if not (owner := self.format.owner and self.format.owner(record)):
            return parts
        return (replace(each, owner=owner) if isinstance(each, Memory) else each for each in parts)

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        original, as_original = original_of(memory, self.format.name), self.format.as_original
        if original and as_original and (record := as_original(original, self)):
            yield [record]
        yield from self.format.places(memory, self)

    def memories(self, record: Record) -> list[Memory]:
        return [part for part in self.read(record) if isinstance(part, Memory)]

    def named_parts(self, record: Record) -> list[tuple[str, Memory | LeftOut | Unfit]]:
        """Return what `read` gives, each with a name that says where it is and quotes no text."""
        parts, name = list(self.read(record)), self.name_of(record)
        if len(parts) == 1:
            return [(name, parts[0])]
        return [(f"{name}#{number}", part) for number, part in enumerate(parts, start=1)]

    def name_of(self, record: Record) -> str:
        derived_ids = self.format.derived_ids
        return derived_ids.programs_id(record) if derived_ids else record.id

    def derived_from(self, record: Record) -> str | None:
        """For a record with no memory of its own, such as an embedding, return its parent's id."""
        parent = self.format.family.parent_of(record) if self.format.family else None
        is_derived = parent and all(isinstance(part, LeftOut) for part in self.read(record))
        return parent if is_derived else None

    def moved_from(self, source: "Site", record: Record) -> Record | None:
        """Return a record of this kind as it would be here, or None if it cannot come whole."""
        return self.format.moved(record, source, self) if self.format.moved else record

    def old_texts(self, record: Record) -> list[OldText]:
        return list(self.format.old_copies.texts_of(record)) if self.format.old_copies else []

    def old_texts_by_origin(self, record: Record) -> dict[str, list[OldText]]:
        return share_out(self.old_texts(record), self.memories(record))
