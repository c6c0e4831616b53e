import json
import signal
import threading
import time

import pytest

from memadmin.sandbox.calls import Answer
from tests.support.commands import finish
from tests.support.service import MIGRATE, SOURCE, TARGET, notes

COUNT = 12


@pytest.fixture(autouse=True)
def untouched_source(service):
    service.seed(SOURCE, notes(COUNT))
    before = service.memories(SOURCE)
    yield
    assert service.memories(SOURCE) == before


def assert_each_once(service):
    assert service.contents(TARGET) == sorted(notes(COUNT))


@pytest.mark.parametrize(
    ("action", "fault"),
    [
        *((a, f) for a in ("list", "read", "write") for f in ("bad-gateway", "reset")),
        *((a, f) for a in ("list", "read", "write") for f in ("server-error", "malformed-json")),
        ("write", "lost-reply"),
        ("list", "empty-page"),
    ],
)
def test_a_passing_fault_loses_and_doubles_nothing(memadmin, service, action, fault):
    service.on(action, fault, after=1, times=3)
    assert memadmin(*MIGRATE).expect(0).json["copied"] == COUNT
    assert_each_once(service)


def test_a_write_that_lands_after_its_504_is_not_sent_again(memadmin, service):
    service.behaviour.late_write_delay = 0.3
    service.on("write", "late-write", after=COUNT - 2, times=2)
    assert "2 writes went unanswered" in memadmin(*MIGRATE, "--settle", "1").expect(0).err
    assert service.count("write") == COUNT
    assert_each_once(service)


def test_a_write_that_times_out_is_not_sent_again(memadmin, service):
    service.on("write", lambda _: threading.Event().wait(1.2))
    memadmin(*MIGRATE, "--settle", "1").expect(0)
    assert_each_once(service)


def test_a_write_that_lands_after_the_settle_time_is_found_and_pruned(memadmin, service):
    lost = []
    service.on("write", lambda call: lost.append(json.loads(call.body)) or Answer(504, b"<html>"))
    service.on("list", lambda _: service.remember(TARGET, lost[0]["content"]), after=3)
    assert len(memadmin(*MIGRATE).expect(4).json["targetFaults"]["doubled"]) == 2
    memadmin(*MIGRATE, "--prune").expect(0)
    assert_each_once(service)


@pytest.mark.parametrize("newest_first", [False, True])
def test_short_and_empty_pages_are_followed_to_the_end(memadmin, service, newest_first):
    service.behaviour.page_size, service.behaviour.newest_first = 5, newest_first
    service.on("list", "empty-page")
    service.on("list", "empty-page", after=2, times=2)
    memadmin(*MIGRATE).expect(0)
    assert_each_once(service)


def test_a_lagging_listing_is_waited_for(memadmin, service):
    service.behaviour.listing_lag = 0.7
    service.on("write", "lost-reply", after=3)
    memadmin(*MIGRATE, "--settle", "1").expect(0)
    assert service.count("write") == COUNT
    assert_each_once(service)


def test_a_listing_that_lags_past_the_settle_time_causes_no_rewrite(memadmin, service):
    service.behaviour.listing_lag, service.behaviour.write_latency = 600, 0.005
    assert memadmin(*MIGRATE, "--concurrency", "1").expect(5).code == "listing-lags"
    service.behaviour.listing_lag = 0
    memadmin(*MIGRATE).expect(0)
    assert service.count("write") == COUNT


def test_an_unadvertised_limit_is_waited_out(memadmin, service):
    service.behaviour.rate_limit, service.behaviour.advertise_limit = (15, 1), False
    service.behaviour.write_latency = 0.02
    result = memadmin(*MIGRATE, "--rate-limit", "1200/300").expect(0)
    assert "HTTP 429" in result.err
    assert_each_once(service)


def test_a_third_429_in_a_row_is_a_temporary_failure(memadmin, service):
    service.on("write", lambda _: Answer(429, {}, {"retry-after": "0"}), after=2, times=999)
    assert memadmin(*MIGRATE, "--concurrency", "1").expect(5).code == "rate-limited"
    service.calm()
    memadmin(*MIGRATE).expect(0)
    assert_each_once(service)


def test_an_altered_echo_fails_and_is_not_written_again_until_pruned(memadmin, service):
    service.on("write", "altered-echo")
    for _ in range(2):
        result = memadmin(*MIGRATE).expect(4)
        assert (result.code, len(result.json["targetFaults"]["changed"])) == ("altered", 1)
    assert service.count("write") == COUNT
    memadmin(*MIGRATE, "--prune").expect(0)
    assert_each_once(service)


def test_a_service_that_alters_everything_gets_few_writes(memadmin, service):
    service.on("write", "altered-echo", times=999)
    memadmin(*MIGRATE, "--concurrency", "1").expect(4)
    assert service.count("write") < COUNT


def test_a_rejected_memory_is_named_and_the_rest_are_copied(memadmin, service):
    service.on("write", lambda _: Answer(400, {"success": False}))
    result = memadmin(*MIGRATE).expect(1)
    assert (result.code, result.json["copied"]) == ("rejected", COUNT - 1)
    assert result.json["rejected"][0]["sourceId"] in result.err


@pytest.mark.parametrize("side", [f"/{SOURCE}/", TARGET])
@pytest.mark.parametrize("fault", ["repeated-cursor", "listing-404", "malformed-json"])
def test_part_of_a_listing_is_never_taken_for_the_whole(memadmin, service, side, fault):
    service.behaviour.page_size = 5
    service.on("list", fault, profile=side, after=1, times=999)
    assert not memadmin(*MIGRATE).expect(5).json["verified"]
    service.calm()
    memadmin(*MIGRATE).expect(0)
    assert_each_once(service)


@pytest.mark.parametrize(
    ("actions", "fault"),
    [
        ("read", "bad-gateway"),
        ("read", "server-error"),
        ("write", "bad-gateway"),
        ("read write list", "reset"),
    ],
)
def test_a_lasting_outage_ends_and_a_rerun_resumes(memadmin, service, actions, fault):
    for action in actions.split():
        service.on(action, fault, after=2, times=9999)
    assert memadmin(*MIGRATE).expect(5).code == "unavailable"
    service.calm()
    memadmin(*MIGRATE).expect(0)
    assert_each_once(service)


@pytest.mark.parametrize("journal", ["kept", "lost"])
def test_kill_9_with_writes_in_flight_doubles_nothing(memadmin, service, lose_journal, journal):
    process = memadmin.start(*MIGRATE, "--concurrency", "4")
    rerun_has_begun = threading.Event()
    service.on("write", lambda _: process.kill(), after=7)
    service.on("write", lambda _: rerun_has_begun.wait(30), after=4, times=4)
    finish(process).expect(-signal.SIGKILL)
    if journal == "lost":
        lose_journal()

    service.on("list", lambda _: threading.Timer(0.3, rerun_has_begun.set).start())
    memadmin(*MIGRATE, "--settle", "1", *["--reopen"] * (journal == "lost")).expect(0)

    assert service.count("write") == COUNT
    assert_each_once(service)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_lets_writes_in_flight_settle(memadmin, service, stop):
    service.behaviour.write_latency = 0.4
    process = memadmin.start(*MIGRATE, "--concurrency", "3", "--timeout", "20")
    service.on("write", lambda _: process.send_signal(stop), after=2)

    stopped = finish(process).expect(130)

    assert stopped.json["copied"] == len(service.contents(TARGET)) < COUNT
    assert memadmin("journal", "show", "--json").json["writes"]["stored"] == stopped.json["copied"]
    service.behaviour.write_latency = 0
    assert "unanswered" not in memadmin(*MIGRATE).expect(0).err
    assert_each_once(service)


def test_a_repeated_sigterm_still_lets_writes_settle(memadmin, service):
    """`timeout` sends it twice: to the command, and then to its process group."""
    process = memadmin.start(*MIGRATE, "--concurrency", "1", "--timeout", "20")

    def stop_twice(_):
        process.terminate()
        time.sleep(0.2)
        process.terminate()
        time.sleep(0.2)

    service.on("write", stop_twice, after=2)
    assert finish(process).expect(130).json["copied"] == len(service.contents(TARGET)) == 3


def test_two_runs_exclude_each_other_from_one_target(memadmin, service):
    writing, may_go_on = threading.Event(), threading.Event()
    service.on("write", lambda _: writing.set() or may_go_on.wait(30))
    first = memadmin.start(*MIGRATE, "--timeout", "30")
    assert writing.wait(30)
    addresses = [f"agent-memory:memory/{name}" for name in (SOURCE, TARGET, "elsewhere")]

    assert memadmin(*MIGRATE).expect(5).code == "locked"
    memadmin("store", "copy", *addresses[:2], "--execute").expect(5)
    memadmin("store", "copy", *addresses[::2], "--execute").expect(0)

    may_go_on.set()
    finish(first).expect(0)
    assert_each_once(service)


def test_threads_share_the_failure_of_the_listing_that_would_explain_a_500(memadmin, service):
    service.on("read", "server-error", times=9999)
    service.on("list", "server-error", after=2, times=9999)
    memadmin(*MIGRATE).expect(5)
    assert service.count("list") < 30  # one thread's retries; each thread's would be over 100


def test_events_that_lag_are_not_taken_for_hidden_though_their_times_tie(
    memadmin, service, monkeypatch
):
    monkeypatch.setattr("memadmin.base.times.iso", lambda _: "2026-01-01T00:00:00.000Z")
    service.seed(TARGET, notes(1), times=["2026-01-01T00:00:00.000Z"])
    service.behaviour.listing_lag = 600
    assert memadmin(*MIGRATE, "--reopen").expect(5).code == "listing-lags"
    assert_each_once(service)
