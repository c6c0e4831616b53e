"""Every format, by the name that archives use for it."""

from memadmin.kinds.agent_memory.format import AgentMemoryFormat
from memadmin.kinds.claude_code.format import ClaudeCodeFormat
from memadmin.kinds.langgraph.format import LangGraphFormat
from memadmin.kinds.mcp_memory.format import McpMemoryFormat
from memadmin.kinds.mem0.format import Mem0Format
from memadmin.kinds.memedge.format import MemedgeFormat
from memadmin.kinds.monok.format import MonokFormat
from memadmin.kinds.openclaw.format import OpenClawFormat
from memadmin.kinds.opencode.format import OpenCodeFormat
from memadmin.kinds.shared.files.format import FolderFormat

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
