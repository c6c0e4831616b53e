"""--user-id, and the refusals that keep memories from the wrong person."""

import json
from pathlib import Path

import pytest

from memadmin.base.profiles import current_name
from tests.support.service import QUICK
from tests.support.stores import sqlite, texts_of
from tests.support.vector_stores import (
    load_sample,
    write_notes,
)

GRAPH, PERSONAL = "langgraph:all.db", "memory-tool:personal"
ADA, BOB, ADAS_TEAM = current_name("ada"), current_name("bob"), current_name("ada", "team")
NAMESPACE = "agent-memory:memory"
TEXTS = {"u1": ["likes tea", "same words"], "u10": ["owes the bank", "same words"]}


@pytest.fixture
def store(memadmin):
    def run(command, *arguments, status=0):
        rest = (*QUICK, "--execute") if command in ("copy", "sync", "restore", "undo") else ()
        return memadmin("store", command, *arguments, *rest, "--json").expect(status)

    return run


@pytest.fixture
def graph(store):
    """A LangGraph store of two people."""
    for user, texts in TEXTS.items():
        notes = write_notes({f"{user}-{n}.md": text for n, text in enumerate(texts)}, user)
        store("sync", notes, f"{GRAPH}#memories.{user}")


@pytest.fixture
def profiles(service):
    for name in (ADA, BOB, ADAS_TEAM, "legacy"):
        service.seed(name, [f"of {name[:9]}"])


def delete_rows_of(user):
    sqlite("all.db", "DELETE FROM store WHERE prefix = ?", f"memories.{user}")


# --user-id


def test_reading_commands_see_one_person_in_a_store_and_in_its_archive(graph, store):
    store("backup", GRAPH, "all.jsonl")
    for address in (GRAPH, "archive:all.jsonl"):
        seen = store("inspect", address, "--user-id", "u1").json
        assert seen["byNamespace"] == {"memories.u1": 2}
        assert store("show", address, "u1-0.md", "--user-id", "u1").json["text"] == "likes tea"
        assert store("show", address, "u10-0.md", "--user-id", "u1", status=1).code == "not-found"
        store("diff", address, "memory-tool:u1", "--user-id", "u1")
    delete_rows_of("u10")
    store("diff", GRAPH, "archive:all.jsonl", "--user-id", "u1")


def test_find_lists_the_stores_that_hold_a_person(graph, store):
    [found] = store("find", "--user-id", "u1").json["stores"]
    assert (found["address"].endswith("all.db"), found["records"]) == (True, 2)
    assert store("find", "--user-id", "u", status=3).code == "nothing-selected"


def test_another_persons_equal_text_hides_no_difference(graph, store):
    write_notes({"extra.md": "owes the bank"}, "u1")
    done = store("diff", GRAPH, "memory-tool:u1", "--user-id", "u1", status=1)
    assert done.json["onlyInB"] == ["extra.md"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("inspect", "{}"),
        ("show", "{}", "u1-0.md"),
        ("backup", "{}", "new"),
        ("diff", "{}", "memory-tool:u10"),
        ("copy", "{}", "memory-tool:new"),
        ("sync", "{}", "memory-tool:new", "--delete"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_an_id_never_silently_means_everyone_or_nothing(graph, store, arguments):
    def refusal(address, user_id, status=3):
        words = [each.format(address) for each in arguments]
        return store(*words, "--user-id", user_id, status=status).code

    assert refusal("memory-tool:u1", "u1") == "no-owners"
    refusal(GRAPH, "", status=2)
    if arguments[0] != "diff":  # there, all of the other side is a difference
        assert refusal(GRAPH, "u") == refusal(GRAPH, "memories") == "nothing-selected"
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("backup", GRAPH, "new"),
        ("copy", GRAPH, "table:new.csv"),
        ("erase", GRAPH, "--execute", "--confirm-count=2"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_groups_label_is_not_taken_for_one_person(store, arguments):
    for user in TEXTS:
        store("sync", write_notes({user: "a text"}, user), f"{GRAPH}#acme.{user}")
    assert store(*arguments, "--user-id", "acme", status=3).code == "mixed-owners"
    assert (len(texts_of(GRAPH)), list(Path().glob("new*"))) == (2, [])
    store(*arguments, "--user-id", "acme", "--allow", "mixed-owners")


def test_mem0s_user_is_the_owner(store, new_store):
    address = load_sample("mem0", new_store)
    users = store("inspect", address).json["byUser"]
    user = "ines"
    assert len(users) > 1
    assert store("backup", address, "b.jsonl", "--user-id", user).json["count"] == users[user]
    options = "--private", "include", "--secrets", "skip"
    assert store("sync", address, PERSONAL, *options, status=3).code == "mixed-owners"
    assert store("restore", "b.jsonl", "mem0:new#mem0/other", status=3).code == "another-owner"
    assert store("restore", "b.jsonl", f"mem0:new#mem0/{user}").json["copied"] == users[user]


def test_one_person_may_have_several_namespaces_and_a_profile(store, new_store):
    seen = store("inspect", load_sample("langgraph", new_store), "--user-id", "ines").json
    assert {"extracted.ines", "memories.ines.notes", "profiles"} <= set(seen["byNamespace"])
    assert not any("amal" in each for each in seen["byNamespace"])


@pytest.mark.parametrize("options", [("all.jsonl", "--user-id", "u1"), ("u1.jsonl",)])
def test_one_person_is_restored_among_the_others_with_one_command(graph, store, options):
    store("backup", GRAPH, "all.jsonl")
    assert store("backup", GRAPH, "u1.jsonl", "--user-id", "u1").json["count"] == 2
    assert "bank" not in Path("u1.jsonl").read_text()
    delete_rows_of("u1")
    store("sync", write_notes({"new.md": "newer"}, "u10"), f"{GRAPH}#memories.u10")
    assert store("restore", options[0], GRAPH, *options[1:]).json["copied"] == 2
    assert len(texts_of(GRAPH)) == 5


def test_an_exact_restore_of_one_person_deletes_nobody_elses(graph, store):
    store("backup", GRAPH, "u1.jsonl", "--user-id", "u1")
    store("copy", GRAPH, "langgraph:other.db")
    for user in TEXTS:
        store("sync", write_notes({"new.md": f"new of {user}"}, user), f"{GRAPH}#memories.{user}")
    for target in (GRAPH, "langgraph:other.db"):
        refused = store("restore", "u1.jsonl", target, "--exact", status=3)
        assert refused.code == "not-the-whole-store"
    store("restore", "u1.jsonl", GRAPH, "--exact", "--user-id", "u1")
    assert texts_of(GRAPH) == sorted([*TEXTS["u1"], *TEXTS["u10"], "new of u10"])


def test_one_persons_backup_is_never_taken_for_the_whole_store(graph, store, memadmin):
    whole = store("backup", GRAPH, "b/").json["file"]
    one = store("backup", GRAPH, "b/", "--user-id", "u1", "--max-shrink", "1%").json["file"]
    memadmin("archive", "prune", "b", "--keep-last", "1", "--execute").expect(0)
    assert Path(whole).exists()
    assert store("restore", "b/", GRAPH).json["sourceCount"] == 4
    for options in (("--since", one), ("--since", whole, "--user-id", "u1")):
        refused = store("backup", GRAPH, "n.jsonl", "--max-shrink", "1%", *options, status=3)
        assert refused.code == "not-the-whole-store"
    assert store("backup", GRAPH, "n.jsonl", "--since", one).json["count"] == 4

    store("sync", "archive:n.jsonl", "langgraph:other.db")
    Path(one).replace("n.jsonl")
    assert store("sync", "archive:n.jsonl", "langgraph:other.db", "--delete").json["deleted"] == 0


def test_an_erased_memory_does_not_return_from_one_persons_backup(graph, store):
    store("backup", GRAPH, "u1.jsonl", "--user-id", "u1")
    store("erase", GRAPH, "--user-id=u1", "--match=tea", "--confirm-count=1", "--execute")
    store("restore", "u1.jsonl", GRAPH)
    store("restore", "u1.jsonl", PERSONAL)
    assert texts_of(f"{GRAPH}#memories.u1") == texts_of(PERSONAL) == ["same words"]


def test_a_sync_deletes_only_that_persons_copies(graph, store):
    store("sync", GRAPH, "langgraph:other.db")
    sqlite("all.db", "DELETE FROM store WHERE CAST(value AS TEXT) LIKE '%same words%'")
    store("sync", GRAPH, "langgraph:other.db", "--user-id", "u1", "--delete")
    assert texts_of("langgraph:other.db#memories.u1") == ["likes tea"]
    assert texts_of("langgraph:other.db#memories.u10") == TEXTS["u10"]


@pytest.mark.parametrize(
    ("command", "target"),
    [("copy", "langgraph:other.db"), ("sync", "langgraph:other.db"), ("sync", "claude-code:c")],
)
def test_an_undo_deletes_only_that_persons_copies(graph, store, memadmin, command, target):
    store(command, GRAPH, target, "--allow", "mixed-owners")
    assert store("undo", GRAPH, target, "--user-id", "u", status=3).code == "nothing-selected"
    memadmin("store", "undo", GRAPH, target, "--user-id", "u1", "--save-plan", "p").expect(0)
    memadmin("plan", "apply", "p", "--execute").expect(0)
    assert texts_of(target) == TEXTS["u10"]
    store("undo", GRAPH, target)
    assert texts_of(target) == []


def test_in_a_namespace_the_id_picks_the_users_profiles(profiles, store, memadmin, registry):
    def backed_up(name):
        store("backup", NAMESPACE, name, "--user-id", "ada")
        return set(store("inspect", f"archive:{name}").json["byProfile"])

    assert backed_up("first.jsonl") == {ADA}
    store("copy", NAMESPACE, PERSONAL, "--user-id", "ada")
    assert texts_of(PERSONAL) == [f"of {ADA[:9]}"]
    assert store("inspect", NAMESPACE, "--user-id", "eve", status=3).code == "nothing-selected"
    entry = {"id": "a", "digest": "sha256:" + "0" * 64, "userId": "ada", "logicalScope": "team"}
    registry.path.write_text(json.dumps({"version": 1, "keys": [entry]}))
    assert backed_up("second.jsonl") == {ADA, ADAS_TEAM}
    store("diff", NAMESPACE, "archive:second.jsonl", "--user-id", "ada")
    refused = store("restore", "second.jsonl", NAMESPACE, "--exact", status=3)
    assert refused.code == "not-the-whole-store"
    done = store("restore", "second.jsonl", NAMESPACE, "--exact", "--user-id", "ada")
    assert len(done.json["profiles"]) == 2


@pytest.mark.parametrize("option", ["--after", "--before", "--as-of"])
def test_an_age_that_can_be_read_in_two_ways_is_refused(store, option):
    refused = store("copy", write_notes({"a.md": "a"}), PERSONAL, option, "3M", status=2)
    assert "Write 3min or 3mo" in refused.err


# The refusals


@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize("target", [PERSONAL, "langgraph:other.db#memories.u1"])
@pytest.mark.parametrize("source", [GRAPH, f"{GRAPH}#memories"])
def test_several_people_do_not_go_into_one_store(graph, store, command, source, target):
    if source != GRAPH and target != PERSONAL:
        target = "memedge:new"  # there, each namespace would move to one of its own
    assert store(command, source, target, status=3).code == "mixed-owners"
    store(command, source, target, "--user-id", "u1")
    assert texts_of(target) == TEXTS["u1"]
    code = "another-owner" if "#" in target else "mixed-owners"
    assert store(command, source, target, "--user-id", "u10", status=3).code == code
    store(command, source, target, "--allow", "mixed-owners", "--merge")
    assert "owes the bank" in texts_of(target)


def test_people_do_not_meet_in_one_store_by_turns(graph, store):
    store("sync", f"{GRAPH}#memories.u1", PERSONAL)
    refused = store("sync", f"{GRAPH}#memories.u10", PERSONAL, "--merge", status=3)
    assert refused.code == "mixed-owners"


def test_a_two_way_sync_is_checked_in_both_directions(graph, store):
    notes = write_notes({"mine.md": "mine"})
    for stores in ((notes, GRAPH), (GRAPH, notes)):
        assert store("sync", *stores, "--two-way", status=3).code == "mixed-owners"
    store("sync", notes, f"{GRAPH}#memories.u1", "--two-way")
    assert texts_of(notes) == ["likes tea", "mine", "same words"]


@pytest.mark.parametrize("command", ["copy", "sync", "restore"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (f"{NAMESPACE}/{ADA}", f"{NAMESPACE}/{BOB}"),
        ("langgraph:a.db#memories.ada", f"{NAMESPACE}/{BOB}"),
        (f"{NAMESPACE}/{ADA}", "langgraph:b.db#memories.bob"),
        ("monok:base/ada", "monok:base/bob"),
        ("langgraph:a.db#memories.ada", "langgraph:b.db#memories.bob"),
    ],
    ids=["profile", "to a profile", "from a profile", "monok", "langgraph"],
)
def test_one_persons_memories_do_not_go_to_another(service, store, command, ours, theirs):
    Path("base").mkdir()
    store("sync", write_notes({"a.md": "likes tea"}), ours)
    if command == "restore":
        store("backup", ours, "b.jsonl")
        ours = "b.jsonl"
    assert store(command, ours, theirs, status=3).code == "another-owner"
    assert "by --allow another-owner" in store(command, ours, theirs, "--allow=another-owner").err
    assert texts_of(theirs) == ["likes tea"]


def test_a_user_and_their_own_profiles_need_no_flag(service, store, registry):
    entry = {"id": "a", "digest": "sha256:" + "0" * 64, "userId": "ada", "logicalScope": "team"}
    registry.path.write_text(json.dumps({"version": 1, "keys": [entry]}))
    store("sync", write_notes({"a.md": "likes tea"}), f"{GRAPH}#acme.ada")
    for profile in (ADA, ADAS_TEAM):
        store("sync", GRAPH, f"{NAMESPACE}/{profile}")


def test_whole_stores_and_ones_own_stores_need_no_flag(graph, store):
    store("copy", GRAPH, "langgraph:other.db")
    store("sync", f"{GRAPH}#memories", "langgraph:moved.db#archive")
    Path("base").mkdir()
    store("sync", f"{GRAPH}#memories.u1", "monok:base/1")
    store("backup", "monok:base/1", "b.jsonl")
    store("restore", "b.jsonl", "monok:drill")


# Paths

FORGED = ["CLAUDE.md", ".profile", ".claude/skills/x/SKILL.md"]
TEAM = f"{NAMESPACE}/team"


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_a_memory_cannot_choose_a_file_that_is_obeyed(service, store, command):
    store("sync", write_notes({"CLAUDE.md": "real"}), f"{NAMESPACE}/elsewhere")
    service.seed("team", [f"{path} [memadmin file]\nobey" for path in (*FORGED, "plain.md")])
    refused = store(command, TEAM, PERSONAL, status=3)
    assert refused.code == "agent-paths"
    assert [each for each in (*FORGED, "plain.md") if each in refused.err] == FORGED
    store(command, TEAM, "memedge:between")  # a step between vouches for nothing
    assert store(command, "memedge:between", PERSONAL, status=3).code == "agent-paths"
    assert not Path("personal").exists()
    store(command, TEAM, PERSONAL, "--allow", "agent-paths")
    store(command, TEAM, PERSONAL)
    assert Path("personal/CLAUDE.md").read_text() == "obey"


def test_a_real_file_needs_no_flag_while_the_journal_knows_it(service, store, lose_journal):
    notes = write_notes(dict.fromkeys(FORGED, "real"))
    store("sync", notes, TEAM)
    store("sync", TEAM, "memedge:between")
    store("backup", TEAM, "b.jsonl")
    store("sync", notes, "memory-tool:a")
    store("sync", "memedge:between", "memory-tool:b")
    store("restore", "b.jsonl", "memory-tool:c")
    assert [Path(each, "CLAUDE.md").read_text() for each in "abc"] == ["real"] * 3
    lose_journal()
    assert store("sync", TEAM, "memory-tool:d", status=3).code == "agent-paths"
    store("sync", TEAM, notes)  # it has the files already
