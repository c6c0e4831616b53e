import os
import shutil
from pathlib import Path

import pytest

from memadmin.kinds.shared.files.reader import MAX_FILE_BYTES
from tests.support.stores import sample, texts_of, tree


def make(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def copy(memadmin, source, target, *more):
    return memadmin("store", "copy", source, target, "--execute", "--json", *more)


@pytest.mark.parametrize(("kind", "name"), [("memory-tool", "memories"), ("monok", "monok/1")])
def test_a_restore_has_every_file_byte_for_byte_and_every_folder(memadmin, kind, name):
    store = sample(name)
    (store / "empty/inside").mkdir(parents=True)
    (store / ".hidden").write_bytes(b"\xef\xbb\xbfmark\r\n\x00")
    (store / "Case").write_bytes(b"\xff\xfe not UTF-8")
    (store / "case").write_bytes(b"")
    (store / os.fsdecode(b"caf\xe9\n.md")).write_text("an odd name")
    os.utime(store / "case", (1e9, 1e9))
    before = tree(store)

    memadmin("store", "backup", f"{kind}:{store}", "backup.jsonl").expect(0)
    restore = ("store", "restore", "backup.jsonl", f"{kind}:restored")
    assert "(will be created)" in memadmin(*restore).expect(0).out
    assert not Path("restored").exists()
    memadmin(*restore, "--execute").expect(0)

    assert tree("restored") == tree(store) == before
    assert Path("restored/case").stat().st_mtime == 1e9
    assert {path.stat().st_mode & 0o077 for path in Path("restored").rglob("*")} == {0}


def test_restoring_again_brings_back_only_what_was_lost(memadmin):
    store = sample("memories")
    before = tree(store)
    memadmin("store", "backup", "memory-tool:memories", "backup.jsonl").expect(0)
    shutil.rmtree(store / "projects")
    restore = ("store", "restore", "backup.jsonl", "memory-tool:memories", "--execute", "--json")
    assert memadmin(*restore).expect(0).json["copied"] == 2
    assert tree(store) == before


def test_a_name_that_is_taken_is_not_overwritten_and_its_text_still_arrives(memadmin):
    make("a", {"notes.md": "from a"})
    make("b", {"notes.md": "from b"})
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(3)
    done = copy(memadmin, "memory-tool:a", "memory-tool:b", "--merge").expect(0).json
    assert [each["name"] for each in done["renamed"]] == ["notes.md"]
    assert Path("b/notes.md").read_text() == "from b"
    assert copy(memadmin, "memory-tool:a", "memory-tool:b", "--merge").json["copied"] == 0
    assert texts_of("memory-tool:b") == ["from a", "from b"]


def test_no_link_leads_a_read_outside_the_store(memadmin):
    make(".", {"outside/secret.md": "outside text", "store/real.md": "inside text"})
    Path("store/file-link").symlink_to("../outside/secret.md")
    Path("store/folder-link").symlink_to("../outside")
    Path("store/loop").symlink_to("loop")
    os.mkfifo("store/pipe")
    done = memadmin("store", "backup", "memory-tool:store", "backup.jsonl", "--json").expect(0).json
    assert [each["name"] for each in done["leftOut"]] == [
        "file-link",
        "folder-link",
        "loop",
        "pipe",
    ]
    assert "outside text" not in Path("backup.jsonl").read_text()


@pytest.mark.parametrize(("link", "to"), [("topic", "../outside"), ("top.md", "../outside/new.md")])
def test_no_link_leads_a_write_outside_the_store(memadmin, link, to):
    make("a", {"topic/deep/one.md": "one", "top.md": "two"})
    Path("outside").mkdir()
    Path("b").mkdir()
    Path("b", link).symlink_to(to)
    assert copy(memadmin, "memory-tool:a", "memory-tool:b").expect(3).code == "unfit-records"
    assert copy(memadmin, "memory-tool:a", "memory-tool:b", "--skip-unfit").json["copied"] == 1
    assert not tree("outside")


@pytest.mark.parametrize(
    ("source", "target", "code"),
    [
        ("memory-tool:a", "memory-tool:a/inner/new", "nested-stores"),
        ("memory-tool:a/inner", "memory-tool:a", "nested-stores"),
        ("memory-tool:a", "memedge:a/copy.sqlite", "nested-stores"),
        ("memory-tool:a", "memory-tool:link", "same-store"),
    ],
)
def test_nested_stores_are_refused(memadmin, source, target, code):
    make("a", {"inner/one.md": "one"})
    Path("link").symlink_to("a")
    before = tree("a")
    assert copy(memadmin, source, target).expect(3).code == code
    memadmin("store", "backup", "memory-tool:a", "link/backup.jsonl").expect(3)
    assert tree("a") == before


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("monok:monok", "not a monok user's folder"),
        ("monok:memories", "not a monok user's folder"),
        ("monok:monok/2", "does not exist"),
        ("monok:monok/..", "not the address of one store"),
        ("memory-tool:monok/1", "Give it as monok:BASE/USER"),
        ("memory-tool:memories/empty.md", "is a file"),
        ("memedge:memories", "is not a file"),
        ("memedge:memories/preferences.md", "not a SQLite database"),
        ("archive:memories/preferences.md", "not a memadmin archive"),
        ("memories", "needs a prefix"),
    ],
)
def test_a_wrong_path_or_kind_names_the_cause(memadmin, address, cause):
    sample("monok"), sample("memories")
    result = memadmin("store", "backup", address, "backup.jsonl")
    assert result.status in (1, 2)
    assert cause in result.err
    assert not Path("backup.jsonl").exists()


def test_a_target_needs_its_parent(memadmin):
    make("a", {"one.md": "one"})
    assert "cannot be created" in copy(memadmin, "memory-tool:a", "monok:no/such").expect(1).err


def test_a_file_over_the_limit_is_refused(memadmin):
    make("a", {"huge": ""})
    os.truncate("a/huge", MAX_FILE_BYTES + 1)
    assert memadmin("store", "inspect", "memory-tool:a", "--json").expect(1).code == "too-large"


def test_a_killed_runs_draft_is_no_memory_and_is_cleared(memadmin):
    make("a", {"one.md": "one"})
    make("b", {".memadmin-0123456789abcdef.tmp": "on"})
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    assert tree("b") == tree("a")
