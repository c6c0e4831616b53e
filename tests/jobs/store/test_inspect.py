import json
import os
import time

import pytest

from tests.support.service import SOURCE
from tests.support.stores import fill, markers_in, sample, sqlite, texts_of
from tests.support.vector_stores import mem0_id, mem0_row, put_rows, write_notes


def findings(memadmin, address, *more, stale_after="100y"):
    more = (*more, "--stale-after", stale_after)
    result = memadmin("store", "inspect", address, "--json", *more).expect(0)
    shown = memadmin("store", "inspect", address, *more).expect(0).out
    assert all(finding["remedy"] in shown for finding in result.json["findings"])
    assert not markers_in(result.out + shown)
    return {finding["code"]: finding["ids"] for finding in result.json["findings"]}


def test_a_profile_is_counted_by_type_and_session_from_its_listing(memadmin, service):
    ids = service.seed(SOURCE, ["[fact:a] [Private] one", ("two", "s1"), ("three", "s1")])
    seen = memadmin("store", "inspect", "agent-memory:memory/team", "--json").expect(0).json
    assert (seen["count"], len(service.calls)) == (3, 1)
    assert seen["byType"] == {"fact": 1, "event": 2}
    assert seen["bySession"] == {"(none)": 1, "s1": 2}
    assert findings(memadmin, "agent-memory:memory/team", "--deep") == {"private": ids[:1]}


def test_memedges_chores(memadmin):
    sqlite(sample("memedge.sqlite"), "DELETE FROM memory_blocks WHERE id = 'projects'")
    found = findings(memadmin, "memedge:memedge.sqlite")
    assert found["orphaned-embedding"] == ["memory_embeddings/projects"]
    legacy = sqlite("memedge.sqlite", "SELECT 'agent_memory/' || purpose FROM agent_memory")
    assert sorted(found["unmigrated-legacy-row"]) == sorted(name for (name,) in legacy)
    assert "agent_memory/health_info" in found["private"]


@pytest.mark.parametrize(
    "text", ['\ufeff{"items": []}', '{"items": [{"item": "cut', "[]", '{"items": {}}']
)
def test_a_managed_file_that_monok_cannot_use_is_found_and_not_passed_over(memadmin, text):
    user = sample("monok/1")
    assert findings(memadmin, f"monok:{user}").keys() == {"private", "oversized"}
    (user / "files/pending_items.json").write_text(text, encoding="utf-8")
    broken = findings(memadmin, f"monok:{user}")["unparsable-managed-file"]
    assert broken == ["files/pending_items.json"]
    copy = ("store", "copy", f"monok:{user}", "memory-tool:new", "--private=skip", "--json")
    assert [each["name"] for each in memadmin(*copy).expect(3).json["unfit"]] == broken


def test_half_an_emoji_in_an_identity_is_still_text(memadmin):
    user = sample("monok/1")
    (user / "identity.json").write_text('{"name": "Fern \\ud83c"}')
    copy = ("store", "copy", f"monok:{user}", "memedge:new.sqlite", "--private", "skip")
    memadmin(*copy, "--execute").expect(0)
    assert "name: Fern \ufffd\n" in texts_of("memedge:new.sqlite")


def test_diff_names_what_is_on_one_side_only(memadmin, service):
    _, only_a = service.seed("a", ["both", ("text", "s1")])
    only_b, *_ = service.seed("b", [("text", "s2"), "both", "both"])
    command = ("store", "diff", "agent-memory:memory/a", "agent-memory:memory/b")
    found = memadmin(*command, "--json").expect(1).json
    assert (found["inBoth"], found["onlyInA"], found["onlyInB"]) == (1, [only_a], [only_b])
    assert only_b in memadmin(*command).expect(1).out


def test_unknown_keys_do_not_spoil_a_managed_file(memadmin):
    user = sample("monok/1")
    before = texts_of(f"monok:{user}")
    path = user / "files/user_insights.json"
    more = {"aliases": ["Fern"], "version": 2, "owner": None}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | more))
    assert "unparsable-managed-file" not in findings(memadmin, f"monok:{user}")
    assert texts_of(f"monok:{user}") == sorted([*before, '["Fern"]'])


def test_duplicates_are_found_and_named_without_their_words(memadmin):
    write_notes(
        {
            "a.md": "The ferry MK-a-1\nleaves at 6",
            "b.md": "\ufeffThe  ferry MK-a-1\r\nleaves at 6\r\n",
            "c.md": "The ferry MK-a-1 leaves at 9",
            "d.md": "Something else",
            ".git/a": "The ferry MK-a-1 leaves at 6",
        }
    )
    found = findings(memadmin, "memory-tool:notes")
    assert found == {"duplicate": ["b.md"], "near-duplicate": ["a.md", "c.md"]}
    seen = memadmin("store", "inspect", "memory-tool:notes", "--json").json
    assert [each["ids"] for each in seen["duplicates"]] == [["a.md", "b.md"]]
    assert [(e["ids"], e["alike"]) for e in seen["nearDuplicates"]] == [(["a.md", "c.md"], 96)]
    memadmin("store", "backup", "memory-tool:notes", "notes.jsonl").expect(0)
    assert findings(memadmin, "archive:notes.jsonl", "--exclude", "c.md") == {"duplicate": ["b.md"]}


def test_memories_of_two_owners_are_never_alike(memadmin, service):
    fill(memadmin, "mem0:q#mem0/ines", ["first"])
    rows = (1, "Leaves at 6", "ines"), (2, "Leaves at 6", "omar"), (3, "Leaves at 9", "omar")
    put_rows("mem0:q", *(mem0_row(*row) for row in rows))
    found = findings(memadmin, "mem0:q")
    assert sorted(found["near-duplicate"]) == [mem0_id(2), mem0_id(3)]
    assert "duplicate" not in found
    assert findings(memadmin, "mem0:q", "--user-id", "ines") == {}
    service.seed("a", ["same"])
    _, second = service.seed("b", ["same", "same "])
    assert findings(memadmin, "agent-memory:memory", "--deep") == {"duplicate": [second]}
    assert "add --deep" in memadmin("store", "inspect", "agent-memory:memory").err


def test_stale_memories_come_oldest_first(memadmin):
    for name, days in {"a.md": 200, "b.md": 400, "c.md": 100, ".DS_Store": 400}.items():
        write_notes({name: str(days) + name})
        os.utime(f"notes/{name}", (time.time() - days * 86_400,) * 2)
    [stale] = memadmin("store", "inspect", "memory-tool:notes", "--json").json["findings"]
    assert (stale["code"], stale["ids"]) == ("stale", ["b.md", "a.md"])
    assert findings(memadmin, "memory-tool:notes", stale_after="1y") == {"stale": ["b.md"]}
    memadmin("store", "inspect", "memory-tool:notes", "--stale-after", "3m").expect(2)


def test_an_old_memory_that_was_updated_is_not_stale(memadmin):
    fill(memadmin, "mem0:q#mem0/ines", ["first"])
    old = {"created_at": "2020-01-01T00:00:00Z"}
    updated = mem0_row(2, "two", **old, updated_at="2999-01-01T00:00:00Z")
    put_rows("mem0:q", mem0_row(1, "one", **old, updated_at=old["created_at"]), updated)
    assert findings(memadmin, "mem0:q", stale_after="1y")["stale"] == [mem0_id(1)]


def test_a_selection_makes_no_finding_of_what_it_leaves_out(memadmin):
    write_notes({"MEMORY.md": "- [A](a.md)\n", "a.md": "one"})
    assert findings(memadmin, "claude-code:notes", "--include", "MEMORY.md") == {}
    typo = memadmin("store", "inspect", "claude-code:notes", "--include", "nope", "--json")
    assert typo.expect(3).code == "nothing-selected"
