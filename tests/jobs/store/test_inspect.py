import json

import pytest

from tests.support.service import SOURCE
from tests.support.stores import markers_in, sample, sqlite, texts_of


def findings(memadmin, address, *more):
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
