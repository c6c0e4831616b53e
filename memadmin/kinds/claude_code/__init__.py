"""Claude Code, which keeps a folder of notes and an index for each project."""

from collections.abc import Iterator

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.claude_code.format import CLAUDE_CODE
from memadmin.kinds.kind import Found, Kind
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.claude_code.projects import memory_folder
    from memadmin.kinds.claude_code.store import ClaudeCodeStore

    is_project = opening.place.startswith("#")
    path = memory_folder(path_of(opening.place[1:])) if is_project else path_of(opening.place)
    return ClaudeCodeStore(path, may_create=opening.may_create, with_parents=is_project)


def _find() -> Iterator[Found]:
    from memadmin.kinds.claude_code.find import find

    return find()


KIND = Kind(
    name="claude-code",
    form="DIR",
    help="a Claude Code memory folder; give #PROJECT for that project's folder",
    format=CLAUDE_CODE,
    open=_open,
    is_path=True,
    path_prefix="#",
    takes_any_folder=True,
    find=_find,
)
