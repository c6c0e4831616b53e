"""`store find`: the stores in the usual places on this machine. It only reads."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from memadmin.base.errors import MemadminError, explain
from memadmin.jobs.store import usual_places
from memadmin.kinds.claude_code.store import ClaudeCodeStore
from memadmin.kinds.mcp_memory.store import McpMemoryStore
from memadmin.kinds.mem0 import collections
from memadmin.kinds.openclaw.store import OpenClawStore
from memadmin.kinds.shared.files.store import FolderStore


@dataclass(frozen=True)
class Found:
    address: str
    records: int | None = None  # None if counting them would mean opening a database that is in use
    size: int | None = None  # in bytes
    problem: str | None = None  # why it could not be read

    @property
    def kind(self) -> str:
        return self.address.partition(":")[0]

    def to_json(self) -> dict[str, object]:
        return {
            "address": self.address,
            "kind": self.kind,
            "records": self.records,
            "bytes": self.size,
            "problem": self.problem,
        }


def find_stores() -> list[Found]:
    """Return every store that is not empty, including those that cannot be read."""
    return [
        *_search("claude-code", usual_places.claude_code_folders(), _claude_code),
        *_search("openclaw", usual_places.openclaw_workspaces(), _openclaw),
        *_search("mcp-memory", usual_places.mcp_memory_files(), _mcp_memory),
        *_search("mem0", usual_places.mem0_folders(), _mem0),
        *_search("langgraph", usual_places.langgraph_files(), _langgraph),
    ]


def _search(
    kind: str, places: Iterable[Path], examine: Callable[[Path], Iterable[Found]]
) -> Iterator[Found]:
    seen = set()
    for place in places:
        try:
            if place.exists() and (path := place.resolve()) not in seen:
                seen.add(path)
                yield from (found for found in examine(path) if found.records != 0)
        except (MemadminError, OSError) as error:
            yield Found(f"{kind}:{place.absolute()}", problem=explain(error).message)


def _claude_code(path: Path) -> list[Found]:
    return [_measure(ClaudeCodeStore(path, may_create=False))] if path.is_dir() else []


def _openclaw(path: Path) -> list[Found]:
    return [_measure(OpenClawStore(path, may_create=False))] if path.is_dir() else []


def _measure(store: FolderStore) -> Found:
    with closing(store):
        sizes = [(store.path / listed.id).stat().st_size for listed in store.listing()]
    return Found(store.identity, len(sizes), sum(sizes))


def _mcp_memory(path: Path) -> list[Found]:
    store = McpMemoryStore(path, may_create=False)
    return [Found(store.identity, sum(1 for _ in store.listing()), path.stat().st_size)]


def _mem0(path: Path) -> Iterator[Found]:
    """Read only the list of collections. Taking the lock could stop an application starting."""
    if not (path / "meta.json").is_file():
        return
    try:
        names = [str(name) for name in json.loads((path / "meta.json").read_bytes())["collections"]]
    except (ValueError, KeyError, TypeError):
        yield Found(f"mem0:{path}", problem=f"{path / 'meta.json'} does not list collections")
        return
    for name in collections.with_memories(names):
        storage = path / "collection" / name / "storage.sqlite"
        address = f"mem0:{path}" + (f"#{name}" if len(names) > 1 else "")
        yield Found(address, size=storage.stat().st_size if storage.exists() else 0)


def _langgraph(path: Path) -> list[Found]:
    """Look for LangGraph's tables, without making a file or holding up the application.

    `immutable` takes no lock, but does not read the -wal file. So a database that is open in WAL
    mode is read in the usual way, which in that mode blocks nobody.
    """
    if not path.is_file():
        return []
    wal, shm = Path(f"{path}-wal"), Path(f"{path}-shm")
    is_open_in_wal_mode = wal.exists() and shm.exists()
    uri = f"{path.as_uri()}?mode=ro" + ("" if is_open_in_wal_mode else "&immutable=1")
    query = "SELECT count(*) FROM sqlite_master WHERE name IN ('store', 'store_migrations')"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as db:
            [(tables,)] = db.execute(query)
    except sqlite3.DatabaseError:  # some other program's file
        return []
    size = sum(file.stat().st_size for file in (path, wal) if file.exists())
    return [Found(f"langgraph:{path}", size=size)] if tables == 2 else []
