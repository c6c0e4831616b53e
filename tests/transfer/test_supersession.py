import threading

import pytest

from tests.support.service import MIGRATE, SOURCE, TARGET

OLD, NEW = "[fact:city] Lives in Lyon", "[fact:city] Lives in Porto"


def write_last(service, content):
    """Hold that memory's first write back until another has landed."""
    held = threading.Semaphore()

    def hold(call):
        if content.encode() in call.body and held.acquire(blocking=False):
            while not service.contents(TARGET):
                threading.Event().wait(0.01)

    service.on("write", hold, times=99)


@pytest.mark.parametrize("lands_last", [OLD, NEW])
def test_the_newer_memory_ends_on_top_and_the_older_is_named(memadmin, service, lands_last):
    old, _ = service.seed(SOURCE, [OLD, NEW])
    write_last(service, lands_last)

    result = memadmin(*MIGRATE).expect(4)

    assert result.code == "superseded"
    assert [each["sourceId"] for each in result.json["superseded"]] == [old]
    assert service.contents(TARGET) == [NEW]

    service.calm()
    assert memadmin(*MIGRATE).expect(4).json["superseded"] == result.json["superseded"]
    for _ in range(2):
        accepted = memadmin(*MIGRATE, "--accept-superseded").expect(0).json
        assert (accepted["outcome"], accepted["verified"]) == ("accepted-superseded", False)
    assert not service.count("write")


def test_tied_times_do_not_confuse_it(memadmin, service, monkeypatch):
    facts = [f"[fact:{number % 2}] version {number}" for number in range(6)]
    ids = service.seed(SOURCE, facts)
    monkeypatch.setattr("memadmin.base.times.iso", lambda _: "2026-01-01T00:00:00.000Z")
    write_last(service, facts[0])
    done = memadmin(*MIGRATE, "--accept-superseded").expect(0).json
    assert service.contents(TARGET) == facts[4:]
    assert {each["sourceId"] for each in done["superseded"]} == set(ids[:4])
    assert service.count("write") <= 3 * len(facts)


def test_a_repeated_pair_counts_as_of_its_newest_memory(memadmin, service):
    service.seed(SOURCE, [OLD, NEW, OLD])
    memadmin(*MIGRATE, "--accept-superseded").expect(0)
    assert service.contents(TARGET) == [OLD]


def test_a_rerun_without_the_journal_keeps_the_same_survivor(memadmin, service, lose_journal):
    service.seed(SOURCE, [OLD, NEW])
    for _ in range(3):
        memadmin(*MIGRATE, "--accept-superseded", "--reopen").expect(0)
        assert service.contents(TARGET) == [NEW]
        lose_journal()


def test_a_hidden_copy_whose_reply_was_lost_is_still_accounted_for(memadmin, service):
    old, _ = service.seed(SOURCE, [OLD, NEW])
    service.on("write", "lost-reply")
    done = memadmin(*MIGRATE, "--accept-superseded", "--concurrency", "1").expect(0).json
    assert [each["sourceId"] for each in done["superseded"]] == [old]
    assert service.contents(TARGET) == [NEW]


def test_pruning_the_survivor_brings_back_what_it_hid(memadmin, service):
    _, new = service.seed(SOURCE, [OLD, NEW])
    memadmin(*MIGRATE, "--precopy").expect(0)
    service.delete(SOURCE, new)
    assert memadmin(*MIGRATE, "--prune").expect(0).json["outcome"] == "verified"
    assert service.contents(TARGET) == [OLD]


def test_a_fact_replaced_after_the_precopy_is_replaced_in_the_target(memadmin, service):
    service.seed(SOURCE, [OLD])
    memadmin(*MIGRATE, "--precopy").expect(0)
    service.remember(SOURCE, NEW)
    assert memadmin(*MIGRATE).expect(0).json["outcome"] == "verified"
    assert service.contents(TARGET) == [NEW]


def test_with_merge_a_legacy_fact_never_hides_the_targets_own(memadmin, service):
    old, _ = service.seed(SOURCE, [OLD, "plain"])
    service.seed(TARGET, [NEW])
    result = memadmin(*MIGRATE, "--merge").expect(4).json
    assert [each["sourceId"] for each in result["superseded"]] == [old]
    assert service.contents(TARGET) == [NEW, "plain"]

    service.calm()
    memadmin(*MIGRATE, "--merge", "--prune", "--accept-superseded").expect(0)
    assert not service.count("write") + service.count("delete")


def test_the_targets_own_fact_is_put_back_after_a_run_that_died(memadmin, service):
    service.seed(SOURCE, [OLD])
    service.seed(TARGET, [NEW])
    service.on("write", lambda _: service.on("list", "repeated-cursor", times=99))
    memadmin(*MIGRATE, "--merge").expect(5)
    assert service.contents(TARGET) == [OLD]

    service.calm()
    memadmin(*MIGRATE, "--merge", "--accept-superseded").expect(0)
    assert service.contents(TARGET) == [NEW]


def test_what_the_owner_replaced_between_runs_is_not_put_back(memadmin, service):
    service.seed(SOURCE, ["plain"])
    service.seed(TARGET, [OLD])
    memadmin(*MIGRATE, "--merge", "--precopy").expect(0)
    service.remember(TARGET, NEW)
    service.calm()
    memadmin(*MIGRATE, "--merge").expect(0)
    assert service.contents(TARGET) == [NEW, "plain"]
    assert not service.count("write")


@pytest.mark.parametrize(("after", "status"), [(1, 4), (2, 5)], ids=["probing", "putting back"])
def test_an_unreadable_own_memory_is_never_left_hidden_in_silence(memadmin, service, after, status):
    service.seed(SOURCE, [OLD])
    [own] = service.seed(TARGET, [NEW])
    service.on("read", "server-error", profile=own, after=after, times=999)
    assert own in memadmin(*MIGRATE, "--merge", "--accept-superseded").expect(status).err


@pytest.mark.parametrize("outage", [4, 999])
def test_an_outage_of_reads_does_not_make_an_own_memory_count_as_gone(memadmin, service, outage):
    service.seed(SOURCE, [OLD])
    service.seed(TARGET, [NEW])
    service.on("read", "server-error", profile=TARGET, after=1, times=outage)
    merge = (*MIGRATE, "--merge", "--accept-superseded")
    memadmin(*merge).expect(0 if outage == 4 else 5)
    service.calm()
    memadmin(*merge).expect(0)
    assert service.contents(TARGET) == [NEW]


@pytest.mark.parametrize("newest_first", [False, True])
def test_own_memories_that_come_to_collide_keep_their_order_and_are_named(
    memadmin, service, newest_first
):
    service.behaviour.newest_first = newest_first
    service.seed(SOURCE, ["[fact:city] Lives in Turku"])
    older, _ = service.seed(TARGET, [OLD, NEW])
    assert memadmin(*MIGRATE, "--merge").expect(4).json["ownSuperseded"] == [older]
    assert service.contents(TARGET) == [NEW]


def test_a_plan_counts_a_hidden_copy_that_would_be_written_again(memadmin, service):
    service.seed(SOURCE, [OLD, "plain"])
    copy = ("store", "copy", "agent-memory:memory/team", "agent-memory:memory/new", "--json")
    memadmin(*copy, "--execute").expect(0)
    service.delete("new", service.remember("new", NEW))
    assert memadmin(*copy).expect(0).json["toCopy"] == 1
    memadmin(*copy, "--execute").expect(0)
    assert service.contents("new") == [OLD, "plain"]
