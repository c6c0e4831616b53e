"""The interface that every store has."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memadmin.base.errors import MemadminError, Refused
from memadmin.formats.base import Format, Layout, LeftOut, Record


class Stub(NamedTuple):
    """A record as a listing gives it. `substance` is there if listing had to read it anyway."""

    id: str
    version: str
    substance: bytes | None = None

    @classmethod
    def of(cls, record: Record) -> "Stub":
        """For a record whose version is the hash of its content."""
        return cls(record.id, record.version, bytes.fromhex(record.version))


@dataclass(frozen=True)
class Stored:
    record: Record  # as the store now holds it


@dataclass(frozen=True)
class Rejected:
    reason: str


@dataclass(frozen=True)
class Unanswered:
    """It may have been stored, or may yet be."""

    reason: str


WriteOutcome = Stored | Rejected | Unanswered


class Source(ABC):
    """Something to read records from. Reading never changes it."""

    format: Format
    batch_size = 500
    remote = False  # calls are slow, and may be made from several threads at once
    path: Path | None = None  # its real path, if it is on this machine
    profile: str | None = None
    covered: Container[str] = ()  # target ids that hold only what this has in another form
    stable = True  # false for an archive whose source kept changing
    left_out: Sequence[LeftOut] = ()  # what the last listing passed over

    @property
    @abstractmethod
    def identity(self) -> str:
        """What its address resolves to. It holds no secret."""

    @abstractmethod
    def listing(self) -> Iterable[Stub]:
        """Every record, in the order in which to write them. Later reads are no older than it."""

    def glance(self) -> Iterable[Stub]:
        """A listing in any order, which may be had without holding it all in memory."""
        return self.listing()

    @abstractmethod
    def read(self, ids: Sequence[str]) -> list[Record]:
        """Those of the listed records that still exist."""

    def layout(self) -> Layout:
        """As of the last listing."""
        return {}

    def close(self) -> None:
        return None


class Store(Source):
    exists = True  # false for a target that `prepare` will create

    @abstractmethod
    def write(self, records: Sequence[Record]) -> list[WriteOutcome]:
        """One outcome for each record. Nothing is ever overwritten."""

    def prepare(self, layout: Layout) -> None:
        """Create whatever is missing of the store and of a source's layout."""
        return

    def objections(self, layout: Layout) -> Iterable[Refused]:
        """Why this store cannot take on a source's layout."""
        return ()

    def obstacle(self, record: Record) -> str | None:
        """Why a record whose id is free still cannot be written here."""
        return None


class HidingStore(Store):
    """A store that assigns its own ids, and in which one record can hide another.

    It takes one record at a time, and `write` raises only if nothing was stored.
    """

    @abstractmethod
    def recall(self, record_id: str, *, tries: int | None) -> Record | None:
        """A record, listed or hidden. Without `tries`, keep trying until the time-out.

        None means that it is gone, or else that the store is failing: the answer is the same.
        """

    @abstractmethod
    def can_be_hidden(self, record: Record) -> bool: ...

    @abstractmethod
    def delete(self, record_id: str) -> bool:
        """False if that failed, or if the record was already gone."""


def not_a_store(message: str, hint: str) -> MemadminError:
    return MemadminError(message, code="not-a-store", hint=hint)


def require_place(path: Path, *, may_create: bool) -> None:
    """A source must exist. A target may be missing, but only if its parent is there."""
    if path.exists():
        return
    if not may_create:
        raise not_a_store(f"{path} does not exist", "Check the address.")
    if not path.parent.is_dir():
        raise not_a_store(
            f"{path} cannot be created, since the folder {path.parent} does not exist",
            "Check the address, or make that folder first.",
        )
