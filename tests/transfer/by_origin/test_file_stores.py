"""Syncs and copies into and out of Claude Code, OpenClaw and the MCP memory server."""

import json
import shutil
from pathlib import Path

import pytest

from memadmin.kinds.claude_code import index as claude_code_index
from tests.support.stores import SAMPLES, sample, texts_of, tree

KINDS = ("claude-code", "openclaw", "mcp-memory")
STUDIO = SAMPLES / "claude-code/projects/-home-ines-studio/memory"
FIELD_NOTES = SAMPLES / "claude-code/projects/-home-ines-field-notes-v2/memory"
WORKSPACE = SAMPLES / "openclaw/workspace"
SAMPLE_OF = {
    "claude-code": STUDIO,
    "openclaw": WORKSPACE,
    "mcp-memory": SAMPLES / "mcp-memory/memory.jsonl",
}
NOTES = {
    "MEMORY.md": "# Long-term memory\r\n\r\nTea, no sugar.",
    "log/2024-05-01.md": "\ufeff  Hive three swarmed.\u2028\n",
    "log/plain (1).txt": "See [the log](2024-05-01.md)",
    "same.md": "See [the log](2024-05-01.md)",
}
LINKED_NOTES = NOTES | {"MEMORY.md": "- [Same](same.md) — an index that lacks two files\n"}


@pytest.fixture
def sync(memadmin):
    def run(source, target, *more, status=0):
        done = memadmin("store", "sync", source, target, "--execute", "--json", *more)
        return done.expect(status).json

    return run


def changes(done):
    return {name: done[name] for name in ("created", "updated", "deleted") if done[name]}


def write(folder, notes):
    for name, text in notes.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text.encode())


def in_use(kind, name):
    path = SAMPLE_OF[kind]
    (shutil.copytree if path.is_dir() else shutil.copy)(path, name)
    return f"{kind}:{name}"


def linked(folder):
    return sorted(claude_code_index.linked_files(Path(folder, "MEMORY.md").read_text("utf-8")))


@pytest.mark.parametrize("notes", [NOTES, LINKED_NOTES], ids=["prose", "index"])
@pytest.mark.parametrize("kind", KINDS)
def test_there_and_back(sync, lose_journal, kind, notes):
    write("notes", notes)
    sync("memory-tool:notes", f"{kind}:there")
    assert not changes(sync("memory-tool:notes", f"{kind}:there"))
    lose_journal()
    sync(f"{kind}:there", "memory-tool:back")
    assert tree("back") == tree("notes")
    assert not changes(sync(f"{kind}:there", "memory-tool:notes"))
    assert not changes(sync("memory-tool:notes", f"{kind}:there"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_goes_out_whole_and_has_nothing_to_take_back(sync, kind):
    source = in_use(kind, "source")
    sync(source, "memedge:there.sqlite")
    arrived = "\n".join(texts_of("memedge:there.sqlite"))
    texts = json.loads((SAMPLES / kind / "expected.json").read_bytes())["texts"]
    assert sum(text in arrived for text in texts) == (4 if kind == "claude-code" else 7)
    assert not changes(sync("memedge:there.sqlite", source))


def test_a_claude_code_folder_comes_back_with_its_own_index(sync):
    sync(f"claude-code:{STUDIO}", "mcp-memory:there")
    sync("mcp-memory:there", "claude-code:back")
    assert tree("back") == tree(STUDIO)


@pytest.mark.parametrize("kind", KINDS)
def test_edits_and_deletions_follow_into_a_store_in_use(sync, lose_journal, kind):
    write("notes", NOTES)
    target = in_use(kind, "target")
    own = texts_of(target)
    assert changes(sync("memory-tool:notes", target, "--merge")) == {"created": 4}
    lose_journal()
    assert not changes(sync("memory-tool:notes", target, "--merge"))

    write("notes", {"MEMORY.md": "Coffee."})
    Path("notes/same.md").unlink()
    done = sync("memory-tool:notes", target, "--delete", "--backup", "deleted.jsonl")

    assert changes(done) == {"updated": 1, "deleted": 1}
    assert texts_of(target) == sorted(own + texts_of("memory-tool:notes"))


def test_a_sources_index_begins_the_targets_and_every_file_gets_a_line(sync):
    write("notes", LINKED_NOTES)
    sync("memory-tool:notes", "claude-code:target")
    assert Path("target/MEMORY.md").read_text("utf-8").startswith(LINKED_NOTES["MEMORY.md"])
    write("notes", {"MEMORY.md": "- [New](new.md)\n", "new.md": "New"})
    assert changes(sync("memory-tool:notes", "claude-code:target")) == {"created": 1}
    assert linked("target") == ["log/2024-05-01.md", "log/plain (1).txt", "new.md", "same.md"]


def test_both_agents_can_add_to_their_indexes_after_a_sync(sync):
    stores = in_use("claude-code", "source"), "claude-code:target"
    sync(*stores)
    for round in range(2):
        for folder in ("source", "target"):
            name, lines = f"{folder}{round}.md", Path(folder, "MEMORY.md").read_text("utf-8")
            write(folder, {name: name, "MEMORY.md": f"{lines}- [New]({name})\n"})
        assert changes(sync(*stores, "--delete")) == {"created": 1}
        assert linked("target") == sorted(set(tree("target")) - {"MEMORY.md"})


def test_an_index_with_notes_of_its_own_is_imported_beside_the_targets(sync):
    write("source", {"MEMORY.md": "Use tabs."})
    stores = "claude-code:source", in_use("claude-code", "target")
    sync(*stores, "--merge")
    for text in ("Use spaces.", "- [Only a link](now.md)"):
        write("source", {"MEMORY.md": text})
        assert changes(sync(*stores)) == {"updated": 1}
        assert Path("target/imported-MEMORY.md").read_text() == text
        assert len(linked("target")) == 5


def test_two_claude_code_folders_merge_their_indexes(sync):
    shutil.copytree(FIELD_NOTES, "source")
    target = in_use("claude-code", "target")
    assert changes(sync("claude-code:source", target, "--merge")) == {"created": 3}
    assert Path("target/MEMORY.md").read_bytes().startswith((STUDIO / "MEMORY.md").read_bytes())
    assert linked("target") == sorted(set(tree("target")) - {"MEMORY.md"})

    Path("source/tomo-user.md").unlink()
    write("source", {"MEMORY.md": "- [a](amal-project.md)\n"})
    assert changes(sync("claude-code:source", target, "--delete")) == {"deleted": 1}
    assert linked("target") == sorted(set(tree("target")) - {"MEMORY.md"})


def test_the_plan_says_how_many_lines_would_not_be_loaded(memadmin):
    write("notes", {"new.md": "New"})
    write("target", {"MEMORY.md": "A note.\n" * 202})
    plan = memadmin("store", "sync", "memory-tool:notes", "claude-code:target", "--merge")
    assert "3 lines of MEMORY.md fall past" in plan.expect(0).out
    assert list(tree("target")) == ["MEMORY.md"]


@pytest.mark.parametrize("kind", KINDS)
def test_copy_and_restore_place_as_sync_does(memadmin, sync, kind):
    source = f"memedge:{sample('memedge.sqlite')}"
    flags = ("--private", "include", "--execute", "--json")
    sync(source, f"{kind}:synced", *flags[:2])
    memadmin("store", "copy", source, f"{kind}:copied", *flags).expect(0)
    assert memadmin("store", "copy", source, f"{kind}:copied", *flags).json["copied"] == 0
    memadmin("store", "backup", source, "b.jsonl").expect(0)
    memadmin("store", "restore", "b.jsonl", f"{kind}:restored", *flags).expect(0)
    for name in ("copied", "restored"):
        memadmin("store", "diff", f"{kind}:synced", f"{kind}:{name}").expect(0)
    memadmin("store", "diff", source, f"{kind}:synced").expect(0)


@pytest.mark.parametrize("command", ["sync", "copy"])
@pytest.mark.parametrize("kind", KINDS)
def test_undo_leaves_the_store_as_it_was(memadmin, kind, command):
    write("notes", NOTES)
    stores = ("memory-tool:notes", in_use(kind, "target"))
    memadmin("store", command, *stores, "--merge", "--execute").expect(0)
    memadmin("store", "undo", *stores, "--execute").expect(0)
    memadmin("store", "diff", f"{kind}:{SAMPLE_OF[kind]}", stores[1]).expect(0)


def test_copying_into_a_claude_code_folder_in_use_merges_the_indexes(memadmin):
    target = in_use("claude-code", "target")
    memadmin("store", "copy", f"claude-code:{FIELD_NOTES}", target, "--merge", "--execute").expect(
        0
    )
    assert linked("target") == sorted(set(tree("target")) - {"MEMORY.md"})


@pytest.mark.parametrize("flags", [["--merge"], ["--merge", "--include", "ines-u*"]])
def test_a_restored_file_gets_its_line_in_the_index_again(memadmin, flags):
    store = in_use("claude-code", "store")
    memadmin("store", "backup", store, "b.jsonl").expect(0)
    Path("store/ines-user.md").unlink()
    write("store", {"MEMORY.md": (STUDIO / "MEMORY.md").read_text("utf-8").partition("\n")[2]})
    memadmin("store", "restore", "b.jsonl", store, *flags, "--execute").expect(0)
    assert linked("store") == linked(STUDIO)


@pytest.mark.parametrize("kind", KINDS)
def test_restore_with_overwrite_puts_back_what_was_damaged(memadmin, kind):
    store = in_use(kind, "store")
    memadmin("store", "backup", store, "b.jsonl").expect(0)
    damaged = Path("store" if kind == "mcp-memory" else "store/MEMORY.md")
    before = damaged.read_bytes()
    damaged.write_bytes(before.replace(b"note 0", b"?").replace(b"sugar", b"?"))
    flags = ("--overwrite", "--backup", "damaged.jsonl", "--execute")
    memadmin("store", "restore", "b.jsonl", store, *flags).expect(0)
    assert damaged.read_bytes() == before


@pytest.mark.parametrize("kind", KINDS)
def test_erase_leaves_no_trace_in_the_stores_files(memadmin, sync, kind):
    write("notes", NOTES)
    Path("store").mkdir()
    target = in_use(kind, "store/target")
    own = texts_of(target)
    write("notes", {"fact.md": "Zebulon owes us a kiln."})
    sync("memory-tool:notes", target, "--merge")
    memadmin(
        "store", "erase", target, "--match", "Zebulon", "--confirm-count", 1, "--execute"
    ).expect(0)
    assert "Zebulon" not in str(tree("store"))
    assert texts_of(target) == sorted(own + list(NOTES.values()))


def test_a_refused_sync_prints_no_counts_as_if_it_had_run(memadmin):
    source = f"memory-tool:{SAMPLES / 'memories'}"
    out = memadmin("store", "sync", source, "memedge:new.sqlite", "--execute").expect(3).out
    assert "new.sqlite (does not exist yet)" in out
    assert out.splitlines()[2:] == [
        "Marked private, and waiting for your decision: private/contacts.md",
        "Left out: empty.md (reason: empty)",
        "",
        "Changes waiting  5",
    ]


def test_an_edited_copy_changes_only_the_observations_of_its_entity(sync):
    amal = {"type": "entity", "name": "amal", "entityType": "person"}
    relation = {"type": "relation", "from": "tomo", "to": "amal", "relationType": "knows"}
    lines = [amal | {"observations": ["keeps bees", "two\n\nparagraphs", "likes tea"]}, relation]
    Path("graph.jsonl").write_text("\n".join(map(json.dumps, lines)))
    sync("mcp-memory:graph.jsonl", "memory-tool:notes")
    file = Path("notes/person/amal.md")
    file.write_text(file.read_text().replace("bees", "wasps") + "\n\nis new here\n\n\n")

    assert changes(sync("memory-tool:notes", "mcp-memory:graph.jsonl")) == {"updated": 1}

    edited = ["keeps wasps", "two\n\nparagraphs", "likes tea", "is new here\n\n\n"]
    found = list(map(json.loads, Path("graph.jsonl").read_text().splitlines()))
    assert found == [amal | {"observations": edited}, relation]


def test_the_index_follows_the_sources_until_the_agent_edits_it(memadmin, sync):
    stores, index = ("memory-tool:notes", "claude-code:c"), Path("c/MEMORY.md")
    Path("notes").mkdir()
    for name in "ab":
        Path(f"notes/{name}.md").write_text(name)
    for allergy in ("nuts", "shellfish"):
        Path("notes/MEMORY.md").write_text(line := f"- [A](a.md) — allergic to {allergy}\n")
        done = sync(*stores)
        assert (done["indexes"], done["leftOut"]) == (["MEMORY.md"], [])
        assert index.read_text() == f"{line}- [b](b.md) — b (via memadmin)\n"
    assert sync(*stores)["indexes"] == []
    memadmin("store", "diff", *stores).expect(0)

    index.write_text(own := index.read_text().replace("shellfish", "shellfish and soy"))
    Path("notes/MEMORY.md").write_text("- [A](a.md) — allergic to milk\n")
    for _ in range(2):
        assert [each["name"] for each in sync(*stores)["leftOut"]] == ["MEMORY.md"]
        assert index.read_text() == own


def test_a_restore_is_not_verified_while_a_damaged_file_stays(memadmin):
    shutil.copytree(STUDIO, "c")
    memadmin("store", "backup", "claude-code:c", "c.jsonl").expect(0)
    Path("c/ines-user.md").write_text("garbage")
    restore = ("store", "restore", "c.jsonl", "claude-code:c", "--merge", "--execute", "--json")
    assert memadmin(*restore).expect(3).code == "unfit-records"
    memadmin(*restore, "--skip-unfit").expect(0)
    memadmin(*restore, "--overwrite", "--backup", "damaged.jsonl").expect(0)
    assert tree("c") == tree(STUDIO)


def test_one_file_is_restored_beside_those_that_are_not_selected(memadmin):
    shutil.copytree(STUDIO, "c")
    memadmin("store", "backup", "claude-code:c", "c.jsonl").expect(0)
    Path("c/ines-user.md").unlink()
    Path("c/MEMORY.md").write_text("# Memory\n")
    restore = ("store", "restore", "c.jsonl", "claude-code:c", "--include", "ines-user.md")
    memadmin(*restore, "--execute").expect(0)
    assert Path("c/ines-user.md").read_bytes() == (STUDIO / "ines-user.md").read_bytes()
    assert "(ines-user.md)" in Path("c/MEMORY.md").read_text()


@pytest.mark.parametrize("listed_at_first", [True, False])
def test_the_index_says_nothing_of_a_file_that_is_deleted_or_excluded(sync, listed_at_first):
    stores, lines = ("memory-tool:notes", "claude-code:c"), {}
    Path("notes").mkdir()
    for name in "abc":
        Path(f"notes/{name}.md").write_text(name)
        lines[name] = f"- [{name}]({name}.md) — about {name}\n"
    Path("notes/MEMORY.md").write_text(lines["a"] + lines["b"] + lines["c"] * listed_at_first)
    sync(*stores, "--exclude", "c.md")
    Path("notes/MEMORY.md").write_text("".join(lines.values()))
    Path("notes/b.md").unlink()
    for _ in range(2):
        sync(*stores, "--exclude", "c.md", "--delete")
        assert Path("c/MEMORY.md").read_text() == lines["a"]
