"""What `VectorStore` needs from the database that keeps a Mem0 or LangGraph store's rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from memadmin.base.errors import MemadminError, Refused
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.kinds.store import Erasure, Rejected, Stored, Trace, Unanswered, WriteCheck, Writes
from memadmin.model.format import Problem
from memadmin.model.memory import LeftOut
from memadmin.model.record import Layout, Record

ROWS_TO_SAMPLE = 50

Outcome = Stored | Rejected | Unanswered
Commit = Callable[[Sequence[Record]], list[Stored | Rejected]]  # runs one transaction


class VectorTables(ABC):
    format: VectorFormat
    identity: str
    layout: Layout  # empty until the tables exist
    path: Path | None = None
    left_out: Sequence[LeftOut] = ()
    usual_rows: Sequence[Record] = ()  # what new rows are modelled on, if the store has none

    @abstractmethod
    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        """Yield at least the partition's rows, as of one moment. They need not have vectors.

        With `holds_snapshot`, `fetch` then gives the rows as they were at that moment.
        """

    @abstractmethod
    def fetch(self, ids: Sequence[str]) -> list[Record]:
        """Return those of the rows that exist, whole. In a transaction, this also locks them."""

    @abstractmethod
    def sample(self, most: int) -> list[Record]:
        """Return some rows that have vectors, from any partition."""

    @abstractmethod
    def ids_without_a_vector(self) -> list[str]:
        """Return such rows' ids, from every partition. This is called only if the tables exist."""

    @abstractmethod
    def create(self, layout: Layout) -> None:
        """Create whatever the layout has and the database lacks. Change nothing that exists."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[object]:
        """Begin a transaction. `insert` and `remove` are called only inside one."""

    @abstractmethod
    def insert(self, records: Sequence[Record]) -> set[str]:
        """Insert the rows whose ids are free, and return those ids."""

    @abstractmethod
    def remove(self, ids: Sequence[str]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def outcomes(self, records: Sequence[Record], commit: Commit) -> Iterator[Outcome]:
        """Run a transaction for the records, and yield what became of each."""
        yield from commit(records)

    @property
    def partition_example(self) -> str:
        """How an address names a partition."""
        return self.format.partition_example

    def obstacle(self, record: Record) -> str | None:
        return None

    def objections_to_vectors(self) -> Iterable[Refused]:
        return ()

    def check_writes(self, writes: Writes) -> WriteCheck:
        """Add to the checks that every such store makes. There is at least one row to write."""
        return WriteCheck()

    def before_writing(self) -> None:
        return

    def problems(self) -> Iterable[Problem]:
        return ()

    def traces(self, erasure: Erasure) -> Iterable[Trace]:
        return ()

    def wipe_deleted(self) -> None:
        return

    def out_of_reach(self) -> Iterator[str]:
        yield from ()


def not_understood(what: str, why: str) -> MemadminError:
    """Return the error for an unknown schema or row. Guessing at one could lose data."""
    return MemadminError(
        f"memadmin does not understand {what}: {why}",
        code="not-understood",
        hint="Check the address. If it is right, another version of the program may have written "
        "this, in a form that memadmin does not know.",
    )
