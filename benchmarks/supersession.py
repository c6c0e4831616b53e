"""The cost of migrating memories that hide one another in the target."""

import json
import sys
from collections.abc import Iterator, Sequence

from benchmarks.harness import LINEAR, Bench, Figure, Run, bench
from benchmarks.migration import MIGRATE, UNLIMITED

A_DAY = "86400"  # a clock with this step gives all of a day's writes the same time

Topics = Sequence[int | None]  # the topic of each memory, oldest first; None cannot collide


def supersession() -> Iterator[Figure]:
    small = _migrate(_pairs(2000))
    yield Figure("2,000 memories, a fifth in colliding pairs", small.requests, "requests", 4400)
    yield from _neighbours()
    yield from _final_passes()
    yield from _tied_times()
    large = _migrate(_pairs(20_000))
    growth = large.requests / small.requests / 10
    detail = f"{large.requests:,} requests"
    work = "Requests per memory in pairs, 20,000 against 2,000"
    yield Figure(work, growth, "x", LINEAR, detail=detail)


def _neighbours() -> Iterator[Figure]:
    run = _migrate(_fives(400))
    detail = f"{run.requests:,} requests"
    work = "400 memories, each five neighbours on one topic"
    yield Figure(work, run.listings, "listings", 30, detail=detail)


def _final_passes() -> Iterator[Figure]:
    for how, topics in (("pairs", _pairs(600)), ("fives", _fives(600))):
        with bench(*UNLIMITED) as b:
            _seed(b, topics)
            b.memadmin(*MIGRATE, *UNLIMITED, "--precopy")
            b.seed("team", 1)
            final = _finish(b, topics)
        work = f"Final pass after --precopy of 600 in {how}, 1 new"
        yield Figure(work, final.requests, "requests", 40)


def _tied_times() -> Iterator[Figure]:
    run = _migrate([number // 3 for number in range(36)], "--clock-step", A_DAY)
    yield Figure("36 memories on 12 topics, with tied times", run.seconds, "s", 60)


def _pairs(count: int) -> Topics:
    """Of every ten memories, the first two share a topic."""
    return [number // 10 if number % 10 < 2 else None for number in range(count)]


def _fives(count: int) -> Topics:
    return [number // 5 for number in range(count)]


def _migrate(topics: Topics, *sandbox_options: str) -> Run:
    with bench(*UNLIMITED, *sandbox_options) as b:
        _seed(b, topics)
        return _finish(b, topics)


def _seed(b: Bench, topics: Topics) -> None:
    with (b.folder / "seed.jsonl").open("w") as file:
        for number, topic in enumerate(topics):
            prefix = "" if topic is None else f"[fact:topic-{topic}] "
            print(json.dumps({"content": f"{prefix}Note {number}"}), file=file)
    b.memadmin("sandbox", "seed", "team", "--from", "seed.jsonl")


def _finish(b: Bench, topics: Topics) -> Run:
    """Run the migration, and check that it leaves one memory of each topic on top."""
    run = b.memadmin(*MIGRATE, *UNLIMITED, "--accept-superseded", "--json")
    colliding = [topic for topic in topics if topic is not None]
    expected = len(colliding) - len(set(colliding))
    hidden = len(json.loads(b.output())["superseded"])
    if hidden != expected:
        sys.exit(f"{expected} memories should be hidden, but the migration names {hidden}")
    return run
