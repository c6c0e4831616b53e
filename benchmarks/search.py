"""Searching 100,000 records of 1 KB, against a plain read of the same records."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Run, bench

COUNT = 100_000
REPEATS = 3
PLAIN_READ = Path(__file__).with_name("plain_read.py")


def search(count: int = COUNT) -> Iterator[Figure]:
    text = f"{count - 1:07}"  # only the last record has it, so all others are searched to the end
    with bench() as b:
        b.fill("memory-tool", "notes", count)
        b.fill("memedge", "rows.sqlite", count)
        b.memadmin("store", "backup", "memedge:rows.sqlite", "backup.jsonl")
        for store in ("memory-tool:notes", "memedge:rows.sqlite", "archive:backup.jsonl"):
            reads, searches = [], []
            for _ in range(REPEATS):
                reads.append(b.measure(sys.executable, PLAIN_READ, store))
                assert int(b.output()) == count
                searches.append(b.memadmin("store", "search", text, store))
            yield from _figures(store.partition(":")[0], reads, searches)


def _figures(kind: str, reads: list[Run], searches: list[Run]) -> Iterator[Figure]:
    reading, searching = (min(run.seconds for run in runs) for runs in (reads, searches))
    detail = f"{searching:.1f} s against {reading:.1f} s"
    yield Figure(f"Searching {kind}, against reading", searching / reading, "x", 2, detail=detail)
    yield Figure(f"Searching {kind}: memory", max(run.megabytes for run in searches), "MB", 200)
