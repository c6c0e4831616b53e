from pathlib import Path

import pytest

from tests.support.manifests import write_manifest
from tests.support.migrations import migrate, named, plan, target
from tests.support.registries import entry
from tests.support.service import QUICK, TARGET, notes

ALLOW = ("--allow", "registry-disagrees")
BATCH = ("migrate", "batch", "manifest.csv", "--json", *QUICK)
APPLY = ("plan", "apply", "p.json", "--execute", "--json", *QUICK[2:])
SAVE = plan("ada", "--confirm-exclusive-owner", "ada", "--save-plan", "p.json")


@pytest.fixture(autouse=True)
def deployment(service, registry):
    service.seed("team", notes(2))
    service.seed("lab", notes(1))
    write_manifest("ada,team", "grace,lab")
    registry.write(entry("laptop", userId="ada", logicalScope="Team"))


def test_a_plan_and_a_run_are_refused_before_any_request(memadmin, service):
    for command in (plan("ada"), migrate("ada"), migrate("grace", scope="Team"), BATCH):
        refused = memadmin(*command).expect(3)
        assert (refused.code, " ".join(ALLOW) in refused.err) == ("registry-disagrees", True)
    assert not service.calls
    memadmin(*migrate("ada", scope="Team")).expect(0)


def test_the_row_is_blocked_but_the_digest_is_the_manifests_alone(memadmin, service):
    audit = ("migrate", "audit", "manifest.csv", "--json")
    found = memadmin(*audit).expect(1).json
    assert "laptop spells the scope Team, not team" in found["rows"][0]["reason"]
    assert memadmin(*audit, *ALLOW).expect(0).json["planDigest"] == found["planDigest"]
    confirmed = (*BATCH, "--execute", "--confirm-plan", found["planDigest"])
    memadmin(*confirmed, "--skip-blocked").expect(0)
    assert (service.contents(TARGET), service.contents(target("grace", "lab"))) == ([], notes(1))
    memadmin(*confirmed, *ALLOW).expect(0)
    assert service.contents(TARGET) == notes(2)


@pytest.mark.parametrize("command", [SAVE, (*BATCH, "--save-plan", "p.json")])
def test_the_reviewer_sees_what_was_allowed(memadmin, service, command):
    digest = memadmin(*command, *ALLOW).expect(0).json["savedPlanDigest"]
    shown = memadmin("plan", "show", "p.json").expect(0).out
    assert "--allow registry-disagrees: " in shown
    assert "team goes to ada, although the owner's credential laptop spells" in shown
    memadmin(*APPLY, "--confirm-plan", digest).expect(0)
    assert service.contents(TARGET) == notes(2)


def test_a_plan_saved_without_the_registry_is_checked_when_it_is_applied(memadmin):
    Path("registry.json").rename("elsewhere.json")
    assert "were not compared with the registry" in memadmin(*SAVE).expect(0).err
    Path("elsewhere.json").rename("registry.json")
    assert memadmin(*APPLY).expect(3).code == "registry-disagrees"


def test_the_source_of_a_contradicted_migration_is_not_retired(memadmin, service):
    memadmin(*migrate("ada", *ALLOW)).expect(0)
    retire = ("migrate", "retire", *named("ada"), "--backup", "b.jsonl", "--save-plan", "p.json")
    assert memadmin(*retire).expect(3).code == "registry-disagrees"
    digest = memadmin(*retire, *ALLOW).expect(0).json["savedPlanDigest"]
    assert memadmin(*APPLY, "--confirm-plan", digest).expect(0).json["retired"] == ["team"]


def test_a_contradicted_migration_is_not_finished_until_its_source_is_retired(memadmin):
    memadmin(*migrate("ada", *ALLOW)).expect(0)
    memadmin(*migrate("grace", scope="lab")).expect(0)
    status = ("migrate", "status", "manifest.csv", "--json")
    found = memadmin(*status).expect(1)
    assert found.json["states"] == {"blocked": 1, "verified": 1}
    assert " ".join(ALLOW) in found.err
    memadmin(*status, *ALLOW).expect(0)
    retire = ("migrate", "retire", *named("ada"), "--backup", "b.jsonl", "--save-plan", "p.json")
    digest = memadmin(*retire, *ALLOW).expect(0).json["savedPlanDigest"]
    memadmin(*APPLY, "--confirm-plan", digest).expect(0)
    memadmin(*status).expect(0)


def test_a_registry_in_a_secret_manager_counts_too(memadmin, monkeypatch):
    monkeypatch.delenv("MEMADMIN_REGISTRY")
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "cat registry.json")
    assert "spells the scope Team" in memadmin(*plan("ada")).expect(3).err
    Path("registry.json").unlink()
    assert "cannot be compared" in memadmin(*plan("ada")).expect(3).err
    assert "cannot be compared" in memadmin(*plan("ada", *ALLOW)).expect(0).err
