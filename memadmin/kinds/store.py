"""The interface that every store has: a few operations, and the optional parts that it declares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Set
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from memadmin.base.allow import Allowed
from memadmin.base.errors import MemadminError, Refused
from memadmin.model.format import Format, Problem, Site
from memadmin.model.overview import Overview
from memadmin.model.owner import Owner, only_user_in
from memadmin.model.record import Label, Layout, Record
from memadmin.model.traits import Traits

BATCH_BYTES = 4 << 20  # about the most text to hold in memory for one read or write
CHANGED_MEANWHILE = "it was changed or deleted in the target during this run"  # see `replace`


# Listing


class Listed(NamedTuple):
    """A record as a listing gives it."""

    id: str
    version: str  # while this stays the same, so does the content
    content_hash: bytes | None = None  # given if the store had to read the record to list it
    label: Label | None = None  # given if it was asked for. See `Traits.lists_labels`

    @classmethod
    def of(cls, record: Record) -> "Listed":
        """List a record whose version is the hash of its content."""
        return cls(record.id, record.version, bytes.fromhex(record.version))


class ListOptions(NamedTuple):
    """What a caller needs from a listing. A store ignores those that make no difference to it."""

    in_order: bool = True  # the order in which to write the records. Any other may take less memory
    with_labels: bool = False
    allows_large_tool_files: bool = False  # the caller promises not to read those
    # `read` should give each record as it was listed. That keeps a transaction open, which holds up
    # the database's other work, so only a backup asks for it: it never waits for another store.
    holds_snapshot: bool = False
    follows_links: bool = False  # out of a folder. The caller promises not to write
    looks_again: bool = False  # even if the run has looked already: see `HubStore.catch_up`


IN_ORDER = ListOptions()
ANY_ORDER = ListOptions(in_order=False)

Scan = Generator[Listed, None, Overview]


class Listing:
    """One pass over a store. It streams the records, so iterate over it once, before `overview`."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._overview: Overview | None = None

    def __iter__(self) -> Iterator[Listed]:
        if self._overview:
            raise RuntimeError("this listing has ended")
        self._overview = yield from self._scan

    @property
    def overview(self) -> Overview:
        """The layout and what was left out, which are known only after the last record."""
        if not self._overview:
            raise RuntimeError("this listing has not ended")
        return self._overview


# Writing


class Stored(NamedTuple):
    record: Record  # as the store now holds it


class Rejected(NamedTuple):
    reason: str


class Unanswered(NamedTuple):
    """The record may have been stored, or may yet be."""

    reason: str


class Writes(NamedTuple):
    """What a run means to write or replace."""

    number: int
    same_kind: bool  # whether the records all come, as they are, from a store of this format
    layout: Layout  # the source's, which `prepare` will be given
    source: "Source"  # before any filter
    source_ids: Sequence[str]  # of all its records
    selected_ids: Sequence[str]  # of those that pass the filter
    any_redacted: bool
    follows_earlier_run: bool  # whether the target has copies from this source already
    allowed: Allowed
    earlier_model: str | None  # the last with which a run embedded for this store
    save_model: Callable[[str], None]  # makes one the `earlier_model` of later runs


class WriteCheck(NamedTuple):
    """A store's answer when it is asked whether it can take a run's writes."""

    refusals: Sequence[Refused] = ()
    remarks: Sequence[str] = ()  # sentences for the plan, such as where texts will be sent


# Optional parts


class Hiding(NamedTuple):
    """For a store in which a new record can hide an older one. See `Traits.hides_older`."""

    can_hide: Callable[[Record], bool]  # whether its type hides, and is hidden by, others
    # Reads a record that may be hidden, with this many tries, or with None until the time-out. It
    # gives None both if the record is gone and if the store is failing.
    recall: Callable[[str, int | None], Record | None]


class Vectors(NamedTuple):
    """For a store whose program finds its rows by their vectors."""

    tables: str  # the identity of the whole store, of which the address may name a part
    partition: str | None  # that part: a user or a namespace
    partition_word: str  # what the program calls one
    layout: Callable[[], Layout]  # of the whole store, without a listing
    embeds: bool  # whether the rows that are written get new vectors
    ids_without_a_vector: Callable[[], list[str]]  # in this partition or any other
    # Makes a run replace these rows: their content hash differs until their vectors change.
    count_as_changed: Callable[[Sequence[str]], None]
    # For two parts of one database, says whether a row can be in both. Otherwise it gives None.
    overlaps: Callable[["Source"], bool | None]
    read_anywhere: Callable[[Sequence[str]], list[Record]]  # in this partition or any other


class Erasure(NamedTuple):
    """What `store erase` is about to take from one store."""

    ids: Set[str]  # of the records that go
    archived_ids: Set[str] = frozenset()  # of those that go from archives, and may be gone here
    passed_over: Set[str] = frozenset()  # the ids of those that the selection does not pick
    matches: Callable[[str], bool] | None = None  # whether a text holds what --match names
    owner: str | None = None  # the one person whose memories it concerns
    is_narrowed: bool = False  # whether the selection goes by name, time or session


class Trace(NamedTuple):
    """Text that an erasure takes from outside a store's records, such as their history."""

    place: str  # a file or a table
    what: str  # a noun for one of them, such as "message"
    number: int
    remove: Callable[[], None] | None  # None if a person must, and the erasure is not verified
    remedy: str = ""  # what that person should do


class Erasing(NamedTuple):
    """What `store erase` must do or say after it has deleted records."""

    # A sentence for each place where deleted text may stay, with what to do about it.
    out_of_reach: Callable[[], Iterable[str]]
    # Removes what deleted records have left in the store's own files. It is called after a listing
    # even if nothing was deleted, because an earlier run may have been killed before this step.
    wipe_deleted: Callable[[], None] | None = None
    # Removes those of the layout's folders that are empty, in the order given.
    remove_folders: Callable[[Sequence[str]], None] | None = None
    # Finds what else must go, and changes nothing. Remove it before the records, which lead to it.
    traces: Callable[[Erasure], Iterable[Trace]] | None = None


class Source(ABC):
    """Something to read records from. Reading never changes it."""

    # These are fixed once it is open.
    format: Format
    address: str  # by which a command opens it from any working folder. Only a live store has one
    traits = Traits()
    batch_size = 2000  # the most records in one call of `read` or `write`
    path: Path | None = None  # its real path, if it is on this machine
    profile: str | None = None
    archived_at: datetime | None = None  # only for an archive
    owner_is_certain = True  # false if the owner's name may be just any name for a folder
    stable = True  # false for an archive whose source kept changing
    # Only for a store whose identity changes with its credential: the part that stays the same.
    identity_prefix: str | None = None

    # Optional parts
    vectors: Vectors | None = None
    # Every record without its text, if that is much cheaper than reading them.
    summaries: Callable[[], Iterable[Record]] | None = None
    # What `store inspect` should say about the store as a whole.
    problems: Callable[[], Iterable[Problem]] | None = None

    @property
    @abstractmethod
    def identity(self) -> str:
        """The name by which the journal and the output know the store. It holds no secret."""

    @property
    def origin(self) -> str:
        """The identity of the store that the records are from. An archive's is not its own."""
        return self.identity

    @property
    def owner(self) -> Owner | None:
        """The one person whose store this is, if its address says so."""
        if user_id := only_user_in(self.origin):
            return Owner(user_id)
        return self.format.store_owner(self.origin) if self.format.store_owner else None

    def owner_of(self, record: Record) -> Owner | None:
        return self.format.owner(record) if self.format.owner else self.owner

    def list(self, options: ListOptions = IN_ORDER) -> Listing:
        return Listing(self._scan(options))

    @abstractmethod
    def _scan(self, options: ListOptions) -> Scan:
        """Yield every record and return the overview, or raise an error."""

    @abstractmethod
    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        """Yield those of the listed records that still exist, in order, and one at a time."""

    def content_hash(self, record: Record) -> bytes:
        """Return the hash of a record that this store has read. As a rule that is its version."""
        return bytes.fromhex(record.version)

    @property
    def site(self) -> Site:
        """The rules for reading and placing memories here. The address may affect them."""
        return Site(self.format)

    def holds(self, path: Path) -> bool:
        """Whether a file at this real path would be a part of the store."""
        return self.path is not None and path.is_relative_to(self.path)

    def close(self) -> None:
        return None


class Store(Source):
    """A source that can be written to. List it before changing it."""

    exists = True  # false for a target that `prepare` will create
    takes_only_some = False  # whether `obstacle` may refuse a record even in a new store

    # Optional parts
    hiding: Hiding | None = None
    erasing: Erasing | None = None
    # Removes the drafts of a run that was killed, which hold the text that it was writing.
    remove_drafts: Callable[[], None] | None = None
    # Gives the id and the content hash of those records that still exist. It is faster than `read`.
    content_hashes: Callable[[Sequence[str]], Iterable[tuple[str, bytes]]] | None = None
    # Says whether it can take a run's writes. It is called once, in plans too, and changes nothing.
    check_writes: Callable[[Writes], WriteCheck] | None = None
    # Makes the checks that send or download something, so a plan leaves it out. It may refuse.
    before_writing: Callable[[], None] | None = None
    # Says why a record cannot be written here, although its id is free.
    obstacle: Callable[[Record], str | None] | None = None
    # With `Traits.has_limited_room`: makes `obstacle` count these records' room as free.
    count_as_deleted: Callable[[Iterable[str]], None] | None = None
    # Makes `obstacle` take these records as gone, and the folders that they leave empty.
    count_as_cleared: Callable[[Set[str]], None] | None = None
    # With `Traits.logs_versions`: whether it has ever held this very version of a record.
    has_had: Callable[[Record], bool] | None = None
    # Refuses a credential that cannot delete, before the run has written anything.
    require_right_to_delete: Callable[[], None] | None = None

    @abstractmethod
    def prepare(self, layout: Layout) -> None:
        """Create the store if it is missing, and the folders or tables that `layout` names."""

    @abstractmethod
    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected | Unanswered]:
        """Yield one outcome for each record, in order. Nothing is ever overwritten.

        If this raises an error, the records that have no outcome yet were not stored.
        """

    @abstractmethod
    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected | Unanswered]:
        """Overwrite the listed record that has each one's id, and yield outcomes as `write` does.

        It reads the old record first, and rejects the new one unless the old passes `only_if`.
        What was derived from the old record, such as its embedding, goes with it. A store that
        assigns ids is never asked to do this.
        """

    @abstractmethod
    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        """Delete listed records, and yield for each whether it is known to have been deleted.

        A store whose records can be edited reads each one first, and keeps it unless it passes
        `only_if`.
        """


class DamagedFile(MemadminError):
    """The store is one file, which is torn or cannot be parsed. An exact restore replaces it."""


def not_a_store(message: str, hint: str) -> MemadminError:
    return MemadminError(message, code="not-a-store", hint=hint)


def require_place(path: Path, *, may_create: bool) -> None:
    if not (may_create or path.exists()):
        raise not_a_store(f"{path} does not exist", "Check the address.")


def require_parent(path: Path) -> None:
    """A run makes missing folders above a store, so refuse a typed path that would need that."""
    if not path.parent.is_dir():
        raise not_a_store(
            f"{path} cannot be created, since the folder {path.parent} does not exist",
            "Check the address, or make that folder first.",
        )
