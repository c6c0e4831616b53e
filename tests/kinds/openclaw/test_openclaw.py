"""OpenClaw's workspaces, against its sample and its rules for indexing them."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.kinds.openclaw.format import OPENCLAW
from memadmin.kinds.openclaw.store import OpenClawStore
from memadmin.kinds.store import Rejected, Stored
from memadmin.model.format import Site
from memadmin.model.memory import Memory, Unfit
from tests.support.stores import SAMPLES, tree

SAMPLE = SAMPLES / "openclaw/workspace"
OTHER_FILES = ("SOUL.md", ".env", "skills/a/SKILL.md", "memory/.git/a.md", "work/memory/a.md")
SITE = Site(OPENCLAW)


def file(path, text="text"):
    return OPENCLAW.record(path, {"text": text, "modified": None})


@pytest.fixture
def workspace():
    shutil.copytree(SAMPLE, "workspace")
    for path in (Path("workspace", name) for name in (*OTHER_FILES, "memory/state.json")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("not a memory")
    Path("workspace/memory/link.md").symlink_to("../.env")
    return Path("workspace")


def test_a_backup_has_the_memory_files_and_nothing_else(memadmin, workspace):
    done = memadmin("store", "backup", "openclaw:workspace", "b.jsonl", "--json").expect(4).json
    assert [each["name"] for each in done["leftOut"]] == [
        f"memory/{name}" for name in (".git", "link.md", "state.json")
    ]
    assert not any(word in Path("b.jsonl").read_text() for word in ("not a memory", "skills"))
    memadmin("store", "restore", "b.jsonl", "openclaw:new", "--execute").expect(0)
    assert tree("new") == tree(SAMPLE)


def test_a_workspaces_other_files_do_not_make_it_a_store_in_use(memadmin, workspace):
    before = tree(workspace)
    for name in json.loads((SAMPLES / "openclaw/expected.json").read_bytes())["files"]:
        (workspace / name).unlink()
    memadmin("store", "copy", f"openclaw:{SAMPLE}", "openclaw:workspace", "--execute").expect(0)
    assert tree(workspace) == before


def test_no_other_file_is_read_written_replaced_or_deleted(workspace):
    (workspace / "memory/skill").symlink_to("../skills/a")
    before = tree(workspace)
    others = [*OTHER_FILES, "memory/link.md", "memory/skill/SKILL.md"]
    with closing(OpenClawStore(workspace, may_create=True)) as store:
        list(store.list())
        assert not list(store.read(others))
        assert store.obstacle(file("AGENTS.md"))
        written = store.write([file("AGENTS.md"), file("memory/new.md"), file("memory/a.sh")])
        assert [type(each) for each in written] == [Rejected, Stored, Rejected]
        replaced = store.replace([file(name) for name in others], only_if=bool)
        assert {type(each) for each in replaced} == {Rejected}
        assert not any(store.delete(others, only_if=bool))
    assert tree(workspace) == before | {"memory/new.md": b"text"}


def test_an_archive_cannot_hold_other_files():
    assert OPENCLAW.is_valid("memory/a.md", {"text": "a"})
    assert not any(OPENCLAW.is_valid(name, {"text": "a"}) for name in OTHER_FILES)
    assert not OPENCLAW.is_valid_layout({"folders": ["skills"]})


@pytest.mark.parametrize(
    ("path", "imported"),
    [
        ("people/amal.md", "people/amal.md"),
        ("MEMORY.md", "MEMORY.md"),
        ("notes.txt", "notes.txt.as.md"),
        ("notes.txt.as.md", "notes.txt.as.md.as.md"),
        ("log/2024-05-01.md", "log/on-2024-05-01.md"),
        ("2024-05-01-hives.txt", "on-2024-05-01-hives.txt.as.md"),
        ("on-2024-05-01.md", "on-on-2024-05-01.md"),
    ],
)
def test_an_import_is_undated_markdown(path, imported):
    *_, [record] = SITE.places(Memory(path, path, "text", path=path))
    assert (record.id, record.fields["text"]) == (f"memory/imports/{imported}", "text")


def test_a_record_with_a_date_for_a_name_is_undated_too():
    [record] = next(SITE.places(Memory("memedge:1", "2024-05-01", "text", kind="fact")))
    assert record.id == "memory/imports/fact/on-2024-05-01.md"


@pytest.mark.parametrize("name", [".env.as.md", "...as.md", ".as.md", "2024-05-01.md"])
def test_a_name_that_no_import_can_have_is_left_as_it_is(name):
    [memory] = SITE.read(file(f"memory/imports/{name}"))
    assert memory.path == f"memory/imports/{name}"


def test_what_openclaw_cannot_index_does_not_fit():
    binary = Memory("a.png", "a.png", "", path="a.png", raw=b"\xff")
    long = Memory("n" * 255, "long", "text", path="n" * 255)
    assert [type(way) for each in (binary, long) for way in SITE.places(each)] == [Unfit] * 2


def test_inspect_names_a_file_that_the_prompt_cuts(memadmin, workspace):
    (workspace / "MEMORY.md").write_text("é" * 20_000, encoding="utf-8")
    (workspace / "USER.md").write_text("e" * 4_001)
    findings = memadmin("store", "inspect", "openclaw:workspace", "--json").json["findings"]
    assert {each["code"]: each["ids"] for each in findings}["cut-in-prompt"] == ["USER.md"]


@pytest.mark.parametrize("folder", [".", "workspace/memory"])
def test_a_folder_that_is_mistaken_for_the_workspace_is_refused(memadmin, workspace, folder):
    Path("openclaw.json").touch()
    error = memadmin("store", "inspect", f"openclaw:{folder}").expect(1).err
    assert f"openclaw:{workspace.resolve()}." in error


def test_lower_case_files_are_backed_up_and_what_is_derived_is_not_synced(memadmin):
    Path("old/memory/dreaming").mkdir(parents=True)
    for name in ("memory.md", "dreams.md", "memory/dreaming/report.md"):
        Path("old", name).write_text(f"the text of {name}")
    memadmin("store", "backup", "openclaw:old", "b.jsonl").expect(0)
    memadmin("store", "restore", "b.jsonl", "openclaw:new", "--execute").expect(0)
    assert tree("new") == tree("old")
    memadmin("store", "sync", "openclaw:old", "memory-tool:notes", "--execute").expect(0)
    assert list(tree("notes")) == ["memory.md"]
