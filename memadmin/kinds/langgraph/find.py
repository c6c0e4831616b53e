"""Where a LangGraph application may keep its SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from memadmin.kinds.kind import Found
from memadmin.kinds.shared.finding import search


def find() -> Iterator[Found]:
    return search("langgraph", _usual_places(), _examine)


def _usual_places() -> Iterator[Path]:
    """LangGraph has no usual place. Its examples keep a SQLite file in the working folder."""
    for ending in ("db", "sqlite", "sqlite3"):
        yield from sorted(Path().glob(f"*.{ending}"))


def _examine(path: Path) -> list[Found]:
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
