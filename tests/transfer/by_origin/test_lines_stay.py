"""A note that stays keeps its line in MEMORY.md, through an undo, an erasure or two restores."""

import shutil
from pathlib import Path

import pytest

from tests.support.erasing import erase
from tests.support.machines import forget, remember, write

A, B = "claude-code:a", "claude-code:b"


@pytest.fixture
def store(memadmin):
    return lambda *words: memadmin("store", *words, "--execute").expect(0)


@pytest.fixture
def sync(store):
    return lambda source=A: store("sync", source, B, "--two-way", "--delete")


def index(folder):
    return Path(folder, "MEMORY.md").read_text()


def test_the_lines_that_an_undo_takes_out_are_not_deleted_in_the_source(store, sync):
    for name in "xy":
        remember(Path("a"), name, name)
    sync()
    remember(Path("b"), "z", "z")
    sync()
    before = index("a")
    store("undo", A, B)
    assert "x.md" not in index("b")
    sync()
    assert index("a") == before
    assert sorted(index("b").splitlines()) == sorted(before.splitlines())


def test_a_line_that_quoted_an_erased_entry_quotes_the_rest(memadmin, sync):
    write(Path("a/people.md"), "Ada likes tea\n\nBob likes jam\n")
    sync("memory-tool:a")
    erase(memadmin, "memory-tool:a", B, "--match", "Ada")
    assert index("b") == "- [people](people.md) — Bob likes jam (via memadmin)\n"
    sync("memory-tool:a")
    assert "(people.md) — Bob" in index("b")


def test_a_rollback_after_a_refill_brings_the_line_back_with_its_note(memadmin, store, sync):
    for name in "xyz":
        remember(Path("a"), name, name)
    sync()
    memadmin("store", "backup", A, "old.jsonl").expect(0)
    before = index("a")
    forget(Path("a"), "z")
    sync()
    shutil.rmtree("a")
    store("restore", "old.jsonl", A)
    store("restore", "old.jsonl", A, "--exact")
    sync()
    assert index("a") == index("b") == before
