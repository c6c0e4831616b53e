"""Removes the text of deleted rows from a SQLite database's files."""

import sqlite3
from pathlib import Path

from memadmin.base.errors import Temporary


def wipe_sqlite(db: sqlite3.Connection, path: Path) -> None:
    """Rebuild the database without its free space, and empty its log.

    The connection must be able to write and must be outside a transaction. Close any other
    connection to the file first, since a reader keeps the log from being emptied.
    """
    db.execute("PRAGMA secure_delete = ON")
    db.execute("VACUUM")
    was_blocked, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if was_blocked:
        raise Temporary(
            f"another program is reading {path}, so deleted text is still in its files",
            code="locked",
            hint="Stop that program, then run this again.",
        )
