"""Where Claude Code usually keeps its memory folders."""

from collections.abc import Iterator
from pathlib import Path

from memadmin.kinds.claude_code import projects
from memadmin.kinds.claude_code.store import ClaudeCodeStore
from memadmin.kinds.kind import Found
from memadmin.kinds.shared.finding import absolute_paths, measure, search, values_of


def find() -> Iterator[Found]:
    return search("claude-code", _usual_places(), _examine)


def _usual_places() -> Iterator[Path]:
    configuration = projects.configuration_folder()
    yield from sorted(configuration.glob("projects/*/memory"))
    for settings in (configuration / "settings.json", Path(".claude/settings.local.json")):
        yield from absolute_paths(values_of("autoMemoryDirectory", settings))


def _examine(path: Path) -> list[Found]:
    return [measure(ClaudeCodeStore(path, may_create=False))] if path.is_dir() else []
