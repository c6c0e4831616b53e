"""Every store of this user, as one group.

Memory that has no place here yet, since its project has not been cloned, can be kept in a folder of
memadmin's. Memory is also kept in the folder that a program used before its project was moved.
Either is a store of the machine like any other, until it can move to its place.
"""

import json
import platform
import shutil
from collections.abc import Iterable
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
from memadmin.machine import left_behind
from memadmin.machine.instructions import InstructionsStore
from memadmin.machine.locations import Location, Locations
from memadmin.machine.projects import ChangedRemote
from memadmin.model.store_names import folder_of, kind_in, name_of_folder

_STILL_KEPT = " (kept)"  # ends the name of what is kept, while its place has a store of that name


class Kept(NamedTuple):
    """Memory that is not in its place."""

    name: str  # of the store to which it belongs
    path: Path
    moved_from: Path | None = None  # the project's old folder. None for what memadmin keeps


class Arrival(NamedTuple):
    """Memory that was kept, and whose place is here now."""

    kept: Store
    place: Store


class Machine:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._settings = variables.machine_settings()
        self._opened: dict[str, Store] = {}
        self._is_with_a_hub = False
        self._in_doubt: dict[str, ChangedRemote] = {}  # by the project's name, old and new

    @property
    def identity(self) -> str:
        return f"{MACHINE.name}:{platform.node().partition('.')[0]} (home {home().resolve()})"

    def require_exists(self) -> None:
        home()  # it raises if the home folder is not known

    def pair_with_a_hub(self, its_stores: Iterable[str]) -> None:
        """From now on, give no store a second name, which in a hub would be a second store.

        So pass over what is kept beside its place, and refuse a project that the hub knows by an
        earlier remote.
        """
        self._is_with_a_hub = True
        projects, in_hub = self._locations.projects, set(map(_project_in, its_stores))
        for change in (each for each in projects.changed_remotes() if each.before in in_hub):
            self._in_doubt.setdefault(projects.name_of(change.folder), change)
            if not projects.named(change.before):
                self._in_doubt.setdefault(change.before, change)

    def names(self) -> list[str]:
        kept = [n for n, each in self._kept.items() if n == each.name or not self._is_with_a_hub]
        return sorted(n for n in (*self._locations.existing, *kept) if not self._is_left_out(n))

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

    def arrived(self) -> list[Kept]:
        """Return what is kept, and whose place is here now."""
        wanted = (kept for name, kept in self._kept.items() if not self._is_left_out(name))
        return [kept for kept in wanted if self._locations.of(kept.name)]

    def kept_beside_their_places(self) -> list[Kept]:
        """Return what is listed under a second name, since its own is taken."""
        others = ((name, kept) for name, kept in self._kept.items() if name != kept.name)
        return [kept for name, kept in others if not self._is_left_out(name)]

    def arrival(self, kept: Kept) -> Arrival:
        place = self._locations.of(kept.name)
        assert place
        arrival = Arrival(self._open_kept(kept), self._open_at(place))
        arrival.kept.address = arrival.place.address = f"{MACHINE.name}:{kept.name}"
        return arrival

    def drop_kept(self, kept: Kept) -> None:
        """Remove what was kept, once its memories have been merged with those of its place."""
        path, place = kept.path, self._locations.of(kept.name)
        assert place
        self.keep_names()
        if kept.moved_from:
            left_behind.empty_into(path, place.address.path)
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()

    def look_again(self) -> None:
        """Forget what was found, after memory has moved."""
        self._opened.clear()
        del self._locations, self._kept

    def keep_names(self) -> None:
        self._locations.keep_names()

    @cached_property
    def keeping_folder(self) -> Path:
        return (variables.machine_dir() / "kept").resolve()

    @cached_property
    def _locations(self) -> Locations:
        return Locations(self._settings)

    @cached_property
    def _kept(self) -> dict[str, Kept]:
        """Each is listed under its store's name, or if that is taken, under one that says so."""
        folders = self.keeping_folder.iterdir() if self.keeping_folder.is_dir() else ()
        names = filter(None, (name_of_folder(each.name) for each in sorted(folders)))
        found = [self._in_keeping_folder(name) for name in names if is_store_name(name)]
        for name, location in self._locations.left_behind:
            if left_behind.has_memory(location.address.path):
                found.append(Kept(name, location.address.path, location.project))
        listed: dict[str, Kept] = {}
        for kept in found:
            name = kept.name
            while name in listed or name in self._locations.existing:
                name += _STILL_KEPT
            listed[name] = kept
        return listed

    def _in_keeping_folder(self, name: str) -> Kept:
        return Kept(_without_kept(name), self.keeping_folder / folder_of(name))

    def _is_left_out(self, name: str) -> bool:
        return self._left_out_as(name) is not None

    def _left_out_as(self, name: str) -> str | None:
        """Return the name that leave-out matches, of all that the store has or had."""
        if not (patterns := self._settings.leave_out):
            return None
        project, name = self._project_of(name), _without_kept(name)
        names = sorted(self._locations.all_names_of(name, project)) if project else [name]
        return next((n for n in names if any(fnmatchcase(n, each) for each in patterns)), None)

    def _project_of(self, name: str) -> Path | None:
        if location := self._locations.of(_without_kept(name)):
            return location.project
        if change := self._in_doubt.get(_project_in(name)):
            return change.folder
        return self._kept[name].moved_from if name in self._kept else None

    def _open(self, name: str, *, may_keep: bool) -> Store:
        if matched := self._left_out_as(name):
            raise Refused(
                f"the settings file leaves {matched} out of {MACHINE.name}:",
                code=LEFT_OUT,
                hint=f"To use it, change leave-out in {self._settings.file}.",
            )
        if change := self._in_doubt.get(_project_in(name)):
            raise _which_project(change, self._settings.file)
        kept = self._kept.get(name)
        if name.endswith(_STILL_KEPT):
            return self._open_kept(kept or self._in_keeping_folder(name))
        location = self._locations.of(name)
        if location and (may_keep or not kept):
            return self._open_at(location)
        if kept or may_keep:
            return self._open_kept(kept or self._in_keeping_folder(name))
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

    def _open_kept(self, kept: Kept) -> Store:
        if kind_in(kept.name) == INSTRUCTIONS.name:
            return FolderStore(kept.path, INSTRUCTIONS, may_create=True)
        return self._open_at(
            Location(Address(KINDS[kind_in(kept.name)], str(kept.path)).absolute())
        )


def _which_project(change: ChangedRemote, settings_file: Path) -> Refused:
    before, now = (json.dumps(each, ensure_ascii=False) for each in (change.before, change.now))
    return Refused(
        f"{change.folder} no longer has the remote {change.before}, by which the hub knows its "
        "memory, so memadmin cannot tell whether it is the same project",
        code="remote-changed",
        hint=f"Add a line under [machine.projects] in {settings_file}. If it is the same project, "
        f"add {now} = {before}, on each of your machines. If it is a fork or a new project, delete "
        f"the memories that it should not keep, and add {now} = {now}.",
    )


def _project_in(name: str) -> str:
    """For a folder in a repository, return the repository's name."""
    return name.partition("@")[2].partition(":")[0]


def _without_kept(name: str) -> str:
    while name.endswith(_STILL_KEPT):
        name = name.removesuffix(_STILL_KEPT)
    return name
