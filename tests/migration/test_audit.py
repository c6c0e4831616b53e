from pathlib import Path

import pytest

from memadmin.base.profiles import current_name
from tests.support.manifests import write_manifest
from tests.support.service import notes

AUDIT = ("migrate", "audit", "manifest.csv")


@pytest.mark.parametrize(
    ("rows", "statuses"),
    [
        (["a,one", "b,two", "a,,yes"], "ready ready ready"),
        (["a,one", " a , one"], "ready duplicate"),
        (["a,Team_Memory", "a,team-memory", "a,other"], "blocked blocked ready"),
        (["a,team", "b,team", "a,team"], "blocked blocked blocked"),
        (["a,B", "b,,yes"], "blocked blocked"),
        (["a,team,,notes", "a,team,,mail"], "blocked blocked"),
        (["1.08E+20,team", "a,team"], "blocked blocked"),
        ([",team", "a,team"], "blocked blocked"),
        (["a,team,yes", "b,team", "c,a"], "blocked blocked blocked"),
        (["a,!!!", "b,two"], "blocked ready"),
    ],
)
def test_every_claim_on_a_shared_profile_is_blocked(memadmin, rows, statuses):
    write_manifest(*rows)
    result = memadmin(*AUDIT, "--json").expect(1 if "blocked" in statuses else 0)
    assert [row["status"] for row in result.json["rows"]] == statuses.split()


def test_a_row_has_its_profiles_and_the_audit_makes_no_request(memadmin, service):
    write_manifest("a,Team_Memory")
    [row] = memadmin(*AUDIT, "--json").expect(0).json["rows"]
    assert row == {
        "line": 2,
        "status": "ready",
        "reason": None,
        "ownerSub": "a",
        "application": None,
        "logicalScope": "Team_Memory",
        "sessions": [],
        "sourceProfile": "team-memory",
        "targetProfile": current_name("a", "Team_Memory"),
    }
    assert not service.calls


def test_a_collision_is_shown_as_a_tree(memadmin):
    write_manifest("a,Team_Memory", "b,team-memory")
    assert (
        "team-memory has more than one claim\n"
        "├── line 2: a, scope Team_Memory\n"
        "└── line 3: b, scope team-memory\n"
    ) in memadmin(*AUDIT).expect(1).out


def test_any_change_of_meaning_changes_the_digest(memadmin):
    def digest(*rows, namespace="memory"):
        write_manifest(*rows)
        return memadmin(*AUDIT, "--json", "--namespace", namespace).json["planDigest"]

    digests = [
        digest("a,one"),
        digest("a,one", namespace="other"),
        digest("A,one"),
        digest("a,One"),
        digest("a,one,,app"),
        digest("a,,yes"),
        digest("a,one", "b,two"),
        digest("a,one", "b,one"),
    ]
    assert len(set(digests)) == len(digests)


def test_online_adds_what_listing_shows_and_foretells_the_requests(memadmin, service):
    write_manifest("a,one", "b,two", "c,missing", "d,shared", "e,shared")
    for profile, size in (("one", 3), ("two", 2), ("shared", 1), ("forgotten", 1), ("default", 1)):
        service.seed(profile, notes(size))
    service.seed(current_name("b", "two"), notes(1))
    service.seed(current_name("z", "migrated"), notes(1))

    found = memadmin(*AUDIT, "--online", "--json").expect(1).json

    assert [row["sourceCount"] for row in found["rows"]] == [3, 2, 0, 1, 1]
    assert found["missingSources"] == ["missing"]
    assert found["occupiedTargets"] == [current_name("b", "two")]
    assert found["unclaimedProfiles"] == ["default", "forgotten"]
    assert {call.action for call in service.calls} == {"list", "other"}

    service.calm()
    confirmed = ("--execute", "--confirm-plan", found["planDigest"], "--settle", "0", "--reopen")
    memadmin("migrate", "batch", "manifest.csv", *confirmed, "--skip-blocked").expect(1)
    assert abs(len(service.calls) - found["estimate"]["requests"]) <= 2
    assert "Unclaimed profiles" in memadmin(*AUDIT, "--online").out


def test_profile_list_sorts_names_by_kind(memadmin, service):
    names = {
        "3f2b8c1e-7a4d-4e9b-b6c2-1d5e8f0a9c37": "uuid",
        "default": "default",
        "team": "legacy",
        current_name("a"): "user-bound",
    }
    service.behaviour.page_size = 3
    for name in names:
        service.seed(name, notes(1))
    listed = memadmin("profile", "list", "--json").expect(0).json["profiles"]
    assert {each["name"]: each["kind"] for each in listed} == names
    assert "legacy (1)" in memadmin("profile", "list").expect(0).out


def test_a_manifest_can_come_from_stdin(memadmin):
    write_manifest("a,one")
    memadmin("migrate", "audit", "-", stdin=Path("manifest.csv").read_bytes()).expect(0)


def test_a_scope_that_is_another_listed_owners_personal_name_is_warned_of(memadmin):
    write_manifest("Ops,project", "b,ops", "c,c")
    [warning] = memadmin(*AUDIT, "--json").expect(0).json["warnings"]
    assert warning.startswith("line 3: ops is also the personal profile of Ops")


def test_wide_characters_keep_the_columns_aligned(memadmin):
    write_manifest("a,研究-1", "b,abcd-2")
    _, wide, narrow, *_ = memadmin(*AUDIT).expect(0).out.splitlines()
    assert wide.replace("研究", "abcd").index("user-") == narrow.index("user-")
