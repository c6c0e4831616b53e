"""Folders that were written on macOS or Windows."""

import codecs
from pathlib import Path

import pytest

from tests.support.stores import texts_of, tree

LINUX, MACOS = "caf\u00e9", "cafe\u0301"
COPY = ("store", "copy", "memory-tool:a", "memory-tool:b", "--execute", "--json")
DIFF = ("store", "diff", "memory-tool:a", "memory-tool:b", "--json")


def make(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def notes_named(word):
    return {f"{word}.md": b"text", f"{word}/{word}.png": b"\x89\xff", f"{word}/empty": b""}


@pytest.mark.parametrize(("ours", "theirs"), [(MACOS, LINUX), (LINUX, MACOS)])
@pytest.mark.parametrize("merge", [[], ["--merge"]])
def test_two_spellings_are_one_name(memadmin, ours, theirs, merge):
    make("a", notes_named(ours))
    make("b", notes_named(theirs))
    before = tree("b")
    assert memadmin(*DIFF).expect(0).json["inBoth"] == 3
    assert memadmin(*COPY, *merge).expect(0).json["copied"] == 0
    assert tree("b") == before


def test_a_new_file_goes_into_the_folder_that_the_target_has(memadmin):
    make("a", {f"{MACOS}/old.md": b"old", f"{MACOS}/deep/new.md": b"new"})
    make("b", {f"{LINUX}/old.md": b"old"})
    memadmin("store", "backup", "memory-tool:a", "a.jsonl").expect(0)
    assert memadmin(*DIFF).expect(1).json["onlyInA"] == [f"{MACOS}/deep/new.md"]

    assert [memadmin(*COPY).expect(0).json["copied"] for _ in range(2)] == [1, 0]
    memadmin("store", "restore", "a.jsonl", "memory-tool:b", "--execute").expect(0)

    assert set(tree("b")) == {LINUX + rest for rest in ("", "/old.md", "/deep", "/deep/new.md")}
    memadmin(*DIFF).expect(0)


def test_other_text_under_the_other_spelling_is_kept_like_any_taken_name(memadmin):
    make("a", {f"{MACOS}.md": b"ours"})
    make("b", {f"{LINUX}.md": b"theirs"})
    memadmin(*DIFF).expect(1)
    memadmin(*COPY).expect(3)
    assert len(memadmin(*COPY, "--merge").expect(0).json["renamed"]) == 1
    assert texts_of("memory-tool:b") == ["ours", "theirs"]
    assert Path(f"b/{LINUX}.md").read_text() == "theirs"


def test_a_store_that_has_both_spellings_keeps_both(memadmin):
    make("a", {f"{LINUX}/note.md": b"one", f"{MACOS}/note.md": b"two", f"{MACOS}/more.md": b"3"})
    if len(list(Path("a").iterdir())) == 1:
        pytest.skip("this file system cannot hold both")
    make("b", {f"{LINUX}/note.md": b"one"})
    memadmin(*COPY).expect(0)
    assert tree("b") == tree("a")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_windows_note_is_text_and_is_restored_as_it_was(memadmin, encoding):
    make("a", {"note.md": "\ufeffCafé 研究\r\n".encode(encoding)})
    assert not memadmin("store", "inspect", "memory-tool:a", "--json").json["findings"]
    memadmin("store", "copy", "memory-tool:a", "memedge:m.sqlite", "--execute").expect(0)
    assert texts_of("memedge:m.sqlite") == ["Café 研究\r\n"]
    memadmin(*COPY).expect(0)
    assert tree("b") == tree("a")


def test_a_file_with_only_a_mark_is_empty_and_binary_is_still_not_text(memadmin):
    empty = {"8.md": codecs.BOM_UTF8, "16.md": codecs.BOM_UTF16_LE}
    binary = {"odd": b"\xff\xfea", "sound": b"\xff\xfeab\0\0", "video": b"\0\x18\xff\xe0"}
    make("a", empty | binary)
    plan = memadmin("store", "copy", "memory-tool:a", "memedge:m.sqlite", "--json").expect(3).json
    assert {each["name"]: each["reason"] for each in plan["leftOut"]} == dict.fromkeys(
        empty, "empty"
    )
    assert {each["name"] for each in plan["unfit"]} == set(binary)


def test_a_privacy_marker_is_seen_in_utf16(memadmin):
    make("a", {"open.md": b"open", "diary.md": "[PRIVATE] a diary".encode("utf-16")})
    assert memadmin("store", "copy", "memory-tool:a", "monok:u", "--json").code == "private-records"
    memadmin(*COPY, "--private", "skip").expect(0)
    assert set(tree("b")) == {"open.md"}
