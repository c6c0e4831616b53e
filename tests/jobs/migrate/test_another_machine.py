"""Migrations and their undo, with a state folder that has not seen the first run."""

import json
from pathlib import Path

import pytest

from tests.support.manifests import write_manifest
from tests.support.migrations import all_records, migrate, plan, undo
from tests.support.service import QUICK, TARGET, notes

ALLOW = ("--allow", "unrecorded-copies")
UNDO = undo("ada", "--execute")
OWN = "the owner's"


@pytest.fixture(autouse=True)
def ids(service):
    return service.seed("team", notes(3))


@pytest.fixture
def on(memadmin, monkeypatch):
    """Runs a command on the named machine."""

    def run(machine, *command):
        monkeypatch.setenv("MEMADMIN_STATE_DIR", str(Path(machine).absolute()))
        return memadmin(*command)

    return run


def owner_deletes_one(service):
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))


@pytest.mark.parametrize("more", [(), ("--merge",), ("--precopy",)])
def test_what_the_owner_deleted_comes_back_only_with_reopen(on, service, ids, more):
    on("first", *migrate("ada")).expect(0)
    owner_deletes_one(service)
    service.remember(TARGET, OWN)
    service.calm()

    for command in (migrate("ada", *more), migrate("ada", *more), plan("ada", "--save-plan", "p")):
        refused = on("second", *command).expect(3)
        assert (refused.code, ids[0] in refused.err) == ("migrated-elsewhere", True)
        assert ("--reopen" in refused.err, "--merge" in refused.err) == (True, False)
    assert not service.count("write")

    on("second", *migrate("ada", "--reopen", "--merge")).expect(0)
    assert service.contents(TARGET) == [*notes(3), OWN]


def test_a_batch_is_refused_in_the_same_way(on, service):
    on("first", *migrate("ada")).expect(0)
    owner_deletes_one(service)
    write_manifest("ada,team")
    batch = ("migrate", "batch", "manifest.csv", "--json", *QUICK)
    confirmed = (*batch, "--execute", "--confirm-plan", on("second", *batch).json["planDigest"])
    [row] = on("second", *confirmed).expect(3).json["rows"]
    assert row["error"]["code"] == "migrated-elsewhere"


def test_a_target_that_holds_everything_is_verified_and_final(on, service):
    on("first", *migrate("ada")).expect(0)
    assert on("second", *migrate("ada")).expect(0).json["outcome"] == "verified"
    owner_deletes_one(service)
    assert on("second", *migrate("ada")).expect(0).json["outcome"] == "already-verified"


def test_a_machine_that_began_notices_that_another_went_on(on, service):
    on("first", *migrate("ada", "--precopy")).expect(0)
    service.remember("team", "late")
    on("second", *migrate("ada", "--reopen", "--precopy")).expect(0)
    service.remember("team", "later")
    on("second", *migrate("ada")).expect(0)  # one --reopen is enough
    service.delete(TARGET, service.id_of(TARGET, "later"))
    assert on("first", *migrate("ada")).expect(3).code == "migrated-elsewhere"


def test_a_machine_that_only_precopied_does_not_bring_a_memory_back(on, service):
    on("first", *migrate("ada", "--precopy")).expect(0)
    on("second", *migrate("ada")).expect(0)
    owner_deletes_one(service)
    for _ in range(2):
        assert on("first", *migrate("ada")).expect(3).code == "migrated-elsewhere"
    assert on("first", *migrate("ada", "--reopen")).expect(0).json["copied"] == 1


def test_a_machine_whose_run_failed_late_does_not_bring_a_memory_back(on, service):
    service.on("write", lambda _: service.remember("team", "late"), after=2)
    on("first", *migrate("ada")).expect(4)
    service.calm()
    service.delete("team", service.id_of("team", "late"))
    on("second", *migrate("ada")).expect(0)
    owner_deletes_one(service)
    assert on("first", *migrate("ada")).expect(3).code == "migrated-elsewhere"


def test_an_undo_without_the_source_does_not_say_that_there_are_no_copies(on, service, ids):
    on("first", *migrate("ada")).expect(0)
    for each in ids:
        service.delete("team", each)
    assert "no copy can be recognised" in on("second", *UNDO, *ALLOW).expect(3).err


@pytest.mark.parametrize("adopted", [True, False], ids=["it verified them", "it has no journal"])
def test_an_undo_deletes_unrecorded_copies_only_if_allowed(on, service, adopted):
    on("first", *migrate("ada")).expect(0)
    if adopted:
        on("second", *migrate("ada")).expect(0)
    service.remember(TARGET, OWN)
    service.seed(TARGET, [(notes(1)[0], "a session of the owner's")])

    for command in (undo("ada"), UNDO):
        assert " ".join(ALLOW) in on("second", *command).expect(3).err
    assert len(on("second", *undo("ada", *ALLOW)).expect(0).json["toDelete"]) == 3
    assert not service.count("delete")

    assert on("second", *UNDO, *ALLOW).expect(0).json["outcome"] == "undone"
    assert all_records(service, TARGET) == [notes(1)[0], OWN]
    on("second", *migrate("grace")).expect(0)


def test_an_undo_deletes_its_own_copies_and_names_the_rest(on, service):
    theirs = service.seed(TARGET, notes(1))
    on("second", *migrate("ada", "--reopen")).expect(0)
    assert "will exit 4" in on("second", *undo("ada")).expect(0).err

    left = on("second", *UNDO, "--report", "r.csv").expect(4)

    assert (left.code, left.json["keptMatchingSource"]) == ("unrecorded-copies", theirs)
    assert theirs[0] in Path("r.csv").read_text("utf-8")
    assert service.contents(TARGET) == notes(1)
    on("second", *plan("grace")).expect(0)  # the owner may have written that one


def test_an_adopted_copy_is_still_one_when_it_is_hidden_or_its_original_is_gone(on, service, ids):
    service.seed("team", ["[fact:city] Lyon"])
    for machine in ("first", "second"):
        on(machine, *migrate("ada")).expect(0)
    service.remember(TARGET, "[fact:city] Turku")
    service.delete("team", ids[0])
    assert on("second", *UNDO, *ALLOW).expect(3).code == "last-copies"
    assert on("second", *UNDO, "--delete-last-copies").expect(3).code == "unrecorded-copies"
    on("second", *UNDO, *ALLOW, "--delete-last-copies").expect(0)
    assert all_records(service, TARGET) == ["[fact:city] Turku"]


def test_an_undo_for_a_mistyped_owner_is_no_success(on):
    on("first", *migrate("ada")).expect(0)
    assert on("second", *undo("Ada", "--execute", *ALLOW)).expect(3).code == "no-such-job"
    assert on("second", "journal", "list", "--json").json["jobs"] == []


def test_a_saved_undo_shows_and_keeps_what_was_allowed(on, service):
    on("first", *migrate("ada")).expect(0)
    on("second", *undo("ada", *ALLOW, "--save-plan", "p.json")).expect(0)
    assert json.loads(Path("p.json").read_bytes())["options"]["allow"] == ["unrecorded-copies"]
    shown = on("third", "plan", "show", "p.json").expect(0).out
    assert "Warning: by --allow unrecorded-copies, the undo covers 3 memories" in shown
    on("third", "plan", "apply", "p.json", "--execute", *QUICK[2:]).expect(0)
    assert service.contents(TARGET) == []
