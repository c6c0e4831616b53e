"""Matches the names of stores with their places on this machine, in both directions.

A name only ever leads to a place that a kind or the settings file declares. So a hub or an archive
cannot choose where its files go.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memadmin.config.settings_file import MachineSettings
from memadmin.kinds.kind import Kind, UsualPlace, UsualPlaces
from memadmin.kinds.registry import KINDS, Address
from memadmin.kinds.shared.instructions import INSTRUCTIONS
from memadmin.machine.instructions import has_instructions
from memadmin.machine.projects import Projects
from memadmin.machine.remotes import is_a_path
from memadmin.machine.settings import added_stores, project_names
from memadmin.model.paths import stays_inside
from memadmin.model.store_names import store_name

_DECLARED: list[tuple[Kind, UsualPlaces]] = [
    (kind, kind.usual_places) for kind in KINDS.values() if kind.usual_places
]


class Location(NamedTuple):
    address: Address
    instructions: tuple[str, ...] = ()  # see `UsualPlace`
    project: Path | None = None  # the folder of the project to which the store belongs

    def exists(self) -> bool:
        try:
            path = self.address.path
            return has_instructions(path, self.instructions) if self.instructions else path.exists()
        except OSError:  # opening it will say why
            return True

    @property
    def key(self) -> tuple[str, bool]:
        """What two names for one store have in common."""
        return str(self.address.absolute()), bool(self.instructions)


class LeftBehind(NamedTuple):
    """A store that a program kept for the folder from which its project has moved."""

    name: str
    location: Location


class _Pattern(NamedTuple):
    """A usual place, with the whole name of its store."""

    kind: Kind
    place: UsualPlace
    project: Path | None = None
    project_name: str | None = None  # None also if the place's own name is a whole path

    @property
    def stars(self) -> int:
        return self.place.below.count("*")

    def filled(self, values: Iterable[str] = ()) -> tuple[str, Location]:
        part, below = self.place.name, self.place.below
        if self.stars:
            part, below = (each.replace("*", "{}").format(*values) for each in (part, below))
        name = store_name(self.kind.name, part, self.project_name)
        if self.place.instructions:
            name = store_name(INSTRUCTIONS.name, name)
        address = Address(self.kind, str(self.place.folder / below))
        return name, Location(address, self.place.instructions, self.project)

    def existing(self) -> Iterator[tuple[str, Location]]:
        folder, below = self.place.folder, self.place.below
        with suppress(OSError):
            for path in sorted(folder.glob(below)) if folder.is_dir() else ():
                match = _with_stars(re.escape(below), r"\*").fullmatch(
                    path.relative_to(folder).as_posix()
                )
                if match and path.is_dir():
                    yield self.filled(match.groups())

    def location_of(self, name: str) -> Location | None:
        own_name = self.filled("\0" * self.stars)[0]
        match = _with_stars(re.escape(own_name), "\0").fullmatch(name)
        if not (match and all(map(stays_inside, match.groups()))):
            return None
        return self.filled(match.groups())[1]


class Locations:
    def __init__(
        self, settings: MachineSettings | None = None, *, also_in: Iterable[Path] = ()
    ) -> None:
        """`also_in` are further projects."""
        added = added_stores(settings) if settings else {}
        known = (each for _, usual in _DECLARED if usual.projects for each in usual.projects())
        self.projects = Projects([*known, *also_in], project_names(settings) if settings else {})
        self._by_name: dict[str, Location] = {}
        self._names: dict[tuple[str, bool], str] = {}  # by `Location.key`
        self._in_home = [
            _Pattern(kind, place) for kind, usual in _DECLARED for place in usual.in_home()
        ]
        for name, address in added.items():
            self._claim(name, Location(address))
        patterns = list(self._in_home)
        may_be_filled = list(self._in_home)  # a project that is gone gets no new store
        for project in self.projects.known():
            patterns += (of_project := self._in_project(project))
            may_be_filled += of_project if self.projects.is_here(project) else ()
        self.left_behind: list[LeftBehind] = []
        # A place gets the first name that fits it: an exact one, and of a project that is here.
        for pattern in sorted(patterns, key=lambda each: (bool(each.stars), self._has_moved(each))):
            for name, location in pattern.existing() if pattern.stars else [pattern.filled()]:
                if not location.exists():
                    continue
                if self._has_moved(pattern):
                    self._leave_behind(name, location)
                else:
                    self._claim(name, location)
        self.existing = {n: at for n, at in self._by_name.items() if n in added or at.exists()}
        self._unused = dict(each.filled() for each in reversed(may_be_filled) if not each.stars)

    def of(self, name: str) -> Location | None:
        """Return where the store of that name is or would be, or None if it has no place here."""
        if name not in self._by_name and (location := self._find(name)):
            self._claim(name, location)
        return self._by_name.get(name)

    def all_names_of(self, name: str, project: Path) -> set[str]:
        """Return the store's name with each name that its project has or had."""
        store = name.partition("@")[0]
        return {name, *(f"{store}@{e}" for e in self.projects.all_names_of(project))}

    def keep_names(self) -> None:
        locations = [*self._by_name.values(), *(each.location for each in self.left_behind)]
        self.projects.save(each.project for each in locations if each.project)

    def _find(self, name: str) -> Location | None:
        if name in self._unused:
            return self._unused[name]
        _, _, project_name = name.partition("@")
        project = self.projects.named(project_name) if project_name else None
        patterns = self._in_project(project) if project else self._in_home
        if project_name and not project:  # but a path in the name may have an @ in it
            patterns = [each for each in patterns if not each.stars]
        return next(filter(None, (each.location_of(name) for each in patterns)), None)

    def _claim(self, name: str, location: Location) -> None:
        """Give each place one name, and each name one place."""
        if name not in self._by_name and self._names.setdefault(location.key, name) == name:
            self._by_name[name] = location

    def _leave_behind(self, name: str, location: Location) -> None:
        if location.key not in self._names:
            self._names[location.key] = name
            self.left_behind.append(LeftBehind(name, location))

    def _has_moved(self, pattern: _Pattern) -> bool:
        return pattern.project is not None and self.projects.has_moved(pattern.project)

    def _in_project(self, project: Path) -> list[_Pattern]:
        """Of a project that is gone, only the places outside its folder count."""
        name, is_here = self.projects.name_of(project), self.projects.is_here(project)
        return [
            _Pattern(kind, place, project, None if is_a_path(place.name) else name)
            for kind, usual in _DECLARED
            if usual.in_project
            for place in usual.in_project(project)
            if is_here or not place.folder.is_relative_to(project)
        ]


def _with_stars(escaped: str, star: str) -> re.Pattern[str]:
    return re.compile(escaped.replace(star, "([^/]+)"))
