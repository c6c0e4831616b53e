import pytest

from memadmin.migration import estimate
from memadmin.migration.estimate import Pace, Requests, Sizes
from memadmin.net.limits import PER_ADDRESS, PER_USER, Limit, Quota
from memadmin.net.schedule import Schedule
from tests.support.manifests import write_manifest
from tests.support.migrations import migrate
from tests.support.service import notes

CLOUDFLARE = Pace([PER_ADDRESS.with_margin(), PER_USER.with_margin()], concurrency=16)


@pytest.mark.parametrize(
    ("requests", "seconds"), [(0, 0), (190, 0), (1140, 5), (1141, 300), (2281, 600)]
)
def test_the_first_window_passes_at_once(requests, seconds):
    assert CLOUDFLARE.shortest_seconds(Requests(reads=requests)) == seconds


def test_a_thousand_memories():
    requests = estimate.one_batch([Sizes(source=1000, target=0, to_copy=1000)])
    assert requests.total == 2008
    assert round(CLOUDFLARE.likely_seconds(requests)) == 405


@pytest.mark.parametrize(
    ("requests", "after", "server_says", "seconds"),
    [
        (4, 0, None, 0),
        (5, 0, None, 90),  # until the first of the six has left the window
        (7, 0, None, 92),
        (50, 0, None, 95),  # no more than a window's worth can be made room for
        (2, 2, None, 0),
        (2, 3, None, 100),
        (2, 0, 1, 100),  # another machine has used up the room
    ],
)
def test_the_wait_for_room(requests, after, server_says, seconds):
    schedule = Schedule(chosen=Limit(10, 100), assumed=None, file=None)
    for now in range(6):
        assert schedule.try_start(now) == 0
        schedule.finish(Quota(remaining=server_says), started=now, now=now)
    assert schedule.wait_for_room(requests, after=after, now=10) == seconds


def test_the_tightest_limit_decides_the_wait():
    schedule = Schedule(chosen=Limit(1, 20), assumed=PER_USER, file=None)
    schedule.try_start(0)
    schedule.finish(Quota(), started=0, now=0)
    assert schedule.wait_for_room(1, after=0, now=5) == 15


def test_a_plan_and_a_precopy_show_the_wait_before_the_pause(memadmin, service):
    service.seed("team", notes(10))
    write_manifest("ada,team")

    def planned(limit):
        plan = ("migrate", "batch", "manifest.csv", "--online", "--rate-limit", limit)
        return memadmin(*plan).expect(0).out.partition("Wait before the pause")[2].split("\n")[0]

    assert planned("1000/3600").strip() == "none"
    assert planned("40/3600").strip() == "up to 60 min, for the rate limit"
    precopy = [word for word in migrate("ada", "--precopy") if word != "--json"]
    done = memadmin(*precopy, "--rate-limit", "35/3600").expect(0)
    assert "min before you pause traffic" in done.out
