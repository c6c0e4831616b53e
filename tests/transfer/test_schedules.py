"""Any schedule of faults and crashes ends with each pair active once, or named as superseded."""

import itertools
import os
import signal
import threading

from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.base.profiles import current_name
from tests.support.commands import fork, kill
from tests.support.service import MIGRATE

FAULTS = [
    *itertools.product(("list", "read", "write"), ("bad-gateway", "reset", "malformed-json")),
    *[("write", "lost-reply"), ("read", "server-error"), ("list", "empty-page")],
    *[("list", "repeated-cursor"), ("list", "listing-404")],
]
strikes = st.tuples(st.sampled_from(FAULTS), st.integers(0, 6), st.integers(1, 2))
crashes = st.tuples(st.sampled_from(["list", "read", "write", "write"]), st.integers(0, 7))
runs = st.tuples(st.lists(strikes, max_size=4), st.none() | crashes, st.booleans())
contents = st.sampled_from([*"abcde", *(f"[fact:{t}] {v}" for t in "xy" for v in range(3))])


def test_faults_and_crashes_lose_and_double_nothing(memadmin, service):
    scopes = (f"scope-{number}" for number in itertools.count())

    @settings(max_examples=int(os.environ.get("SCHEDULES", "20")))
    @given(st.lists(contents, min_size=1, max_size=9), st.lists(runs, min_size=1, max_size=3))
    def check(memories, schedule):
        scope = next(scopes)
        ids = service.seed(scope, memories)
        source = service.memories(scope)
        command = [scope if word == "team" else word for word in MIGRATE]
        command += ["--accept-superseded", "--concurrency", "3"]

        for faults, crash, newest_first in schedule:
            service.behaviour.page_size, service.behaviour.newest_first = 3, newest_first
            for (action, fault), after, times in faults:
                service.on(action, fault, after=after, times=times)
            process = fork(*command)
            if crash:
                service.on(crash[0], lambda _, process=process: kill(process), after=crash[1])
            process.start()
            process.join(60)
            assert process.exitcode in (0, 5, -signal.SIGKILL)
            service.calm()
        done = memadmin(*command).expect(0).json

        newest = {content.partition("]")[0]: content for content in memories}.values()
        assert service.contents(current_name("ada", scope)) == sorted(newest)
        hidden = {each for each, text in zip(ids, memories, strict=True) if text not in newest}
        assert {each["sourceId"] for each in done["superseded"]} == hidden
        assert service.memories(scope) == source

    check()


def test_two_machines_that_copy_and_prune_at_once_never_lose_a_memory(
    service, monkeypatch, tmp_path
):
    scopes = (f"scope-{number}" for number in itertools.count())

    @settings(max_examples=int(os.environ.get("SCHEDULES", "20")) // 5)
    @given(st.lists(contents, min_size=4, max_size=12), st.lists(st.integers(0, 6), max_size=2))
    def check(memories, lost_replies):
        scope = next(scopes)
        service.seed(scope, memories)
        target = current_name("ada", scope)
        newest = sorted({content.partition("]")[0]: content for content in memories}.values())
        command = [scope if word == "team" else word for word in MIGRATE]
        command += ["--accept-superseded", "--reopen", "--timeout", "10"]

        def both(*flags):
            # Neither goes on until both have asked for a listing, so their work overlaps.
            together = threading.Barrier(2, timeout=30)
            service.on("list", lambda _: together.wait(), profile=target, times=2)
            processes = []
            for machine in ("one", "other"):
                monkeypatch.setenv("MEMADMIN_STATE_DIR", str(tmp_path / machine))
                processes.append(fork(*command, *flags))
            for process in processes:
                process.start()
            for process in processes:
                process.join(60)
            service.calm()
            if all(process.exitcode == 0 for process in processes):
                assert service.contents(target) == newest

        for after in lost_replies:
            service.on("write", "lost-reply", after=after)
        both()
        before = {content.partition("]")[0] for content in service.contents(target)}
        both("--prune")
        assert {content.partition("]")[0] for content in service.contents(target)} >= before

    check()
