"""What a kind of store declares about itself.

Every command loads every declaration. So a declaration imports only its format, and its functions
import the store and its client when they are called.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from memadmin.kinds.opening import Opening, Resources
from memadmin.kinds.store import Store
from memadmin.model.format import Format


class Found(NamedTuple):
    """A store in one of the usual places on this machine."""

    address: str
    records: int | None = None  # None if counting them would mean opening a database that is in use
    size: int | None = None  # in bytes
    problem: str | None = None  # why it could not be read

    @property
    def kind(self) -> str:
        return self.address.partition(":")[0]

    def to_json(self) -> dict[str, object]:
        return {
            "address": self.address,
            "kind": self.kind,
            "records": self.records,
            "bytes": self.size,
            "problem": self.problem,
        }


class UsualPlace(NamedTuple):
    """Where a program keeps a store, or would keep it. `machine:` is made of these."""

    # What follows the kind in the store's name. It must be the same on every machine, and is empty
    # for the program's main store. A `*` in it stands for the `*` in `below`.
    name: str
    folder: Path
    below: str = ""  # the rest of the store's path, in which a `*` stands for any one name
    # Patterns such as `rules/**`. With these, the store is not of the kind itself: it is the files
    # of standing instructions that they match there.
    instructions: tuple[str, ...] = ()


class UsualPlaces(NamedTuple):
    """A kind's part of `machine:`. None of it may depend on the working folder."""

    in_home: Callable[[], Iterable[UsualPlace]]
    in_project: Callable[[Path], Iterable[UsualPlace]] | None = None
    projects: Callable[[], Iterable[Path]] | None = None  # those in which the program has been used


class Group(Protocol):
    """The many stores that one address names, such as the profiles of a namespace."""

    @property
    def identity(self) -> str: ...

    def require_exists(self) -> None: ...

    def names(self) -> Iterable[str]:
        """Return the names of the stores that it has now."""

    def store(self, name: str) -> Store:
        """Open the store of that name, which need not exist yet."""


class Groups(NamedTuple):
    """For a kind whose addresses can name many stores. Both are given what follows the colon."""

    is_named_by: Callable[[str], bool]
    open: Callable[[str, Resources], Group] | None  # None if its stores can be of any kind
    noun: str = "profile"  # what messages call one of them
    separator: str = "/"  # between the group's address and a name, in the address of one store


class TextLimit(NamedTuple):
    """The longest text that one record takes. `store inspect` names longer ones in any store."""

    most_bytes: int
    remedy: str


@dataclass(frozen=True)
class Kind:
    name: str  # what stands before the colon in an address
    form: str  # what follows the colon, as the help shows it
    help: str
    format: Format | None  # None if the address can hold stores of any kind, as an archive can
    open: Callable[[Opening], Store] | None  # None if the format is

    # The address
    is_path: bool = False  # whether what follows the colon is a path on this machine
    path_prefix: str = ""  # what may stand before that path, to give it another meaning
    has_fragment: bool = False  # whether a # after the path names a part of the store

    # What commands need to know before they open it
    uses_account: bool = False  # it is in the Cloudflare account that the settings name
    takes_embedder: bool = False  # --embed-url can give its records their vectors
    has_free_space: bool = False  # its file can keep deleted text, which `store erase` clears
    takes_any_folder: bool = False  # every file counts, so another kind's folder would pass for one

    # Optional parts
    groups: Groups | None = None
    text_limit: TextLimit | None = None
    usual_places: UsualPlaces | None = None  # for `machine:` and `store find`
    find: Callable[[], Iterable[Found]] | None = None  # looks for the stores that `machine:` lacks
    recognises: Callable[[Path], bool] | None = None  # whether a folder is surely of this kind
