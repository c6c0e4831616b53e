"""Where Claude Code keeps its memory and its instructions, and the projects that it knows."""

import json
import os
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path

from memadmin.base import json_input
from memadmin.base.errors import MemadminError
from memadmin.kinds.claude_code import projects
from memadmin.kinds.kind import UsualPlace
from memadmin.kinds.shared.finding import absolute_paths, home, text_of_settings, values_of

_TRANSCRIPTS_READ = 3
_TRANSCRIPT_START_BYTES = 256 << 10
_WORKING_FOLDER = re.compile(rb'"cwd"\s*:\s*("(?:[^"\\\n]|\\.){1,4096}+")')


def in_home() -> Iterator[UsualPlace]:
    configuration = projects.configuration_folder()
    for folder in _folder_of_all_projects():
        yield UsualPlace("all-projects", folder)
    yield UsualPlace("agents/*", configuration, "agent-memory/*")
    yield UsualPlace("projects/*", configuration, "projects/*/memory")  # whose project is unknown
    yield UsualPlace("", configuration, instructions=("CLAUDE.md", "rules/**"))


def in_project(project: Path) -> Iterator[UsualPlace]:
    if folder := _own_memory_folder(project):
        yield UsualPlace("", folder)
    yield UsualPlace("agents/*", project / ".claude", "agent-memory/*")
    yield UsualPlace("local-agents/*", project / ".claude", "agent-memory-local/*")
    yield UsualPlace("", project, instructions=("CLAUDE.local.md",))


def known_projects() -> set[Path]:
    """A folder's name cannot be turned back into its project's path, so look for other evidence."""
    known = {each for project in _listed_projects() for each in _with_its_root(project)}
    keys = set(map(projects.key_of, known))
    folders = projects.configuration_folder().glob("projects/*")
    told = {each.name: _in_transcripts(each) for each in folders if each.name not in keys}
    found = [project for project in told.values() if project]
    found += _folders_with_keys({key for key in told if not told[key]}, home().anchor)
    return known | {each for project in found for each in _with_its_root(project)}


def _folder_of_all_projects() -> list[Path]:
    settings = projects.configuration_folder() / "settings.json"
    return list(absolute_paths(values_of("autoMemoryDirectory", settings)))


def _own_memory_folder(project: Path) -> Path | None:
    """Return None for a project that shares a folder, as a worktree does with its repository."""
    with suppress(MemadminError, OSError):
        folder, root = projects.memory_folder(project), _with_its_root(project)[-1]
        if root != project and project.resolve() != project:  # it has moved, and left a link
            return projects.usual_folder(project)
        is_shared = root != project and folder == projects.memory_folder(root)
        return None if is_shared or folder in _folder_of_all_projects() else folder
    return None


def _with_its_root(project: Path) -> list[Path]:
    with suppress(OSError):
        if project.is_dir():
            return [project, projects.repository_root(project.resolve())]
    return [project]


def _listed_projects() -> Iterator[Path]:
    """This file holds sign-in tokens too. Only the paths are taken from it."""
    for folder in (home(), projects.configuration_folder()):
        with suppress(ValueError):
            match json_input.loads(text_of_settings(folder / ".claude.json")):
                case {"projects": dict(by_path)}:
                    yield from absolute_paths([each for each in by_path if "\0" not in each])


def _in_transcripts(folder: Path) -> Path | None:
    for transcript in sorted(folder.glob("*.jsonl"))[:_TRANSCRIPTS_READ]:
        with suppress(OSError, ValueError), transcript.open("rb") as file:
            match = _WORKING_FOLDER.search(file.read(_TRANSCRIPT_START_BYTES))
            project = Path(json.loads(match[1])) if match else Path()
            if project.is_absolute() and folder.name in map(
                projects.key_of, _with_its_root(project)
            ):
                return project.resolve()
    return None


def _folders_with_keys(keys: Set[str], top: str) -> Iterator[Path]:
    """Go down from the top, into each folder whose own key is the start of one of these."""
    starts = {key[: end.start()] for key in keys for end in re.finditer("-|$", key)}
    waiting = [top] if keys else []
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if (
                    entry.is_dir(follow_symlinks=False)
                    and (key := projects.key_of(entry.path)) in starts
                ):
                    waiting.append(entry.path)
                    if key in keys:
                        yield Path(entry.path)
