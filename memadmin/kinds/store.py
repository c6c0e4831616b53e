"""The interface that every store has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from memadmin.base.errors import MemadminError, Refused
from memadmin.model.format import Format, Placement, Problem
from memadmin.model.memory import LeftOut
from memadmin.model.record import Label, Layout, Record
from memadmin.model.traits import Traits

BATCH_BYTES = 4 << 20  # about the most text to hold in memory for one read or write
CHANGED_MEANWHILE = "it was changed or deleted in the target during this run"  # see `replace`


class Listed(NamedTuple):
    """A record as a listing gives it."""

    id: str
    version: str  # while this stays the same, so does the content
    content_hash: bytes | None = None  # given if the store had to read the record to list it

    @classmethod
    def of(cls, record: Record) -> "Listed":
        """List a record whose version is the hash of its content."""
        return cls(record.id, record.version, bytes.fromhex(record.version))


class Stored(NamedTuple):
    record: Record  # as the store now holds it


class Rejected(NamedTuple):
    reason: str


class Unanswered(NamedTuple):
    """The record may have been stored, or may yet be."""

    reason: str


class WriteCheck(NamedTuple):
    """A store's answer when it is asked whether it can take a run's writes."""

    refusals: Sequence[Refused] = ()
    remarks: Sequence[str] = ()  # sentences for the plan, such as where texts will be sent


class Source(ABC):
    """Something to read records from. Reading never changes it."""

    format: Format
    traits = Traits()
    batch_size = 2000  # the most records in one call of `read` or `write`
    path: Path | None = None  # its real path, if it is on this machine
    profile: str | None = None
    partition: str | None = None  # the Mem0 user or LangGraph namespace that its address names
    stable = True  # false for an archive whose source kept changing
    # False if the store changed so often during the last listing that it may have missed a record.
    listing_is_settled = True
    left_out: Sequence[LeftOut] = ()  # what the last listing did not take as a record, and why
    # The records that exist but that a filter kept out of the last listing, by id. They are not
    # copied, and their earlier copies are not deleted.
    held_back: Mapping[str, Listed] = MappingProxyType({})
    # Only for a store whose identity changes with its credential: the part that stays the same.
    identity_prefix: str | None = None

    @property
    @abstractmethod
    def identity(self) -> str:
        """The name by which the journal and the output know the store. It holds no secret."""

    @abstractmethod
    def listing(self) -> Iterable[Listed]:
        """List every record in the order in which to write them, or raise an error."""

    def list_unordered(self) -> Iterable[Listed]:
        """List every record in any order, which may take less memory."""
        return self.listing()

    @abstractmethod
    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        """Yield those of the listed records that still exist, in order, and one at a time."""

    def content_hash(self, record: Record) -> bytes:
        """Return the hash of a record that this store has read. As a rule that is its version."""
        return bytes.fromhex(record.version)

    def summaries(self) -> Iterable[Record] | None:
        """Return every record without its text, if that is much cheaper than reading them."""
        return None

    def labelled_listing(self) -> Iterable[tuple[Listed, Label]] | None:
        """List as `listing` does, with each record's label, if that needs no record to be read."""
        return None

    def allow_large_tool_files(self) -> None:
        """Let listings pass over large tool files, which the caller promises not to read."""
        return

    def layout(self) -> Layout:
        """Return what the store had besides records at the last listing, such as its folders."""
        return {}

    def problems(self) -> Iterable[Problem]:
        """Return what `store inspect` should say about the store as a whole."""
        return ()

    def overlaps(self, other: "Source") -> bool | None:
        """For two parts of one database, return whether a record can be in both. Otherwise None."""
        return None

    def placement(self) -> Placement:
        """Return the rules for reading and placing memories here. The address may affect them."""
        return self.format.placement()

    def close(self) -> None:
        return None


class Store(Source):
    """A source that can be written to. Its traits say which optional methods it must have."""

    exists = True  # false for a target that `prepare` will create
    takes_only_some = False  # whether `obstacle` may refuse a record even in a new store

    @abstractmethod
    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected | Unanswered]:
        """Yield one outcome for each record, in order. Nothing is ever overwritten.

        If this raises an error, the records that have no outcome yet were not stored.
        """

    @abstractmethod
    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        """Delete listed records, and yield for each whether it is known to have been deleted.

        A store whose records can be edited reads each one first, and keeps it unless it passes
        `only_if`.
        """

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected | Unanswered]:
        """Overwrite the listed record that has each one's id, and yield outcomes as `write` does.

        It reads the old record first, and rejects the new one unless the old passes `only_if`.
        What was derived from the old record, such as its embedding, goes with it. A store that
        assigns ids is never asked to do this.
        """
        raise NotImplementedError

    def prepare(self, layout: Layout) -> None:
        """Create the store if it is missing, and the folders or tables that `layout` names."""
        return

    def objections(self, layout: Layout) -> Iterable[Refused]:
        """Yield a refusal for each part of a source's layout that this store cannot have."""
        return ()

    def check_writes(self, to_write: int, *, same_kind: bool) -> WriteCheck:
        """Check that this many records can be written or replaced. It changes nothing.

        The engine calls this once, after `objections` and before any write, and in plans too.
        `same_kind` says whether the records all come, as they are, from a store of its format.
        """
        return WriteCheck()

    def require_right_to_delete(self) -> None:
        """Refuse a credential that cannot delete, before the run has written anything."""
        return

    def obstacle(self, record: Record) -> str | None:
        """Say why a record cannot be written here, although its id is free."""
        return None

    def wipe_deleted(self) -> None:
        """Remove what deleted records have left in the store's own files, or raise an error.

        `store erase` calls this after a listing and its deletions, even if it deleted nothing,
        because an earlier run may have been killed before this step. For SQLite, see `sqlite_wipe`.
        """
        return

    def remove_folders(self, folders: Sequence[str]) -> None:
        """Remove those of its layout's folders that are empty, in the order given."""
        return

    def out_of_reach(self) -> Iterable[str]:
        """Yield a sentence for each place where deleted text may stay, with what to do about it."""
        return ()

    # With `Traits.hides_older`

    def can_hide(self, record: Record) -> bool:
        """Whether the record is of a type that hides, and is hidden by, others on its topic."""
        return False

    def recall(self, record_id: str, *, tries: int | None) -> Record | None:
        """Read a record that may be hidden. Without `tries`, keep trying until the time-out.

        None means either that the record is gone or that the store is failing. The service gives
        the same answer for both.
        """
        raise NotImplementedError


def not_a_store(message: str, hint: str) -> MemadminError:
    return MemadminError(message, code="not-a-store", hint=hint)


def require_place(path: Path, *, may_create: bool) -> None:
    """Check that the path exists, or with `may_create` that the folder above it does."""
    if path.exists():
        return
    if not may_create:
        raise not_a_store(f"{path} does not exist", "Check the address.")
    if not path.parent.is_dir():
        raise not_a_store(
            f"{path} cannot be created, since the folder {path.parent} does not exist",
            "Check the address, or make that folder first.",
        )
