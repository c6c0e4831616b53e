"""The folder of files in which Claude's memory tool keeps its notes."""

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Kind
from memadmin.kinds.memory_tool.format import MEMORY_TOOL
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.shared.files.store import FolderStore

    return FolderStore(path_of(opening.place), MEMORY_TOOL, may_create=opening.may_create)


KIND = Kind(
    name="memory-tool",
    form="DIR",
    help="a folder of the memory tool",
    format=MEMORY_TOOL,
    open=_open,
    is_path=True,
    takes_any_folder=True,
)
