"""Every store of this user, as one group.

Memory that has no place here yet, since its project has not been cloned, can be kept in a folder of
memadmin's. There it is a store of the machine like any other, until it can move to its place.
"""

import platform
import shutil
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memadmin.base.errors import MemadminError, Refused, explain
from memadmin.config import variables
from memadmin.kinds.opening import Opening, Resources
from memadmin.kinds.registry import KINDS, MACHINE, Address, format_in_name, is_store_name
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.shared.finding import home
from memadmin.kinds.shared.instructions import INSTRUCTIONS
from memadmin.kinds.shared.unavailable import LEFT_OUT, NOT_HERE, UnavailableStore
from memadmin.kinds.store import Store
from memadmin.machine.instructions import InstructionsStore
from memadmin.machine.locations import Location, Locations
from memadmin.machine.settings import added_stores
from memadmin.model.store_names import folder_of, kind_in, name_of_folder

_STILL_KEPT = " (kept)"  # ends the name of what is kept, while its place has a store of that name


class Arrival(NamedTuple):
    """Memory that was kept, and whose place is here now."""

    kept: Store
    place: Store


class Machine:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._settings = variables.machine_settings()
        self._opened: dict[str, Store] = {}

    @property
    def identity(self) -> str:
        return f"{MACHINE.name}:{platform.node().partition('.')[0]} (home {home().resolve()})"

    def require_exists(self) -> None:
        home()  # it raises if the home folder is not known

    def names(self) -> list[str]:
        in_place = self._locations.existing
        kept = [name + _STILL_KEPT if name in in_place else name for name in self._kept_names()]
        return sorted(name for name in (*in_place, *kept) if not self._is_left_out(name))

    def store(self, name: str, *, may_keep: bool = False) -> Store:
        """With `may_keep`, a store that has no place here is one in memadmin's folder."""
        if name not in self._opened:
            format = format_in_name(name)
            try:
                store = self._open(name, may_keep=may_keep)
            except (MemadminError, OSError) as error:
                store = UnavailableStore(f"{MACHINE.name}:{name}", name, format, explain(error))
            store.profile, store.address = name, f"{MACHINE.name}:{name}"
            self._opened[name] = store
        return self._opened[name]

    def address_of(self, name: str) -> Address | None:
        """Return the store's own address, if it has a place here."""
        location = self._locations.of(name)
        return location.address if location else None

    def is_kept(self, store: Store) -> bool:
        return store.path is not None and store.path.parent == self.keeping_folder

    def arrived(self) -> list[str]:
        """Return the names of the kept stores whose places are here now."""
        return [n for n in self._kept_names() if not self._is_left_out(n) and self._locations.of(n)]

    def arrival(self, name: str) -> Arrival:
        location = self._locations.of(name)
        assert location
        arrival = Arrival(self._open_kept(name), self._open_at(location))
        arrival.kept.address = arrival.place.address = f"{MACHINE.name}:{name}"
        return arrival

    def drop_kept(self, name: str) -> None:
        """Delete what was kept, once all of it is in its place."""
        path = self.keeping_folder / folder_of(name)
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
        self.keep_names()
        self._opened.clear()
        del self._locations

    def keep_names(self) -> None:
        self._locations.keep_names()

    @cached_property
    def keeping_folder(self) -> Path:
        return (variables.machine_dir() / "kept").resolve()

    @cached_property
    def _locations(self) -> Locations:
        return Locations(added_stores(self._settings))

    def _kept_names(self) -> list[str]:
        folders = self.keeping_folder.iterdir() if self.keeping_folder.is_dir() else ()
        names = (name_of_folder(each.name) for each in folders)
        return sorted(name for name in names if name and is_store_name(name))

    def _is_left_out(self, name: str) -> bool:
        return self._left_out_as(name) is not None

    def _left_out_as(self, name: str) -> str | None:
        """Return the name that leave-out matches, of all that the store has or had."""
        if not (patterns := self._settings.leave_out):
            return None
        name = name.removesuffix(_STILL_KEPT)
        location = self._locations.of(name)
        names = sorted(self._locations.all_names_of(name, location)) if location else [name]
        return next((n for n in names if any(fnmatchcase(n, each) for each in patterns)), None)

    def _open(self, name: str, *, may_keep: bool) -> Store:
        if matched := self._left_out_as(name):
            raise Refused(
                f"the settings file leaves {matched} out of {MACHINE.name}:",
                code=LEFT_OUT,
                hint=f"To use it, change leave-out in {self._settings.file}.",
            )
        if name.endswith(_STILL_KEPT):
            return self._open_kept(name.removesuffix(_STILL_KEPT))
        location = self._locations.of(name)
        is_kept = (self.keeping_folder / folder_of(name)).exists()
        if location and (may_keep or not is_kept or name in self._locations.existing):
            return self._open_at(location)
        if is_kept or may_keep:
            return self._open_kept(name)
        raise Refused(
            f"{name} has no place on this machine yet",
            code=NOT_HERE,
            hint="Clone its project, or set its program up. `memadmin store inspect machine:` "
            "lists the stores that are here.",
        )

    def _open_at(self, location: Location) -> Store:
        address = location.address
        if location.instructions:
            return InstructionsStore(address.path, location.instructions)
        assert address.kind.open
        store = address.kind.open(Opening(address.place, "write", self._resources))
        self._resources.callback(store.close)
        return store

    def _open_kept(self, name: str) -> Store:
        path = self.keeping_folder / folder_of(name)
        if kind_in(name) == INSTRUCTIONS.name:
            return FolderStore(path, INSTRUCTIONS, may_create=True)
        return self._open_at(Location(Address(KINDS[kind_in(name)], str(path)).absolute()))
