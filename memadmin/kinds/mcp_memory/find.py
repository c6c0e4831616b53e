"""Where the MCP memory server usually keeps its graph."""

from collections.abc import Iterator
from pathlib import Path

from memadmin.config import variables
from memadmin.kinds.kind import Found
from memadmin.kinds.mcp_memory.store import McpMemoryStore
from memadmin.kinds.shared.finding import absolute_paths, from_variable, home, search, values_of

_MCP_PACKAGE = "node_modules/@modelcontextprotocol/server-memory/dist"
# Below the home folder, the files in which MCP clients keep each server's variables.
_MCP_CLIENT_SETTINGS = (
    ".claude.json",
    ".claude/.claude.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    *(
        f"{folder}/{file}"
        for folder in (".config", "Library/Application Support", "AppData/Roaming")
        for file in ("Claude/claude_desktop_config.json", "Code/User/mcp.json")
    ),
)


def find() -> Iterator[Found]:
    return search("mcp-memory", _usual_places(), _examine)


def _usual_places() -> Iterator[Path]:
    """The server takes a relative MEMORY_FILE_PATH, and its default, to be inside its package."""
    names = ["memory.jsonl", "memory.json"]
    if given := variables.optional("MEMORY_FILE_PATH"):
        names.append(given)
    for settings in (
        *(home() / name for name in _MCP_CLIENT_SETTINGS),
        *(folder / ".claude.json" for folder in from_variable("CLAUDE_CONFIG_DIR")),
        Path(".mcp.json"),
    ):
        names += values_of("MEMORY_FILE_PATH", settings)
    yield from absolute_paths(names)
    for package in _mcp_packages():
        yield from (package / name for name in names)


def _mcp_packages() -> Iterator[Path]:
    """Yield the server's installations: by npx, by `npm install -g` as a user, and here."""
    caches = (
        *from_variable("npm_config_cache"),
        home() / ".npm",
        home() / "AppData/Local/npm-cache",
    )
    for cache in caches:
        yield from sorted(cache.glob(f"_npx/*/{_MCP_PACKAGE}"))
    for prefix in (".nvm/versions/node/*/lib", ".npm-global/lib", "AppData/Roaming/npm"):
        yield from sorted(home().glob(f"{prefix}/{_MCP_PACKAGE}"))
    yield Path(_MCP_PACKAGE)


def _examine(path: Path) -> list[Found]:
    store = McpMemoryStore(path, may_create=False)
    return [Found(store.identity, sum(1 for _ in store.list()), path.stat().st_size)]
