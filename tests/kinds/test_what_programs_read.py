"""After `store sync`, each program must show the copies to its agent in the ordinary way.

These tests read a target as its own program does, and not through memadmin.
"""

import json
import re
from pathlib import Path

import pytest

from memadmin.kinds.opencode import sql
from tests.support.service import QUICK
from tests.support.stores import (
    MARKERS,
    load_opencode_sample,
    markers_in,
    postgres,
    sample,
    sqlite,
    tree,
)

KINDS = ["agent-memory", "worker", "memory-tool", "monok", "memedge", "opencode"]
NOTES = {
    "index.md": "See [the database](topics/db.md) and [Personal](personal.md).\n",
    "personal.md": "Likes tea.\n",
    "topics/db.md": "---\ntype: project\n---\nWe use PostgreSQL. [Back](../index.md)\n",
    "user_profile.md": "Ada is a gardener.\n",
}
AWKWARD_NOTES = {
    "twin.md": NOTES["personal.md"],
    "windows.txt": "\ufeffline\r\nline\r\n",
    "blank": " \n",
    " café 100%25 [memadmin file].md": "\t nul \0 %00\n[end]",
    "memory_tags.json": "{}",
    "long.md": "".join(f"# Topic {n}\n\n" + "Words here.\n\n" * 1000 for n in range(4)),
}


@pytest.fixture
def sync(memadmin):
    def run(source, target, *options):
        flags = (*options, "--execute", "--json", *QUICK)
        return memadmin("store", "sync", source, target, *flags).expect(0)

    return run


def folder_of(files, name="notes"):
    for path, text in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_bytes(text.encode())
    return f"memory-tool:{name}"


def changes(result):
    return [result.json[name] for name in ("created", "updated", "deleted")]


@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_goes_there_and_back_with_no_journal(kind, sync, new_store, lose_journal):
    notes, there = folder_of(NOTES | AWKWARD_NOTES), new_store(kind, "there")
    assert changes(sync(notes, there)) == [len(NOTES | AWKWARD_NOTES), 0, 0]
    lose_journal()
    sync(there, "memory-tool:back")
    assert tree("back") == tree("notes")
    assert changes(sync(there, notes)) == changes(sync(notes, there)) == [0, 0, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_monoks_entries_arrive_everywhere_and_come_back_as_nothing_new(kind, sync, new_store):
    user = sample("monok") / "1"
    there, before = new_store(kind, "there"), tree(user)
    sync(f"monok:{user}", there, "--private=include")
    sync(there, "memory-tool:on", "--private=include")
    texts = b"\n".join(filter(None, tree("on").values())).decode()
    own = b"\n".join(filter(None, before.values())).decode()
    assert markers_in(texts) >= markers_in(own) & set(MARKERS["monok"]["active"])
    assert changes(sync(there, f"monok:{user}", "--private=include")) == [0, 0, 0]
    assert tree(user) == before


@pytest.mark.parametrize(("kind", "top"), [("memory-tool", "there"), ("monok", "there/files")])
def test_links_between_notes_resolve(kind, top, sync, new_store):
    sync(folder_of(NOTES), new_store(kind, "there"))
    links = [
        note.parent / link
        for note in Path(top).rglob("*.md")
        for link in re.findall(r"\]\((.+?)\)", note.read_text())
    ]
    assert [link.is_file() for link in links] == [True] * 3


def test_anthropics_memory_tool_reads_and_edits_a_synced_folder(sync):
    from anthropic.lib.tools._beta_builtin_memory_tool import BetaLocalFilesystemMemoryTool

    tool = BetaLocalFilesystemMemoryTool("agent")
    source, target = f"memedge:{sample('memedge.sqlite')}", "memory-tool:agent/memories"
    sync(folder_of(NOTES), source, "--merge")
    sync(source, target, "--private=include")
    listing = tool.call({"command": "view", "path": "/memories"})
    assert {"/memories/topics/db.md", "/memories/profile/human.md"} <= set(listing.split())
    path = "/memories/personal.md"
    assert "Likes tea." in tool.call({"command": "view", "path": path})

    tool.call({"command": "str_replace", "path": path, "old_str": "tea", "new_str": "coffee"})
    tool.call({"command": "create", "path": "/memories/own.md", "file_text": "Mine."})
    sqlite("memedge.sqlite", "UPDATE memory_blocks SET content = 'Moved.' WHERE id = 'human'")
    assert changes(sync(source, target, "--private=include", "--delete")) == [0, 1, 0]
    for name, text in {"personal": "coffee", "own": "Mine.", "profile/human": "Moved."}.items():
        assert text in tool.call({"command": "view", "path": f"/memories/{name}.md"})


def test_monoks_profile_is_filled_and_its_prompt_names_the_import(sync, database):
    url = database("SOURCE")
    postgres(url, sql.CREATE)
    postgres(
        url,
        "INSERT INTO agent_memories (category, key, content)"
        " VALUES ('profile', 'who', 'Ada is a gardener.'), ('decision', 'database', 'PostgreSQL')",
    )
    sync("opencode:SOURCE", "monok:ada")
    assert Path("ada/files/user_profile.md").read_text().endswith("Ada is a gardener.")
    assert Path("ada/files/decision/database.md").read_text().endswith("PostgreSQL")
    insights = json.loads(Path("ada/files/user_insights.json").read_text())
    assert insights.keys() == {
        *("preferences", "communication_style", "work_patterns", "interests", "goals", "context"),
        "last_updated",
    }
    [notice] = insights["context"]
    assert notice["confidence"] != "observed_once"
    assert notice["insight"].endswith("decision/, user_profile.md")


def test_monoks_own_profile_and_insights_stay(sync):
    user = sample("monok") / "1"
    before = tree(user)
    sync(f"memedge:{sample('memedge.sqlite')}", f"monok:{user}", "--merge", "--private=include")
    after = tree(user)
    insights = json.loads(after["files/user_insights.json"])
    assert "profile/" in insights["context"].pop()["insight"]
    assert insights == json.loads(before.pop("files/user_insights.json"))
    assert before.items() <= after.items()


def test_between_two_monok_users_the_target_keeps_its_own_lists(sync):
    base = sample("monok")
    target = base / "user-bramble"
    before = tree(target)
    del before["files/user_insights.json"]  # it gains the notice
    stores = f"monok:{base / '1'}", f"monok:{target}"
    options = "--merge", "--private=include", "--on-conflict=target", "--allow=another-owner"
    assert len(sync(*stores, *options).json["conflicts"]) == 2  # the identity and one day's history
    assert before.items() <= tree(target).items()
    assert any("water butt" in each.read_text() for each in (target / "files/task").iterdir())
    assert changes(sync(*stores, *options)) == [0, 0, 0]


def test_memedges_prompt_shows_the_profile_and_identity_and_search_finds_a_name(sync):
    path = sample("memedge.sqlite")
    sqlite(path, "UPDATE memory_blocks SET content = '' WHERE id = 'human'")
    sqlite(path, "DELETE FROM memory_blocks WHERE id != 'human'")
    assert sqlite(path, "SELECT 1 FROM memory_embeddings WHERE block_id = 'human'")
    user = sample("monok") / "1"
    sync(f"monok:{user}", f"memedge:{path}", "--merge", "--private=include")
    prompt = dict(sqlite(path, "SELECT id, content FROM memory_blocks WHERE type = 'core'"))
    assert prompt.keys() == {"human", "persona"}
    assert prompt["human"] == (user / "files/user_profile.md").read_bytes().decode()
    assert "name: Fern" in prompt["persona"]
    assert not sqlite(
        path, "SELECT 1 FROM memory_embeddings WHERE block_id IN ('human', 'persona')"
    )
    search = "SELECT metadata FROM archival_memory WHERE content LIKE '%' || ? || '%'"
    for query in ("2025-09-08.txt", "tags: garden, irrigation", "leak near the tap"):
        [(metadata,)] = sqlite(path, search, query)
        assert isinstance(json.loads(metadata), dict)


def test_no_block_switches_off_memedges_legacy_migration(sync):
    path = sample("memedge.sqlite")
    sqlite(path, "DELETE FROM memory_blocks")
    assert sqlite(path, "SELECT * FROM agent_memory")
    sync(folder_of(NOTES), f"memedge:{path}", "--merge")
    assert not sqlite(path, "SELECT * FROM memory_blocks")
    assert sqlite(path, "SELECT 1 FROM archival_memory WHERE content LIKE '%Ada is a gardener%'")


def test_opencodes_search_ranks_its_own_first_and_its_cleanup_takes_no_copy(sync, database):
    url = database("TARGET")
    postgres(url, sql.CREATE)
    postgres(
        url,
        "INSERT INTO agent_memories (category, key, content, importance, updated_at)"
        " VALUES ('preference', 'own', 'Answer briefly.', 3, '2001-01-01')",
    )
    sync(f"monok:{sample('monok') / '1'}", "opencode:TARGET", "--merge", "--private=include")
    search = "SELECT key, category FROM agent_memories ORDER BY importance DESC, updated_at DESC"
    found = postgres(url, search)
    assert (found[0], found[-1][1]) == (("own", "preference"), "transcript")
    assert {("user_profile.md", "profile"), ("identity", "profile")} <= set(found)
    cleanup = "expires_at < now() OR (category IN ('note', 'tool') AND importance <= 2)"
    assert not postgres(url, f"SELECT key FROM agent_memories WHERE {cleanup}")


@pytest.mark.parametrize("kind", ["agent-memory", "memory-tool", "memedge"])
def test_an_opencode_scope_and_expiry_survive_another_store(kind, sync, new_store, database):
    source, target, between = database("SOURCE"), database("TARGET"), new_store(kind, "between")
    load_opencode_sample(source)
    postgres(source, "DELETE FROM agent_memories WHERE expires_at <= now()")
    postgres(source, "UPDATE agent_memories SET expires_at = '2090-01-01' WHERE id % 2 = 0")
    sync("opencode:SOURCE", between, "--private=include")
    sync(between, "opencode:TARGET", "--private=include")
    query = "SELECT namespace, expires_at FROM agent_memories ORDER BY 1, 2"
    assert postgres(target, query) == postgres(source, query)


def test_a_text_that_postgresql_cannot_index_whole_is_split(sync, database):
    url = database("THERE")
    notes = folder_of({"words.txt": " ".join(f"word{n:x}ending" for n in range(70_000))})
    sync(notes, "opencode:THERE")
    assert postgres(url, "SELECT min(key) FROM agent_memories") == [("words.txt (part 1)",)]
    sync("opencode:THERE", "memory-tool:back")
    assert tree("back") == tree("notes")


def test_agent_memory_keeps_the_session_and_a_files_path(sync, service):
    sync(folder_of(NOTES | {"a.md": "x"}), "agent-memory:memory/one")
    assert "a.md [memadmin file]\nx" in service.contents("one")
    service.seed("two", [("Likes tea.", "monday")])
    sync("agent-memory:memory/two", "memedge:between.sqlite")
    sync("memedge:between.sqlite", "agent-memory:memory/three")
    assert [memory["sessionId"] for memory in service.memories("three")] == ["monday"]
