"""Finding the duplicates among 100,000 memories of 1 KB, against the same among 10,000."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from benchmarks.harness import LINEAR, Figure, Run, bench

COUNTS = (10_000, 100_000)
ONE_IN = 100  # so many memories have one duplicate, and as many others one near-duplicate


def duplicates() -> Iterator[Figure]:
    (small, _), (large, found) = map(_inspect, COUNTS)
    growth = (large.seconds / COUNTS[1]) / (small.seconds / COUNTS[0])
    detail = f"{small.seconds:.1f} s, then {large.seconds:.1f} s"
    yield Figure("Finding duplicates: growth per memory", growth, "x", LINEAR, detail=detail)
    yield Figure("Finding duplicates: memory", large.megabytes, "MB", 400)
    for name, number in found.items():
        yield Figure(f"Finding duplicates: {name} found", number, "%", at_least=99)


def _inspect(count: int) -> tuple[Run, dict[str, float]]:
    with bench() as b:
        b.fill("memedge", "rows.sqlite", count)
        with closing(sqlite3.connect(b.folder / "rows.sqlite")) as db, db:
            for place, text in enumerate(
                ["content || ' '", "substr(content, 1, 200) || 'edited' || substr(content, 208)"]
            ):
                db.execute(
                    f"INSERT INTO archival_memory SELECT id || '_again', {text}, 1, '{{}}', NULL"
                    f" FROM archival_memory WHERE rowid <= ? AND rowid % {ONE_IN} = ?",
                    (count, place),
                )
        run = b.memadmin("store", "inspect", "memedge:rows.sqlite", "--json")
        seen = json.loads(b.output())
    planted = count / ONE_IN
    return run, {name: 100 * len(seen[name]) / planted for name in ("duplicates", "nearDuplicates")}
