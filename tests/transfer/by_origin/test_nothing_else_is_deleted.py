"""A sync that deletes one memory takes no other with it."""

from pathlib import Path

import pytest

from tests.support.folders import held, put
from tests.support.stores import sample


def test_a_record_of_several_memories_outlives_the_deletion_of_one(memadmin, lose_journal):
    lessons = sample("monok") / "1/files/self_improvement/learnings.json"
    before = lessons.read_bytes()
    out = ("store", "sync", "monok:monok/1", "memory-tool:notes", "--execute", "--private=skip")
    memadmin(*out).expect(0)
    in_both, only_in_monok = Path("notes/lesson").iterdir()
    only_in_monok.unlink()
    lose_journal()
    back = ("store", "sync", "memory-tool:notes", "monok:monok/1", "--execute", "--merge")
    memadmin(*back).expect(0)

    in_both.unlink()
    memadmin(*back, "--delete", "--backup", "saved.jsonl")

    assert lessons.read_bytes() == before


@pytest.mark.parametrize(("has_link", "left"), [(True, "a=1 b=1"), (False, "b=1")])
def test_a_copy_is_deleted_only_if_the_whole_source_was_seen(memadmin, has_link, left):
    pair = ("memory-tool:source", "memory-tool:target", "--execute")
    put("source", "a=1 b=1")
    memadmin("store", "copy", *pair).expect(0)
    Path("source/a.md").rename("elsewhere.md")
    if has_link:
        Path("source/a.md").symlink_to("../elsewhere.md")

    memadmin("store", "sync", *pair, "--delete")

    assert held("target") == left
