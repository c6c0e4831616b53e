import pytest

from memadmin.base.profiles import current_name
from memadmin.sandbox.calls import Answer
from tests.support.commands import vectors
from tests.support.service import MIGRATE, PLAN, QUICK, SOURCE, TARGET, notes


@pytest.mark.parametrize("case", vectors("legacy-plans"))
def test_plans_agree_with_the_reference_tool(memadmin, case):
    scope = case["logicalScope"]
    which = ["--personal"] if scope is None else [f"--logical-scope={scope}"]
    result = memadmin("migrate", "legacy-scope", "--owner-sub", case["ownerSub"], *which, "--json")
    if "refused" in case:
        assert result.expect(3).code == case["refused"]
    else:
        plan = result.expect(0).json
        assert plan["sourceProfile"] == case["sourceProfile"]
        assert plan["targetProfile"] == case["targetProfile"]
        assert plan["profileKind"] == ("personal" if scope is None else "scoped")


def test_a_plan_makes_no_request_and_writes_nothing(memadmin, service, tmp_path):
    plan = memadmin(*PLAN).expect(0).json
    assert (plan["mode"], plan["namespace"]) == ("plan-only", "memory")
    assert plan["apiHost"] in service.sandbox.url
    assert not service.calls
    assert not (tmp_path / "state").exists()


def test_a_name_cut_after_a_hyphen_is_planned_with_a_warning(memadmin):
    scope = "a" * 99 + " b"
    result = memadmin(*PLAN[:4], "--logical-scope", scope, "--json").expect(0)
    assert result.json["sourceProfile"] == "a" * 99 + "-"
    assert "Cloudflare rejects" in result.err


@pytest.mark.parametrize("which", [[], ["--personal", "--logical-scope", "team"]])
def test_exactly_one_of_scope_and_personal_is_needed(memadmin, which):
    memadmin("migrate", "legacy-scope", "--owner-sub", "ada", *which).expect(2)


def test_each_distinct_pair_is_copied_once_and_the_source_only_read(memadmin, service):
    pairs = [("tea", None), ("tea", "s1"), (" odd\r\n\tspace\u2028 ", "s2"), ("温室 🌱", None)]
    service.seed(SOURCE, [*pairs, pairs[0]])
    before = service.memories(SOURCE)

    done = memadmin(*MIGRATE).expect(0).json

    expected = {"mode": "copy-only", "sourceCount": 5, "uniqueSourceCount": 4, "copied": 4}
    assert done | expected | {"alreadyPresent": 1, "verified": True, "outcome": "verified"} == done
    copies = [(memory["content"], memory["sessionId"]) for memory in service.memories(TARGET)]
    assert sorted(copies, key=repr) == sorted(pairs, key=repr)
    assert service.memories(SOURCE) == before
    assert {call.method for call in service.calls if f"/{SOURCE}/" in call.path} == {"GET"}


def test_an_application_has_a_target_of_its_own(memadmin, service):
    service.seed(SOURCE, notes(2))
    memadmin(*MIGRATE, "--application", "notes").expect(0)
    assert service.contents(current_name("ada", "team", "notes")) == notes(2)
    assert not service.contents(TARGET)


@pytest.mark.parametrize("confirmation", [[], ["--confirm-exclusive-owner", "Ada"]])
def test_nothing_is_read_without_the_owners_confirmation(memadmin, service, confirmation):
    service.seed(SOURCE, notes(1))
    assert memadmin(*PLAN, "--execute", *confirmation).expect(3).code == "not-confirmed"
    assert not service.calls


def test_the_confirmation_is_trimmed(memadmin, service):
    service.seed(SOURCE, notes(1))
    memadmin(*PLAN, "--execute", "--confirm-exclusive-owner", " ada\ufeff", *QUICK).expect(0)


@pytest.mark.parametrize("unknown_profile_404", [False, True])
def test_an_empty_source_is_refused(memadmin, service, unknown_profile_404):
    service.behaviour.unknown_profile_404 = unknown_profile_404
    assert memadmin(*MIGRATE).expect(3).code == "empty-source"


def test_unrelated_data_is_refused_before_the_first_write(memadmin, service):
    service.seed(SOURCE, notes(3))
    [stranger] = service.seed(TARGET, [(notes(2)[1], "another session")])
    result = memadmin(*MIGRATE).expect(3)
    assert (result.code, result.json["unrelated"]) == ("unrelated-data", [stranger])
    assert not service.count("write")


def test_the_reference_tools_unfinished_copy_is_completed(memadmin, service):
    service.seed(SOURCE, notes(5))
    service.seed(TARGET, notes(2))
    done = memadmin(*MIGRATE, "--reopen").expect(0).json
    assert (done["copied"], done["alreadyPresent"]) == (3, 2)
    assert service.contents(TARGET) == notes(5)


@pytest.mark.parametrize(
    ("variables", "more", "code", "named"),
    [
        ({}, ["--namespace", "memroy"], "no-such-namespace", "memroy"),
        ({"CLOUDFLARE_API_TOKEN": "stale"}, [], "unauthorized", "401"),
        ({"CLOUDFLARE_API_TOKEN": ""}, [], "missing-variable", "CLOUDFLARE_API_TOKEN"),
        ({"CLOUDFLARE_ACCOUNT_ID": ""}, [], "missing-variable", "CLOUDFLARE_ACCOUNT_ID"),
    ],
)
def test_a_set_up_mistake_names_its_cause(
    memadmin, service, monkeypatch, variables, more, code, named
):
    service.seed(SOURCE, notes(1))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = memadmin(*MIGRATE, *more).expect(1)
    assert result.code == code
    assert named in result.err


def test_a_verified_migration_does_not_bring_back_what_its_owner_deleted(memadmin, service):
    service.seed(SOURCE, notes(3))
    memadmin(*MIGRATE).expect(0)
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))
    service.calm()

    again = memadmin(*MIGRATE).expect(0).json

    assert (again["outcome"], again["verified"], again["copied"]) == ("already-verified", True, 0)
    assert not [call for call in service.calls if TARGET in call.path]
    assert memadmin(*MIGRATE, "--reopen").expect(0).json["copied"] == 1
    assert service.contents(TARGET) == notes(3)


def test_a_source_that_changes_after_verification_is_named_and_not_copied(memadmin, service):
    gone, *_ = service.seed(SOURCE, notes(3))
    memadmin(*MIGRATE).expect(0)
    late = service.remember(SOURCE, "late")
    service.delete(SOURCE, gone)

    result = memadmin(*MIGRATE).expect(4)

    assert result.json["sourceChanges"] == {"added": [late], "removed": [gone], "changed": []}
    assert service.contents(TARGET) == notes(3)
    memadmin(*MIGRATE, "--reopen", "--prune").expect(0)
    assert service.contents(TARGET) == service.contents(SOURCE)
    assert memadmin(*MIGRATE).expect(0).json["outcome"] == "already-verified"


def test_a_reopened_run_that_failed_is_not_reported_as_verified(memadmin, service):
    service.seed(SOURCE, notes(2))
    memadmin(*MIGRATE).expect(0)
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))
    service.on("write", "altered-echo")
    memadmin(*MIGRATE, "--reopen").expect(4)
    assert memadmin(*MIGRATE).expect(4).code == "reopened"


def test_a_source_that_went_to_one_owner_is_refused_to_another(memadmin, service):
    service.seed(SOURCE, notes(2))
    memadmin(*MIGRATE, "--precopy").expect(0)
    theirs = [word.replace("ada", "other") for word in MIGRATE]
    assert memadmin(*theirs).expect(3).code == "source-claimed"
    assert not service.contents(current_name("other", "team"))


def test_a_refused_run_makes_no_claim(memadmin, service):
    service.seed(SOURCE, notes(2))
    service.seed(TARGET, ["unrelated"])
    memadmin(*MIGRATE).expect(3)
    memadmin(*(word.replace("ada", "other") for word in MIGRATE)).expect(0)


def test_a_run_that_could_store_nothing_makes_no_claim(memadmin, service):
    service.seed(SOURCE, notes(2))
    service.on("write", lambda _: Answer(403, {}), times=99)
    memadmin(*(word.replace("ada", "mistyped") for word in MIGRATE)).expect(1)
    service.calm()
    memadmin(*MIGRATE).expect(0)
