"""Every format, by the name that archives use for it."""

from memadmin.formats.agent_memory import AgentMemoryFormat
from memadmin.formats.claude_code import ClaudeCodeFormat
from memadmin.formats.folder import FolderFormat
from memadmin.formats.langgraph import LangGraphFormat
from memadmin.formats.mcp_memory import McpMemoryFormat
from memadmin.formats.mem0 import Mem0Format
from memadmin.formats.memedge import MemedgeFormat
from memadmin.formats.monok import MonokFormat
from memadmin.formats.openclaw import OpenClawFormat
from memadmin.formats.opencode import OpenCodeFormat

AGENT_MEMORY = AgentMemoryFormat()
MEMORY_TOOL = FolderFormat()
MONOK = MonokFormat()
MEMEDGE = MemedgeFormat()
OPENCODE = OpenCodeFormat()
CLAUDE_CODE = ClaudeCodeFormat()
OPENCLAW = OpenClawFormat()
MCP_MEMORY = McpMemoryFormat()
MEM0 = Mem0Format()
LANGGRAPH = LangGraphFormat()

FORMATS = {
    each.name: each
    for each in (
        AGENT_MEMORY,
        MEMORY_TOOL,
        MONOK,
        MEMEDGE,
        OPENCODE,
        CLAUDE_CODE,
        OPENCLAW,
        MCP_MEMORY,
        MEM0,
        LANGGRAPH,
    )
}
