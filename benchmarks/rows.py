"""Fills a store with generated records by bare batched inserts, and prints how long they took.

python rows.py memedge|opencode|memory-tool PLACE COUNT BYTES
"""

import os
import random
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import psycopg

from memadmin.kinds.opencode import sql


def texts(count: int, size: int) -> list[str]:
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=7)) for _ in range(2000)]
    return [f"{n:07} " + " ".join(chance.choices(words, k=size // 8 - 1)) for n in range(count)]


def memedge(place: str, contents: list[str]) -> None:
    with closing(sqlite3.connect(place)) as db, db:
        db.executescript(
            "CREATE TABLE archival_memory (id TEXT PRIMARY KEY, content TEXT NOT NULL,"
            " created_at INTEGER NOT NULL, metadata TEXT, vector_id TEXT);"
            " CREATE INDEX idx_archival_created ON archival_memory(created_at DESC)"
        )
        rows = ((f"archival_{n:013}_k", text, n) for n, text in enumerate(contents))
        db.executemany("INSERT INTO archival_memory VALUES (?, ?, ?, '{}', NULL)", rows)


def opencode(place: str, contents: list[str]) -> None:
    with psycopg.connect(os.environ[place]) as db:
        db.execute(sql.CREATE)
        rows = ((f"key-{n}" if n % 2 else None, text) for n, text in enumerate(contents))
        db.cursor().executemany("INSERT INTO agent_memories (key, content) VALUES (%s, %s)", rows)


def folder(place: str, contents: list[str]) -> None:
    for number, text in enumerate(contents):
        path = Path(place, f"topic-{number // 1000}", f"{number}.md")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    kind, place, count, size = sys.argv[1:]
    contents = texts(int(count), int(size))
    started = time.perf_counter()
    {"memedge": memedge, "opencode": opencode, "memory-tool": folder}[kind](place, contents)
    print(time.perf_counter() - started)
