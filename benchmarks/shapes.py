"""Stores of unusual shapes: large records, long lists and deep folders."""

import itertools
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import LINEAR, Figure, Run, bench, median_seconds


def large() -> Iterator[Figure]:
    peaks = {}
    for kind, other in (("memory-tool", "memedge"), ("memedge", "memory-tool")):
        with bench() as b:
            b.fill(kind, "source", 300, size=1_000_000)
            source = f"{kind}:source"
            commands = {
                f"copying {kind}": ("copy", source, f"{kind}:copy", "--execute"),
                f"copying {kind} to {other}": ("copy", source, f"{other}:other", "--execute"),
                f"backing up {kind}": ("backup", source, "backup"),
                f"restoring {kind}": ("restore", "backup", f"{kind}:restored", "--execute"),
            }
            for work, command in commands.items():
                peaks[work] = b.memadmin("store", *command).megabytes
    worst = max(peaks, key=peaks.__getitem__)
    detail = f"{worst}; the least is {min(peaks.values()):.0f} MB"
    yield Figure("300 records of 1 MB: the most memory", peaks[worst], "MB", 150, detail=detail)


def shapes() -> Iterator[Figure]:
    startup, short, long, shallow, deep = _copy_seconds(
        *(("monok", _managed_list, entries) for entries in (1, 600, 6000)),
        *(("memory-tool", _nested_folders, depth) for depth in (30, 300)),
    )
    growth = (long - startup) / (short - startup) / 10
    detail = f"{short:.2f} s and {long:.2f} s, of which {startup:.2f} s is start-up"
    work = "A monok list: time per entry, 6,000 against 600"
    yield Figure(work, growth, "x", LINEAR, detail=detail)

    growth = (deep - startup) / (shallow - startup)
    detail = f"{shallow:.2f} s and {deep:.2f} s"
    yield Figure("A folder: time per file, 300 deep against 30", growth, "x", LINEAR, detail=detail)


def _copy_seconds(*stores: tuple[str, Callable[[Path, int], None], int]) -> list[float]:
    """Return the median time that it takes to copy each store to a new memory-tool folder.

    A store is given as its kind, the function that makes it, and its size.
    """
    numbers = itertools.count()
    with bench() as b:

        def copy(source: str) -> Run:
            b.use_new_state()
            os.sync()
            target = f"memory-tool:target-{next(numbers)}"
            return b.memadmin("store", "copy", source, target, "--execute")

        copies = []
        for kind, make, size in stores:
            make(b.folder / f"{kind}-{size}", size)
            copies.append(partial(copy, f"{kind}:{kind}-{size}"))
        return median_seconds(*copies)


def _managed_list(folder: Path, entries: int) -> None:
    (folder / "files").mkdir(parents=True)
    insights = [
        {"insight": f"Prefers option {number}", "first_observed": "2025-09-08T09:26:13.607Z"}
        for number in range(entries)
    ]
    (folder / "files" / "user_insights.json").write_text(json.dumps({"preferences": insights}))


def _nested_folders(folder: Path, depth: int) -> None:
    """300 folders of three files each, nested in chains of this depth."""
    for chain in range(300 // depth):
        path = folder / str(chain)
        for level in range(depth):
            path.mkdir(parents=True)
            for number in range(3):
                (path / f"{number}.md").write_text(f"Note {chain}-{level}-{number}")
            path /= "d"
