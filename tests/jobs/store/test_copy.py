"""Copies between kinds of store, from the samples that the real programs wrote."""

import itertools
import json
import os
from dataclasses import astuple
from pathlib import Path

import pytest

from tests.support.embedder import shared_embedder
from tests.support.folders import put
from tests.support.kinds import KINDS
from tests.support.service import QUICK
from tests.support.stores import (
    MARKERS,
    fill,
    load_opencode_sample,
    markers_in,
    memories_of,
    postgres,
    sample,
    sqlite,
    texts_of,
    tree,
)

SAMPLE_KINDS = {
    "monok": "monok",
    "memories": "memory-tool",
    "memedge": "memedge",
    "opencode": "opencode",
}
# A program's two back ends place memories alike, so one of them is enough.
TARGETS = [kind for kind in KINDS if not kind.endswith("-postgres")]
ACROSS = [
    pair for pair in itertools.product(SAMPLE_KINDS, TARGETS) if SAMPLE_KINDS[pair[0]] != pair[1]
]


@pytest.fixture
def samples(database):
    def addresses(name):
        if name == "opencode":
            load_opencode_sample(database("OC_MEMORY_DATABASE_URL"))
            return ["opencode:"]
        if name == "monok":
            return [f"monok:{user}" for user in sorted(sample(name).iterdir())]
        return [
            "memedge:" + str(sample("memedge.sqlite"))
            if name == "memedge"
            else f"memory-tool:{sample(name)}"
        ]

    return addresses


def copy(memadmin, source, target, *more):
    return memadmin("store", "copy", source, target, "--execute", "--json", *QUICK, *more)


def markers(name, *groups):
    return {marker for group in groups for marker in MARKERS[name][group]}


@pytest.mark.parametrize("name", SAMPLE_KINDS)
def test_a_backup_holds_active_expired_and_private_records(memadmin, samples, name):
    for number, source in enumerate(samples(name)):
        memadmin("store", "backup", source, f"{number}.jsonl").expect(0)
    saved = "".join(path.read_text(encoding="utf-8") for path in Path().glob("*.jsonl"))
    assert markers_in(saved) >= markers(name, "active", "expired", "private")


@pytest.mark.parametrize(("name", "kind"), ACROSS)
def test_every_memory_arrives_as_text_once(memadmin, samples, new_store, name, kind):
    arrived = set()
    for number, source in enumerate(samples(name)):
        target = new_store(kind, f"to{number}")
        flags = ("--private", "include", "--skip-unfit", "--allow", "another-owner")
        flags += shared_embedder().options() if kind.startswith("mem0") else ()
        done = copy(memadmin, source, target, *flags).expect(0).json
        assert copy(memadmin, source, target, *flags).expect(0).json["copied"] == 0
        difference = memadmin("store", "diff", source, target, "--json").json
        assert difference["same"]
        assert not done["unfit"]
        arrived |= markers_in(str([astuple(each) for each in memories_of(target)]))
        if kind == "hermes":  # it has no room for details, and the run says so
            details = markers_in(str([each.details for each in memories_of(source)]))
            assert not details or "details" in done["lostFields"]
            arrived |= details
    assert arrived == markers(name, "active", "private")


@pytest.mark.parametrize("name", SAMPLE_KINDS)
def test_private_records_need_a_decision_and_can_be_skipped(memadmin, samples, new_store, name):
    source = samples(name)[0]
    target = new_store("monok" if name == "memories" else "memory-tool", "target")
    assert copy(memadmin, source, target).expect(3).code == "private-records"
    assert not Path("target").exists()
    copy(memadmin, source, target, "--private", "skip").expect(0)
    assert not markers_in(str(tree("target"))) & markers(name, "private", "expired")


def test_a_privacy_marker_in_a_tag_needs_a_decision_too(memadmin):
    fill(memadmin, "memedge:object.sqlite", ["Took the pill."])
    sqlite("object.sqlite", "UPDATE archival_memory SET metadata = ?", '{"tags": ["[PRIVATE]"]}')
    assert copy(memadmin, "memedge:object.sqlite", "monok:user").code == "private-records"


def test_between_profiles_a_private_memory_is_found_before_any_write(memadmin, service):
    service.seed("team", ["plain", "[PRIVATE] unwell"])
    stores = "agent-memory:memory/team", "agent-memory:memory/new"
    assert copy(memadmin, *stores).expect(3).code == "private-records"
    assert service.contents("new") == []
    assert copy(memadmin, *stores, "--private", "include").expect(0).json["copied"] == 2


def test_env_files_stay_behind_within_a_kind_too(memadmin):
    Path("notes/.git").mkdir(parents=True)
    for name in ("a.md", ".git/HEAD", ".env", ".env.local", "prod.env"):
        Path("notes", name).write_text(name)
    done = copy(memadmin, "memory-tool:notes", "memory-tool:new").expect(0)
    assert {each["name"] for each in done.json["leftOut"]} == {".env", ".env.local", "prod.env"}
    assert set(tree("new")) == {"a.md", ".git", ".git/HEAD"}
    copy(memadmin, "memory-tool:notes", "memory-tool:new", "--secrets", "warn").expect(0)
    assert Path("new/.env").exists()


def test_private_records_need_a_decision_within_a_kind_too(memadmin, samples):
    source = samples("monok")[0]
    for command in ("copy", "sync"):
        refused = memadmin("store", command, source, "monok:all", "--execute", "--json")
        assert refused.expect(3).code == "private-records"
    assert not Path("all").exists()
    copy(memadmin, source, "monok:all", "--private", "include").expect(0)
    copy(memadmin, source, "monok:public", "--private", "skip").expect(0)
    everything = markers_in(str(tree("all")))
    assert markers_in(str(tree("public"))) == everything - markers("monok", "private") != everything


def test_expired_records_stay_behind_unless_included(memadmin, samples, database):
    [source] = samples("opencode")
    database("TARGET")
    flags = "--private", "include"
    for target in ("opencode:TARGET", "memory-tool:notes"):
        assert len(copy(memadmin, source, target, *flags).expect(0).json["expired"]) == 4
        memadmin("store", "diff", source, target).expect(0)
        memadmin("store", "diff", source, target, "--include-expired").expect(1)
        assert copy(memadmin, source, target, *flags, "--include-expired").json["copied"] == 4


def test_the_plan_states_counts_losses_and_misfits_and_no_text(
    memadmin, samples, service, tmp_path
):
    source = samples("monok")[0]
    Path("monok/1/files/photo.jpg").write_bytes(b"\xff\xd8\xff")
    plan = ("store", "copy", source, "agent-memory:memory/new", "--private", "include")
    refused = memadmin(*plan).expect(3)
    assert "Does not fit: files/photo.jpg" in refused.out
    planned = memadmin(*plan, "--skip-unfit", "--json").expect(0)
    assert "confidence" in planned.json["lostFields"]
    assert {each["name"] for each in planned.json["leftOut"]} >= {
        *("history/summary.txt", "files/empty.txt")
    }
    assert not service.count("write")
    assert not (tmp_path / "state/journal.sqlite").exists()
    assert not markers_in(refused.out + refused.err + planned.out + planned.err)
    assert (
        memadmin(*plan, "--skip-unfit", "--execute", "--json").json["copied"]
        == planned.json["toCopy"]
    )


def test_each_entry_of_a_managed_file_is_one_memory(memadmin, samples):
    source = samples("monok")[0]
    copy(memadmin, source, "memory-tool:notes", "--private", "include").expect(0)
    items = json.loads(Path("monok/1/files/pending_items.json").read_bytes())["items"]
    pending = [path.read_text() for path in Path("notes/task").iterdir()]
    assert sorted(text.split("\n")[-1] for text in pending) == sorted(i["item"] for i in items)


@pytest.mark.parametrize("kind", TARGETS)
def test_every_target_answers_an_edit_alike(memadmin, new_store, kind):
    source = "monok:user" if kind == "memory-tool" else "memory-tool:notes"
    folder = "user/files" if kind == "memory-tool" else "notes"
    target = new_store(kind, "target")
    vectors = shared_embedder().options() if kind.startswith("mem0") else ()

    def status_after(notes, *options):
        put(folder, notes)
        done = copy(memadmin, source, target, *vectors, *options)
        return done.status, done.json["copied"]

    Path(folder).mkdir(parents=True)
    assert status_after("a=one b=two") == (0, 2)
    assert status_after("a=one c=three") == (0, 1)
    assert status_after("a=edited c=three d=four") == (3, 0)
    assert status_after("a=edited c=three d=four", "--merge") == (3, 0)
    assert status_after("a=edited c=three d=four", "--merge", "--skip-unfit") == (0, 1)
    assert texts_of(target) == ["four", "one", "three", "two"]
    synced = memadmin("store", "sync", source, target, "--execute", "--json", *QUICK, *vectors)
    assert (synced.expect(0).json["created"], synced.json["updated"]) == (0, 1)
    assert status_after("a=edited c=three d=four") == (0, 0)


def test_a_copy_that_its_owner_edited_is_not_overwritten(memadmin, service):
    service.seed("team", ["one"])
    copy(memadmin, "agent-memory:memory/team", "memory-tool:notes").expect(0)
    [path] = Path("notes").rglob("*.md")
    path.write_text("edited")
    service.seed("team", ["two"])
    copy(memadmin, "agent-memory:memory/team", "memory-tool:notes").expect(3)
    copy(memadmin, "agent-memory:memory/team", "memory-tool:notes", "--merge").expect(0)
    assert texts_of("memory-tool:notes") == ["edited", "two"]


def test_a_precopy_between_kinds_lets_the_source_change(memadmin, service):
    put("notes", "a=before")
    service.on("write", lambda _: Path("notes/a.md").write_text("after"))
    done = copy(memadmin, "memory-tool:notes", "agent-memory:memory/new", "--precopy").expect(0)
    assert done.json["outcome"] == "precopied"


def test_a_local_source_that_changes_during_the_copy_is_not_verified(memadmin, service):
    Path("notes").mkdir()
    Path("notes/one.md").write_text("before")
    service.on("write", lambda _: Path("notes/one.md").write_text("after"))
    assert (
        copy(memadmin, "memory-tool:notes", "agent-memory:memory/new").expect(4).code
        == "source-changed"
    )
    copy(memadmin, "memory-tool:notes", "agent-memory:memory/new", "--prune").expect(0)
    assert texts_of("agent-memory:memory/new") == ["after"]


@pytest.mark.parametrize("kind", ["monok", "memedge", "opencode"])
def test_a_round_trip_doubles_nothing(memadmin, new_store, kind):
    other = new_store(kind, "other")
    Path("notes").mkdir()
    for name in ("tea.md", "again.md"):
        Path("notes", name).write_text("Prefers tea.")
    copy(memadmin, "memory-tool:notes", other).expect(0)
    assert copy(memadmin, other, "memory-tool:notes").expect(0).json["copied"] == 0


def test_records_with_the_same_text_each_arrive(memadmin):
    fill(memadmin, "memedge:object.sqlite", ["Took the pill."])
    sqlite("object.sqlite", "UPDATE archival_memory SET metadata = '{}'")
    twin = "INSERT INTO archival_memory SELECT 'later', content, 9, '{}', NULL FROM archival_memory"
    sqlite("object.sqlite", twin)
    assert [copy(memadmin, "memedge:object.sqlite", "monok:user").json["copied"] for _ in "12"] == [
        2,
        0,
    ]


def test_prune_changes_nothing_outside_agent_memory(memadmin):
    Path("notes").mkdir()
    for text, status in (("before", 0), ("after", 3)):
        Path("notes/one.md").write_text(text)
        result = copy(memadmin, "memory-tool:notes", "monok:user", "--prune").expect(status)
    assert "another version of one.md" in result.err
    assert "--prune deletes nothing" in result.err


def test_a_row_that_expires_after_it_was_copied_does_not_block_a_rerun(memadmin, samples):
    [source] = samples("opencode")
    copy(memadmin, source, "memory-tool:notes", "--private", "skip").expect(0)
    postgres(
        os.environ["OC_MEMORY_DATABASE_URL"],
        "UPDATE agent_memories SET expires_at = '2020-01-01' WHERE id = 1",
    )
    assert (
        copy(memadmin, source, "memory-tool:notes", "--private", "skip").expect(0).json["copied"]
        == 0
    )


def test_a_restore_into_another_kind_does_not_make_expired_rows_permanent(memadmin, samples):
    memadmin("store", "backup", *samples("opencode"), "backup.jsonl").expect(0)
    restore = ("store", "restore", "backup.jsonl", "memory-tool:notes", "--private", "include")
    assert "Expired, and left out: " in memadmin(*restore, "--execute").expect(0).out
    assert not markers_in(str(tree("notes"))) & markers("opencode", "expired")


def test_the_time_is_named_as_lost_where_the_target_assigns_its_own(memadmin, samples, service):
    [source] = samples("memedge")
    for target, lost in (("agent-memory:memory/new", True), ("monok:user", False)):
        plan = memadmin("store", "copy", source, target, "--json").json
        assert ("time" in plan["lostFields"]) is lost


def test_merging_back_and_forth_within_a_kind_doubles_nothing(memadmin):
    for name in "ab":
        Path(name).mkdir()
        Path(name, "notes.md").write_text(f"from {name}")
    for source, target in ("ab", "ba", "ab"):
        copy(memadmin, f"memory-tool:{source}", f"memory-tool:{target}", "--merge").expect(0)
    assert texts_of("memory-tool:a") == texts_of("memory-tool:b") == ["from a", "from b"]


def test_a_plan_names_what_prune_would_delete(memadmin, service):
    gone, _ = service.seed("team", ["gone", "kept"])
    stores = ("agent-memory:memory/team", "agent-memory:memory/new")
    copy(memadmin, *stores).expect(0)
    service.delete("team", gone)
    assert (
        service.id_of("new", "gone") in memadmin("store", "copy", *stores, "--prune").expect(0).out
    )


def test_only_a_database_without_its_tables_is_said_to_hold_other_data(memadmin):
    put("notes", "a=1")
    put("spare", "a=1")
    Path("spare/linked.md").symlink_to("../notes/a.md")
    assert not memadmin("store", "copy", "memory-tool:notes", "memory-tool:spare").expect(0).err
    sqlite("shop.sqlite", "CREATE TABLE orders (item)")
    planned = memadmin("store", "copy", "memory-tool:notes", "memedge:shop.sqlite").expect(0)
    assert "it does hold other data: orders" in planned.err
