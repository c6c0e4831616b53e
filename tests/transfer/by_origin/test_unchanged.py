"""A memory that the listings show to be unchanged is not read, and still counts everywhere."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.kinds.shared.files import reader
from memadmin.transfer.by_origin import planner
from memadmin.transfer.journal.agreements import Agreements
from tests.support.folders import counts, held, put
from tests.support.in_memory import World
from tests.support.machines import make_old
from tests.support.service import QUICK

SYNC = ("store", "sync", "memory-tool:source", "memory-tool:target", "--execute")


@pytest.fixture(autouse=True)
def new_files_count_as_old(monkeypatch):
    """Otherwise it would depend on the test's speed whether a file has to be read."""
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 0)


def notes(numbers):
    return " ".join(f"n{number}=1" for number in numbers)


def test_a_rerun_reads_no_file_however_many_there_are(memadmin, monkeypatch):
    put("source", notes(range(1001)))  # the journal is read 500 rows at a time
    for each in Path("source").iterdir():
        make_old(each)  # or a copy may get a new time of whole seconds, as on FAT
    memadmin(*SYNC).expect(0)
    monkeypatch.setattr(reader.FolderReader, "_open_to_read", lambda _, name: pytest.fail(name))
    assert counts(memadmin(*SYNC, "--json").expect(0)) == "unchanged 1001"


@pytest.mark.parametrize("side", ["source", "target"])
def test_an_edit_that_keeps_the_size_and_time_is_still_seen(memadmin, side):
    put("source", "a=1 b=1")
    for _ in range(2):
        memadmin(*SYNC).expect(0)
    path = Path(side, "a.md")
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("2")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = memadmin(*SYNC, "--json").expect(0).json
    expected = (1, []) if side == "source" else (0, ["a.md"])
    assert (result["updated"], result["changedInTarget"]) == expected
    assert held("target") == "a=2 b=1"


@pytest.mark.parametrize(("synced", "status"), [(55, 0), (54, 3)])
def test_the_limit_on_deletions_is_a_share_of_all_the_synced_memories(memadmin, synced, status):
    put("source", notes(range(synced)))
    memadmin(*SYNC).expect(0)
    put("source", notes(range(11, synced)))
    result = memadmin(*SYNC, "--delete").expect(status)
    assert not status or "11 of the 54 synced memories" in " ".join(result.err.split())


@pytest.mark.parametrize("target", ["monok:target", "memedge:target.sqlite"])
def test_a_rerun_says_again_what_the_agent_will_see(memadmin, lose_journal, target):
    put("source", "a=1")
    command = ("store", "sync", "memory-tool:source", target, "--execute", "--json", *QUICK)

    def advice(*options):
        return memadmin(*command, *options).expect(0).json["advice"]

    first = advice()
    assert first
    assert advice() == first
    assert advice("--verify", "full") == first
    lose_journal()
    assert advice() == first


def test_an_earlier_version_that_lands_late_is_deleted_though_nothing_else_changed():
    world = World("draft", "")
    world.target.faults["draft"] = ["late"]
    assert not world.sync().error
    [memory] = world.source.active()
    memory.text, memory.landed_at = "final", world.clock.time
    assert not world.sync().error

    world.clock.time += 100
    assert world.target.texts() == ["draft", "final"]
    assert not world.sync().error
    assert world.target.texts() == ["final"]


def test_a_copy_that_no_agreement_knows_is_not_overlooked(memadmin):
    stores = "memory-tool:source", "memory-tool:target", "--execute"
    put("source", "a=1 b=1")
    memadmin("store", "copy", *stores).expect(0)
    put("source", "a=1")
    memadmin("store", "sync", *stores).expect(0)
    memadmin("store", "sync", *stores, "--delete").expect(0)
    assert not Path("target/b.md").exists()


@pytest.mark.parametrize("options", [[], ["--two-way"]], ids=["one way", "both ways"])
@pytest.mark.parametrize("source", ["claude-code", "memory-tool"])
def test_a_glance_at_a_store_with_an_index_says_what_a_full_look_says(
    memadmin, monkeypatch, source, options
):
    put("source", "a=1 b=1")
    Path("source/MEMORY.md").write_text("- [A](a.md)\n")
    command = ("store", "sync", f"{source}:source", "claude-code:target", "--json", *options)
    for _ in range(2):
        memadmin(*command, "--execute").expect(0)
    with monkeypatch.context() as patch:
        patch.setattr(planner, "plan_if_idle", lambda *_: None)
        in_full = memadmin(*command, "--execute").expect(0).json
    if source == "claude-code":
        assert options or "no line for 1 of the copies" in in_full["advice"][0]
        monkeypatch.setattr(Agreements, "load", lambda _: pytest.fail("it took a full look"))
    assert memadmin(*command, "--execute").expect(0).json == in_full


def test_an_overflow_that_was_once_copied_is_no_memory_of_a_two_way_sync(memadmin):
    put("source", "a=1")
    Path("source/MEMORY.md").write_text("- [More](memadmin-index.md)\n")
    Path("source/memadmin-index.md").write_text("- [A](a.md)\n")
    command = ("store", "sync", "claude-code:source", "claude-code:target", "--execute", "--json")
    memadmin(*command).expect(0)
    assert memadmin(*command).expect(0).json["unchanged"] == 3
    assert memadmin(*command, "--two-way").expect(0).json["unchanged"] == 2


def test_an_index_that_its_agent_made_too_long_is_shortened_though_no_memory_changed(memadmin):
    put("source", "a=1")
    put("target", "own=1")
    index = Path("target/MEMORY.md")
    index.write_text("- [Own](own.md)\n")
    command = ("store", "sync", "memory-tool:source", "claude-code:target", "--merge", "--execute")
    memadmin(*command).expect(0)
    index.write_text("- [Own](own.md)\n" * 200 + index.read_text())
    memadmin(*command).expect(0)
    assert "(a.md)" in Path("target/memadmin-index.md").read_text()


def test_the_journal_does_not_grow_with_runs_that_change_nothing(memadmin, tmp_path):
    def outcomes():
        with closing(sqlite3.connect(tmp_path / "state/journal.sqlite")) as db:
            return [each for (each,) in db.execute("SELECT outcome FROM runs ORDER BY id")]

    put("source", "a=1")
    for _ in range(3):
        memadmin(*SYNC).expect(0)
    assert outcomes() == ["verified"]
    put("source", "a=2")
    memadmin(*SYNC).expect(0)
    assert outcomes() == ["verified"] * 2
    memadmin("store", "undo", *SYNC[2:]).expect(0)
    put("target", "a=2")
    for _ in range(3):
        memadmin(*SYNC).expect(0)
    assert outcomes() == ["verified", "verified", "undone", "verified"]
