"""A sync that stops dead just before or after any change of the journal is finished by a rerun."""

import itertools
import shutil
from pathlib import Path

import pytest

from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.store import Rejected
from memadmin.transfer.undo.indexes import SyncUndo
from tests.support.crashes import Killed, die, dying_at
from tests.support.folders import held, put
from tests.support.stores import texts_of, tree

RUN = ("store", "sync", "memory-tool:notes", "claude-code:memory", "--execute", "--json")
CHANGE = (*RUN, "--delete", "--on-conflict", "source", "--backup", "saved.jsonl")


def index_names():
    lines = Path("memory/MEMORY.md").read_text().splitlines()
    return sorted(line.partition("](")[2].partition(".md")[0] for line in lines if "](" in line)


@pytest.mark.parametrize("then", ["a=2 c=2 d=1", "a=3 b=1 c=2"])
def test_the_rerun_converges_even_if_the_source_has_changed_again(
    memadmin, monkeypatch, lose_journal, then
):
    for moment in itertools.count():
        put("notes", "a=1 b=1 c=1")
        memadmin(*RUN).expect(0)
        put("notes", "a=2 c=2 d=1")
        Path("memory/c.md").write_text("the owner's edit")
        try:
            with dying_at(moment, monkeypatch):
                memadmin(*CHANGE).expect(0)
            break
        except Killed:
            pass
        was_saved = Path("saved.jsonl").exists()
        if then != "a=2 c=2 d=1" and was_saved:
            Path("saved.jsonl").rename("first.jsonl")
        put("notes", then)
        memadmin(*CHANGE).expect(0)

        assert held("memory").endswith(then)
        assert index_names() == [each[0] for each in then.split()]
        saved = [text for each in Path().glob("*.jsonl") for text in texts_of(f"archive:{each}")]
        assert "the owner's edit" in saved
        lose_journal()
        shutil.rmtree("memory")
        for each in Path().glob("*.jsonl"):
            each.unlink()
    assert moment > 10


@pytest.mark.parametrize("method", ["replace", "delete"])
def test_an_edit_made_while_the_sync_runs_is_not_lost(memadmin, monkeypatch, method):
    command = (*RUN[:3], "memory-tool:memory", *RUN[4:], "--delete", "--settle", "0")
    put("notes", "a=1 b=1")
    memadmin(*command).expect(0)
    put("notes", "a=2 b=1" if method == "replace" else "b=1")
    original = getattr(FolderStore, method)

    def after_an_edit(store, *arguments, **options):
        Path("memory/a.md").write_text("just now")
        return original(store, *arguments, **options)

    monkeypatch.setattr(FolderStore, method, after_an_edit)
    assert memadmin(*command).code == {"replace": "rejected", "delete": "target-mismatch"}[method]
    assert tree("memory")["a.md"] == b"just now"
    assert memadmin(*command).expect(3).code == "conflicts"


def test_a_sync_after_a_killed_undo_writes_the_copies_again(memadmin, monkeypatch):
    put("notes", "a=1 b=1")
    put("memory", "MEMORY=mine")
    memadmin(*RUN, "--merge").expect(0)
    undo = ("store", "undo", *RUN[2:])
    with monkeypatch.context() as patch:
        patch.setattr(SyncUndo, "end", die)
        with pytest.raises(Killed):
            memadmin(*undo)
    assert held("memory").strip() == "MEMORY=mine"
    memadmin(*RUN).expect(0)
    assert index_names() == ["a", "b"]


def test_an_index_that_could_not_be_written_gets_its_lines_from_the_rerun(memadmin, monkeypatch):
    put("notes", "a=1")
    put("memory", "MEMORY=mine")
    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "replace", lambda *_, **__: iter([Rejected("it was edited")]))
        memadmin(*RUN, "--merge").expect(1)
    memadmin(*RUN).expect(0)
    assert index_names() == ["a"]


def test_the_way_back_does_not_take_an_unwritten_update_for_an_edit(memadmin, monkeypatch):
    there = ("store", "sync", "memory-tool:A", "memory-tool:B", "--execute")
    put("A", "k=0 x=1")
    memadmin(*there).expect(0)
    put("A", "k=0 x=2")
    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "replace", die)
        with pytest.raises(Killed):
            memadmin(*there)
    memadmin("store", "sync", "memory-tool:B", "memory-tool:A", "--execute").expect(0)
    memadmin(*there).expect(0)
    assert held("A") == held("B") == "k=0 x=2"
