"""Ranked word search over one profile's active memories, with SQLite's FTS5."""

import re
import sqlite3
import threading
import unicodedata

from memadmin.sandbox.database import Database, Memory, Profile

# Chinese and Japanese put no spaces between words, so each character counts as a word.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Search:
    """Keeps a temporary index for each profile that has been searched.

    A search brings its index up to date first. Writes therefore pay nothing for it, and it sees
    what `sandbox seed` added from another process.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._indexes: dict[Profile, sqlite3.Connection] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            while self._indexes:
                self._indexes.popitem()[1].close()

    def best_matches(self, profile: Profile, query: str, limit: int) -> list[tuple[Memory, float]]:
        """Memories that have any of the query's words, best first. The best one scores 1."""
        words = dict.fromkeys(_words(_searchable(query)))
        if not words:
            return []
        # The quotes keep FTS5 from reading a word such as NOT or NEAR as an operator.
        expression = " OR ".join(f'"{word}"' for word in words)
        with self._lock:
            found = self._updated_index(profile).execute(
                "SELECT id, rank FROM texts WHERE texts MATCH ? ORDER BY rank, rowid DESC LIMIT ?",
                (expression, limit),
            )
            ranks = dict(found.fetchall())
        best = min(ranks.values(), default=1)  # FTS5's ranks are negative, and lower is better
        memories = (self._database.get(profile, memory_id) for memory_id in ranks)
        return [(memory, ranks[memory["id"]] / best) for memory in memories if memory]

    def _updated_index(self, profile: Profile) -> sqlite3.Connection:
        if profile not in self._indexes:
            self._indexes[profile] = _new_index()
        index = self._indexes[profile]
        indexed = {position for (position,) in index.execute("SELECT rowid FROM texts")}
        active = self._database.active_positions(profile)
        added = self._database.texts_at(sorted(active - indexed))
        with index:
            index.executemany("DELETE FROM texts WHERE rowid = ?", zip(indexed - active))
            index.executemany(
                "INSERT INTO texts (rowid, id, content) VALUES (?, ?, ?)",
                ((position, memory_id, _searchable(text)) for position, memory_id, text in added),
            )
        return index


def _new_index() -> sqlite3.Connection:
    index = sqlite3.connect("", check_same_thread=False)  # no name: a temporary database
    index.execute(
        "CREATE VIRTUAL TABLE texts USING fts5"
        "(id UNINDEXED, content, tokenize = 'porter unicode61 remove_diacritics 2')"
    )
    return index


def _searchable(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())


def _words(text: str) -> list[str]:
    """Runs of letters, numbers and marks. Hindi, for one, writes most of its vowels as marks."""
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()
