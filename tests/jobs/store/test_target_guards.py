"""A copy must not widen a row's scope, refuse a link, or write where monok does not look."""

from pathlib import Path

import pytest

from memadmin.kinds.opencode import sql
from memadmin.model.memory import has_privacy_marker
from tests.support.stores import postgres, tree


def copy(memadmin, *arguments):
    return memadmin("store", "copy", *arguments, "--execute", "--json")


def test_the_other_version_of_an_opencode_row_keeps_its_scope_and_expiry(memadmin, database):
    one, two = database("ONE"), database("TWO")
    columns = "namespace, category, content, metadata, importance, confidence, expires_at, key"
    for url, content in ((one, "use pnpm"), (two, "use yarn")):
        postgres(url, sql.CREATE)
        postgres(
            url,
            f"INSERT INTO agent_memories ({columns}) VALUES"
            """ ('repo:/app', 'tool', %s, '{"a": 1}', 7, 0.5, '2090-01-01', 'installer')""",
            content,
        )
    merge = ("opencode:ONE", "opencode:TWO", "--merge")
    assert [copy(memadmin, *merge).expect(0).json["copied"] for _ in "12"] == [1, 0]
    query = "SELECT namespace, confidence, expires_at, key FROM agent_memories"
    query += " WHERE content = 'use pnpm'"
    [original], [renamed] = postgres(one, query), postgres(two, query)
    assert renamed[:-1] == original[:-1]
    assert renamed[-1].startswith("installer (other version ")
    copy(memadmin, "opencode:TWO", "opencode:ONE", "--merge").expect(0)
    assert postgres(one, query) == [original]


@pytest.mark.parametrize(
    ("text", "is_marked"),
    [
        ("[Personal](personal.md)", False),
        ('- [private](notes/a.md "Title") and ![Confidential](<my stamp.png>)', False),
        ("[Personal](personal.md) [PRIVATE]", True),
        ("[PERSONAL] (personal.md)", True),
        ("[PRIVATE](until June) salary", True),
        ("[PRIVATE](salary)", True),
        ("[PRIVATE](", True),
        ("[PRIVATE][CONFIDENTIAL]", True),
    ],
)
def test_the_text_of_a_link_is_no_privacy_marker(text, is_marked):
    assert has_privacy_marker(text) is is_marked


@pytest.mark.parametrize(
    ("folders", "target", "status"),
    [
        (["base"], "base", 1),
        (["base/ada/files"], "base", 1),
        (["base/ada/files", "base/files"], "base", 1),
        (["base"], "base/ada", 0),
        (["base/ada"], "base/ada", 0),
        (["base/ada", "base/bo/files"], "base/ada", 0),
        (["base", "bo/files"], "base", 1),
        (["ada/files"], "ada", 0),
    ],
)
def test_monoks_base_directory_is_no_target(memadmin, folders, target, status):
    for folder in ("notes", *folders):
        Path(folder).mkdir(parents=True)
    Path("notes/a.md").write_text("text")
    before = tree(".")
    result = copy(memadmin, "memory-tool:notes", f"monok:{target}").expect(status)
    if status:
        assert (result.code, tree(".")) == ("not-a-store", before)
