"""Stores and a journal as the release's `store copy` left them. See `model.old_copies`."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import DATA
from tests.support.folders import counts, put
from tests.support.service import QUICK
from tests.support.stores import SAMPLES, texts_of, tree

RELEASED = DATA / "released"
# By the address of each source: the files that the release copied from it into an empty folder.
COPIES = json.loads((RELEASED / "old-copies.json").read_bytes())
NOTES, GRAPH = "memory-tool:notes", "mcp-memory:graph.jsonl"
JOBS = [(NOTES, "memedge:agent.sqlite"), (NOTES, "monok:user"), (GRAPH, "memory-tool:of-graph")]


@pytest.fixture
def store(memadmin):
    def run(command, *arguments, status=0):
        options = () if command == "diff" else ("--execute", *QUICK)
        return memadmin("store", command, *arguments, "--json", *options).expect(status)

    return run


@pytest.fixture
def jobs(tmp_path):
    """The stores of `JOBS` and of the tests below, with the journal that knows their copies."""
    shutil.copytree(RELEASED / "old-copy-jobs/stores", ".", dirs_exist_ok=True)
    state = shutil.copytree(RELEASED / "old-copy-jobs/state", tmp_path / "state")
    script = (state / "journal.sql").read_text().replace("/STORES", str(Path.cwd()))
    with closing(sqlite3.connect(state / "journal.sqlite")) as db:
        db.executescript(script)


@pytest.mark.parametrize("source", COPIES)
def test_the_old_copies_of_every_kind_are_recognised_with_no_journal(store, source):
    Path("copies/imported").mkdir(parents=True)
    for name, text in COPIES[source].items():
        Path("copies/imported", name).write_bytes(text.encode())
    source = source.replace("SAMPLES", str(SAMPLES)).replace("RELEASED", str(RELEASED))
    done = store("copy", source, "memory-tool:copies", "--private=include", "--include-expired")
    assert done.json["alreadyPresent"] > 0
    # The release made no copy of an entity that has no observations.
    assert done.json["copied"] == source.startswith("mcp-memory")
    store("diff", source, "memory-tool:copies", "--include-expired")


@pytest.mark.parametrize("has_journal", [True, False])
@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize(("source", "target"), JOBS)
def test_an_old_job_goes_on(store, jobs, lose_journal, source, target, command, has_journal):
    if not has_journal:
        lose_journal()
    before = texts_of(target)
    for _ in "12":
        store(command, source, target, "--merge")
        assert texts_of(target) == before


@pytest.mark.parametrize("runs_again_first", [True, False])
@pytest.mark.parametrize(("source", "target"), JOBS)
def test_an_old_job_can_be_undone(store, jobs, source, target, runs_again_first):
    if runs_again_first:
        store("copy", source, target)
    store("undo", source, target)
    assert texts_of(target) == []


def test_an_undo_spares_the_last_copy(store, jobs):
    put("notes", "a=one")
    assert store("undo", NOTES, "monok:user", status=3).json["error"]["code"] == "last-copies"


def test_only_a_sync_replaces_the_old_copy_of_an_edited_memory(store, jobs):
    put("notes", "a=one b=edited")
    store("copy", NOTES, "monok:user", status=3)
    assert counts(store("sync", NOTES, "monok:user")) == "updated 1, unchanged 1"
    assert texts_of("monok:user") == ["edited", "one"]


def test_an_entity_that_has_grown_replaces_the_old_copies_of_its_observations(store, jobs):
    graph = Path("graph.jsonl")
    graph.write_text(graph.read_text().replace('"Rows"', '"Rows","Sings"'))
    store("copy", GRAPH, "memory-tool:of-graph", status=3)
    store("sync", GRAPH, "memory-tool:of-graph")
    assert texts_of("memory-tool:of-graph") == ["Keeps bees\n\nRows\n\nSings"]


@pytest.mark.parametrize("has_journal", [True, False])
def test_an_old_copy_that_its_owner_edited_stands(store, jobs, lose_journal, has_journal):
    if not has_journal:
        lose_journal()
    next(Path("user/files/imported").glob("a-*")).write_text("edited")
    store("copy", NOTES, "monok:user", status=3)
    assert store("sync", NOTES, "monok:user").json["changedInTarget"] == ["a.md"]
    assert texts_of("monok:user") == ["edited", "two"]


def test_the_old_copy_of_a_renamed_original_is_known_by_its_text(store, jobs, lose_journal):
    lose_journal()
    put("notes", "a=one renamed=two")
    assert store("copy", NOTES, "monok:user").json["copied"] == 0


def test_a_pair_that_a_sync_had_adopted_goes_on(store, jobs):
    assert counts(store("sync", NOTES, "monok:adopted")) == "unchanged 2"
    put("notes", "a=one b=edited")
    assert counts(store("sync", NOTES, "monok:adopted")) == "updated 1, unchanged 1"
    assert texts_of("monok:adopted") == ["edited", "one"]


def test_a_version_that_was_kept_under_an_old_name_is_not_kept_again(store, jobs):
    before = tree("merged")
    store("copy", NOTES, "memory-tool:merged", "--merge")
    assert tree("merged") == before
    store("undo", NOTES, "memory-tool:merged")
    assert texts_of("memory-tool:merged") == ["the owner's"]


def test_it_is_not_kept_again_after_an_edit_either(store, jobs):
    next(Path("merged/imported").glob("a-*")).write_text("edited")
    assert store("copy", NOTES, "memory-tool:merged", "--merge").json["copied"] == 0


def test_a_memory_that_was_erased_only_in_its_old_copy_stays_out(store, jobs):
    done = store("copy", "mcp-memory:erased.jsonl", "memory-tool:new", status=4)
    assert done.json["erased"] == ["entity/Quince"]
    assert texts_of("memory-tool:new") == ["Stays"]


def test_old_copies_in_a_profile_are_known_by_their_text_alone(store, service):
    put("notes", "a=one b=two c=three")
    service.seed("team", ["one", "two"])
    store("copy", NOTES, "agent-memory:memory/team", "--include", "a.md")
    assert store("copy", NOTES, "agent-memory:memory/team").json["copied"] == 1
    assert texts_of("agent-memory:memory/team") == ["one", "three", "two"]


def test_a_redacted_old_copy_does_not_bring_its_secret_back(store, service):
    put("notes", "a=AKIA" + "Q" * 16)
    service.seed("team", ["[redacted AWS key]"])
    assert store("copy", NOTES, "agent-memory:memory/team", "--secrets=warn").json["copied"] == 0
