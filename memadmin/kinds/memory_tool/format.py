"""The memory tool's files. Each one is a memory, and none has a meaning of its own."""

from memadmin.kinds.shared.files.format import FolderFormat


class MemoryToolFormat(FolderFormat):
    name = "memory-tool"


MEMORY_TOOL = MemoryToolFormat()
