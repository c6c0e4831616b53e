"""Codex, which keeps one memory for all projects, in a folder and a database."""

from collections.abc import Iterator

from memadmin.base import paths
from memadmin.config import variables
from memadmin.kinds.address_parts import path_of
from memadmin.kinds.codex.format import CODEX
from memadmin.kinds.kind import Kind, UsualPlace, UsualPlaces
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.codex.store import CodexStore

    return CodexStore(path_of(opening.place), may_create=opening.may_create)


def _in_home() -> Iterator[UsualPlace]:
    home = paths.expand(variables.optional("CODEX_HOME") or "~/.codex")
    yield UsualPlace("", home)
    yield UsualPlace("", home, instructions=("AGENTS.md", "AGENTS.override.md"))


KIND = Kind(
    name="codex",
    form="HOME",
    help="the memory of Codex",
    format=CODEX,
    open=_open,
    is_path=True,
    has_free_space=True,
    usual_places=UsualPlaces(_in_home),
)
