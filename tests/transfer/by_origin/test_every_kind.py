"""The life of a sync from a folder into each kind of store."""

import shutil
from pathlib import Path

import pytest

from tests.support.embedder import shared_embedder
from tests.support.folders import counts, held, put
from tests.support.kinds import KINDS
from tests.support.stores import sample, texts_of, tree

QUICK = ("--settle", "0", "--rate-limit", "off", "--json")


@pytest.fixture(params=sorted(KINDS))
def target(request, new_store):
    return new_store(request.param, "target")


def sync(memadmin, source, target, *options):
    embedding = shared_embedder().options() if target.startswith("mem0") else ()
    return memadmin("store", "sync", source, target, "--execute", *QUICK, *options, *embedding)


def notes_in(memadmin, store):
    """What a sync from the store into an empty folder gives."""
    shutil.rmtree("back", ignore_errors=True)
    sync(memadmin, store, "memory-tool:back").expect(0)
    return held("back")


def test_two_folders_stay_in_step_through_it(memadmin, target):
    def run(folder):
        return counts(
            sync(memadmin, f"memory-tool:{folder}", target, "--two-way", "--delete").expect(0)
        )

    put("one", "a=1 b=1 c=1")
    assert (run("one"), run("two")) == ("created 3", "created 3")
    put("one", "a=2 b=1 c=1")
    put("two", "a=1 b=1 d=1")
    assert run("two") == "created 1, deleted 1, unchanged 2"
    assert run("one") == "created 1, updated 1, deleted 1, unchanged 1"
    assert (run("two"), run("one")) == ("updated 1, unchanged 2", "unchanged 3")
    assert held("one") == held("two") == "a=2 b=1 d=1"


def test_create_update_delete_lose_the_journal_and_come_back(memadmin, target, lose_journal):
    def run(*options):
        return counts(sync(memadmin, "memory-tool:notes", target, *options).expect(0))

    put("notes", "a=same b=same c=old")
    assert run() == "created 3"
    assert run() == "unchanged 3"
    put("notes", "a=same c=new d=more")
    assert run("--delete") == "created 1, updated 1, deleted 1, unchanged 1"
    assert notes_in(memadmin, target) == "a=same c=new d=more"
    assert counts(sync(memadmin, target, "memory-tool:notes").expect(0)) == "unchanged 3"

    lose_journal()
    Path("notes/a.md").touch()
    assert run() == "unchanged 3"
    put("notes", "a=same c=newer d=more")
    assert run() == "updated 1, unchanged 2"
    assert notes_in(memadmin, target) == "a=same c=newer d=more"


def test_undo_removes_the_copies_and_the_next_sync_makes_them_again(memadmin, target):
    put("notes", "a=one b=two")
    sync(memadmin, "memory-tool:notes", target).expect(0)
    undo = ("store", "undo", "memory-tool:notes", target, "--execute", *QUICK)
    put("notes", "a=edited")
    assert memadmin(*undo).expect(3).code == "last-copies"
    put("notes", "a=edited b=two")
    assert memadmin(*undo).expect(0).json["kept"] == 0
    assert counts(sync(memadmin, "memory-tool:notes", target).expect(0)) == "created 2"


@pytest.mark.parametrize("kind", sorted(KINDS))
def test_a_real_store_synced_elsewhere_and_back_is_unchanged(memadmin, new_store, kind):
    original = f"monok:{sample('monok')}/1"
    before = tree("monok")
    elsewhere = new_store(kind, "elsewhere")
    options = ("--private", "include", "--skip-unfit")
    there = sync(memadmin, original, elsewhere, *options).expect(0).json
    back = sync(memadmin, elsewhere, original, *options).expect(0)
    assert counts(back) == f"unchanged {there['created']}"
    assert tree("monok") == before


@pytest.mark.parametrize(("options", "left"), [("", 1), ("--exclude b.md", 2)])
def test_delete_takes_what_copy_placed_if_its_source_has_gone(memadmin, options, left):
    put("notes", "a=one b=two")
    memadmin("store", "copy", "memory-tool:notes", "memedge:target", "--execute").expect(0)
    put("notes", "a=one")
    sync(memadmin, "memory-tool:notes", "memedge:target", "--delete", *options.split()).expect(0)
    assert len(texts_of("memedge:target")) == left
