"""Where the MCP memory server keeps its graphs: where its clients' settings say, or in its package.

The server takes a relative MEMORY_FILE_PATH, and its default, to be inside its package.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memadmin.config import variables
from memadmin.kinds.kind import Found, UsualPlace
from memadmin.kinds.mcp_memory.store import McpMemoryStore
from memadmin.kinds.shared.finding import (
    absolute_paths,
    from_variable,
    home,
    measure,
    portable,
    search,
    values_of,
)

_SETTING = "MEMORY_FILE_PATH"
_DEFAULTS = ("memory.jsonl", "memory.json")
_PACKAGE = "node_modules/@modelcontextprotocol/server-memory/dist"
_APPLICATION_FOLDERS = (".config", "Library/Application Support", "AppData/Roaming")
# The files in which clients keep each server's variables. An editor's can speak of any project.
_EDITORS_SETTINGS = (
    ".cursor/mcp.json",
    *(f"{each}/Code/User/mcp.json" for each in _APPLICATION_FOLDERS),
)
_USERS_SETTINGS = (
    ".claude.json",
    ".claude/.claude.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    *_EDITORS_SETTINGS,
    *(f"{each}/Claude/claude_desktop_config.json" for each in _APPLICATION_FOLDERS),
)
_PROJECTS_SETTINGS = (
    ".mcp.json",
    ".vscode/mcp.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".codex/config.toml",
)
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}|\$(\w+)")
_THE_PROJECT = ("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "PWD")


def in_home() -> Iterator[UsualPlace]:
    settings = [home() / each for each in _USERS_SETTINGS]
    settings += (folder / ".claude.json" for folder in from_variable("CLAUDE_CONFIG_DIR"))
    names = [*_DEFAULTS, *filter(None, [variables.optional(_SETTING)]), *_set_in(settings, None)]
    return (UsualPlace(portable(each), each) for each in _files(names))


def in_project(project: Path) -> Iterator[UsualPlace]:
    settings = [project / each for each in _PROJECTS_SETTINGS]
    for file in _files(_set_in([*settings, *(home() / e for e in _EDITORS_SETTINGS)], project)):
        is_inside = project != home() and file.is_relative_to(project)
        yield UsualPlace(
            file.relative_to(project).as_posix() if is_inside else portable(file), file
        )


def in_working_folder() -> Iterator[Found]:
    files = (Path(_PACKAGE, name) for name in _DEFAULTS)
    return search(
        "mcp-memory", files, lambda path: [measure(McpMemoryStore(path, may_create=False))]
    )


def _set_in(settings: Iterable[Path], project: Path | None) -> list[str]:
    """Return the paths that the files set, except those with a variable that has no value."""

    def value_of(match: re.Match[str]) -> str:
        name, default = match[1] or match[3], match[2]
        if name in _THE_PROJECT:
            return str(project) if project else "\0"
        return str(home()) if name == "userHome" else variables.optional(name) or default or "\0"

    paths = (
        _VARIABLE.sub(value_of, each) for file in settings for each in values_of(_SETTING, file)
    )
    return [each for each in paths if "\0" not in each]


def _files(names: list[str]) -> Iterator[Path]:
    yield from absolute_paths(names)
    if relative := [each for each in names if not any(absolute_paths([each]))]:
        yield from (package / name for package in _packages() for name in relative)


def _packages() -> Iterator[Path]:
    """Yield the server's installations: by npx, and by `npm install -g` as a user."""
    caches = (
        *from_variable("npm_config_cache"),
        home() / ".npm",
        home() / "AppData/Local/npm-cache",
    )
    for cache in caches:
        yield from sorted(cache.glob(f"_npx/*/{_PACKAGE}"))
    for prefix in (".nvm/versions/node/*/lib", ".npm-global/lib", "AppData/Roaming/npm"):
        yield from sorted(home().glob(f"{prefix}/{_PACKAGE}"))
