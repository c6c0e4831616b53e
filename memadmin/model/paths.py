"""The rule for the paths that records and marks give."""

import os
import re

# An empty part, a part that is . or .., or NUL. On Windows, also a backslash or a drive.
_LEADS_OUTSIDE = re.compile(r"/\.{0,2}/|\x00" + (r"|[\\:]" if os.name == "nt" else ""))

_INSTRUCTIONS = frozenset({
    "agents.md", "agents.override.md", "boot.md", "bootstrap.md", "claude.local.md", "claude.md",
    "copilot-instructions.md", "gemini.md", "heartbeat.md", "hermes.md", "identity.md", "skill.md",
    "soul.md", "tools.md",
})  # fmt: skip


def stays_inside(path: object) -> bool:
    """Whether a path names something below a folder, on this system."""
    return isinstance(path, str) and not _LEADS_OUTSIDE.search(f"/{path}/")


def is_hidden_or_instructions(path: str) -> bool:
    """Whether a program may obey the file at this relative path, as it does CLAUDE.md."""
    *folders, name = parts = path.lower().split("/")  # many disks ignore letter case
    return (
        any(part.startswith(".") for part in parts)
        or folders[:1] == ["skills"]
        or name.rstrip(". ") in _INSTRUCTIONS  # Windows ignores those at the end
    )
