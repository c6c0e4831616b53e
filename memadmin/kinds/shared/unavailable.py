"""Stands in for one of many stores that cannot be opened, so that the others can go on."""

from collections.abc import Callable, Iterator, Sequence

from memadmin.base.errors import MemadminError
from memadmin.kinds.store import ListOptions, Scan, Source, Store, Stored
from memadmin.model.format import Format
from memadmin.model.record import Layout, Record

# The codes of the two refusals that make a command pass over such a store, and are no failure.
NOT_HERE = "not-here"
LEFT_OUT = "left-out"


class UnavailableStore(Store):
    """Whatever is asked of it raises the error."""

    exists = False

    def __init__(self, identity: str, name: str, format: Format, error: MemadminError) -> None:
        self.address = identity
        self.profile = name
        self.format = format
        self.error = error

    @property
    def identity(self) -> str:
        return self.address

    def _scan(self, options: ListOptions) -> Scan:
        raise self.error

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        raise self.error

    def prepare(self, layout: Layout) -> None:
        raise self.error

    def write(self, records: Sequence[Record]) -> Iterator[Stored]:
        raise self.error

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored]:
        raise self.error

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        raise self.error


def require_available(*stores: Source) -> None:
    for store in stores:
        if isinstance(store, UnavailableStore):
            raise store.error
