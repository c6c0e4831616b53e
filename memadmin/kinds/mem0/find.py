"""Where Mem0 usually keeps its local Qdrant folder."""

from collections.abc import Iterator
from pathlib import Path

from memadmin.config import variables
from memadmin.kinds.kind import Found
from memadmin.kinds.mem0 import collections
from memadmin.kinds.shared.finding import search

DEFAULT_FOLDER = Path("/tmp/qdrant")  # Mem0 takes no notice of TMPDIR


def find() -> Iterator[Found]:
    return search("mem0", _usual_places(), _examine)


def _usual_places() -> Iterator[Path]:
    yield DEFAULT_FOLDER
    for temporary in filter(None, map(variables.optional, ("TMPDIR", "TEMP", "TMP"))):
        yield Path(temporary, "qdrant")  # where applications commonly put it themselves


def _examine(path: Path) -> Iterator[Found]:
    """Read only the list of collections. Taking the lock could stop an application starting."""
    if not (path / "meta.json").is_file():
        return
    if not (meta := collections.read_meta(path / "meta.json")):
        yield Found(f"mem0:{path}", problem=f"{path / 'meta.json'} does not list collections")
        return
    names = list(meta["collections"])
    for name in collections.with_memories(names):
        storage = path / "collection" / name / "storage.sqlite"
        address = f"mem0:{path}" + (f"#{name}" if len(names) > 1 else "")
        yield Found(address, size=storage.stat().st_size if storage.exists() else 0)
