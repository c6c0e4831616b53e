"""Selection, and the rule for tool files, in copy, restore and diff."""

import os
from pathlib import Path

import pytest

from memadmin.kinds.shared.files.reader import FolderReader
from memadmin.model.tool_files import is_tool_file
from tests.support.service import QUICK
from tests.support.stores import sample, sqlite, texts_of, tree

OLD, NEW, NOTES = "agent-memory:memory/old", "agent-memory:memory/new", "memory-tool:notes"
SESSIONS = [("one", "work-1"), ("two", "work-2"), ("three", "home"), ("four", None)]


@pytest.fixture
def store(memadmin):
    def run(command, *arguments, status=0):
        rest = (*QUICK, "--execute") if command in ("copy", "restore", "undo") else ()
        return memadmin("store", command, *arguments, *rest, "--json").expect(status).json

    return run


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize(
    ("options", "copied"),
    [
        (["--session", "work-*"], ["one", "two"]),
        (["--session", ""], ["four"]),
        (["--session", "home", "--session", ""], ["four", "three"]),
        (["--after", "2025-01-01T00:00:02Z"], ["four", "three"]),
        (["--session", "work-*", "--before", "2025-01-01T01:00:01+01:00"], ["one"]),
        (["--before", "30d", "--session", "home"], ["three"]),
    ],
)
def test_a_profile_is_selected_from_its_listing(service, store, options, copied):
    service.seed("old", SESSIONS)
    done = store("copy", OLD, NEW, *options)
    assert service.contents("new") == copied
    assert done["notSelected"] == 4 - len(copied)
    assert (service.count("read", "old"), service.count("list", "old")) == (len(copied), 2)
    assert store("diff", OLD, NEW, *options)["inBoth"] == len(copied)


@pytest.mark.parametrize(
    ("options", "copied"),
    [
        (["--include", "work/"], {"work", "work/a.md", "work/b.txt"}),
        (["--include", "*.md", "--exclude", "/work"], {"cafe\u0301.md", "home", "home/c.md"}),
        (["--include", "./caf\u00e9.md"], {"cafe\u0301.md"}),
        (["--before", "2002-01-01"], {"home", "home/c.md"}),
    ],
)
def test_files_that_are_not_selected_are_never_read(store, monkeypatch, options, copied):
    write(
        "notes", {name: name for name in ("work/a.md", "work/b.txt", "home/c.md", "cafe\u0301.md")}
    )
    os.utime("notes/home/c.md", (1e9, 1e9))
    monkeypatch.setattr("memadmin.kinds.shared.files.reader.UNTRUSTED_FOR_SECONDS", -5)
    read, names = FolderReader._open_to_read, set()
    monkeypatch.setattr(
        FolderReader, "_open_to_read", lambda self, name: names.add(name) or read(self, name)
    )
    store("copy", NOTES, "memory-tool:copy", *options)
    assert tree("copy").keys() == copied
    assert names <= copied


def test_a_selection_that_matches_nothing_is_refused(store):
    write("notes", {"a.md": "a"})
    write("copy", {"a.md": "a"})
    for command, target in (("copy", "memory-tool:new"), ("diff", "memory-tool:copy")):
        error = store(command, NOTES, target, "--include", "*.txt", status=3)["error"]
        assert error["code"] == "nothing-selected"
        assert "--include '*.txt' matches nothing" in error["message"]
        assert "a.md" in error["hint"]
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "option",
    [("--after", "last week"), ("--before", "9999999y"), ("--exclude", ""), ("--exclude", "#a")],
)
def test_a_mistyped_option_is_refused(store, option):
    assert (
        option[0] in store("copy", NOTES, "memory-tool:new", *option, status=2)["error"]["message"]
    )


def test_prune_deletes_only_within_the_selection(service, store):
    service.seed("old", [*SESSIONS, ("five", "work-1"), ("six", "home")])
    store("copy", OLD, NEW)
    for content in ("five", "six"):
        service.delete("old", service.id_of("old", content))
    store("copy", OLD, NEW, "--session", "work-1", "--prune")
    assert service.contents("new") == ["four", "one", "six", "three", "two"]
    service.calm()
    store("copy", OLD, NEW, "--prune")
    assert service.contents("new") == ["four", "one", "three", "two"]
    assert service.count("read", "old") == 0  # the journal kept what it knew of the others


def test_prune_between_kinds_goes_by_the_name_of_the_original(service, store):
    write("notes", {name: f"old {name}" for name in ("a/edited", "a/gone", "b/edited", "b/gone")})
    store("copy", NOTES, NEW)
    for folder in "ab":
        write("notes", {f"{folder}/edited": f"new {folder}"})
        Path("notes", folder, "gone").unlink()
    store("copy", NOTES, NEW, "--include", "a/", "--prune")
    assert texts_of(NEW) == ["new a", "old b/edited", "old b/gone"]


@pytest.mark.parametrize("kind", ["agent-memory", "memory-tool", "memedge"])
@pytest.mark.parametrize("has_journal", [True, False])
def test_copies_of_the_rest_are_not_unrelated(store, new_store, lose_journal, kind, has_journal):
    write("notes", {"a.md": "first", "b.md": "second", "c.md": "third"})
    target = new_store(kind, "new")
    store("copy", NOTES, target, "--include", "a.md")
    if not has_journal:
        lose_journal()
    assert store("copy", NOTES, target, "--include", "b.md")["unrelated"] == []
    assert store("diff", NOTES, target, "--exclude", "c.md")["same"]
    assert store("diff", NOTES, target, "--include", "b.md")["same"]
    assert store("diff", NOTES, target, "--exclude", "a.md", status=1)["onlyInA"] == ["c.md"]
    store("undo", NOTES, target)
    assert texts_of(target) == ([] if has_journal else ["first"])


def test_a_selection_does_not_excuse_the_wrong_target(service, store):
    service.seed("old", SESSIONS)
    service.seed("new", ["someone else's"])
    assert (
        store("copy", OLD, NEW, "--session", "home", status=3)["error"]["code"] == "unrelated-data"
    )


def test_one_deleted_memory_is_restored_with_its_session(service, store):
    service.seed("old", SESSIONS)
    store("backup", OLD, "old.jsonl")
    ids = [service.id_of("old", content) for content in ("two", "three")]
    for each in ids:
        service.delete("old", each)
    service.calm()
    assert store("restore", "old.jsonl", OLD, "--include", ids[0])["copied"] == 1
    held = {(memory["content"], memory["sessionId"]) for memory in service.memories("old")}
    assert held == set(SESSIONS) - {("three", "home")}
    assert service.count("read") == 0


@pytest.mark.parametrize("first_run", ["restore", "copy"])
def test_a_selected_memory_does_not_hide_one_that_is_not(service, store, first_run):
    service.seed("old", [("[fact:editor] vim", "a"), ("[fact:editor] emacs", "b")])
    if first_run == "copy":
        store("copy", OLD, NEW, "--session", "b")
        arguments, profile = ("copy", OLD, NEW, "--session", "a"), "new"
    else:
        store("backup", OLD, "old.jsonl")
        service.delete("old", service.id_of("old", "[fact:editor] vim"))
        arguments, profile = ("restore", "old.jsonl", OLD, "--session", "a"), "old"
    assert store(*arguments, status=4)["error"]["code"] == "superseded"
    assert service.contents(profile) == ["[fact:editor] emacs"]
    assert store(*arguments, "--accept-superseded")["rewritten"] == 0


def test_an_embedding_goes_with_its_text(store):
    path = sample("memedge.sqlite")
    kept, *others = (key for (key,) in sqlite(path, "SELECT block_id FROM memory_embeddings"))
    assert others
    store("copy", f"memedge:{path}", "memedge:new.sqlite", "--include", kept)
    assert sqlite("new.sqlite", "SELECT id FROM memory_blocks") == [(kept,)]
    assert sqlite("new.sqlite", "SELECT block_id FROM memory_embeddings") == [(kept,)]


# Tool files

TOOLS = {".git/config": "password", ".env": "KEY=1", "a/.DS_Store": "view", "note.md~": "note"}


def test_which_files_are_tool_files():
    tools = [
        *TOOLS,
        "a/.GIT/HEAD",
        ".git",
        ".env.local",
        "prod.env",
        ".a.md.swp",
        "._a.md",
        "THUMBS.DB",
        "#a#",
        ".#a.md",
        "~$a.md",
        "a/.obsidian/b/c.md",
        "_darcs/a.md",
        "System Volume Information/a.md",
    ]
    memories = ["git/config", "my.git/a", "env", "a.env.md", ".github.md", ".notes", "~/a", "#1.md"]
    assert [path for path in tools + memories if is_tool_file(path)] == tools


def test_tool_files_are_left_out_between_kinds_and_kept_within_one(store):
    write("notes", {"note.md": "note", **TOOLS})
    done = store("copy", NOTES, "memedge:new.sqlite")
    assert texts_of("memedge:new.sqlite") == ["note"]
    assert {each["name"] for each in done["leftOut"]} == TOOLS.keys()
    assert set(store("diff", NOTES, "memedge:new.sqlite")["toolFiles"]) == TOOLS.keys()
    store("backup", NOTES, "notes.jsonl")
    store("restore", "notes.jsonl", "memory-tool:restored")
    assert tree("restored") == tree("notes")


@pytest.mark.parametrize("source", [NOTES, "memedge:rows.sqlite"])
def test_tool_files_do_not_make_a_target_in_use(store, source):
    write("notes", {"note.md": "note", ".env": "the source's"})
    store("copy", NOTES, "memedge:rows.sqlite")
    write("new", TOOLS)
    assert store("copy", source, "memory-tool:new")["copied"] == 1
    assert texts_of("memory-tool:new") == sorted([*TOOLS.values(), "note"])


@pytest.mark.parametrize("kind", ["agent-memory", "memedge"])
@pytest.mark.parametrize("has_journal", [True, False])
def test_earlier_copies_of_tool_files_do_not_fail_a_rerun(
    store, new_store, monkeypatch, lose_journal, kind, has_journal
):
    write("notes", {"note.md": "note", ".git/config": "password", ".git/HEAD": "main"})
    target = new_store(kind, "new")
    with monkeypatch.context() as release:  # it knew no tool files
        release.setattr("memadmin.transfer.filtered.source.is_tool_file", lambda _: False)
        assert store("copy", NOTES, target)["copied"] == 3
    if has_journal:
        write("notes", {".git/config": "edited"})
        Path("notes/.git/HEAD").unlink()
    else:
        lose_journal()
    assert store("copy", NOTES, target)["outcome"] == "verified"


def test_a_tool_file_may_be_over_the_limit_for_a_memory(store, monkeypatch):
    monkeypatch.setattr("memadmin.kinds.shared.files.reader.MAX_FILE_BYTES", 1000)
    write("notes", {"note.md": "note", ".git/pack": "x" * 2000})
    write("user", {"files/.git/pack": "x" * 2000})
    assert store("copy", NOTES, "monok:user")["copied"] == 1
    assert store("copy", NOTES, "memory-tool:new", status=1)["error"]["code"] == "too-large"
    assert not Path("new").exists()


# A target that was edited


def test_a_merge_succeeds_when_the_only_copy_was_edited(store):
    write("notes", {"db.md": "Postgres"})
    store("copy", NOTES, "memedge:new.sqlite")
    sqlite("new.sqlite", "UPDATE archival_memory SET content = 'MySQL'")
    assert store("copy", NOTES, "memedge:new.sqlite", status=3)["error"]["code"] == "unrelated-data"
    assert store("copy", NOTES, "memedge:new.sqlite", "--merge")["outcome"] == "verified"
    assert texts_of("memedge:new.sqlite") == ["MySQL"]


def test_a_file_that_differs_is_not_said_to_be_missing_from_the_source(store):
    write("notes", {"db.md": "Postgres"})
    write("new", {"db.md": "MySQL", "own.md": "mine"})
    assert store("copy", NOTES, "memory-tool:new", status=3)["error"]["message"].startswith(
        "the target holds 1 record with content that the source lacks: own.md; both stores have "
        "1 record under the same name, but with different content: db.md"
    )
