import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memadmin.net.limits import PER_USER, Limit, Quota, read_quota
from memadmin.net.pacer import Schedule
from memadmin.net.usage import Usage
from memadmin.sandbox.behaviour import Answer
from tests.support.service import MIGRATE, SOURCE, TARGET, notes

PACED = MIGRATE[:-2]


def schedule(chosen=None, *, usage_file=None, now=0):
    return Schedule(
        chosen=chosen, assumed=None if chosen else PER_USER, usage=Usage(usage_file, now=now)
    )


def spend(pace, requests, quota=Quota(), now=0):  # noqa: B008
    """Sends instant requests as soon as each is allowed. Returns their times."""
    times = []
    for _ in range(requests):
        now += pace.delay(now)
        pace.start(now)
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


def test_no_more_are_in_flight_than_remain():
    pace = schedule()
    pace.start(0)
    assert pace.delay(0) == math.inf  # the first goes alone
    pace.finish(Quota(remaining=2), started=0, now=1)
    for _ in range(2):
        assert pace.delay(1) == 0
        pace.start(1)
    assert pace.delay(1) == math.inf
    pace.finish(Quota(remaining=0, refill_seconds=300), started=1, now=2)
    pace.finish(Quota(remaining=1), started=1, now=3)  # overtaken, and so out of date
    assert pace.delay(3) == 299


@given(
    quota=st.integers(2, 40),
    spent_by_others=st.floats(0, 0.9),
    trips=st.lists(st.tuples(st.floats(0, 3), st.floats(0.001, 3)), min_size=30, max_size=120),
)
def test_no_schedule_of_latencies_breaches_a_sliding_window(quota, spent_by_others, trips):
    pace, now, events = schedule(), 0.0, []
    arrivals = [0.0] * int(quota * spent_by_others)
    while trips or events:
        due = now + pace.delay(now) if trips else math.inf
        if events and events[0][0] <= due:
            now, kind, started, detail = events.pop(0)
            if kind == "arrives":
                arrivals = [moment for moment in arrivals if moment > now - 5 + 1e-9] + [now]
                assert len(arrivals) <= quota
                events.append((now + detail, "returns", started, quota - len(arrivals)))
            else:
                pace.finish(Quota((Limit(quota, 5),), detail, 5), started=started, now=now)
        else:
            now = due
            pace.start(now)
            there, back = trips.pop()
            events.append((now + there, "arrives", now, back))
        events.sort()


def test_recent_use_is_remembered_across_runs(tmp_path):
    file = tmp_path / "usage"
    spend(schedule(usage_file=file, now=1000), 19, Quota(policies=(Limit(20, 60),)), now=1000)
    file.write_text(file.read_text() + '["sent", 10')  # cut by kill -9
    assert schedule(usage_file=file, now=1010).delay(1010) == 50
    assert schedule(usage_file=file, now=1060).delay(1060) == 0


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
