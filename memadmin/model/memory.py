"""How `store sync` reads the memories of one kind of store, and places memories in it.

A *mark* is what memadmin adds to a copy so that it can recognise the copy later with no journal:
front matter, metadata or a first line that names the memory's origin.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from memadmin.model.record import LeftOut, Record, Unfit


class Piece(NamedTuple):
    """Says which part of a longer text this is. Joining the parts in order gives the text."""

    number: int  # from 1
    total: int
    whole: str  # a short hash of the whole text, which tells two versions' parts apart


class Earlier(NamedTuple):
    """What a file was before memadmin made it a file with front matter."""

    origin: str
    text: str  # without the front matter


@dataclass(frozen=True, slots=True)
class Portable:
    """A memory in a form that belongs to no kind of store.

    Its origin says which memory it is. An edit does not change that, and a copy has the origin of
    its original. For a file it is the path. For anything else it is `KIND-OF-STORE:ID`.
    """

    origin: str
    name: str  # one that a person recognises
    text: str = field(repr=False)  # exactly, with no mark and no details added
    path: str | None = None  # set if it is a file, or was one. It is relative, and checked
    raw: bytes | None = field(default=None, repr=False)  # a file's bytes, if they are not UTF-8
    earlier: Earlier | None = field(default=None, repr=False)
    marked: bool = False  # whether the record that it was read from bears memadmin's mark
    piece: Piece | None = None
    kind: str | None = None  # such as profile, identity, preference, fact or transcript
    tags: tuple[str, ...] = ()
    scope: str | None = None  # where it applies, such as one repository
    session: str | None = None
    time: datetime | None = None
    importance: int | None = None  # from 0 to 10
    confidence: float | None = None  # from 0 to 1
    expires: datetime | None = None
    details: tuple[tuple[str, str], ...] = ()  # the source's other labelled values


class Placed(NamedTuple):
    """A memory's copy, as an index needs to know it."""

    target_id: str
    name: str
    summary: str  # from `Placement.summary`


class Placement(ABC):
    """The rules of one kind of store. They do no I/O, and give the same result on every run."""

    # The records that list or announce the copies, such as MEMORY.md. See `update_index`.
    index_ids: tuple[str, ...] = ()

    @abstractmethod
    def read(self, record: Record) -> Iterator[Portable | LeftOut | Unfit]:
        """Yield the record's memories. From a copy that `places` made, recover the original."""

    @abstractmethod
    def places(self, memory: Portable) -> Iterator[Sequence[Record] | Unfit]:
        """Yield each way to store the memory, the best first. Sync takes the first that is free.

        Each way is one record, or several if the text has to be split. Two memories of different
        origins never give the same records. A record's version is the hash of its content.
        """

    @abstractmethod
    def lost_fields(self, memory: Portable) -> Iterator[str]:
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

    def summary(self, memory: Portable) -> str:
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
