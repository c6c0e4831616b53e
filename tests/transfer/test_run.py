import re
import threading

import pytest

from memadmin.sandbox.calls import Answer
from tests.support.service import MIGRATE, SOURCE, TARGET, notes


def test_a_memory_costs_one_read_and_one_write(memadmin, service):
    service.seed(SOURCE, notes(60))
    memadmin(*MIGRATE).expect(0)
    assert [service.count(action) for action in ("read", "write", "list")] == [60, 60, 4]


@pytest.mark.parametrize("newest_first", [False, True])
def test_the_oldest_is_written_first_whatever_the_listings_order(memadmin, service, newest_first):
    service.behaviour.newest_first = newest_first
    times = ["2025-01-02T00:00:00Z", "2025-01-02T00:30:00+01:00", *["2025-01-03T00:00:00Z"] * 4]
    ids = service.seed(SOURCE, notes(6), times=times)
    memadmin(*MIGRATE, "--concurrency", "1").expect(0)
    expected = [ids[1], ids[0], *sorted(ids[2:])]
    assert [service.id_of(SOURCE, m["content"]) for m in service.memories(TARGET)] == expected


def test_reads_and_writes_overlap(memadmin, service):
    service.seed(SOURCE, notes(100))
    together = threading.Barrier(3, timeout=10)  # it breaks unless all three are in flight at once
    service.on("write", lambda _: together.wait(), times=2)
    service.on("read", lambda _: together.wait(), after=60)
    service.behaviour.read_latency = 0.002
    memadmin(*MIGRATE, "--concurrency", "32", "--timeout", "20").expect(0)
    assert 3 <= service.most_in_flight <= 32


def test_a_source_that_changes_is_named_and_a_rerun_catches_up(memadmin, service):
    ids = service.seed(SOURCE, notes(3))
    late = []

    def change(_):
        late.append(service.remember(SOURCE, "late"))
        service.delete(SOURCE, ids[0])

    service.on("list", change, profile=f"/{SOURCE}/", after=1)
    result = memadmin(*MIGRATE).expect(4)
    assert result.json["sourceChanges"] == {"added": late, "removed": ids[:1], "changed": []}
    assert late[0] in result.err

    memadmin(*MIGRATE, "--prune").expect(0)
    assert service.contents(TARGET) == service.contents(SOURCE)


def test_a_memory_deleted_before_it_is_read_is_a_source_change(memadmin, service):
    ids = service.seed(SOURCE, notes(3))
    service.on("read", lambda _: service.delete(SOURCE, ids[1]), profile=ids[1])
    assert memadmin(*MIGRATE).expect(4).json["sourceChanges"]["removed"] == [ids[1]]
    memadmin(*MIGRATE).expect(0)


def test_a_strangers_write_during_the_copy_is_caught_and_never_pruned(memadmin, service):
    service.seed(SOURCE, notes(3))
    service.on("write", lambda _: service.remember(TARGET, "a stranger's"))
    faults = memadmin(*MIGRATE, "--prune").expect(4).json["targetFaults"]
    assert faults["added"] == [service.id_of(TARGET, "a stranger's")]
    memadmin(*MIGRATE, "--prune").expect(3)
    assert not service.count("delete")


def test_a_copy_that_vanishes_is_a_failure_and_not_a_supersession(memadmin, service):
    ids = service.seed(SOURCE, notes(3))

    def lose_one(_):
        service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))

    service.on("list", lose_one, profile=TARGET, after=1)
    failed = memadmin(*MIGRATE, "--accept-superseded").expect(4).json
    assert (failed["targetFaults"]["missing"], failed["superseded"]) == (ids[:1], [])
    assert memadmin(*MIGRATE).expect(0).json["copied"] == 1


def test_a_double_is_named_and_only_our_own_is_pruned(memadmin, service):
    service.seed(SOURCE, notes(2))
    theirs = []
    service.on("write", lambda _: theirs.extend(service.seed(TARGET, notes(1))))  # an older one
    doubled = memadmin(*MIGRATE).expect(4).json["targetFaults"]["doubled"]
    assert len(doubled) == 2

    assert memadmin(*MIGRATE, "--prune").expect(0).json["pruned"] == [doubled[1]]
    assert [service.id_of(TARGET, notes(1)[0])] == theirs
    assert service.contents(TARGET) == notes(2)


@pytest.mark.parametrize(("side", "field"), [(SOURCE, "sourceChanges"), (TARGET, "targetFaults")])
def test_verify_full_finds_an_edit_that_no_listing_shows(memadmin, service, side, field):
    service.seed(SOURCE, notes(3))
    memadmin(*MIGRATE, "--precopy").expect(0)
    edited = service.id_of(side, notes(1)[0])
    service.edit(edited, "edited")
    assert memadmin(*MIGRATE, "--verify", "full").expect(4).json[field]["changed"] == [edited]


def test_a_precopy_tolerates_traffic_and_leaves_only_the_changes(memadmin, service):
    service.seed(SOURCE, notes(40))
    service.on("write", lambda _: service.remember(SOURCE, "during"))
    early = memadmin(*MIGRATE, "--precopy").expect(0).json
    assert (early["outcome"], early["verified"], early["copied"]) == ("precopied", False, 40)

    service.calm()
    assert memadmin(*MIGRATE).expect(0).json["outcome"] == "verified"
    assert [service.count(action) for action in ("read", "write", "list")] == [1, 1, 4]


def test_a_copy_whose_pair_has_left_the_source_blocks_until_pruned(memadmin, service):
    ids = service.seed(SOURCE, notes(3))
    memadmin(*MIGRATE, "--precopy").expect(0)
    stale = service.id_of(TARGET, notes(1)[0])
    service.delete(SOURCE, ids[0])

    assert memadmin(*MIGRATE).expect(4).json["targetFaults"]["stale"] == [stale]
    assert not service.count("delete")
    service.on("delete", "lost-reply")
    assert memadmin(*MIGRATE, "--prune").expect(0).json["pruned"] == [stale]
    assert service.contents(TARGET) == notes(2, start=1)


def test_without_the_journal_nothing_can_be_pruned(memadmin, service, lose_journal):
    ids = service.seed(SOURCE, notes(3))
    memadmin(*MIGRATE, "--precopy").expect(0)
    service.delete(SOURCE, ids[0])
    lose_journal()
    memadmin(*MIGRATE, "--prune").expect(3)
    memadmin(*MIGRATE, "--prune", "--merge").expect(0)
    assert service.contents(TARGET) == notes(3)


def test_merge_keeps_the_targets_own_memories(memadmin, service):
    service.seed(SOURCE, notes(3))
    service.seed(TARGET, ["own", "own", notes(1)[0]])
    assert memadmin(*MIGRATE, "--merge", "--prune", "--reopen").expect(0).json["copied"] == 2
    assert service.contents(TARGET) == ["own", "own", *notes(3)]


def test_a_terminal_shows_progress_rate_and_time_left(memadmin, service):
    service.seed(SOURCE, notes(20))
    screen = memadmin.on_terminal(*(word for word in MIGRATE if word != "--json")).expect(0).out
    plain = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", screen)
    assert re.search(r"Reads and writes .* [0-9]+/20 [0-9,.]+/s [-0-9:]+ left", plain)
    assert "Verified" in plain


def test_a_delete_is_believed_only_when_it_is_answered_or_the_listing_agrees(memadmin, service):
    ids = service.seed(SOURCE, notes(3))
    memadmin(*MIGRATE, "--precopy").expect(0)
    service.delete(SOURCE, ids[0])
    for action in ("delete", "read"):
        service.on(action, "server-error", times=999)
    failed = memadmin(*MIGRATE, "--prune").expect(4).json
    assert (failed["pruned"], len(failed["targetFaults"]["stale"])) == ([], 1)

    service.calm()
    service.on("delete", "server-error")
    memadmin(*MIGRATE, "--prune").expect(0)
    assert service.contents(TARGET) == notes(2, start=1)


def test_a_memory_that_seemed_gone_but_is_still_listed_blocks_verification(memadmin, service):
    ids = service.seed(SOURCE, notes(3))
    service.on("read", "server-error", profile=ids[1], times=2)
    service.on("list", lambda _: Answer(404, {}), profile=f"/{SOURCE}/", after=1)
    assert memadmin(*MIGRATE).expect(4).json["targetFaults"]["missing"] == [ids[1]]
    assert memadmin(*MIGRATE).expect(0).json["copied"] == 1


def test_an_emptied_source_never_empties_the_target(memadmin, service):
    [only] = service.seed(SOURCE, notes(1))
    memadmin(*MIGRATE, "--precopy").expect(0)
    service.delete(SOURCE, only)
    assert "may be the last" in memadmin(*MIGRATE, "--prune").expect(3).err
    assert service.contents(TARGET) == notes(1)


def test_a_much_later_record_is_not_taken_for_a_lost_write(memadmin, service):
    ids = service.seed(SOURCE, notes(2))
    service.on("write", "bad-gateway")
    memadmin(*MIGRATE, "--precopy", "--concurrency", "1").expect(0)
    [theirs] = service.seed(TARGET, notes(1), times=["2099-01-01T00:00:00Z"])
    service.delete(SOURCE, ids[0])
    memadmin(*MIGRATE, "--merge", "--prune").expect(0)
    assert service.id_of(TARGET, notes(1)[0]) == theirs
