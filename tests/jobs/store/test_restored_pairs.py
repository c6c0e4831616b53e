"""What a restore means to the syncs of its store, where there is no hub."""

import shutil
from pathlib import Path

import pytest

from memadmin.jobs.store.restored_pairs import RestoredPairs
from tests.support.crashes import Killed, die
from tests.support.folders import held, put
from tests.support.service import QUICK

A, B, C = "memory-tool:A", "memory-tool:B", "memory-tool:C"
FIRST, LATER = "a=1 b=1 c=1 d=1", "b=2 c=1 d=1 h=1"


@pytest.fixture
def store(memadmin):
    return lambda *arguments: memadmin("store", *arguments, "--execute", "--json")


@pytest.fixture
def sync(store):
    return lambda *options, stores=(A, B): store("sync", *stores, "--two-way", "--delete", *options)


@pytest.fixture
def went_on(memadmin, sync):
    """A was backed up, and has had B's later changes since."""
    put("A", FIRST)
    sync().expect(0)
    memadmin("store", "backup", A, "old.jsonl").expect(0)
    put("B", LATER)
    sync().expect(0)


@pytest.mark.parametrize("stores", [(A, B), (B, A)])
@pytest.mark.parametrize("left", ["", "c=1 d=1"])
def test_a_refilled_store_catches_up(went_on, store, sync, stores, left):
    put("A", left)
    store("restore", "old.jsonl", A).expect(0)
    sync(stores=stores).expect(0)
    assert held("A") == held("B") == LATER


def test_a_refilled_store_takes_what_the_other_did_meanwhile(went_on, store, sync):
    shutil.rmtree("A")
    put("B", "b=3 c=2 h=1")
    store("restore", "old.jsonl", A).expect(0)
    sync().expect(0)
    assert held("A") == held("B") == "b=3 c=2 h=1"


def test_a_restore_that_was_killed_deletes_nothing(went_on, store, sync, monkeypatch):
    shutil.rmtree("A")
    with monkeypatch.context() as patch:
        patch.setattr(RestoredPairs, "after_writing", die)
        with pytest.raises(Killed):
            store("restore", "old.jsonl", A)
    assert store("sync", A, B, "--two-way", "--delete", "--include", "h.md").json["deleted"] == 0
    store("restore", "old.jsonl", A, "--merge").expect(0)
    sync().expect(0)
    assert held("A") == held("B") == LATER


@pytest.mark.parametrize("other", [B, "memedge:b.sqlite", "mcp-memory:b.jsonl"])
def test_a_refilled_source_of_a_one_way_sync_takes_nothing_from_its_target(memadmin, store, other):
    put("A", FIRST)
    store("sync", A, other).expect(0)
    memadmin("store", "backup", A, "old.jsonl").expect(0)
    put("A", "a=1 b=2 c=1 d=1 h=1")
    store("sync", A, other).expect(0)
    shutil.rmtree("A")
    store("restore", "old.jsonl", A).expect(0)
    done = store("sync", A, other, "--delete").expect(0).json
    assert (done["deleted"], done["updated"], done["created"]) == (0, 0, 0)


@pytest.mark.parametrize("other", ["memedge:b.sqlite", "mcp-memory:b.jsonl"])
@pytest.mark.parametrize("folder_is_lost", [True, False])
def test_a_store_of_another_kind_catches_up(memadmin, store, sync, other, folder_is_lost):
    put("A", FIRST)
    sync(stores=(A, other)).expect(0)
    lost = A if folder_is_lost else other
    memadmin("store", "backup", lost, "old.jsonl").expect(0)
    put("A", "a=1 b=2 c=1 d=1 h=1")
    sync(stores=(A, other)).expect(0)
    put("A", "") if folder_is_lost else Path(other.partition(":")[2]).unlink()
    store("restore", "old.jsonl", lost).expect(0)
    sync(stores=(A, other)).expect(0)
    store("copy", other, C).expect(0)
    assert held("A") == held("C") == "a=1 b=2 c=1 d=1 h=1"


@pytest.fixture
def lost_profile(memadmin, sync, service):
    """It was backed up, has had A's later changes since, and is empty now."""
    stores = A, (profile := "agent-memory:memory/team")
    put("A", FIRST)
    sync(*QUICK, stores=stores).expect(0)
    memadmin("store", "backup", profile, "old.jsonl").expect(0)
    put("A", "a=1 b=2 c=1 d=1 h=1")
    sync(*QUICK, stores=stores).expect(0)
    for each in service.memories("team"):
        service.delete("team", each["id"])
    return profile


def test_a_refilled_profile_catches_up_although_its_ids_are_new(lost_profile, store, sync):
    store("restore", "old.jsonl", lost_profile, *QUICK).expect(0)
    sync(*QUICK, stores=(A, lost_profile)).expect(0)
    store("copy", lost_profile, C, *QUICK).expect(0)
    assert held("A") == held("C") == "a=1 b=2 c=1 d=1 h=1"


def test_a_profile_that_another_machine_has_refilled_deletes_nothing(
    lost_profile, store, sync, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("MEMADMIN_STATE_DIR", "../elsewhere")
        store("restore", "old.jsonl", lost_profile, *QUICK).expect(0)
    assert sync(*QUICK, stores=(A, lost_profile)).expect(3).code == "lost-store"


@pytest.mark.parametrize("options", [(), ("--include", "a.md")])
def test_a_deleted_memory_that_is_merged_back_stays(went_on, store, sync, options):
    store("restore", "old.jsonl", A, "--merge", "--skip-unfit", *options).expect(0)
    put("A", "a=1 b=2 c=1 h=1")
    sync().expect(0)
    assert held("A") == held("B") == "a=1 b=2 c=1 h=1"


def test_a_plan_tells_the_syncs_nothing(went_on, memadmin, sync):
    shutil.rmtree("A")
    memadmin("store", "restore", "old.jsonl", A).expect(0)
    assert sync().expect(3).code == "lost-store"


@pytest.mark.parametrize(
    ("options", "is_lost", "expected"),
    [
        ("--exact", False, FIRST),
        ("--merge --overwrite", False, f"{FIRST} h=1"),
        ("--merge --overwrite --include b.md", False, "b=1 c=1 d=1 h=1"),
        ("--exact", True, f"{FIRST} h=1"),  # the restore has not deleted h
    ],
)
def test_a_rollback_is_an_edit(went_on, store, sync, options, is_lost, expected):
    put("B", "b=1 c=1 d=1 h=1")
    sync(stores=(B, C)).expect(0)
    put("B", LATER)
    sync(stores=(B, C)).expect(0)
    if is_lost:
        shutil.rmtree("A")
    store("restore", "old.jsonl", A, *options.split()).expect(0)
    sync().expect(0)
    sync(stores=(B, C)).expect(0)
    assert held("A") == held("B") == held("C") == expected


@pytest.mark.parametrize(
    ("archive", "is_lost_again"), [("old.jsonl", False), ("old.jsonl", True), ("twin.jsonl", False)]
)
def test_a_rollback_after_a_refill_is_an_edit_too(went_on, store, sync, archive, is_lost_again):
    shutil.copy("old.jsonl", "twin.jsonl")
    shutil.rmtree("A")
    store("restore", "old.jsonl", A).expect(0)
    if is_lost_again:
        shutil.rmtree("A")
    store("restore", archive, A, "--exact").expect(0)
    sync().expect(0)
    assert held("A") == held("B") == f"{FIRST} h=1"


@pytest.mark.parametrize(("name", "expected"), [("a.md", f"a=1 {LATER}"), ("c.md", LATER)])
def test_a_rollback_of_one_memory_lets_the_others_catch_up(went_on, store, sync, name, expected):
    shutil.rmtree("A")
    store("restore", "old.jsonl", A).expect(0)
    store("restore", "old.jsonl", A, "--merge", "--overwrite", "--include", name).expect(0)
    sync().expect(0)
    assert held("A") == held("B") == expected


def test_a_refilled_index_that_was_never_synced_is_merged_and_not_set_aside(memadmin, store, sync):
    stores = "claude-code:A", B
    put("A", "a=1 MEMORY=old")
    memadmin("store", "backup", stores[0], "old.jsonl").expect(0)
    put("A", "a=1 h=1 MEMORY=new")
    sync(stores=stores).expect(0)
    shutil.rmtree("A")
    store("restore", "old.jsonl", stores[0]).expect(0)
    sync("--on-conflict", "both", stores=stores).expect(0)
    assert held("B") == "MEMORY=new\nold a=1 h=1"
