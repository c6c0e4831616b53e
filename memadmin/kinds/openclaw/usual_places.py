"""Where OpenClaw keeps its workspaces, and the instructions in each."""

from collections.abc import Iterator
from pathlib import Path

from memadmin.config import variables
from memadmin.kinds.kind import UsualPlace
from memadmin.kinds.shared.finding import from_variable, home, portable, values_of

_INSTRUCTIONS = ("SOUL.md", "AGENTS.md", "IDENTITY.md", "TOOLS.md")


def in_home() -> Iterator[UsualPlace]:
    for workspace in _workspaces():
        yield workspace
        yield workspace._replace(instructions=_INSTRUCTIONS)


def _workspaces() -> Iterator[UsualPlace]:
    """OPENCLAW_HOME takes the place of the home folder, also in a path that begins with ~."""
    its_home = next(iter(from_variable("OPENCLAW_HOME")), home())

    def expanded(*paths: str | None) -> list[Path]:
        whole = (its_home / each[2:] if each[:2] == "~/" else Path(each) for each in paths if each)
        return [each for each in whole if each.is_absolute()]

    state = expanded(variables.optional("OPENCLAW_STATE_DIR"), "~/.openclaw")[0]
    main = expanded(variables.optional("OPENCLAW_WORKSPACE_DIR"), f"{state}/workspace")[0]
    yield UsualPlace("", main)
    yield UsualPlace("workspace-*", state, "workspace-*")
    yield UsualPlace("profiles/*", its_home, ".openclaw-*/workspace")
    yield UsualPlace("profiles/*/workspace-*", its_home, ".openclaw-*/workspace-*")

    states = dict.fromkeys([state, *sorted(its_home.glob(".openclaw*")), home() / ".openclaw"])
    others = [each for folder in states for each in sorted(folder.glob("workspace*"))]
    settings = expanded(variables.optional("OPENCLAW_CONFIG_PATH"))
    for file in (*settings, *(folder / "openclaw.json" for folder in states)):
        others += expanded(*values_of("workspace", file))
    yield from (UsualPlace(portable(each), each) for each in others if not each.is_file())
