import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memadmin.kinds.memory_tool.format import MEMORY_TOOL
from memadmin.kinds.shared.files.open_folder import OpenFolder
from memadmin.kinds.shared.files.permissions import Permissions
from memadmin.kinds.shared.files.reader import MAX_FILE_BYTES, FolderReader
from memadmin.kinds.store import ListOptions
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
    done = memadmin("store", "backup", "memory-tool:store", "backup.jsonl", "--json").expect(4).json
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


@pytest.mark.parametrize(
    ("folder", "own_file", "new_file"),
    [(0o2770, 0o660, 0o660), (0o755, 0o600, 0o600), (0o755, 0o444, 0o644), (0o775, None, 0o660)],
)
def test_new_files_have_the_permissions_of_the_stores_own(memadmin, folder, own_file, new_file):
    make("a", {"top.md": "one", "deep/er/new.md": "two"})
    Path("b").mkdir()
    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1]
    if own_file:
        make("b", {"own.md": "own"})
    for path, mode in (("b", folder), ("b/own.md", own_file)):
        if mode:
            os.chown(path, -1, group)
            Path(path).chmod(mode)
    copy(memadmin, "memory-tool:a", "memory-tool:b", "--merge").expect(0)
    made = [Path("b", each).stat() for each in ("top.md", "deep/er/new.md", "deep/er")]
    assert [each.st_mode & 0o7777 for each in made] == [new_file, new_file, folder]
    assert {each.st_gid for each in made} == {group}


def test_another_group_never_gets_the_rights_of_the_stores(memadmin, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fchown", refuse)
    with Path("file").open("w") as file:
        Permissions(0o664, os.getegid() + 1).give(file.fileno(), None)
    assert Path("file").stat().st_mode & 0o777 == 0o644


def test_folders_are_read_where_inode_numbers_mean_nothing(memadmin, monkeypatch):
    numbers = itertools.count()
    monkeypatch.setattr(OpenFolder, "device_and_inode", lambda _: (0, next(numbers)))
    make("a", {"top.md": "one", "deep/er/new.md": "two"})
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    assert tree("b") == tree("a")


def test_a_folder_that_becomes_a_link_while_it_is_listed_is_named_and_not_read():
    make(".", {"a/top.md": "one", "a/topic/in.md": "two", "outside/secret.md": "three"})
    reader = FolderReader(Path("a").resolve(), MEMORY_TOOL)
    listing = reader.listing(ListOptions())
    assert next(listing).id == "top.md"
    Path("a/topic").rename("moved")
    Path("a/topic").symlink_to("../outside")
    assert not list(listing)
    assert {each.name for each in reader.left_out} == {"topic"}
    reader.close()


@pytest.mark.parametrize("target", ["claude-code:b", "memory-tool:b"])
def test_a_name_that_the_locale_cannot_encode_is_an_error_that_says_so(memadmin, target):
    make("a", {"a.md": "one", "研究.md": "two"})
    memadmin("store", "backup", "memory-tool:a", "a.jsonl").expect(0)
    restore = ("store", "restore", "a.jsonl", target, "--execute")
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "memadmin", *restore], env=ascii_locale, capture_output=True
    )
    assert (done.returncode, b"PYTHONUTF8=1" in done.stderr) == (1, True)
    assert not Path("b").exists()
