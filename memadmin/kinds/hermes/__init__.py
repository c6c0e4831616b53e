"""Hermes Agent, which keeps its memory as short entries in two files."""

from collections.abc import Iterator

from memadmin.base import paths
from memadmin.config import variables
from memadmin.kinds.address_parts import path_of
from memadmin.kinds.hermes.format import HERMES
from memadmin.kinds.kind import Kind, UsualPlace, UsualPlaces
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.hermes.store import HermesStore

    return HermesStore(path_of(opening.place), may_create=opening.may_create)


def _in_home() -> Iterator[UsualPlace]:
    home = paths.expand(variables.optional("HERMES_HOME") or "~/.hermes")
    if home.parent.name == "profiles":  # Hermes sets the variable so for what a profile runs
        home = home.parent.parent
    for place in (UsualPlace("", home), UsualPlace("profiles/*", home, "profiles/*")):
        yield place
        yield place._replace(instructions=("SOUL.md",))


KIND = Kind(
    name="hermes",
    form="HOME",
    help="the memory of Hermes Agent",
    format=HERMES,
    open=_open,
    is_path=True,
    usual_places=UsualPlaces(_in_home),
)
