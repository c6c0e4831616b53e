"""Claude Code, which keeps a folder of notes and an index for each project."""

from collections.abc import Iterable
from pathlib import Path

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.claude_code.format import CLAUDE_CODE
from memadmin.kinds.kind import Kind, UsualPlace, UsualPlaces
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.claude_code.projects import memory_folder
    from memadmin.kinds.claude_code.store import ClaudeCodeStore

    project = path_of(opening.place[1:]) if opening.place.startswith("#") else None
    path = memory_folder(project) if project else path_of(opening.place)
    return ClaudeCodeStore(path, may_create=opening.may_create, project=project)


def _in_home() -> Iterable[UsualPlace]:
    from memadmin.kinds.claude_code.usual_places import in_home

    return in_home()


def _in_project(project: Path) -> Iterable[UsualPlace]:
    from memadmin.kinds.claude_code.usual_places import in_project

    return in_project(project)


def _known_projects() -> Iterable[Path]:
    from memadmin.kinds.claude_code.usual_places import known_projects

    return known_projects()


KIND = Kind(
    name="claude-code",
    form="DIR",
    help="a Claude Code memory folder; give #PROJECT for that project's folder",
    format=CLAUDE_CODE,
    open=_open,
    is_path=True,
    path_prefix="#",
    takes_any_folder=True,
    usual_places=UsualPlaces(_in_home, _in_project, _known_projects),
)
