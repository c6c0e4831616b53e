"""Every format, by the name that archives use for it."""

from memadmin.formats.agent_memory import AgentMemoryFormat
from memadmin.formats.folder import FolderFormat
from memadmin.formats.memedge import MemedgeFormat
from memadmin.formats.monok import MonokFormat
from memadmin.formats.opencode import OpenCodeFormat

AGENT_MEMORY = AgentMemoryFormat()
MEMORY_TOOL = FolderFormat()
MONOK = MonokFormat()
MEMEDGE = MemedgeFormat()
OPENCODE = OpenCodeFormat()

FORMATS = {each.name: each for each in (AGENT_MEMORY, MEMORY_TOOL, MONOK, MEMEDGE, OPENCODE)}
