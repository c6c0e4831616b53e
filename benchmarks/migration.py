"""Requests, speed and memory of migrations, against the sandbox."""

import json
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.harness import Figure, bench, median_seconds
from memadmin.sandbox import seeds
from memadmin.sandbox.database import Database, Profile

PLAN = ("migrate", "legacy-scope", "--owner-sub", "owner", "--logical-scope", "team")
MIGRATE = (*PLAN, "--execute", "--confirm-exclusive-owner", "owner")
UNLIMITED = ("--rate-limit", "off")
SLOW = ("--read-latency", "0.02", "--write-latency", "0.1")


def requests() -> Iterator[Figure]:
    with bench(*UNLIMITED) as b:
        b.seed("team", 1000)
        for work, most in (("1,000 memories", 2020), ("The same, when finished", 15)):
            detail = f"baseline {b.baseline('team:plain').requests:,}"
            yield Figure(
                work, b.memadmin(*MIGRATE, *UNLIMITED).requests, "requests", most, detail=detail
            )
    with bench(*UNLIMITED) as b:
        backup = ("store", "backup", "agent-memory:memory/team", *UNLIMITED)
        b.seed("team", 990)
        b.memadmin(*MIGRATE, *UNLIMITED, "--precopy")
        b.memadmin(*backup, "first.jsonl")
        b.seed("team", 10)
        final = b.memadmin(*MIGRATE, *UNLIMITED)
        yield Figure("Final pass after --precopy, 10 new of 1,000", final.requests, "requests", 40)
        nightly = b.memadmin(*backup, "second.jsonl", "--since", "first.jsonl")
        yield Figure("Backup --since, 10 new of 1,000", nightly.requests, "requests", 25)
        sync = ("store", "sync", "agent-memory:memory/team", "agent-memory:memory/synced")
        for work, most in (("Syncing 1,000 memories", 2020), ("The same sync, unchanged", 15)):
            run = b.memadmin(*sync, "--execute", *UNLIMITED)
            yield Figure(work, run.requests, "requests", most, detail=f"{run.listings} listings")


def speed() -> Iterator[Figure]:
    with bench(*UNLIMITED, *SLOW) as b:  # the baseline would breach the limit
        b.seed("team", 300)
        plain = b.baseline("team:plain").seconds
    with bench(*SLOW) as b:
        b.seed("team", 300)
        ours = b.memadmin(*MIGRATE).seconds
    detail = f"{ours:.1f} s against {plain:.1f} s"
    yield Figure("300 slow memories: speed-up", plain / ours, "x", at_least=10, detail=detail)


def pacing() -> Iterator[Figure]:
    with bench("--rate-limit", "120/5", *SLOW) as b:
        b.seed("team", 300)
        run = b.memadmin(*MIGRATE)
    detail = f"{run.requests} requests in {run.seconds:.1f} s"
    share = 100 * run.requests / run.seconds / 24
    yield Figure("The same under 120/5: 429s", run.rate_limited, "replies", 0)
    yield Figure("The same under 120/5: quota used", share, "%", at_least=87, detail=detail)


def sharing() -> Iterator[Figure]:
    """Three copies at once, with one token and one state folder."""
    limit = ("--rate-limit", "120/5")
    for work, sandbox_options, pace in (
        ("Three runs at once under 120/5: 429s", (), ()),
        ("The same, with the limit given and not advertised: 429s", ("--hide-limit",), limit),
    ):
        with bench(*limit, *SLOW, *sandbox_options) as b, ThreadPoolExecutor(3) as threads:
            copies = []
            for name in ("one", "two", "three"):
                b.seed(name, 100)
                source = f"agent-memory:memory/{name}"
                copies.append(("store", "copy", source, f"{source}-copy", "--execute", *pace))
            started = time.perf_counter()
            for run in [threads.submit(b.memadmin, *copy) for copy in copies]:
                run.result()
            seconds, counts = time.perf_counter() - started, b.counts()
        detail = f"{counts['requests']} requests in {seconds:.1f} s"
        yield Figure(work, counts.get("rateLimited", 0), "replies", 0, detail=detail)


def scale() -> Iterator[Figure]:
    runs = {}
    for count in (10_000, 100_000):
        with bench(*UNLIMITED) as b:
            b.seed("team", count, size=1024)
            runs[count] = b.memadmin(*MIGRATE, *UNLIMITED)
    small, large = runs.values()
    detail = f"{small.seconds:.0f} s and {large.seconds:.0f} s"
    yield Figure("100,000 memories of 1 KB: memory", large.megabytes, "MB", 150)
    growth = large.seconds / small.seconds / 10
    yield Figure("Time per memory, 100,000 against 10,000", growth, "x", 1.3, detail=detail)


def startup() -> Iterator[Figure]:
    with bench() as b:
        click, *ours = median_seconds(
            lambda: b.measure(sys.executable, "-c", "import click"),
            lambda: b.memadmin("--help"),
            lambda: b.memadmin(*PLAN),
        )
    for work, seconds in zip(("--help", "An offline plan"), ours, strict=True):
        detail = f"{seconds * 1000:.0f} ms against {click * 1000:.0f} ms"
        yield Figure(f"{work}, against importing click", seconds / click, "x", 2.5, detail=detail)


def batch() -> Iterator[Figure]:
    scopes = [f"scope-{number}" for number in range(200)]
    with bench(*UNLIMITED, *SLOW) as b:
        with closing(Database(Path(b.environment["MEMADMIN_SANDBOX_DB"]))) as database:
            for scope in scopes:
                database.seed(Profile("memory", scope), seeds.generated(5))
        lines = "".join(f"owner-{scope},{scope}\n" for scope in scopes)
        (b.folder / "manifest.csv").write_text(f"owner_sub,logical_scope\n{lines}")
        b.memadmin("migrate", "audit", "manifest.csv", "--json")
        confirmed = ("--execute", "--confirm-plan", json.loads(b.output())["planDigest"])
        ours = b.memadmin("migrate", "batch", "manifest.csv", *confirmed, *UNLIMITED)
        plain = b.baseline(*(f"{scope}:plain-{scope}" for scope in scopes))
    detail = f"{ours.seconds:.1f} s against {plain.seconds:.1f} s"
    yield Figure(
        "200 profiles of 5", ours.requests, "requests", 2850, detail=f"baseline {plain.requests:,}"
    )
    yield Figure(
        "The same: speed-up", plain.seconds / ours.seconds, "x", at_least=10, detail=detail
    )
