"""Whatever a command overwrites or deletes is saved first, and the printed command restores it."""

import shlex
import stat
from datetime import timedelta
from pathlib import Path

import pytest

from memadmin.archive import drafts, folder
from memadmin.archive.safety_copies import all_safety_copies, usual_folder
from memadmin.base import times
from memadmin.jobs import session
from memadmin.kinds.shared.files.store import FolderStore
from tests.support.archives import texts
from tests.support.embedder import shared_embedder
from tests.support.folders import held, put
from tests.support.kinds import KINDS
from tests.support.service import MIGRATE, PLAN, QUICK, SOURCE, TARGET, notes
from tests.support.stores import texts_of, tree

SYNC = ("store", "sync", "memory-tool:a", "memory-tool:b", "--delete", "--execute")


def go_back(memadmin, done):
    """Run each command that the result gives, as a person would paste it."""
    lines = [line for line in done.out.splitlines() if line.startswith("  memadmin store restore")]
    assert lines, done.out
    return [memadmin(*shlex.split(line)[1:], *QUICK).expect(0) for line in lines]


@pytest.fixture
def changed(memadmin):
    """The next sync overwrites one file of b, deletes another, and creates a third."""
    put("a", "bees=1 ferry=2 tea=3")
    memadmin(*SYNC).expect(0)
    put("a", "bees=1 ferry=changed new=4")


@pytest.mark.parametrize("kind", KINDS)
def test_the_printed_command_brings_back_what_a_sync_destroyed(memadmin, new_store, kind):
    store = new_store(kind, "kept" if kind == "agent-memory" else "KEPT")
    sync = ["store", "sync", "memory-tool:a", store, "--delete", "--execute", *QUICK]
    if kind.startswith(("mem0", "langgraph")):
        sync += ["--embed-url", shared_embedder().url, "--embed-model", "words-64"]
    put("a", "bees=honey ferry=six tea=green")
    memadmin(*sync).expect(0)
    put("a", "bees=honey ferry=nine")
    done = memadmin(*sync).expect(0)
    assert texts_of(store) == ["honey", "nine"]
    go_back(memadmin, done)
    assert {"green", "honey", "six"} <= set(texts_of(store))


def test_a_restored_memory_is_in_the_agents_index_again(memadmin):
    put("a", "bees=honey tea=green")
    sync = ("store", "sync", "memory-tool:a", "claude-code:my notes", "--delete", "--execute")
    memadmin(*sync).expect(0)
    before = tree("my notes")
    put("a", "bees=honey")
    go_back(memadmin, memadmin(*sync).expect(0))
    assert tree("my notes") == before


@pytest.mark.parametrize("options", [(), ("--backup", "kept.jsonl"), ("--backup", "kept/")])
def test_a_two_way_sync_saves_what_it_destroys_on_each_side(memadmin, options):
    put("a", "bees=1 ferry=2 tea=3 stays=4")
    memadmin(*SYNC, "--two-way").expect(0)
    put("a", "bees=edited ferry=2 tea=mine stays=4")
    put("b", "bees=1 tea=theirs stays=4")
    done = memadmin(*SYNC, "--two-way", "--on-conflict", "target", *options).expect(0)
    assert held("a") == held("b") == "bees=edited stays=4 tea=theirs"
    go_back(memadmin, done)
    assert held("a") == "bees=edited ferry=2 stays=4 tea=mine"
    assert held("b") == "bees=1 stays=4 tea=theirs"


def test_a_settled_conflict_needs_no_option_to_save_the_loser(memadmin, changed):
    put("b", "bees=1 ferry=theirs tea=3")
    go_back(memadmin, memadmin(*SYNC, "--on-conflict", "source").expect(0))
    assert held("b") == "bees=1 ferry=theirs new=4 tea=3"


def test_an_undo_can_be_taken_back(memadmin, changed):
    put("a", "other=5")
    undo = ("store", "undo", *SYNC[2:4], "--delete-last-copies", "--execute")
    done = memadmin(*undo).expect(0)
    assert held("b") == ""
    go_back(memadmin, done)
    assert held("b") == "bees=1 ferry=2 tea=3"


def test_the_undo_of_a_migration_saves_what_the_source_no_longer_has(memadmin, service):
    service.seed(SOURCE, ["kept", "lost"])
    memadmin(*MIGRATE).expect(0)
    service.delete(SOURCE, service.id_of(SOURCE, "lost"))
    undo = ("migrate", "undo", *PLAN[2:6], "--delete-last-copies", "--execute", *QUICK)
    go_back(memadmin, memadmin(*undo).expect(0))
    assert service.contents(TARGET) == ["lost"]


def test_only_a_run_that_destroys_something_makes_one(memadmin, changed):
    plan = memadmin(*SYNC[:-1]).expect(0)
    assert f"2 records will be saved in {usual_folder()}" in plan.out
    assert not usual_folder().exists()

    [copy] = memadmin(*SYNC, "--json").expect(0).json["safetyCopies"]
    assert memadmin(*SYNC, "--json").expect(0).json["safetyCopies"] == []
    assert all_safety_copies() == [Path(copy["file"])]
    assert sorted(texts(copy["file"])) == ["2", "3"]
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (usual_folder(), Path(copy["file"]))]
    assert modes == [0o700, 0o600]


def test_nothing_is_destroyed_if_the_copy_cannot_be_written(memadmin, changed, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(drafts.FileDraft, "finish", full_disk)
    memadmin(*SYNC).expect(1)
    assert (held("b"), list(usual_folder().iterdir())) == ("bees=1 ferry=2 tea=3", [])


@pytest.mark.parametrize("options", [(), ("--backup", "kept.jsonl"), ("--backup", "kept/")])
def test_a_resumed_run_gives_the_way_back_for_both_halves(memadmin, changed, monkeypatch, options):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(FolderStore, "delete", interrupt)
        memadmin(*SYNC, *options).expect(130)
    assert held("b") == "bees=1 ferry=changed new=4 tea=3"
    done = memadmin(*SYNC, *options).expect(0)
    assert len(all_safety_copies()) == (0 if options else 1)
    go_back(memadmin, done)
    assert held("b") == "bees=1 ferry=2 new=4 tea=3"


@pytest.mark.parametrize(("days", "stays"), [(29, True), (31, False)])
def test_it_is_kept_for_30_days(memadmin, changed, monkeypatch, days, stays):
    memadmin(*SYNC).expect(0)
    draft, by_hand = usual_folder() / ".memadmin-safety-copy.0.tmp", usual_folder() / "mine.jsonl"
    draft.touch()
    by_hand.touch()
    later = times.now() + timedelta(days=days)
    monkeypatch.setattr(times, "now", lambda: later)
    memadmin(*SYNC[:-1]).expect(0)
    assert len(all_safety_copies()) == 2
    memadmin(*SYNC).expect(0)
    assert (len(all_safety_copies()), by_hand.exists()) == (2 * stays, True)


def test_a_command_looks_for_expired_ones_only_once(memadmin, monkeypatch):
    looks = []
    monkeypatch.setattr(session, "remove_expired", lambda: looks.append(1))
    put("a", "tea=1")
    memadmin("store", "sync", "memory-tool:a", "memory-tool:b", "--two-way", "--execute").expect(0)
    assert looks == [1]


@pytest.mark.parametrize("options", [(), ("--backup", "kept.jsonl")])
def test_it_is_sealed_if_the_archive_is(memadmin, cheap_seals, options):
    put("b", "tea=old")
    memadmin("store", "backup", "memory-tool:b", "b.sealed", "--seal").expect(0)
    put("b", "tea=new")
    restore = ("store", "restore", "b.sealed", "memory-tool:b", "--overwrite", "--execute")
    done = memadmin(*restore, *options).expect(0)
    [file] = all_safety_copies() or [Path("kept.jsonl")]
    assert folder.is_sealed(file)
    go_back(memadmin, done)
    assert held("b") == "tea=new"


def test_each_profile_has_its_own_at_one_read_for_each_memory(memadmin, service, sandbox):
    sandbox.database.add_namespace("other")
    for profile in ("ines", "noor"):
        service.seed(profile, notes(3))
    sync = ("store", "sync", "agent-memory:memory", "agent-memory:other", "--delete", "--execute")
    memadmin(*sync, *QUICK).expect(0)
    for profile in ("ines", "noor"):
        service.delete(profile, service.id_of(profile, service.contents(profile)[0]))
    memadmin(*sync, "--backup", "one.jsonl").expect(2)
    service.calm()
    done = memadmin(*sync, *QUICK).expect(0)
    assert (service.count("read"), service.count("delete")) == (2, 2)
    assert len(go_back(memadmin, done)) == 2
    assert [len(texts_of(f"agent-memory:other/{each}")) for each in ("ines", "noor")] == [3, 3]
