import signal
import threading

import pytest

from memadmin.base.profiles import current_name
from tests.support.commands import finish
from tests.support.manifests import write_manifest
from tests.support.service import QUICK, notes

BATCH = ("migrate", "batch", "manifest.csv", "--json", *QUICK)
OWNERS = {"one": "a", "two": "b", "three": "c"}
ROWS = [f"{owner},{scope}" for scope, owner in OWNERS.items()]
TARGETS = {scope: current_name(owner, scope) for scope, owner in OWNERS.items()}


@pytest.fixture(autouse=True)
def deployment(service):
    write_manifest(*ROWS)
    for scope in OWNERS:
        service.seed(scope, [f"{scope}: {note}" for note in notes(4)])


@pytest.fixture
def confirmed(memadmin):
    return lambda: (*BATCH, "--execute", "--confirm-plan", memadmin(*BATCH).json["planDigest"])


def copied(service):
    return [s for s, target in TARGETS.items() if service.contents(target) == service.contents(s)]


def test_the_plan_is_the_audits_and_makes_no_request(memadmin, service):
    assert memadmin(*BATCH).expect(0).json == memadmin("migrate", "audit", *BATCH[2:4]).json
    assert not service.calls


def test_each_profile_goes_to_its_own_owner_once(memadmin, service, confirmed):
    write_manifest(*ROWS, ROWS[0])
    done = memadmin(*confirmed()).expect(0).json
    assert [row.get("outcome") for row in done["rows"]] == ["verified"] * 3 + [None]
    assert copied(service) == list(OWNERS)
    assert service.count("write") == done["copied"] == 12


def test_a_missing_or_stale_digest_is_refused(memadmin, service, confirmed):
    command = confirmed()
    assert memadmin(*BATCH, "--execute").expect(3).code == "not-confirmed"
    write_manifest(*ROWS[:2], "d,three")
    assert memadmin(*command).expect(3).code == "stale-plan"
    assert not service.calls


def test_blocked_rows_stop_the_batch_unless_skipped(memadmin, service, confirmed):
    write_manifest(*ROWS, "d,THREE")
    assert memadmin(*confirmed()).expect(3).code == "blocked-rows"
    assert not service.calls
    memadmin(*confirmed(), "--skip-blocked").expect(0)
    assert copied(service) == ["one", "two"]


def test_a_wave_still_sees_the_whole_manifests_collisions(memadmin, service, confirmed):
    write_manifest(*ROWS, "d,THREE")
    memadmin(*confirmed(), "--skip-blocked", "--only", "c").expect(3)
    assert memadmin(*confirmed(), "--only", "A").expect(2).code == "no-such-owner"
    memadmin(*confirmed(), "--skip-blocked", "--only", "a", "--only", "c").expect(0)
    assert copied(service) == ["one"]


def test_a_later_manifest_cannot_give_a_source_to_someone_else(memadmin, service, confirmed):
    memadmin(*confirmed()).expect(0)
    write_manifest("d,one")
    [row] = memadmin(*confirmed()).expect(3).json["rows"]
    assert row["error"]["code"] == "source-claimed"


def test_one_failure_stops_no_other_and_a_rerun_does_what_is_left(memadmin, service, confirmed):
    service.on("list", "repeated-cursor", profile="/two/", times=99)
    memadmin(*confirmed()).expect(5)
    assert copied(service) == ["one", "three"]

    service.calm()
    rows = memadmin(*confirmed()).expect(0).json["rows"]
    assert [row["outcome"] for row in rows] == ["already-verified", "verified", "already-verified"]
    assert service.count("write") == 4


@pytest.mark.parametrize(
    ("troubles", "status"),
    [
        ("refused refused refused", 3),
        ("refused fine fine", 1),
        ("refused unverified temporary", 1),
        ("fine unverified temporary", 4),
        ("fine fine temporary", 5),
    ],
)
def test_the_gravest_status_is_the_batchs(memadmin, service, confirmed, troubles, status):
    for (scope, target), trouble in zip(TARGETS.items(), troubles.split(), strict=True):
        if trouble == "refused":
            service.seed(target, ["unrelated"])
        elif trouble == "unverified":
            service.on("write", "altered-echo", profile=target)
        elif trouble == "temporary":
            service.on("list", "repeated-cursor", profile=f"/{scope}/", times=99)
    memadmin(*confirmed()).expect(status)


def test_a_hint_for_several_profiles_is_printed_once(memadmin, service, confirmed):
    for target in TARGETS.values():
        service.seed(target, ["unrelated"])
    refused = memadmin(*confirmed()).expect(3)
    errors = [row["error"] for row in refused.json["rows"]]
    assert all(error["message"] in refused.err for error in errors)
    assert refused.err.count(errors[0]["hint"]) == 1


def test_profiles_run_side_by_side_within_one_concurrency(memadmin, service, confirmed):
    together = threading.Barrier(3, timeout=20)
    for target in TARGETS.values():
        service.on("list", lambda _: together.wait(), profile=target)
    service.behaviour.write_latency = 0.02
    memadmin(*confirmed(), "--concurrency", "3", "--timeout", "20").expect(0)
    assert not together.broken
    assert service.most_in_flight == 3


def test_ctrl_c_accounts_for_every_profile(memadmin, service, confirmed):
    service.behaviour.write_latency = 0.3
    process = memadmin.start(*confirmed(), "--concurrency", "2", "--report", "report.json")
    service.on("write", lambda _: process.send_signal(signal.SIGINT))
    stopped = finish(process).expect(130).json
    assert [row["error"]["code"] for row in stopped["rows"]] == ["interrupted"] * 3
    assert stopped["copied"] == service.count("write") > 0

    service.behaviour.write_latency = 0
    memadmin(*confirmed()).expect(0)
    assert copied(service) == list(OWNERS)


def test_a_mistyped_namespace_is_one_error(memadmin, service):
    wrong = (*BATCH, "--namespace", "memroy")
    digest = memadmin(*wrong).json["planDigest"]
    result = memadmin(*wrong, "--execute", "--confirm-plan", digest).expect(1)
    assert (result.code, len(service.calls)) == ("no-such-namespace", 1)


def test_an_outage_stops_the_batch_before_every_profile_has_waited_it_out(
    memadmin, service, confirmed
):
    write_manifest(*(f"a,scope-{number}" for number in range(40)))
    service.on("list", "bad-gateway", times=9999)
    rows = memadmin(*confirmed(), "--concurrency", "6").expect(5).json["rows"]
    assert {row["error"]["code"] for row in rows} == {"unavailable"}
    assert len({call.path for call in service.calls}) < 15


def test_prune_prints_what_it_deleted(memadmin, service, confirmed):
    command = [word for word in confirmed() if word != "--json"]
    memadmin(*command, "--precopy").expect(0)
    text = f"two: {notes(1)[0]}"
    stale = service.id_of(TARGETS["two"], text)
    service.delete("two", service.id_of("two", text))
    printed = memadmin(*command, "--prune").expect(0).out
    assert f"Deleted from {TARGETS['two']}: {stale}" in printed
    assert "deleted 1 stale or doubled copy" in printed


def test_ctrl_c_puts_back_the_own_memories_of_every_profile(memadmin, service, confirmed):
    for scope, target in TARGETS.items():
        service.seed(scope, ["[fact:city] old"], times=["2020-01-01T00:00:00.000Z"])
        service.seed(target, ["[fact:city] new"])
    service.behaviour.write_latency = 0.1
    process = memadmin.start(*confirmed(), "--merge", "--concurrency", "3", "--timeout", "20")
    service.on("write", lambda _: process.send_signal(signal.SIGINT), after=2)
    finish(process).expect(130)
    assert all("[fact:city] new" in service.contents(target) for target in TARGETS.values())
