"""Copy, restore and diff of whole namespaces."""

from pathlib import Path

import pytest

from memadmin.sandbox.database import Profile
from tests.support.migrations import kill_at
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
    memadmin("store", "copy", MEMORY, STAGING).expect(3)  # a plan writes nothing
    done = memadmin("store", "copy", MEMORY, STAGING, *RUN).expect(1)
    assert "This run wrote to 2 profiles" in done.err
    assert [each["exitStatus"] for each in done.json["profiles"]] == [0, 3, 0]
    assert (done.code, done.json["totals"]["failed"], staging()) == ("unrelated-data", 1, [3, 1, 3])
    memadmin("store", "copy", MEMORY, STAGING, *RUN).expect(3)  # nothing is left to write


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
        (("copy", MEMORY, STAGING, "--overwrite", "--backup", "old.jsonl"), 2, "usage"),
    ],
)
def test_sides_that_do_not_go_together_are_refused(staging, memadmin, arguments, status, code):
    assert memadmin("store", *arguments, "--json").expect(status).code == code


def save_plan(memadmin, command="copy", source=MEMORY, *options):
    saving = ("store", command, source, STAGING, *options, *QUICK, "--save-plan", "plan.json")
    return memadmin(*saving, "--json").expect(0).json["savedPlanDigest"]


APPLY = ("plan", "apply", "plan.json", "--execute", "--json")


@pytest.mark.parametrize("command", ["copy", "sync", "restore"])
def test_one_saved_plan_covers_every_profile(staging, memadmin, command):
    memadmin("store", "backup", MEMORY, "all.jsonl").expect(0)
    digest = save_plan(memadmin, command, "all.jsonl" if command == "restore" else MEMORY)
    shown = memadmin("plan", "show", "plan.json").expect(0).out
    assert all(f"{STAGING}/{name}" in shown for name in "abc")
    assert "at most 9 records to write" in shown
    assert shown.count("Account") == 1
    memadmin("plan", "apply", "plan.json").expect(0)
    assert staging() == [0, 0, 0]
    for _ in ("first", "again"):
        done = memadmin(*APPLY, "--confirm-plan", digest).expect(0)
        assert (done.json["savedPlanDigest"], staging()) == (digest, [3, 3, 3])


def empty_c(service):
    for number in range(3):
        service.delete("c", service.id_of("c", f"c {number}"))


@pytest.mark.parametrize("selection", [(), ("--session", "session-*")])
@pytest.mark.parametrize(
    ("change", "drift"),
    [
        (lambda service: service.seed("c", [("new", "session-c")]), "in c, the source has gained"),
        (lambda service: service.seed("d", [("new", "session-d")]), "in d, the source has gained"),
        (empty_c, "the source has lost"),
        (
            lambda service: service.sandbox.database.delete_profile(Profile("memory", "c")),
            "the source has lost",
        ),
        (
            lambda service: service.sandbox.database.remember(Profile("staging", "c"), "x", None),
            "in c, the target has gained",
        ),
    ],
)
def test_drift_in_one_profile_stops_all(staging, service, memadmin, selection, change, drift):
    save_plan(memadmin, "copy", MEMORY, *selection)
    change(service)
    refused = memadmin(*APPLY).expect(3)
    assert (refused.code, staging()[:2]) == ("plan-drift", [0, 0])
    assert drift in refused.json["error"]["message"]


def test_a_planned_profile_is_not_skipped_when_nothing_is_selected(staging, service, memadmin):
    service.seed("c", [("stays", "other")])
    save_plan(memadmin, "copy", MEMORY, "--session", "session-*")
    empty_c(service)
    assert (memadmin(*APPLY).expect(3).code, staging()) == ("plan-drift", [0, 0, 0])


def test_allow_new_copies_a_new_profile(staging, service, memadmin):
    save_plan(memadmin)
    service.seed("d", ["new"])
    assert memadmin(*APPLY, "--allow-new").expect(0).json["totals"]["copied"] == 10


def test_a_saved_plan_skips_what_the_selection_skips(staging, memadmin):
    save_plan(memadmin, "copy", MEMORY, "--session", "*-b")
    assert (memadmin(*APPLY).expect(0).json["totals"]["skipped"], staging()) == (2, [0, 3, 0])


def test_no_plan_is_saved_if_a_profile_would_be_refused(staging, service, memadmin):
    service.sandbox.database.remember(Profile("staging", "b"), "in use", None)
    memadmin("store", "copy", MEMORY, STAGING, "--save-plan", "plan.json").expect(3)
    assert not Path("plan.json").exists()


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_a_killed_plan_resumes(staging, service, memadmin, command):
    save_plan(memadmin, command)
    kill_at(service, APPLY, "write", after=4)
    memadmin(*APPLY).expect(0)
    assert staging() == [3, 3, 3]


def test_a_sync_names_a_profile_that_has_left_the_source(staging, service, memadmin):
    sync = ("store", "sync", MEMORY, STAGING, "--delete", *RUN)
    assert "no longer has" not in memadmin(*sync).expect(0).err
    service.sandbox.database.delete_profile(Profile("memory", "c"))
    assert "1 profile from an earlier sync: c." in " ".join(memadmin(*sync).expect(0).err.split())
    assert staging() == [3, 3, 3]
    memadmin("store", "undo", f"{MEMORY}/c", f"{STAGING}/c", "--delete-last-copies", *RUN).expect(0)
    assert "no longer has" not in memadmin(*sync).expect(0).err
    assert staging() == [3, 3, 0]
