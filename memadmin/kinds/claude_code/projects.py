"""Where Claude Code keeps its memory folders, by the rules of version 2.1."""

import os
import re
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

from memadmin.base import javascript, json_input, paths, textinput
from memadmin.base.errors import MemadminError, Refused
from memadmin.config import variables

_LONGEST_KEY = 200  # Claude Code shortens a longer name with an undocumented hash
_SETTING = "autoMemoryDirectory"
_LONGEST_PATH_BYTES = 8192
_MAX_SETTINGS_BYTES = 4 << 20
_GIVE_THE_FOLDER = "Give the folder itself, as claude-code:DIR. `/memory` in Claude Code shows it."

# The settings that an organisation's administrator installs. They come before all others.
MANAGED_SETTINGS = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": "C:/Program Files/ClaudeCode",
    }.get(sys.platform, "/etc/claude-code"),
    "managed-settings.json",
)


def configuration_folder() -> Path:
    return paths.expand(variables.optional("CLAUDE_CONFIG_DIR") or "~/.claude")


def memory_folder(project: Path) -> Path:
    """Return the folder that Claude Code uses when it is started in `project`. It may not exist.

    The project may be missing too: its memory stays behind when it is moved or deleted.
    """
    project = project.resolve()
    if project.is_file():
        raise MemadminError(
            f"{project} is a file, not a project's folder",
            code="not-a-store",
            hint="After the #, give the folder in which you start Claude Code.",
        )
    root = repository_root(project) if project.exists() else project
    return _chosen_folder(project, root) or usual_folder(root)


def turned_off_by(project: Path) -> Path | None:
    """Return the settings file that keeps Claude Code from loading the project's memory, if any."""
    folders = (project, repository_root(project.resolve()))
    names = ("settings.local.json", "settings.json")
    of_project = (folder / ".claude" / name for name in names for folder in folders)
    for file in (*_managed_files(), *of_project, configuration_folder() / "settings.json"):
        with suppress(Refused):  # a broken file turns nothing off
            if isinstance(is_enabled := _settings(file).get("autoMemoryEnabled"), bool):
                return None if is_enabled else file
    return None


def _managed_files() -> list[Path]:
    """Return the administrator's settings, those that count most first."""
    added = MANAGED_SETTINGS.with_suffix(".d").glob("[!.]*.json")
    return [*sorted(added, reverse=True), MANAGED_SETTINGS]


def _settings(file: Path) -> dict[str, object]:
    if not file.is_file():
        return {}
    data = textinput.read_bytes(file, what="Claude Code's settings", limit=_MAX_SETTINGS_BYTES)
    try:
        settings = json_input.loads(textinput.decode(data, what=str(file)).strip() or "{}")
    except ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise _unknown(f"{file} is not a JSON object, and it may set {_SETTING}")
    return settings


def folder_in_settings(file: Path) -> Path | None:
    """Return the memory folder that a settings file chooses, if it chooses one."""
    if (value := _settings(file).get(_SETTING)) in (None, ""):
        return None
    if not isinstance(value, str) or "\0" in value or not paths.expand(value).is_absolute():
        raise _unknown(f"{_SETTING} in {file} is not a path that begins with / or ~/")
    return paths.expand(value)


def _chosen_folder(project: Path, root: Path) -> Path | None:
    """Return the folder that settings choose for the project, if any do."""
    if managed := next(filter(None, map(folder_in_settings, _managed_files())), None):
        return managed
    users_file = configuration_folder() / "settings.json"
    for folder in (project, root):
        if local := folder_in_settings(folder / ".claude/settings.local.json"):
            return local
    for shared_file in (folder / ".claude/settings.json" for folder in (project, root)):
        # This file is part of the repository, so its author could point it at any folder.
        if shared_file != users_file.resolve() and folder_in_settings(shared_file):
            raise _unknown(
                f"{shared_file} sets {_SETTING}, and whether Claude Code follows that file "
                "depends on its version and on whether you trust the project"
            )
    return folder_in_settings(users_file)


def key_of(root: Path | str) -> str:
    """Return the name of a project's folder under projects/."""
    # JavaScript counts a character such as an emoji twice, so it becomes two hyphens.
    return re.sub(
        r"[^A-Za-z0-9]",
        lambda found: "-" * javascript.length(found[0]),
        unicodedata.normalize("NFC", str(root)),
    )


def usual_folder(root: Path) -> Path:
    name = variables.optional("CLAUDE_CODE_PROJECT_DIR_NAME")
    if name and variables.optional("CLAUDE_CONFIG_DIR"):  # it counts only beside that variable
        if not re.fullmatch(r"[\w-][\w.-]*", name):
            raise _unknown("CLAUDE_CODE_PROJECT_DIR_NAME is not the name of one folder")
        return configuration_folder() / "projects" / name / "memory"
    if len(key := key_of(root)) > _LONGEST_KEY:
        raise _unknown(
            f"the project's path is over {_LONGEST_KEY} characters, so its folder's name ends in a "
            "hash that memadmin cannot compute"
        )
    return configuration_folder() / "projects" / key / "memory"


def repository_root(project: Path) -> Path:
    """Return the top of the git repository that holds the project, or else the project itself."""
    for folder in (project, *project.parents):
        if (folder / ".git").is_dir():
            return folder
        if (folder / ".git").is_file():
            return _main_working_tree(folder)
    return project


def _main_working_tree(folder: Path) -> Path:
    """Return a worktree's main folder, whose memory it shares. A submodule has its own memory."""
    git_folder = folder / _first_line(folder / ".git").removeprefix("gitdir:").strip()
    if not (git_folder / "commondir").is_file():
        return folder
    common = (git_folder / _first_line(git_folder / "commondir")).resolve()
    return common.parent if common.name == ".git" else common


def _first_line(file: Path) -> str:
    with file.open("rb") as opened:
        return os.fsdecode(opened.readline(_LONGEST_PATH_BYTES)).strip()


def _unknown(reason: str) -> Refused:
    return Refused(
        f"cannot tell which memory folder Claude Code uses: {reason}",
        code="unknown-folder",
        hint=_GIVE_THE_FOLDER,
    )
