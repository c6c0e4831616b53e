"""Copy, restore and diff of whole namespaces."""

import pytest

from memadmin.sandbox.database import Profile
from tests.support.service import QUICK

MEMORY, STAGING = "agent-memory:memory", "agent-memory:staging"
RUN = (*QUICK, "--execute", "--json")


@pytest.fixture
def staging(service):
    """Fills `memory` with three profiles, and gives the size of each profile of `staging`."""
    for name in ("a", "b", "c"):
        service.seed(name, [(f"{name} {number}", f"session-{name}") for number in range(3)])
    database = service.sandbox.database
    database.add_namespace("staging")
    return lambda: [len(database.active(Profile("staging", name))) for name in "abc"]


@pytest.mark.parametrize("command", ["copy", "restore"])
def test_every_profile_goes_to_its_namesake(staging, memadmin, command):
    memadmin("store", "backup", MEMORY, "all.jsonl").expect(0)
    source = MEMORY if command == "copy" else "archive:all.jsonl"
    plan = memadmin("store", command, source, STAGING).expect(0)
    assert "In all 9 0 9 0" in " ".join(plan.out.split())
    assert staging() == [0, 0, 0]
    assert memadmin("store", "diff", source, STAGING, "--json").expect(1).json["same"] is False

    memadmin("store", command, source, f"{STAGING}/b", "--profile", "b", *RUN).expect(0)
    done = memadmin("store", command, source, STAGING, *RUN).expect(0).json
    assert [(each["profile"], each["copied"]) for each in done["profiles"]] == [
        ("a", 3),
        ("b", 0),
        ("c", 3),
    ]
    assert (done["totals"]["copied"], staging()) == (6, [3, 3, 3])
    assert "Every profile matches." in memadmin("store", "diff", source, STAGING).expect(0).out
    memadmin("store", "undo", source, f"{STAGING}/a", "--profile", "a", *RUN).expect(0)
    assert staging() == [0, 3, 3]


def test_one_refused_profile_does_not_stop_the_others(staging, service, memadmin):
    service.sandbox.database.remember(Profile("staging", "b"), "in use", None)
    done = memadmin("store", "copy", MEMORY, STAGING, *RUN).expect(3)
    assert [each["exitStatus"] for each in done.json["profiles"]] == [0, 3, 0]
    assert (done.code, done.json["totals"]["failed"], staging()) == ("unrelated-data", 1, [3, 1, 3])


def test_a_selection_must_match_in_some_profile(staging, memadmin):
    refused = memadmin("store", "copy", MEMORY, STAGING, "--session", "none", *RUN).expect(3)
    assert refused.code == "nothing-selected"
    done = memadmin("store", "copy", MEMORY, STAGING, "--session", "*-b", *RUN).expect(0)
    assert (done.json["totals"]["skipped"], staging()) == (2, [0, 3, 0])


def test_a_profile_that_only_the_second_side_has_is_a_difference(staging, service, memadmin):
    memadmin("store", "backup", MEMORY, "all.jsonl").expect(0)
    service.seed("d", ["new"])
    found = memadmin("store", "diff", "archive:all.jsonl", MEMORY, "--json").expect(1).json
    assert [each["onlyInBCount"] for each in found["profiles"]] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (("copy", MEMORY, "memory-tool:new"), 2, "bad-address"),
        (("copy", f"{MEMORY}/a", STAGING), 2, "bad-address"),
        (("diff", f"{MEMORY}/a", STAGING), 2, "bad-address"),
        (("copy", MEMORY, MEMORY), 3, "same-store"),
        (("copy", MEMORY, "agent-memory:stagign"), 1, "no-such-namespace"),
        (("copy", MEMORY, STAGING, "--save-plan", "plan.json"), 2, "usage"),
    ],
)
def test_sides_that_do_not_go_together_are_refused(staging, memadmin, arguments, status, code):
    assert memadmin("store", *arguments, "--json").expect(status).code == code
