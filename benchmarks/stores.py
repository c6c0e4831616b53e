"""Memory and speed of sealing and restoring 100,000 records of 1 KB."""

import sys
from collections.abc import Iterator

from benchmarks.harness import LINEAR, Figure, Run, bench
from tests.support import postgres

COUNTS = (10_000, 100_000)


def sealing() -> Iterator[Figure]:
    sealed, read = [], []
    for count in COUNTS:
        with bench() as b:
            b.environment["MEMADMIN_PASSPHRASE"] = "a benchmark's passphrase"
            b.fill("memedge", "source", count)
            sealed.append(b.memadmin("store", "backup", "memedge:source", "sealed", "--seal"))
            read.append(b.memadmin("archive", "verify", "sealed"))
    yield from _growth("Sealing", *sealed)
    yield from _growth("Reading sealed", *read)


def nightly(count: int = 1000) -> Iterator[Figure]:
    with bench("--rate-limit", "off") as b:
        b.environment["MEMADMIN_PASSPHRASE"] = "a benchmark's passphrase"
        b.seed("team", count)
        backup = ("store", "backup", "agent-memory:memory/team", "archives/", "--seal")
        b.memadmin(*backup, "--rate-limit", "off")
        again = b.memadmin(*backup, "--rate-limit", "off")
    work = "A nightly backup with nothing new: other than listings"
    detail = f"{again.listings} listing requests for {count:,} memories"
    yield Figure(work, again.requests - again.listings, "requests", 0, detail=detail)


def restore() -> Iterator[Figure]:
    yield from _restore("memory-tool", None)
    yield from _restore("memedge", None)
    if not postgres.find_binaries():
        sys.exit("PostgreSQL's server is not installed, so its figures cannot be measured")
    with postgres.running_server(durable=True) as server:
        yield from _restore("opencode", server)


def _restore(kind: str, server: postgres.Server | None) -> Iterator[Figure]:
    runs = []
    for count in COUNTS:
        with bench() as b:
            if server:
                b.environment |= {"source": server.new_database(), "target": server.new_database()}
            bare = b.fill(kind, "source", count)
            b.memadmin("store", "backup", f"{kind}:source", "backup.jsonl")
            command = ("store", "restore", "backup.jsonl", f"{kind}:target", "--execute")
            runs.append(b.memadmin(*command))
            again = b.memadmin(*command)
    yield from _growth(f"Restoring {kind}", *runs)
    yield Figure(f"Restoring {kind} again: memory", again.megabytes, "MB", 200)
    if kind != "memory-tool":
        seconds = runs[-1].seconds
        detail = f"{seconds:.1f} s against {bare:.2f} s"
        yield Figure(
            f"Restoring {kind}, against bare inserts", seconds / bare, "x", 15, detail=detail
        )


def _growth(work: str, small: Run, large: Run) -> Iterator[Figure]:
    detail = f"{small.seconds:.1f} s and {large.seconds:.1f} s"
    yield Figure(f"{work}: memory", large.megabytes, "MB", 200)
    growth = large.seconds / small.seconds * COUNTS[0] / COUNTS[1]
    yield Figure(f"{work}: time per record, against 10,000", growth, "x", LINEAR, detail=detail)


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
