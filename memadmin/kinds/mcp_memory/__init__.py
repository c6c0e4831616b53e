"""The MCP reference memory server, which keeps a graph in one file."""

from collections.abc import Iterable
from pathlib import Path

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Found, Kind, UsualPlace, UsualPlaces
from memadmin.kinds.mcp_memory.format import MCP_MEMORY
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.mcp_memory.store import McpMemoryStore

    return McpMemoryStore(path_of(opening.place), may_create=opening.may_create)


def _in_home() -> Iterable[UsualPlace]:
    from memadmin.kinds.mcp_memory.usual_places import in_home

    return in_home()


def _in_project(project: Path) -> Iterable[UsualPlace]:
    from memadmin.kinds.mcp_memory.usual_places import in_project

    return in_project(project)


def _in_working_folder() -> Iterable[Found]:
    from memadmin.kinds.mcp_memory.usual_places import in_working_folder

    return in_working_folder()


KIND = Kind(
    name="mcp-memory",
    form="FILE",
    help="the graph of the MCP memory server",
    format=MCP_MEMORY,
    open=_open,
    is_path=True,
    usual_places=UsualPlaces(_in_home, _in_project),
    find=_in_working_folder,
)
