import json
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from tests.support.manifests import write_manifest
from tests.support.migrations import migrate, named
from tests.support.service import QUICK, TARGET, notes
from tests.support.stores import texts_of

RETIRE = ("migrate", "retire", *named("ada"), "--save-plan", "p.json")
SAVE = (*RETIRE, "--backup", "team.jsonl")
APPLY = ("plan", "apply", "p.json", "--json", *QUICK[2:])


@pytest.fixture(autouse=True)
def migrated(memadmin, service):
    service.seed("team", notes(3))
    memadmin(*migrate("ada")).expect(0)


def confirmed(saved):
    return (*APPLY, "--execute", "--confirm-plan", saved.expect(0).json["savedPlanDigest"])


def lose_a_copy(service, number):
    service.delete(TARGET, service.id_of(TARGET, notes(3)[number]))


def test_a_second_person_sees_the_cost_and_only_the_digest_deletes(memadmin, service):
    lose_a_copy(service, 0)
    assert "needs --backup" in memadmin(*RETIRE).expect(2).err
    approved = confirmed(memadmin(*SAVE))
    validate(json.loads(Path("p.json").read_bytes()), schema.load("plan-v1"))
    shown = memadmin("plan", "show", "p.json").expect(0).out
    lost = service.id_of("team", notes(1)[0])
    for words in (
        "Delete for good",
        lost,
        "team.jsonl, not sealed",
        "hidden history",
        "3 memories",
    ):
        assert words in shown
    memadmin(*APPLY).expect(0)
    assert memadmin(*APPLY, "--execute").expect(3).code == "not-confirmed"
    assert (service.contents("team"), Path("team.jsonl").exists()) == (notes(3), False)

    assert memadmin(*approved, "--report", "r.json").expect(0).json["retired"] == ["team"]

    assert (service.contents("team"), texts_of("archive:team.jsonl")) == ([], notes(3))
    validate(json.loads(Path("r.json").read_bytes()), schema.load("report-v1"))
    assert memadmin(*approved).expect(0).json["retired"] == []


@pytest.mark.parametrize("change", ["a copy is lost", "a new memory is migrated"])
def test_it_deletes_nothing_that_the_reviewer_did_not_see(memadmin, service, change):
    approved = confirmed(memadmin(*SAVE))
    if change == "a copy is lost":
        lose_a_copy(service, 1)
    else:
        service.remember("team", "late")
        memadmin(*migrate("ada", "--reopen")).expect(0)
    assert memadmin(*approved, "--allow-new").expect(3).code == "plan-drift"
    assert not service.count("delete")


def test_a_skipped_profile_stays_out_of_the_plan(memadmin, service):
    service.seed("lab", notes(1))
    write_manifest("ada,team", "ada,lab")
    retire = ("migrate", "retire", "--manifest", "manifest.csv", "--json", *QUICK, *SAVE[-4:])
    approved = confirmed(memadmin(*retire, "--skip-blocked"))
    memadmin(*migrate("ada", scope="lab")).expect(0)
    assert memadmin(*approved).expect(0).json["retired"] == ["team"]
