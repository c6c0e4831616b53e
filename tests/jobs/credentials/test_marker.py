"""Two operators, each with a copy of the registry and a history of their own."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.registries import (
    MINT,
    PUSH,
    STATUS,
    RegistryFile,
    deployed_text,
    entry,
    markers,
    text_of,
)

GO = (*PUSH, "--execute")
FIRST_MARKER = "MEMADMIN_PUSHED_D63C25F495812D85"  # scripts carry these, so the rule is frozen


@pytest.fixture
def operator(memadmin, sandbox, monkeypatch, tmp_path):
    def make(name):
        def run(*arguments, **options):
            monkeypatch.setenv("MEMADMIN_STATE_DIR", str(tmp_path / name))
            monkeypatch.setenv("MEMADMIN_REGISTRY", f"{name}.json")
            return memadmin(*arguments, **options)

        RegistryFile(f"{name}.json").write(entry("a"), entry("b"))
        return run

    return make


@pytest.fixture
def first(operator):
    run = operator("first")
    run(*GO, "--first-push").expect(0)
    return run


@pytest.fixture
def second(operator, first):
    run = operator("second")
    run(*GO).expect(0)
    return run


def checks(result):
    return {c["name"]: c["detail"] for c in result.json["checks"] if c["status"] == "warning"}


def test_one_request_sets_the_registry_and_swaps_the_marker(first, service):
    assert markers(service.sandbox) == [FIRST_MARKER]
    first("token", "revoke", "b").expect(0)
    plan = first(*PUSH[:-1]).expect(0).out
    new = first(*GO).expect(0).json["marker"]
    assert [call.method for call in service.calls if call.method != "GET"] == ["PATCH"]
    assert markers(service.sandbox) == [new] != [FIRST_MARKER]
    assert f"Sets marker {new} Removes marker {FIRST_MARKER}" in " ".join(plan.split())


@pytest.mark.parametrize(
    "flags", [[], ["--adopt"], ["--no-marker"], ["--base", "second.json"], ["--allow-revive", "b"]]
)
def test_a_stale_copy_cannot_undo_another_operators_revocation(first, second, sandbox, flags):
    first("token", "revoke", "b").expect(0)
    first(*GO).expect(0)
    second(*MINT, "--id", "c").expect(0)
    for command in (PUSH, GO):
        assert second(*command, *flags).expect(3).code == "someone-else-pushed"
    assert deployed_text(sandbox) == Path("first.json").read_text()
    second(*GO, *flags, "--replace-marker").expect(0)
    assert deployed_text(sandbox) == Path("second.json").read_text()


def test_their_registry_as_the_base_passes_the_marker_and_shows_the_revival(first, second):
    first("token", "revoke", "b").expect(0)
    first(*GO).expect(0)
    assert second(*GO, "--base", "first.json").expect(3).code == "would-revive"
    shutil.copy("first.json", "second.json")
    second(*MINT, "--id", "c").expect(0)
    second(*GO).expect(0)


def test_a_base_older_than_the_last_push_is_named_as_the_cause(first):
    older = Path("first.json").read_text()
    first(*MINT, "--id", "c").expect(0)
    first(*GO).expect(0)
    first(*MINT, "--id", "d").expect(0)
    assert first(*GO, "--base", "-", stdin=older).expect(3).code == "stale-base"


def test_no_marker_removes_the_old_one_and_then_nothing_is_checked(first, second, sandbox):
    first(*MINT, "--id", "c").expect(0)
    assert first(*GO, "--no-marker").expect(0).json["marker"] is None
    assert markers(sandbox) == []
    assert first(*STATUS).expect(1).code == "no-marker"
    second(*GO).expect(0)


def test_a_push_that_never_arrived_is_not_taken_for_someone_elses(first, service):
    first(*MINT, "--id", "c").expect(0)
    service.on("other", "bad-gateway", after=1, times=999)
    first(*GO, "--timeout", "0.1").expect(5)
    service.calm()
    first("token", "revoke", "b").expect(0)
    assert first(*STATUS).expect(1).code == "unpushed-edits"
    first(*GO).expect(0)


def test_two_pushes_that_cross_are_noticed(first, service):
    def theirs(_):
        changes = {FIRST_MARKER: None, "MEMADMIN_PUSHED_THEIRS": "x"}
        service.sandbox.database.change_secrets("memory-server", changes)

    first("token", "revoke", "b").expect(0)
    service.on("other", theirs, after=1)
    assert first(*GO).expect(4).code == "pushes-crossed"
    first(*STATUS).expect(1)
    first(*GO).expect(3)
    first(*GO, "--replace-marker").expect(0)
    first(*STATUS).expect(0)


def test_a_push_that_the_listing_never_shows_is_not_called_done(first, sandbox):
    sandbox.behaviour.secret_delay = 600
    first("token", "revoke", "b").expect(0)
    assert first(*GO, "--timeout", "0.2").expect(4).code == "push-not-seen"


def test_status_passes_on_any_machine_however_the_copy_was_saved(first, operator):
    keys = [dict(reversed(entry(name).items())) for name in "ba"]
    saved = json.dumps({"keys": keys, "version": 3}, indent=2).encode("utf-16")
    result = operator("new")(*STATUS[:-1], "-", stdin=saved).expect(0)
    assert result.out.endswith("This registry is the one that memadmin pushed last.\n")


@pytest.mark.parametrize(
    "change",
    [{"userId": "bo"}, {"permissions": ["write"]}, {"digest": entry("z")["digest"]}, {"id": "c"}],
)
def test_status_fails_for_any_difference(first, change):
    other = text_of(entry("a"), entry("b") | change)
    assert first(*STATUS, "-", stdin=other).expect(1).code == "unpushed-edits"


def test_status_and_doctor_put_an_unpushed_revocation_first(first):
    doctor = ("doctor", "--json")
    first(*MINT, "--id", "c").expect(0)
    first("token", "revoke", "b").expect(0)
    lines = first(*STATUS[:-1]).expect(1).out.splitlines()
    assert lines[0] == "Revoked but not pushed: b."
    assert any(line.startswith("+ c") for line in lines)
    for more in ([], ["--script", "memory-server"]):
        assert checks(first(*doctor, *more).expect(0))["revocations"].endswith(": b")
    first(*GO).expect(0)
    for more in ([], ["--script", "memory-server"]):
        assert checks(first(*doctor, *more).expect(0)).keys() == {"registry"}
    first(*MINT, "--id", "d").expect(0)
    assert first(*STATUS).expect(1).json["unpushedRevocations"] == []


def test_status_and_doctor_say_that_someone_else_has_pushed(first, second):
    first("token", "revoke", "b").expect(0)
    first(*GO).expect(0)
    assert second(*STATUS).expect(1).code == "someone-else-pushed"
    doctor = second("doctor", "--script", "memory-server", "--json").expect(0)
    assert "someone else" in checks(doctor)["last push"]
    shutil.copy("first.json", "second.json")
    second(*STATUS).expect(0)
    second("token", "revoke", "a").expect(0)
    status = second(*STATUS).expect(1)
    assert (status.code, status.json["unpushedRevocations"]) == ("unpushed-edits", ["a"])


def test_a_marker_without_a_registry_is_not_a_pushed_registry(first, sandbox):
    sandbox.database.change_secrets("memory-server", {"MEMORY_API_KEY_REGISTRY": None})
    assert first(*STATUS).expect(1).code == "no-registry"


def test_a_stale_copy_pushed_over_a_pruned_revocation_is_refused(first, operator):
    stale = operator("stale")
    first("token", "revoke", "b").expect(0)
    first("registry", "prune").expect(0)
    first(*GO).expect(0)
    stale(*MINT, "--id", "c").expect(0)
    assert "--allow-revive b" in stale(*GO, "--base", "first.json").expect(3).err
    shutil.copy("first.json", "stale.json")
    stale(*MINT, "--id", "c").expect(0)
    stale(*GO, "--base", "first.json").expect(0)
