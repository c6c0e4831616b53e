"""The places where agents' programs usually keep their memories on this machine.

Each function yields paths that may hold a store. `store find` checks which of them do.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memadmin.base import paths, textinput
from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.kinds.claude_code import projects

_MAX_SETTINGS_BYTES = 64 << 20  # ~/.claude.json holds history too, and can be large
_MCP_PACKAGE = "node_modules/@modelcontextprotocol/server-memory/dist"
# Below the home folder, the files in which MCP clients keep each server's variables.
_MCP_CLIENT_SETTINGS = (
    ".claude.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    *(
        f"{folder}/{file}"
        for folder in (".config", "Library/Application Support", "AppData/Roaming")
        for file in ("Claude/claude_desktop_config.json", "Code/User/mcp.json")
    ),
)


def claude_code_folders() -> Iterator[Path]:
    configuration = projects.configuration_folder()
    yield from sorted(configuration.glob("projects/*/memory"))
    for settings in (configuration / "settings.json", Path(".claude/settings.local.json")):
        yield from _absolute(_values_of("autoMemoryDirectory", settings))


def openclaw_workspaces() -> Iterator[Path]:
    yield from _from_variable("OPENCLAW_WORKSPACE_DIR")
    for state in (*_from_variable("OPENCLAW_STATE_DIR"), *sorted(_home().glob(".openclaw*"))):
        yield from sorted(state.glob("workspace*"))
        yield from _absolute(_values_of("workspace", state / "openclaw.json"))


def mcp_memory_files() -> Iterator[Path]:
    """The server takes a relative MEMORY_FILE_PATH, and its default, to be inside its package."""
    names = ["memory.jsonl", "memory.json"]
    if given := variables.optional("MEMORY_FILE_PATH"):
        names.append(given)
    for settings in (
        *(_home() / name for name in _MCP_CLIENT_SETTINGS),
        projects.configuration_folder() / ".claude.json",
        Path(".mcp.json"),
    ):
        names += _values_of("MEMORY_FILE_PATH", settings)
    yield from _absolute(names)
    for package in _mcp_packages():
        yield from (package / name for name in names)


def mem0_folders() -> Iterator[Path]:
    temporary = next(filter(None, map(variables.optional, ("TMPDIR", "TEMP", "TMP"))), "/tmp")
    yield Path(temporary, "qdrant")


def langgraph_files() -> Iterator[Path]:
    """LangGraph has no usual place. Its examples keep a SQLite file in the working folder."""
    for ending in ("db", "sqlite", "sqlite3"):
        yield from sorted(Path().glob(f"*.{ending}"))


def _mcp_packages() -> Iterator[Path]:
    """Yield the server's installations: by npx, by `npm install -g` as a user, and here."""
    home = _home()
    caches = (*_from_variable("npm_config_cache"), home / ".npm", home / "AppData/Local/npm-cache")
    for cache in caches:
        yield from sorted(cache.glob(f"_npx/*/{_MCP_PACKAGE}"))
    for prefix in (".nvm/versions/node/*/lib", ".npm-global/lib", "AppData/Roaming/npm"):
        yield from sorted(home.glob(f"{prefix}/{_MCP_PACKAGE}"))
    yield Path(_MCP_PACKAGE)


def _values_of(key: str, settings: Path) -> list[str]:
    """Return the strings that a settings file gives a key, at any depth.

    The files are JSON, JSON with comments, JSON5 or TOML, so this searches their text. A wrong
    match does no harm, since a path is listed only if it holds a store.
    """
    try:
        if not settings.is_file():
            return []
        data = textinput.read_bytes(settings, what="settings", limit=_MAX_SETTINGS_BYTES)
        text = textinput.decode(data, what="settings")
    except (MemadminError, OSError):
        return []
    values = []
    pattern = rf"""\b{key}["']?\s*[:=]\s*(?:("(?:[^"\\\n]|\\.)+")|'([^'\n]+)')"""
    for in_double_quotes, in_single_quotes in re.findall(pattern, text):
        with suppress(ValueError):
            values.append(in_single_quotes or json.loads(in_double_quotes))
    return [value for value in values if "\0" not in value]


def _absolute(names: list[str]) -> Iterator[Path]:
    return filter(Path.is_absolute, map(paths.expand, names))


def _from_variable(name: str) -> list[Path]:
    value = variables.optional(name)
    return [paths.expand(value)] if value else []


def _home() -> Path:
    return paths.expand("~")
