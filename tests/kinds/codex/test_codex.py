"""Codex's two layouts, the rows behind its files, and where else it keeps their text."""

import fcntl
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.kinds.shared import program_lock
from tests.support.erasing import erase, folder, traces
from tests.support.folders import counts, put
from tests.support.stores import memories_of, sample, sqlite, texts_of, tree

CONVERSATION = "conversations/01a2cbc7-e6a0-7860-b8a2-5689f7f11e25.md"
NOTED = "Ines deploys the harbour app with make ship. The zebrapot holds the spare key."
OURS = "extensions/memadmin"


@pytest.fixture
def v1():
    return f"codex:{sample('codex-v1')}"


def files_in(name):
    return {path for path, data in tree(name).items() if data}


def test_a_conversation_is_one_memory_and_reading_changes_nothing(v1):
    sqlite("codex-v1/memories_1.sqlite", "UPDATE stage1_outputs SET raw_memory = 'In more detail.'")
    folder("codex-v1/memories", {".git/HEAD": "x", ".codex-baseline/a": "x"})
    before = tree("codex-v1")
    found = {each.path: each.text for each in memories_of(v1)}
    assert sorted(found) == ["MEMORY.md", CONVERSATION, "memory_summary.md"]
    assert (
        found[CONVERSATION] == f"---\nscope: /home/ines/harbour\n---\n{NOTED}\n\nIn more detail.\n"
    )
    assert tree("codex-v1") == before


def test_a_row_with_no_file_yet_and_a_file_with_no_row_are_both_memories(v1):
    sqlite("codex-v1/memories_1.sqlite", "UPDATE stage1_outputs SET thread_id = 'later'")
    assert sum(NOTED in text for text in texts_of(v1)) == 2


@pytest.mark.parametrize(
    ("there", "expected"),
    [
        ({}, "memories/MEMORY.md"),
        ({"memories/raw_memories.md": ""}, "memories/MEMORY.md"),
        ({"memories_v2/.git/HEAD": ""}, f"memories_v2/{OURS}/resources/MEMORY.md"),
        ({"config.toml": '[memories]\nversion = "v2"'}, f"memories_v2/{OURS}/resources/MEMORY.md"),
    ],
)
def test_a_restore_keeps_the_targets_layout_and_leaves_no_file_that_needs_a_row(
    memadmin, v1, there, expected
):
    folder("new", there)
    memadmin("store", "backup", v1, "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "codex:new", "--execute").expect(0)
    top = expected.partition("/")[0]
    assert files_in("new") - {"config.toml"} == {
        expected,
        f"{top}/memory_summary.md",
        f"{top}/{OURS}/instructions.md",
        f"{top}/{OURS}/resources/{CONVERSATION}",
    }
    assert Path("new/memories").exists() == (top == "memories")
    memadmin("store", "diff", v1, "codex:new").expect(0)


def test_an_outside_memory_goes_in_an_extension_and_the_run_says_if_memory_is_off(memadmin):
    put("notes", "MEMORY=theirs")
    target = f"codex:{sample('codex-v2')}"
    plan = memadmin("store", "sync", "memory-tool:notes", target, "--merge").expect(0)
    assert f"memories_v2/{OURS}/instructions.md" in plan.out
    done = memadmin("store", "sync", "memory-tool:notes", target, "--merge", "--execute").expect(0)
    assert "memories = true" in " ".join(done.out.split())
    assert Path("codex-v2/memories_v2", OURS, "resources/imports/MEMORY.md").read_text() == "theirs"
    assert not Path("codex-v2/memories").exists()


def test_a_conversation_that_codex_notes_again_is_updated_on_the_other_machine(memadmin, v1):
    command = ("store", "sync", v1, "codex:other", "--delete", "--execute", "--json")
    memadmin(*command).expect(0)
    sqlite("codex-v1/memories_1.sqlite", "UPDATE stage1_outputs SET raw_memory = 'More.'")
    assert counts(memadmin(*command).expect(0)) == "updated 1, unchanged 2"
    assert texts_of("codex:other") == texts_of(v1)


def test_its_files_come_back_through_claude_code_and_do_not_become_its_index(memadmin, v1):
    memadmin("store", "sync", v1, "claude-code:c", "--execute").expect(0)
    assert "Use make ship" not in Path("c/MEMORY.md").read_text()
    memadmin("store", "sync", "claude-code:c", "codex:new", "--execute").expect(0)
    assert {"memory_summary.md", f"{OURS}/resources/{CONVERSATION}"} < files_in("new/memories_v2")
    assert texts_of("codex:new") == texts_of(v1)


def test_an_erasure_clears_what_codex_deleted_earlier_from_its_database(memadmin, v1):
    with closing(sqlite3.connect("codex-v1/memories_1.sqlite")) as db:
        db.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE old AS SELECT 'Zoltan'; DROP TABLE old"
        )
    assert traces("Zoltan")
    erase(memadmin, v1, "--match", "Zoltan")
    assert traces("Zoltan") == []


def test_memory_that_the_other_layout_hides_is_named(memadmin):
    (sample("codex-v2") / "memories").mkdir()
    assert "unused-memory" in memadmin("store", "inspect", "codex:codex-v2", "--json").out
    command = ("store", "erase", "codex:codex-v2", "--match", "zebrapot", "--execute")
    assert "memories_v2" in memadmin(*command, "--confirm-count", "0").expect(4).err


@pytest.mark.parametrize("name", ["codex-v1", "codex-v2"])
def test_an_erasure_takes_the_row_and_what_was_made_from_it(memadmin, name):
    [top] = [each for each in sample(name).iterdir() if each.is_dir()]
    (top / "phase2_workspace_diff.md").write_text(f"+{NOTED}")
    erase(memadmin, f"codex:{name}", "--match", "zebrapot")
    assert traces("zebrapot") == []
    assert any("Ines runs" in text for text in texts_of(f"codex:{name}"))
    assert not (top / OURS).exists()


def test_the_rest_of_a_conversation_outlives_its_erased_line(memadmin, v1):
    sqlite("codex-v1/memories_1.sqlite", "UPDATE stage1_outputs SET raw_memory = 'Keeps bees.'")
    erase(memadmin, v1, "--match", "zebrapot")
    assert traces("zebrapot") == []
    assert "Keeps bees." in Path("codex-v1/memories", OURS, "resources", CONVERSATION).read_text()


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("sessions/2026/12/31/rollout.jsonl", '{"text": "the zebrapot"}'),
        ("memories/.git/objects/4b/825dc6", zlib.compress(b"blob 12\0the zebrapot")),
        ("state_5.sqlite", b"SQLite format 3\0 and torn"),
    ],
)
def test_an_erasure_is_not_verified_while_codex_may_have_the_text(memadmin, v1, path, content):
    folder("codex-v1", {path: content})
    command = ("store", "erase", v1, "--match", "zebrapot", "--json")
    count = memadmin(*command).expect(0).json["count"]
    done = memadmin(*command, "--execute", "--confirm-count", count).expect(4)
    assert path in done.err
    assert not any("zebrapot" in text for text in texts_of(v1))


def test_nothing_is_written_while_codex_consolidates(memadmin, monkeypatch, v1):
    monkeypatch.setattr(program_lock, "WAIT_SECONDS", 0)
    put("notes", "a=one")
    with Path("codex-v1/memories.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        memadmin("store", "sync", "memory-tool:notes", v1, "--merge", "--execute").expect(5)
    assert "one" not in texts_of(v1)


@pytest.mark.parametrize(
    ("address", "config", "code"),
    [
        ("codex:codex-v1/memories", "", "not-a-store"),
        ("codex:codex-v1", '[memories]\nversion = "v3"', "not-understood"),
    ],
)
def test_a_wrong_folder_or_an_unknown_layout_is_refused(memadmin, v1, address, config, code):
    folder("codex-v1", {"config.toml": config})
    assert memadmin("store", "inspect", address, "--json").code == code


def test_its_memory_and_instructions_travel_through_a_hub_and_no_sign_in_does(new_machine, v1):
    old, new = new_machine("old"), new_machine("new")
    folder("codex-v1", {"AGENTS.md": "Be brief", "auth.json": "{}"})
    Path("codex-v1").rename(old.home / ".codex")
    for machine in (old, new):
        machine("sync", "machine:", "hub:hub", "--two-way", "--execute").expect(0)
    assert texts_of(f"codex:{new.home}/.codex") == texts_of(f"codex:{old.home}/.codex")
    assert {each for each in files_in(new.home / ".codex") if "/" not in each} == {"AGENTS.md"}


def test_a_two_way_sync_gives_its_advice_once(new_machine, v1):
    for name in "laptop", "desktop":
        machine = new_machine(name)
        shutil.copytree(v1.removeprefix("codex:"), machine.home / ".codex")
        (machine.home / ".codex/memories/MEMORY.md").write_text(f"- From the {name}\n")
        both = "--two-way", "--on-conflict", "both", "--execute"
        shown = machine("sync", "machine:", "hub:hub", *both).expect(0).out
    assert shown.count("Codex reads the copies") == 1
