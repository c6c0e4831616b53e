"""Where OpenClaw usually keeps its workspaces."""

from collections.abc import Iterator
from pathlib import Path

from memadmin.kinds.kind import Found
from memadmin.kinds.openclaw.store import OpenClawStore
from memadmin.kinds.shared.finding import (
    absolute_paths,
    from_variable,
    home,
    measure,
    search,
    values_of,
)


def find() -> Iterator[Found]:
    return search("openclaw", _usual_places(), _examine)


def _usual_places() -> Iterator[Path]:
    yield from from_variable("OPENCLAW_WORKSPACE_DIR")
    for state in (*from_variable("OPENCLAW_STATE_DIR"), *sorted(home().glob(".openclaw*"))):
        yield from sorted(state.glob("workspace*"))
        yield from absolute_paths(values_of("workspace", state / "openclaw.json"))


def _examine(path: Path) -> list[Found]:
    return [measure(OpenClawStore(path, may_create=False))] if path.is_dir() else []
