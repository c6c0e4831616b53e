"""A shared profile, split by its sessions."""

import json
from pathlib import Path

import pytest

from memadmin.migration import sessions
from tests.support.migrations import migrate, plan, target, undo
from tests.support.service import QUICK

MEMORIES = [("a1", "laptop-1"), ("a2", "laptop-2"), ("g1", "desk"), ("whose", None)]
AUDIT = ("migrate", "audit", "manifest.csv", "--json")
BATCH = ("migrate", "batch", "manifest.csv", "--json", *QUICK)


@pytest.fixture(autouse=True)
def shared(service):
    service.seed("team", MEMORIES)


def write(*rows):
    Path("manifest.csv").write_text("\n".join(["owner_sub,logical_scope,only_sessions", *rows]))


def run_batch(memadmin, *more):
    return memadmin(
        *BATCH, "--execute", "--confirm-plan", memadmin(*AUDIT).json["planDigest"], *more
    )


@pytest.mark.parametrize(
    ("cell", "patterns"),
    [
        ("", ()),
        (" laptop-* ", ("laptop-*",)),
        ("b;a, c|a\nd", ("a", "b", "c", "d")),
        ("my chat", ("my chat",)),
        ("(none); a", ("", "a")),
        ("''", ("",)),
    ],
)
def test_a_cell_of_patterns(cell, patterns):
    assert sessions.from_cell(cell) == patterns


@pytest.mark.parametrize(
    ("patterns", "selected"),
    [
        ((), ["", "a", "A", "ab"]),
        (("a",), ["a"]),
        (("a*", ""), ["", "a", "ab"]),
        (("?",), ["a", "A"]),
    ],
)
def test_which_sessions_patterns_select(patterns, selected):
    assert [each for each in ("", "a", "A", "ab") if sessions.selects(patterns, each)] == selected


def test_each_owner_gets_their_sessions_and_the_rest_stay_unread(memadmin, service):
    write("ada,team,laptop-*", "grace,Team,desk")
    rows = run_batch(memadmin).expect(0).json["rows"]
    assert [(row["copied"], row["unclaimedCount"]) for row in rows] == [(2, 1), (1, 1)]
    copies = service.memories(target("ada")) + service.memories(target("grace", "Team"))
    assert sorted((each["content"], each["sessionId"]) for each in copies) == MEMORIES[:3]
    assert service.count("read") == 3


def test_a_change_in_other_sessions_leaves_a_migration_verified(memadmin, service):
    assert memadmin(*migrate("ada", "--session", "laptop-*")).expect(0).json["unclaimedCount"] == 2
    service.seed("team", [("g2", "desk")])
    memadmin(*migrate("ada", "--session", "laptop-*")).expect(0)
    service.seed("team", [("a3", "laptop-3")])
    memadmin(*migrate("ada", "--session", "laptop-*")).expect(4)


@pytest.mark.parametrize(
    "rows",
    [
        ("ada,team,laptop-*", "grace,team,"),
        ("ada,team,desk;laptop-*", "grace,team,desk"),
        ("ada,team,laptop-1", "ada,team,laptop-2"),
    ],
    ids=["one has no patterns", "the same pattern", "one target in two rows"],
)
def test_rows_that_plainly_collide_are_blocked_offline(memadmin, rows):
    write(*rows)
    assert memadmin(*AUDIT).expect(1).json["counts"]["blocked"] == 2


def test_a_memory_that_two_rows_match_stops_both_even_if_only_one_runs(memadmin, service):
    write("ada,team,laptop-*", "grace,team,*-2")
    offline, online = memadmin(*AUDIT).expect(0).json, memadmin(*AUDIT, "--online").expect(1).json
    assert online["planDigest"] == offline["planDigest"]
    assert all("laptop-2" in row["reason"] for row in online["rows"])
    for only in ((), ("--only", "ada")):
        assert (
            run_batch(memadmin, *only).expect(3).json["rows"][0]["error"]["code"]
            == "sessions-overlap"
        )
    assert not service.count("write")


@pytest.mark.parametrize(
    ("first", "second", "in_plan", "status"),
    [
        (["laptop-*"], ["desk", ""], 0, 0),
        (["laptop-*"], ["*-2"], 0, 3),
        (["laptop-*"], ["laptop-*"], 3, 3),
        (["laptop-*"], [], 3, 3),
        ([], ["desk"], 3, 3),
    ],
)
def test_the_journal_gives_no_memory_to_a_second_owner(memadmin, first, second, in_plan, status):
    first, second = ([word for p in each for word in ("--session", p)] for each in (first, second))
    memadmin(*migrate("ada", *first)).expect(0)
    memadmin(*plan("grace", *second)).expect(in_plan)
    memadmin(*migrate("grace", *second)).expect(status)


def test_patterns_can_be_widened_but_narrowed_only_after_an_undo(memadmin, service):
    memadmin(*migrate("ada", "--session", "laptop-1")).expect(0)
    memadmin(*migrate("ada", "--session", "laptop-*", "--reopen")).expect(0)
    narrower = migrate("ada", "--session", "laptop-2", "--reopen", "--prune")
    assert memadmin(*narrower).expect(3).code == "sessions-narrowed"
    assert (
        memadmin(*undo("ada", "--session", "laptop-1", "--execute")).expect(3).code
        == "other-sessions"
    )
    assert service.contents(target("ada")) == ["a1", "a2"]
    memadmin(*undo("ada", "--execute")).expect(0)
    memadmin(*narrower).expect(0)
    assert service.contents(target("ada")) == ["a2"]


def test_patterns_that_match_nothing_are_refused_with_the_sessions_there_are(memadmin):
    refused = memadmin(*migrate("ada", "--session", "Laptop*")).expect(3)
    assert "matches Laptop*" in refused.err
    assert "laptop-1, laptop-2, desk, (none)" in refused.err


def test_the_digest_is_as_released_without_patterns_and_binds_them_otherwise(memadmin):
    digests = []
    for cell in ("", "desk", "desk;x", '"x, desk"'):
        write(f"ada,team,{cell}")
        digests.append(memadmin(*AUDIT).json["planDigest"])
    Path("manifest.csv").write_text(
        json.dumps([{"owner_sub": "ada", "logical_scope": "team", "only_sessions": ["x", "desk"]}])
    )
    assert digests[0] == "dd69d9ee1458d595ce44d795cfd9f7f3bb69ea19fbcaadde0c8d3174d03eaf95"
    assert len(set(digests)) == 3
    assert digests[2] == digests[3] == memadmin(*AUDIT).json["planDigest"]


def test_a_cell_with_only_separators_does_not_mean_the_whole_profile(memadmin):
    write("ada,team,;")
    memadmin(*AUDIT).expect(1)


def test_a_heading_in_the_singular_still_limits_the_row_and_debris_is_warned_of(memadmin):
    Path("manifest.csv").write_text("owner_sub,logical_scope,Only session\nada,team,'007\n")
    audited = memadmin(*AUDIT).expect(0).json
    assert audited["rows"][0]["sessions"] == ["'007"]
    assert audited["warnings"][0].startswith("line 2: only_sessions")
