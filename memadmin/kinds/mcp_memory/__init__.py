"""The MCP reference memory server, which keeps a graph in one file."""

from collections.abc import Iterator

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Found, Kind
from memadmin.kinds.mcp_memory.format import MCP_MEMORY
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.mcp_memory.store import McpMemoryStore

    return McpMemoryStore(path_of(opening.place), may_create=opening.may_create)


def _find() -> Iterator[Found]:
    from memadmin.kinds.mcp_memory.find import find

    return find()


KIND = Kind(
    name="mcp-memory",
    form="FILE",
    help="the graph of the MCP memory server",
    format=MCP_MEMORY,
    open=_open,
    is_path=True,
    find=_find,
)
