"""Syncing with a store that assigns ids, hides older facts and can lose a reply."""

import itertools
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.sandbox.calls import Answer
from memadmin.transfer.by_origin import reading
from tests.support.commands import fork, kill
from tests.support.folders import counts, held, put
from tests.support.registries import entry, secret_of, text_of
from tests.support.service import QUICK

PROFILE = "agent-memory:memory/team"
SYNC = ("store", "sync", "memory-tool:notes", PROFILE, "--execute", "--json", *QUICK)


def bodies(service, profile="team"):
    """Each memory's text, without the first line that a copy has."""
    return sorted(each.partition("]\n")[2] or each for each in service.contents(profile))


def copy_of(service, name):
    return next(each["id"] for each in service.memories("team") if each["content"].startswith(name))


def test_an_unchanged_rerun_costs_listings_only_in_both_directions(memadmin, service):
    service.seed("team", [("own", "desk")])
    put("notes", "a=1 b=2")
    back = ("store", "sync", PROFILE, "memory-tool:back", *SYNC[4:])
    for command in ((*SYNC, "--merge"), back):
        memadmin(*command).expect(0)
        service.calm()
        memadmin(*command).expect(0)
        assert {call.action for call in service.calls} == {"list"}

    put("notes", "a=1 b=2 c=3")
    service.calm()
    memadmin(*SYNC).expect(0)
    assert (service.count("read"), service.count("write")) == (0, 1)


def test_the_old_copy_stays_if_its_replacement_is_rejected(memadmin, service):
    put("notes", "a=old b=other")
    memadmin(*SYNC).expect(0)
    put("notes", "a=new")
    service.on("write", lambda _: Answer(400, {"success": False}))
    failed = memadmin(*SYNC, "--delete").expect(1)
    assert (failed.json["unfinished"], counts(failed)) == (2, "")
    assert bodies(service) == ["old", "other"]
    assert counts(memadmin(*SYNC, "--delete").expect(0)) == "updated 1, deleted 1"
    assert bodies(service) == ["new"]


def test_the_owners_deletion_stands_until_the_source_changes(memadmin, service):
    put("notes", "a=1 b=1")
    memadmin(*SYNC).expect(0)
    service.delete("team", copy_of(service, "a.md"))
    assert memadmin(*SYNC).expect(0).json["changedInTarget"] == ["a.md"]
    put("notes", "a=2 b=1")
    assert memadmin(*SYNC).expect(3).code == "conflicts"
    assert bodies(service) == ["1"]


def test_a_long_file_is_one_memory_and_loses_no_part_when_it_shrinks(memadmin, service):
    Path("notes").mkdir()
    long = Path("notes/long.md")
    long.write_text("".join(f"# Part {number}\n\n{'word ' * 4000}\n\n" for number in range(4)))
    assert counts(memadmin(*SYNC).expect(0)) == "created 1"
    parts = len(service.contents("team"))
    assert parts > 1

    back = ("store", "sync", PROFILE, "memory-tool:back", *SYNC[4:], "--delete")
    memadmin(*back).expect(0)
    assert Path("back/long.md").read_text() == long.read_text()
    service.delete("team", copy_of(service, "long.md"))
    assert memadmin(*back).expect(3).code == "unfit-records"
    assert Path("back/long.md").read_text() == long.read_text()

    long.write_text("short")
    memadmin(*SYNC, "--on-conflict", "source", "--backup", "saved.jsonl").expect(0)
    assert bodies(service) == ["short"]
    assert counts(memadmin(*back).expect(0)) == "updated 1"


def test_between_profiles_the_newest_fact_ends_on_top_and_the_owners_above_it(memadmin, service):
    command = ("store", "sync", "agent-memory:memory/old", PROFILE, *SYNC[4:], "--delete")
    first, _ = service.seed("old", ["[fact:x] first", "[fact:y] theirs"])
    memadmin(*command).expect(0)
    service.remember("team", "[fact:y] the owner's")
    assert len(memadmin(*command).expect(0).json["changedInTarget"]) == 1

    service.seed("old", ["[fact:x] second"])
    assert memadmin(*command).expect(4).code == "superseded"
    memadmin(*command, "--accept-superseded").expect(0)
    assert service.contents("team") == ["[fact:x] second", "[fact:y] the owner's"]

    service.delete("old", service.id_of("old", "[fact:x] second"))
    memadmin(*command).expect(0)
    assert service.contents("team") == ["[fact:x] first", "[fact:y] the owner's"]
    assert first in memadmin("journal", "show", "--json").json["idMap"]


def test_an_adopted_fact_does_not_outrank_a_newer_one(memadmin, service, lose_journal):
    command = ("store", "sync", "agent-memory:memory/old", PROFILE, *SYNC[4:])
    service.seed("old", ["[fact:x] first"])
    memadmin(*command).expect(0)
    lose_journal()
    service.seed("old", ["[fact:x] second"])
    memadmin(*command, "--accept-superseded").expect(0)
    assert service.contents("team") == ["[fact:x] second"]


def test_two_memories_that_share_a_copy_keep_it_while_one_is_left(memadmin, service):
    command = ("store", "sync", "agent-memory:memory/old", PROFILE, *SYNC[4:], "--delete")
    one, _ = service.seed("old", ["twice", "twice"])
    memadmin(*command).expect(0)
    service.delete("old", one)
    memadmin(*command).expect(0)
    assert service.contents("team") == ["twice"]


def test_two_entries_with_one_path_are_a_conflict_until_one_is_gone(memadmin, service):
    command = ("store", "sync", PROFILE, "memory-tool:back", *SYNC[4:])
    service.seed("team", ["a.md [memadmin file]\nolder"])
    memadmin(*command).expect(0)
    service.seed("team", ["a.md [memadmin file]\nnewer"])
    [conflict] = memadmin(*command).expect(3).json["conflicts"]
    assert (len(conflict["sourceIds"]), held("back")) == (2, "a=older")
    memadmin(*command, "--on-conflict", "source", "--backup", "saved.jsonl").expect(3)

    service.delete("team", service.id_of("team", "a.md [memadmin file]\nolder"))
    memadmin(*command).expect(0)
    assert held("back") == "a=newer"


def test_a_whole_namespace_is_synced_profile_by_profile(memadmin, service):
    service.seed("one", ["a", "b"])
    service.seed("two", ["c"])
    memadmin("store", "backup", "agent-memory:memory", "all.jsonl", *QUICK[2:]).expect(0)
    service.delete("one", service.id_of("one", "a"))
    command = ("store", "sync", "archive:all.jsonl", "agent-memory:memory", *SYNC[4:])
    totals = memadmin(*command).expect(0).json["totals"]
    assert (totals["created"], totals["unchanged"]) == (1, 2)
    assert service.contents("one") == ["a", "b"]


def test_a_sync_that_is_killed_at_any_moment_converges(memadmin, service):
    profiles = (f"profile-{number}" for number in itertools.count())
    versions = st.dictionaries(st.sampled_from("abcd"), st.sampled_from("123"), min_size=1)
    kills = st.tuples(st.sampled_from(["list", "write", "write", "delete"]), st.integers(0, 2))
    runs = st.tuples(versions, kills, st.none() | st.integers(0, 2))

    @settings(max_examples=int(os.environ.get("SCHEDULES", "20")) // 5)
    @given(st.lists(runs, min_size=2, max_size=3))
    def check(schedule):
        profile = next(profiles)
        source = f"memory-tool:{Path(profile).resolve()}"
        command = ("store", "sync", source, f"agent-memory:memory/{profile}", *SYNC[4:], "--delete")
        command += ("--max-delete", "4")
        for notes, (action, after), lost_reply in schedule:
            put(profile, " ".join(f"{name}={name}{version}" for name, version in notes.items()))
            if lost_reply is not None:
                service.on("write", "lost-reply", after=lost_reply)
            process = fork(*command)
            service.on(action, lambda _, process=process: kill(process), after=after)
            process.start()
            process.join(60)
            assert process.exitcode in (0, -signal.SIGKILL)
            service.calm()
        memadmin(*command).expect(0)
        assert bodies(service, profile) == sorted(name + each for name, each in notes.items())

    check()


def test_an_update_through_the_worker_needs_the_right_to_delete(memadmin, sandbox, monkeypatch):
    key = entry("writer", logicalScope="team", permissions=["read", "write"])
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text_of(key))
    monkeypatch.setenv("MEMORY_PAT", secret_of("writer"))
    command = (*SYNC[:3], f"worker:{sandbox.url}", *SYNC[4:])
    put("notes", "a=1")
    memadmin(*command).expect(0)
    put("notes", "a=2")
    assert memadmin(*command).expect(3).code == "missing-permission"


def test_a_memory_that_has_lost_a_part_keeps_its_copy(memadmin, service):
    put("notes", f"long={'x' * 40_000} short=1")
    memadmin(*SYNC).expect(0)
    back = ("store", "sync", PROFILE, "memory-tool:back", *SYNC[4:], "--delete", "--skip-unfit")
    memadmin(*back).expect(0)
    service.delete("team", copy_of(service, "long.md"))
    assert counts(memadmin(*back).expect(0)) == "unchanged 1"
    assert held("back") == held("notes")


@pytest.mark.parametrize("target", [PROFILE, "memedge:target"])
def test_what_does_not_fit_in_memory_is_read_again_to_be_written(
    memadmin, service, monkeypatch, target
):
    monkeypatch.setattr(reading, "KEPT_BYTES", 35_000)
    put("notes", f"a=1 long={'x' * 70_000} y=2 z=3")
    memadmin(*SYNC[:3], target, *SYNC[4:]).expect(0)
    memadmin("store", "sync", target, "memory-tool:back", *SYNC[4:]).expect(0)
    assert held("back") == held("notes")
