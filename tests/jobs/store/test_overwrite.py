"""`store restore --overwrite` puts back what was damaged, and saves what it replaces."""

import os
from pathlib import Path

import pytest

from tests.support.folders import held, put
from tests.support.stores import postgres, sqlite, texts_of

OVERWRITE = ("--overwrite", "--backup", "damaged.jsonl", "--json")


def restore(memadmin, target, *options):
    return memadmin("store", "restore", "good.jsonl", target, *options)


def test_a_damaged_file_and_an_emptied_one_come_back(memadmin):
    put("notes", "a=1 b=2 c=3 d=4")
    memadmin("store", "backup", "memory-tool:notes", "good.jsonl").expect(0)
    put("notes", "a=garbage b= c=3")
    assert "add --overwrite" in restore(memadmin, "memory-tool:notes").expect(3).err

    planned = restore(memadmin, "memory-tool:notes", *OVERWRITE).expect(0).json
    assert sorted(planned["toOverwrite"]) == ["a.md", "b.md"]
    assert (held("notes"), Path("damaged.jsonl").exists()) == ("a=garbage b= c=3", False)
    done = restore(memadmin, "memory-tool:notes", *OVERWRITE, "--execute").expect(0).json
    assert (sorted(done["overwritten"]), done["copied"]) == (["a.md", "b.md"], 3)
    assert (held("notes"), texts_of("archive:damaged.jsonl")) == ("a=1 b=2 c=3 d=4", ["garbage"])

    memadmin("store", "undo", "archive:good.jsonl", "memory-tool:notes", "--execute").expect(0)
    assert held("notes") == "a=1 b=2 c=3"


def test_a_merge_says_that_the_damage_is_still_there(memadmin):
    put("notes", "a=1")
    memadmin("store", "backup", "memory-tool:notes", "good.jsonl").expect(0)
    put("notes", "a=garbage")
    done = restore(memadmin, "memory-tool:notes", "--merge", "--execute").expect(0)
    assert "the target keeps its own version of a.md" in done.err


@pytest.mark.parametrize("source_kind", ["the same", "memory-tool"])
@pytest.mark.parametrize("kind", ["memedge", "opencode", "openclaw"])
def test_a_damaged_row_or_copy_comes_back(memadmin, new_store, kind, source_kind):
    target = new_store(kind, "TARGET")
    put("notes", "a=one b=two")
    memadmin("store", "backup", "memory-tool:notes", "notes.jsonl").expect(0)
    memadmin("store", "restore", "notes.jsonl", target, "--execute").expect(0)
    source = target if source_kind == "the same" else "memory-tool:notes"
    memadmin("store", "backup", source, "good.jsonl").expect(0)
    if kind == "memedge":
        sqlite(
            "TARGET.sqlite", "UPDATE archival_memory SET content = 'x' WHERE content LIKE '%one'"
        )
    elif kind == "opencode":
        postgres(
            os.environ["TARGET"], "UPDATE agent_memories SET content = 'x' WHERE content = 'one'"
        )
    else:
        next(Path("TARGET").rglob("a.md")).write_text("x")

    restore(memadmin, target, "--execute").expect(3)
    restore(memadmin, target, *OVERWRITE, "--execute").expect(0)
    assert (texts_of(target), texts_of("archive:damaged.jsonl")) == (["one", "two"], ["x"])
