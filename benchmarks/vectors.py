"""Mem0 and LangGraph: 100,000 records, a sync against Mem0's own loop, and recall after a move."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import LINEAR, Figure, Run, bench
from tests.support import postgres
from tests.support.embedder import StubEmbedder

COUNTS = (10_000, 100_000)
MEMORIES_TO_SYNC = 2000
_ROOT = Path(__file__).parents[1]
_PROGRAMS_PYTHON = _ROOT / os.environ.get("PROGRAMS_VENV", ".venv-programs") / "bin" / "python"
_RECALL = Path(__file__).with_name("vector_recall.py")
_HELPER = Path(__file__).with_name("vector_rows.py")


def scale() -> Iterator[Figure]:
    if not postgres.find_binaries():
        sys.exit("PostgreSQL's server is not installed, so its figures cannot be measured")
    for kind in ("mem0", "langgraph"):
        yield from _back_up_and_restore(kind, None)
    with postgres.running_server(durable=True) as server:
        for kind in ("mem0-postgres", "langgraph-postgres"):
            yield from _back_up_and_restore(kind, server)


def against_mem0() -> Iterator[Figure]:
    with bench() as b, StubEmbedder(delay=0.05, remembers=False) as stub:
        b.environment |= {"HOME": str(b.folder), "PYTHONPATH": str(_ROOT)}
        b.fill("memory-tool", "notes", MEMORIES_TO_SYNC, 200)
        sync = ("store", "sync", "memory-tool:notes", "mem0:ours#mem0/ines", "--execute")
        ours = b.memadmin(*sync, *stub.options("words-1536")).seconds
        b.measure(_PROGRAMS_PYTHON, _HELPER, "add", "notes", stub.url)
        theirs = float(b.output())
    work = f"Syncing {MEMORIES_TO_SYNC:,} into Mem0, faster than its own add()"
    detail = f"{ours:.1f} s against {theirs:.1f} s"
    yield Figure(work, theirs / ours, "x", at_least=5, detail=detail)


def recall() -> Iterator[Figure]:
    """Mem0's own search, with a real model, before and after a restore and a move to pgvector."""
    with bench() as b, postgres.running_server() as server:
        path = os.pathsep.join(filter(None, [str(_ROOT), os.environ.get("PYTHONPATH")]))
        b.environment |= {"HOME": str(b.folder), "PYTHONPATH": path, "URL": server.new_database()}

        def mem0(step: str, address: str) -> str:
            b.measure(_PROGRAMS_PYTHON, _RECALL, step, address)
            return b.output()

        entities = int(mem0("fill", "mem0:original"))
        before = json.loads(mem0("search", "mem0:original"))
        b.memadmin("store", "backup", "mem0:original", "backup.jsonl")
        b.memadmin("store", "restore", "backup.jsonl", "mem0:restored", "--execute")
        b.memadmin("store", "copy", "mem0:original", "mem0-postgres:URL", "--execute")
        for change, address in (("a restore", "mem0:restored"), ("a move", "mem0-postgres:URL")):
            pairs = list(zip(before, json.loads(mem0("search", address)), strict=True))
            same = sum(bool(old) and set(old) == set(new) for old, new in pairs)
            in_order = sum(old == new for old, new in pairs)
            detail = f"{in_order} in the same order; {entities:,} entities"
            work = f"Questions with the same top five after {change}"
            yield Figure(work, same, f"of {len(pairs)}", at_least=29, detail=detail)


def _back_up_and_restore(kind: str, server: postgres.Server | None) -> Iterator[Figure]:
    backups, restores = [], []
    for count in COUNTS:
        with bench() as b:
            if server:
                b.environment |= {"source": server.new_database(), "target": server.new_database()}
            b.environment["PYTHONPATH"] = str(_ROOT)
            b.measure(sys.executable, _HELPER, "fill", kind, count)
            backups.append(b.memadmin("store", "backup", f"{kind}:source", "backup.jsonl"))
            restore = ("store", "restore", "backup.jsonl", f"{kind}:target", "--execute")
            restores.append(b.memadmin(*restore))
    yield from _growth(f"Backing up {kind}", *backups)
    yield from _growth(f"Restoring {kind}", *restores)


def _growth(work: str, small: Run, large: Run) -> Iterator[Figure]:
    yield Figure(f"{work}: memory", large.megabytes, "MB", 250)
    growth = large.seconds / small.seconds * COUNTS[0] / COUNTS[1]
    detail = f"{small.seconds:.1f} s and {large.seconds:.1f} s"
    yield Figure(f"{work}: time per record", growth, "x", LINEAR, detail=detail)
