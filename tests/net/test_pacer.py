import math
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.net.limits import PER_USER, Limit, Quota, read_quota
from memadmin.net.schedule import SILENCE_SECONDS, Schedule
from memadmin.net.usage import UsageFile
from memadmin.sandbox.calls import Answer
from tests.support.commands import DATA, finish
from tests.support.service import MIGRATE, SOURCE, TARGET, notes

PACED = MIGRATE[:-2]
TWENTY_A_MINUTE = Quota(policies=(Limit(20, 60),))  # which is 19, with the margin


def schedule(chosen=None, *, file=None):
    return Schedule(chosen=chosen, assumed=None if chosen else PER_USER, file=file)


class Machine:
    """Runs that share a usage file and two clocks, which the test sets."""

    def __init__(self, folder):
        self.path = folder / "usage"
        self.database = folder / "usage.v2.sqlite"
        self.clock, self.date = 1000, 2e9

    def run(self, chosen=None):
        file = UsageFile(self.path, clock=lambda: self.clock, date=lambda: self.date)
        return schedule(chosen, file=file)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def spend(pace, requests, quota=Quota(), now=0):  # noqa: B008
    """Sends instant requests as soon as each is allowed. Returns their times."""
    times = []
    for _ in range(requests):
        while delay := pace.try_start(now):
            assert delay < math.inf
            now += delay
        pace.finish(quota, started=now, now=now)
        times.append(now)
    return times


def test_both_documented_limits_less_five_percent_are_spent_in_a_burst():
    times = spend(schedule(), 1141)
    assert (times[189], times[190]) == (0, 1)
    assert (times[1139], times[1140]) == (5, 300)


def test_an_advertised_policy_replaces_the_assumed_limit_but_not_a_chosen_one():
    advertised = Quota(policies=(Limit(120, 5),))
    times = spend(schedule(), 1141, advertised)
    assert (times[113], times[114], times[1140]) == (0, 5, 50)
    assert spend(schedule(Limit(10, 60)), 11, advertised)[-1] == 60


@pytest.mark.parametrize("runs", [1, 2])
def test_no_more_are_in_flight_than_remain(machine, runs):
    one = machine.run()
    other = machine.run() if runs == 2 else one
    assert one.try_start(0) == 0
    assert other.try_start(0) == math.inf  # the first goes alone
    one.finish(Quota(remaining=2), started=0, now=1)
    assert [pace.try_start(1) for pace in (one, other, one, other)] == [0, 0, math.inf, math.inf]
    one.finish(Quota(remaining=0, refill_seconds=300), started=1, now=2)
    other.finish(Quota(remaining=1), started=1, now=3)  # overtaken, and so out of date
    assert other.try_start(3) == 299


@pytest.mark.parametrize("reply", [None, Quota()], ids=["no reply", "an error page"])
def test_a_request_that_brings_no_count_still_spends_one(reply):
    pace = schedule()
    spend(pace, 1, Quota(remaining=2))
    assert pace.try_start(1) == 0
    pace.finish(reply, started=1, now=2)
    assert [pace.try_start(2), pace.try_start(2)] == [0, math.inf]


@settings(max_examples=40)
@given(
    quota=st.integers(2, 40),
    spent_by_others=st.floats(0, 0.9),
    advertised=st.booleans(),
    runs=st.integers(1, 3),
    trips=st.lists(
        st.tuples(st.floats(0, 3), st.floats(0.001, 3), st.integers(0, 2)), min_size=30, max_size=80
    ),
)
def test_no_schedule_of_latencies_breaches_a_sliding_window(
    tmp_path_factory, quota, spent_by_others, advertised, runs, trips
):
    machine, limit = Machine(tmp_path_factory.mktemp("usage")), Limit(quota, 5)
    paces = [machine.run(None if advertised else limit) for _ in range(runs)]
    now, events = 0.0, []
    arrivals = [0.0] * int(quota * spent_by_others * advertised)
    while trips or events:
        delay = paces[trips[-1][2] % runs].try_start(now) if trips else math.inf
        if delay == 0:
            there, back, run = trips.pop()
            events.append((now + there, "arrives", now, back, run % runs))
        elif not events or now + delay < events[0][0]:
            now += min(delay, 1) + 1e-9
        else:
            now, kind, started, detail, run = events.pop(0)
            if kind == "arrives":
                arrivals = [moment for moment in arrivals if moment > now - 5 + 1e-9] + [now]
                assert len(arrivals) <= quota
                events.append((now + detail, "returns", started, quota - len(arrivals), run))
            else:
                said = Quota((limit,), detail, 5) if advertised else Quota()
                paces[run].finish(said, started=started, now=now)
        events.sort()


def test_runs_take_turns_from_one_budget(machine):
    runs = [machine.run(Limit(9, 60)) for _ in range(3)]
    assert [spend(pace, 1, now=1000) for pace in runs * 3] == [[1000]] * 9
    assert [pace.try_start(1010) for pace in runs] == [50] * 3


def test_a_new_run_does_not_trust_an_old_count(machine):
    spend(machine.run(), 1, Quota(remaining=500), now=1000)
    pace = machine.run()
    assert [pace.try_start(1100), pace.try_start(1100)] == [0, math.inf]


def test_a_429_holds_every_run_back(machine):
    one, other = machine.run(), machine.run()
    spend(other, 1, now=1000)
    spend(one, 1, Quota(blocked_seconds=300), now=1000)
    assert other.try_start(1010) == machine.run().try_start(1010) == 290


def test_a_killed_runs_requests_hold_their_places_for_one_window(machine):
    killed, survivor = machine.run(Limit(4, 60)), machine.run(Limit(4, 60))
    spend(killed, 1, now=900)
    assert [killed.try_start(1000) for _ in range(4)] == [0] * 4
    assert survivor.try_start(1001) == math.inf
    assert survivor.try_start(1000 + SILENCE_SECONDS) == 60
    assert spend(survivor, 4, now=1010) == [1060 + SILENCE_SECONDS] * 4


@pytest.mark.parametrize(
    ("clock", "date_moves", "wait"),
    [
        pytest.param(1010, 10, 50, id="ten seconds later"),
        pytest.param(1060, 60, 0, id="a window later"),
        pytest.param(1010, -86_400, 50, id="date set back"),
        pytest.param(1010, 86_400, 50, id="date set forward"),
        pytest.param(20, 45, 15, id="just restarted"),
        pytest.param(20, 86_400, 0, id="restarted the next day"),
        pytest.param(20, -86_400, 60, id="restarted with the date set back"),
    ],
)
def test_the_next_run_waits_for_what_is_left_of_the_window(machine, clock, date_moves, wait):
    spend(machine.run(), 19, TWENTY_A_MINUTE, now=1000)
    machine.clock, machine.date = clock, machine.date + date_moves
    assert machine.run().try_start(clock) == wait
    assert not wait or machine.run().try_start(clock) == wait


def test_an_hour_later_the_file_is_tidied_and_the_policy_forgotten(machine):
    spend(machine.run(), 19, TWENTY_A_MINUTE, now=1000)
    machine.clock = 5000
    assert spend(machine.run(), 30, now=5000)[-1] == 5000
    with closing(sqlite3.connect(machine.database)) as db:
        assert db.execute("SELECT count(*) FROM finished").fetchone() == (30,)


def test_a_file_of_version_2_is_read(machine):
    with closing(sqlite3.connect(machine.database)) as db:
        db.executescript((DATA / "released" / "usage-v2.sql").read_text())
    assert machine.run().try_start(1010) == 50  # of three a minute, two ended and one was cut off


def test_a_damaged_file_is_replaced(machine):
    machine.database.write_bytes(b"not a database" * 100)
    spend(machine.run(), 19, TWENTY_A_MINUTE, now=1000)
    assert machine.run().try_start(1010) == 50


def test_without_its_file_a_run_keeps_its_pace_and_shares_again_later(machine):
    machine.database.mkdir()
    pace = machine.run(Limit(10, 60))
    spend(pace, 10, now=1000)
    assert pace.try_start(1010) == 50
    machine.database.rmdir()
    machine.clock = 1040
    assert pace.try_start(1040) == machine.run(Limit(10, 60)).try_start(1040) == 20


@pytest.mark.parametrize(
    ("status", "headers", "quota"),
    [
        (
            200,
            {
                "ratelimit-policy": '"a";q=1200;w=300, "b,c"; q=50; w=1',
                "ratelimit": '"a";r=9;t=1,"b,c";r=40',
            },
            Quota((Limit(1200, 300), Limit(50, 1)), 9, 300),
        ),
        (200, {"ratelimit-policy": '"a";q=0;w=x', "ratelimit": "nonsense"}, Quota()),
        (429, {"retry-after": "17"}, Quota(blocked_seconds=17)),
        (429, {"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, Quota(blocked_seconds=60)),
        (
            429,
            {
                "retry-after": "Fri, 01 Jan 2027 00:01:00 GMT",
                "date": "Fri, 01 Jan 2027 00:00:30 GMT",
            },
            Quota(blocked_seconds=30),
        ),
        (429, {}, Quota(blocked_seconds=300)),
    ],
)
def test_headers(status, headers, quota):
    assert read_quota(status, headers, now=0) == quota


def test_an_advertised_limit_is_never_breached_even_by_the_next_run(memadmin, service):
    service.behaviour.rate_limit = (30, 1)
    service.seed(SOURCE, notes(25))
    memadmin(*PACED).expect(0)
    memadmin(*PACED, "--reopen", "--verify", "full").expect(0)
    assert service.sandbox.counts["rateLimited"] == 0


@pytest.mark.parametrize("advertised", [True, False])
def test_three_runs_at_once_get_no_429(memadmin, service, advertised):
    service.behaviour.rate_limit, service.behaviour.advertise_limit = (30, 1), advertised
    service.behaviour.read_latency = 0.05
    service.seed(SOURCE, notes(25))
    backup = ("store", "backup", "agent-memory:memory/team")
    pace = () if advertised else ("--rate-limit", "30/1")
    for process in [memadmin.start(*backup, name, *pace) for name in "abc"]:
        finish(process).expect(0)
    assert service.sandbox.counts["rateLimited"] == 0


def test_a_run_after_one_killed_with_requests_in_flight_gets_no_429(memadmin, service, monkeypatch):
    monkeypatch.setattr("memadmin.net.schedule.SILENCE_SECONDS", 0.5)
    service.behaviour.rate_limit, service.behaviour.advertise_limit = (12, 1), False
    service.seed(SOURCE, notes(8))
    backup = ("store", "backup", "agent-memory:memory/team", "--rate-limit", "12/1")
    killed = threading.Event()
    process = memadmin.start(*backup, "first")
    service.on("read", lambda _: process.kill(), after=7)
    service.on("read", lambda _: killed.wait(30), times=8)
    finish(process).expect(-signal.SIGKILL)
    killed.set()
    memadmin(*backup, "second").expect(0)
    assert service.sandbox.counts["rateLimited"] == 0


@pytest.mark.parametrize("step", [-3600, 3600])
def test_setting_the_date_during_a_run_neither_stalls_it_nor_causes_a_429(
    memadmin, service, tmp_path, monkeypatch, step
):
    service.behaviour.rate_limit, service.behaviour.advertise_limit = (20, 1), False
    service.seed(SOURCE, notes(25))
    # Python imports sitecustomize as it starts, so the run's date moves once this file exists.
    stepped = tmp_path / "stepped"
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time\nreal = time.time\n"
        f"time.time = lambda: real() + {step} * os.path.exists({str(stepped)!r})\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    service.on("read", lambda _: time.sleep(0.2) or stepped.touch(), after=10)
    backup = ("store", "backup", "agent-memory:memory/team", "backup", "--rate-limit", "20/1")
    finish(memadmin.start(*backup)).expect(0)
    assert stepped.exists()
    assert service.sandbox.counts["rateLimited"] == 0


def test_an_unadvertised_limit_is_waited_out_in_full(memadmin, service):
    service.behaviour.rate_limit = (40, 1)
    service.behaviour.advertise_limit = False
    service.seed(SOURCE, notes(30))
    result = memadmin(*PACED, "--concurrency", "4").expect(0)
    assert "429" in result.err
    assert 1 <= service.sandbox.counts["rateLimited"] <= 4  # only those already in flight
    assert service.contents(TARGET) == service.contents(SOURCE)


@pytest.mark.parametrize(("blocks", "status"), [(2, 0), (3, 5)])
def test_a_third_429_in_a_row_exits_5(memadmin, service, blocks, status):
    service.seed(SOURCE, notes(1))
    service.on("write", lambda _: Answer(429, {}, {"retry-after": "0"}), times=blocks)
    memadmin(*PACED).expect(status)
    assert service.count("write") == 3
