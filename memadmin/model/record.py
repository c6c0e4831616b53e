"""Records, memories, and the interface that turns one into the other."""

import hashlib
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from memadmin.base.javascript import stringify, well_formed
from memadmin.base.times import parse_time

if TYPE_CHECKING:
    from memadmin.model.memory import Placement

Fields = dict[str, Any]
Layout = dict[str, Any]  # what a store has besides records: folders, tables, indexes, sequences

PLACE_TAKEN = "the target has another version of it"

# The text of a Markdown link, as in `[Personal](personal.md)`, is not a privacy marker. To be safe,
# what follows must look like a path or a URL. So `[PRIVATE](salary)` and `[PRIVATE](until June)`
# are still markers.
_PRIVACY_MARKER = re.compile(
    r"\[(private|confidential|do not share|personal)\]"
    r"""(?!\((<[^<>\n]*>|[^\s()./#]*[./#][^\s()]*)( +"[^"\n]*")?\))""",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Record:
    """One thing in a store, exactly as it is kept: a file, a row or an Agent Memory entry."""

    id: str
    version: str
    fields: Fields = field(repr=False)

    def size(self) -> int:
        """Return about how many bytes the record takes."""
        return sum(
            len(value) if isinstance(value, str) else len(repr(value))
            for value in self.fields.values()
        )


@dataclass(frozen=True)
class Memory:
    """Readable text. `name` says where it is in its store, and `title` what it is about."""

    name: str
    title: str
    text: str = field(repr=False)
    time: datetime | None = None
    expired: bool = False

    @property
    def private(self) -> bool:
        return has_privacy_marker(self.text) or has_privacy_marker(self.title)

    @property
    def text_hash(self) -> bytes:
        """A hash of the text. Between kinds of store, two memories with one text are the same."""
        return digest(self.text.encode())

    @property
    def key(self) -> str:
        """A name that any store can take, and that the same memory gets on every run."""
        plain = unicodedata.normalize("NFKD", self.title).encode("ascii", "ignore").decode()
        slug = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[-48:].strip("-") or "memory"
        return f"{slug}-{digest(stringify([self.name, self.text])).hex()[:16]}"


class Label(NamedTuple):
    """What a record can be selected by."""

    name: str  # a path, a key or an id
    session: str | None = None
    time: datetime | None = None


class LeftOut(NamedTuple):
    """Something that is not a memory, such as an index."""

    name: str
    reason: str


class Unfit(NamedTuple):
    """A memory that cannot be carried over."""

    name: str
    reason: str


class Problem(NamedTuple):
    """Something about a record that its owner should look at. `store inspect` reports it."""

    code: str
    remedy: str
    name: str
    rank: tuple[float, ...] = ()  # sorts problems in the order that the store's program uses


Part = Memory | LeftOut | Unfit
Reader = Callable[[str], Record | None]  # gives a store's record by its id, if there is one


class Format(ABC):
    """The rules for the records of one kind of store. It does no I/O."""

    name: str
    lost_fields: tuple[str, ...]  # what a copy to another kind of store does not carry
    reassigned_fields: tuple[str, ...] = ()  # what is lost even in a copy to the same kind
    time_fields: tuple[str, ...]  # where a memory's time comes from
    has_expiry = False
    copy_places_as_sync = True  # if not, `copy` and `restore` use `place`
    sync_joins_memories = False  # whether a sync reads all of a record's memories as one
    ids_are_paths = False  # then an id may have another spelling: see `Spellings`

    def lost_in(self, target: "Format") -> tuple[str, ...]:
        """Return the fields that a copy into the target's format loses."""
        if target is self:
            return self.reassigned_fields
        keeps_time = set(target.time_fields).isdisjoint(target.reassigned_fields)
        return self.lost_fields + (() if keeps_time else self.time_fields)

    @abstractmethod
    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        """Return a hash that two records share exactly when one is a copy of the other."""

    @abstractmethod
    def memories(self, record: Record, *, now: datetime) -> Iterator[Part]:
        """Yield the memories in a record, and each part of it that cannot be copied as one."""

    def place(self, memory: Memory, *, now: datetime) -> Record | Unfit:
        """Return a new record that holds the memory's text, under a name made from its hash.

        A copy uses this for a memory from another kind of store, and for one whose name the target
        already uses for something else.
        """
        return Unfit(memory.name, PLACE_TAKEN)

    def renamed(self, record: Record, memory: Memory) -> Record | None:
        """Return the record under a name made from its hash, with everything else unchanged.

        A copy within one format uses this when the target already uses the record's name. `memory`
        is the record's only memory. If this returns None, the copy uses `place` instead.
        """
        return None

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


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def was_placed(record_id: str) -> bool:
    """Whether an id is one that `Format.place` makes."""
    return bool(re.search(r"imported\W*_?[a-z0-9-]+-[0-9a-f]{16}\b", record_id))


def has_privacy_marker(text: str) -> bool:
    return bool(_PRIVACY_MARKER.search(text))


def memory_of(
    name: str,
    title: str,
    body: str,
    details: Mapping[str, object] | None = None,
    *,
    time: datetime | None = None,
    expired: bool = False,
) -> Memory | LeftOut:
    """Return a memory whose text is the body, then a `label: value` line for each detail.

    Empty details are dropped. If the body is empty, there is no memory, and the result says so.
    """
    if not body.lstrip("\ufeff").strip():  # Windows saves an empty file as a byte-order mark
        return LeftOut(name, "empty")
    lines = [
        f"{label}: {value if isinstance(value, str) else stringify(value).decode()}"
        for label, value in (details or {}).items()
        if value not in (None, "", "{}", [], {})
    ]
    text = "\n".join([body, "", *lines]) if lines else body
    return Memory(name, title, well_formed(text), time, expired)
