"""The parts that only some formats have. A format declares its own in its `__init__`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.model.memory import Memory
from memadmin.model.record import Fields, Record


class IndexLine(NamedTuple):
    """What an index is told of a memory's copy."""

    target_id: str
    name: str
    summary: str  # from `TableOfContents.summary`


class Index(ABC):
    """The records that tell the agent of the copies."""

    ids: tuple[str, ...]

    @abstractmethod
    def updated(
        self,
        index_id: str,
        current: Record | None,
        added: Sequence[IndexLine],
        removed: Sequence[str],
    ) -> Record | None:
        """Return the index as it should be, or None if it needs no change.

        `added` has the copies that this run made or updated, and `removed` the ids of those that it
        deleted. Everything else in the index stays. Doing this twice is the same as doing it once.
        """


class IndexOfEntries(Index):
    """An index whose records also hold memories of the program's own, many in each."""

    @abstractmethod
    def list_for(self, memory: Memory) -> str | None:
        """If the memory was an entry of such a record, return that record's id."""

    @abstractmethod
    def made_of(self, index_id: str, memories: Sequence[Memory]) -> Record:
        """Return the record that holds these memories, for which `list_for` gave its id."""


class TableOfContents(Index):
    """An index with a line for every memory. The agent finds only what it lists."""

    main_id: str  # the record that the program loads
    overflow_id: str  # the record for the added lines that do not fit there

    @abstractmethod
    def fitted(self, main: Record, overflow: Record | None) -> tuple[Record, Record | None]:
        """Return both records, with the added lines shared out so that `main` has room to spare."""

    @abstractmethod
    def is_too_long(self, main: Record) -> bool:
        """Whether the program would not load all of it."""

    @abstractmethod
    def has_notes_beyond(self, of_source: Record, current: Record | None) -> bool:
        """Whether the source's index says something, besides its entries, that `current` lacks."""

    @abstractmethod
    def summary(self, memory: Memory) -> str:
        """Return the few words that the memory's line says about it."""

    @abstractmethod
    def with_summaries(
        self, current: Record, summaries: Mapping[str, str], *, blank_others: bool
    ) -> Record:
        """Return it with these summaries, by id, in the lines that `updated` has added."""

    @abstractmethod
    def owners_lines(self, current: Record | None) -> str:
        """Return its text without the lines that `updated` has added."""

    @abstractmethod
    def with_owners_lines(self, current: Record | None, text: str) -> Record | None:
        """Return it with these as its owner's lines. It keeps the added lines that are needed."""

    @abstractmethod
    def linked_among(self, current: Record, ids: Collection[str]) -> list[str]:
        """Return those of the records that it links to."""

    @abstractmethod
    def without_lines_about(
        self,
        current: Record,
        ids: Collection[str],
        shared: Sequence[str],
        *,
        unless: Callable[[str], bool] | None = None,
    ) -> Fields | None:
        """Return its fields without the lines about these records, or None if none has to go.

        The `shared` lines stay, and each takes the place of another wording about its record.
        """

    @abstractmethod
    def keeping_lines_about(self, ids: Collection[str], old: str, new: str) -> str:
        """Return the new text, with the old one's lines about those records that it has none of."""

    @abstractmethod
    def following(self, of_source: Record, current: Record, ids: Iterable[str]) -> Record | None:
        """Return the source's index as the target should have it, or None if `current` is that.

        `ids` are the records that the target has after the run.
        """


class Family(ABC):
    """How records belong to others.

    A child with no memory of its own, such as an embedding, goes wherever its parent goes. Any
    other child outlives its parent.
    """

    @abstractmethod
    def parent_of(self, record: Record) -> str | None:
        """Return the id of the record that this one belongs to."""

    @abstractmethod
    def may_outlive_parent(self, record_id: str) -> bool:
        """Whether a record with this id holds a memory, and can have a parent."""

    @abstractmethod
    def without_parent(self, record: Record) -> Record:
        """Return such a record as it should be once its parent has been erased."""


@dataclass(frozen=True)
class DerivedIds:
    """For a store whose own ids mean nothing elsewhere, so that memadmin makes ids of its own."""

    programs_id: Callable[[Record], str]  # by which the store's program knows a record
    stem: Callable[[str], str]  # the part of memadmin's id that stays when the record is edited
