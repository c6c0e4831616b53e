"""20,000 files of 1 KB, against programs that are made for copying and backing up files."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import MEMADMIN, Bench, Figure, bench, median_seconds

COUNT = 20_000
TWO_WAY_COUNT = 2_000
PASSPHRASE = "a benchmark's passphrase"

# Each piece of work, and how many times as long as the other program memadmin may take.
TARGETS = {
    "Copying 20,000 files, against rclone copy and check": 1.3,
    "Syncing them, against rclone copy and check": 1.3,
    "Sealed backup of them, against restic backup": 1.5,
    "A nightly backup with nothing new, against restic backup": 2,
    "Restoring them, against restic restore": 2.4,
}
UNCHANGED_TARGET = 3  # the same, for a rerun that finds nothing to do


def files() -> Iterator[Figure]:
    if missing := [name for name in ("rclone", "restic") if not shutil.which(name)]:
        sys.exit(
            f"the `files` group cannot run without {' and '.join(missing)} on PATH. "
            "Both rclone and restic are on conda-forge, and in most systems' packages."
        )
    with bench() as b:
        b.environment |= {"MEMADMIN_PASSPHRASE": PASSPHRASE, "RESTIC_PASSWORD": PASSPHRASE}
        b.fill("memory-tool", "source", COUNT)
        time.sleep(5)  # the times of a file that has only just changed cannot be trusted
        rounds = [list(_one_round(b, f"round-{number}")) for number in range(3)]
        yield from _unchanged_reruns(b)
    for (work, target), pairs in zip(TARGETS.items(), zip(*rounds, strict=True), strict=True):
        ours, theirs = map(min, zip(*pairs, strict=True))
        detail = f"{ours:.2f} s against {theirs:.2f} s"
        yield Figure(work, ours / theirs, "x", target, detail=detail)


def two_way() -> Iterator[Figure]:
    """An unchanged two-way sync of 2,000 files."""
    if not shutil.which("rclone"):
        sys.exit("the `two-way` group cannot run without rclone on PATH.")
    with bench() as b:
        b.fill("memory-tool", "source", TWO_WAY_COUNT)
        (b.folder / "theirs").mkdir()
        rclone = ("rclone", "--config", "rclone.conf", "bisync", "source", "theirs")
        rclone += ("--workdir", "bisync")
        stores = ("memory-tool:source", "memory-tool:ours")
        memadmin = (MEMADMIN, "store", "sync", *stores, "--two-way", "--delete", "--execute")
        b.measure(*rclone, "--resync")
        b.measure(*memadmin)
        time.sleep(5)  # the times of a file that has only just changed cannot be trusted
        b.measure(*memadmin)
        os.sync()
        theirs, ours = median_seconds(partial(b.measure, *rclone), partial(b.measure, *memadmin))
    work = "An unchanged two-way sync of 2,000 files, against rclone bisync"
    detail = f"{ours:.2f} s against {theirs:.2f} s"
    yield Figure(work, ours / theirs, "x", UNCHANGED_TARGET, detail=detail)


def _unchanged_reruns(b: Bench) -> Iterator[Figure]:
    """Time the reruns that find nothing to do.

    They are so short that a busy moment can double one. So the programs take many turns.
    """
    b.use_new_state()
    names = ("copy", "sync")
    commands = [
        ("rclone", "--config", "rclone.conf", "sync", "source", "rclone-copy"),
        *(
            (MEMADMIN, "store", name, "memory-tool:source", f"memory-tool:{name}", "--execute")
            for name in names
        ),
    ]
    for command in commands:
        b.measure(*command)
    os.sync()
    rclone, *ours = median_seconds(*(partial(b.measure, *command) for command in commands))
    for name, seconds in zip(names, ours, strict=True):
        work = f"An unchanged {name} of 20,000 files, against rclone sync"
        detail = f"{seconds:.2f} s against {rclone:.2f} s"
        yield Figure(work, seconds / rclone, "x", UNCHANGED_TARGET, detail=detail)


def _one_round(b: Bench, place: str) -> Iterator[tuple[float, float]]:
    """memadmin's seconds and the other program's, in the order of TARGETS, from a new start."""

    def seconds(*command: str) -> float:
        os.sync()  # so that no command pays for what the one before it wrote
        return b.measure(*command).seconds

    (b.folder / place).mkdir()
    b.use_new_state()
    store = (MEMADMIN, "store")
    rclone = ("rclone", "--config", f"{place}/rclone.conf")
    restic = ("restic", "--repo", f"{place}/repository", "--cache-dir", f"{place}/cache")

    ends = ("source", f"{place}/rclone-copy")
    first = seconds(*rclone, "copy", *ends) + seconds(*rclone, "check", *ends)
    for name in ("copy", "sync"):
        command = (*store, name, "memory-tool:source", f"memory-tool:{place}/{name}", "--execute")
        yield seconds(*command), first

    b.measure(*restic, "init")
    backup = (*store, "backup", "memory-tool:source", f"{place}/archives/", "--seal")
    for _ in ("first", "nightly"):
        yield seconds(*backup), seconds(*restic, "backup", "source")
    b.use_new_state()
    yield (
        seconds(
            *store, "restore", f"{place}/archives", f"memory-tool:{place}/restored", "--execute"
        ),
        seconds(*restic, "restore", "latest", "--target", f"{place}/restic-restored"),
    )
