from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.sandbox.calls import Answer
from tests.support.registries import (
    FAR,
    PAST,
    PUSH,
    STATUS,
    deployed_text,
    entry,
    secret_of,
    text_of,
)

GO = (*PUSH, "--execute")
UNCHECKED = ("--allow", "unchecked-worker")


def refusal(result):
    """The flags that a refusal names."""
    return [word for word in result.expect(3).json["error"]["hint"].split() if word[:2] == "--"]


@pytest.fixture
def pushed(memadmin, sandbox, registry):
    registry.write(entry("a"), entry("b"))
    memadmin(*GO, "--first-push").expect(0)
    return deployed_text(sandbox)


def test_a_plan_writes_nothing_and_a_first_push_must_be_meant(memadmin, sandbox, registry):
    text = registry.write(entry("a", userId="josé")).decode()
    assert refusal(memadmin(*GO)) == ["--first-push."]
    plan = memadmin(*PUSH, "--first-push").expect(0).json
    assert (plan["pushed"], plan["apiHost"]) == (False, sandbox.url.removeprefix("http://"))
    assert deployed_text(sandbox) is None
    memadmin(*GO, "--first-push").expect(0)
    assert deployed_text(sandbox) == text


def test_a_script_with_no_marker_needs_a_base_or_adopt(memadmin, sandbox, registry):
    text = registry.write(entry("a"), entry("b")).decode()
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text)
    assert "--adopt." in refusal(memadmin(*GO, "--first-push"))
    Path("base").write_text(text_of(entry("a"), entry("b"), entry("theirs")))
    assert refusal(memadmin(*GO, "--base", "base", "--adopt")) == ["--allow-drop"]
    assert memadmin(*GO, "--adopt").expect(3).code == "unchecked-worker"
    memadmin(*GO, "--adopt", *UNCHECKED).expect(0)
    assert "the push of 20" in memadmin(*PUSH).expect(0).json["comparedWith"]


@pytest.mark.parametrize(
    "b", [[], [entry("b", digest=entry("z")["digest"])]], ids=["gone", "replaced"]
)
def test_a_live_entry_vanishes_only_by_name(memadmin, sandbox, registry, pushed, b):
    registry.write(entry("a"), *b)
    assert refusal(memadmin(*GO, "--allow-drop", "a")) == ["--allow-drop"]
    assert deployed_text(sandbox) == pushed
    memadmin(*GO, "--allow-drop", "b").expect(0)


def test_a_stale_copy_cannot_revive_a_key_even_after_a_prune(memadmin, registry, pushed):
    for edit in (("token", "revoke", "b"), ("registry", "prune")):
        memadmin(*edit).expect(0)
        memadmin(*GO).expect(0)
    registry.write(entry("a"), entry("b", id="renamed"))
    assert refusal(memadmin(*GO)) == ["--allow-revive"]
    memadmin(*GO, "--allow-revive", "renamed").expect(0)
    memadmin(*GO).expect(0)


def test_a_dropped_key_counts_as_revoked(memadmin, registry, pushed):
    registry.write(entry("a"))
    memadmin(*GO, "--allow-drop", "b").expect(0)
    assert refusal(memadmin(*GO, "-", stdin=pushed)) == ["--allow-revive"]


@pytest.mark.parametrize("when", [PAST, "2090-01-01T00:00:00Z"])
def test_a_revocation_in_the_base_cannot_be_undone(memadmin, pushed, when):
    base = text_of(entry("a"), entry("b", disabledAt=when))
    assert refusal(memadmin(*GO, "--base", "-", stdin=base)) == ["--allow-revive"]


def test_a_push_whose_answer_never_came_is_remembered(memadmin, service, registry, pushed):
    memadmin("token", "revoke", "b").expect(0)
    service.on("other", "bad-gateway", after=1, times=999)
    assert "may or may not" in memadmin(*GO, "--timeout", "0.2").expect(5).err
    service.calm()
    assert refusal(memadmin(*GO, "-", stdin=pushed)) == ["--allow-revive"]
    memadmin(*GO).expect(0)


def test_cloudflares_codes_get_their_remedy_and_are_not_recorded(
    memadmin, service, registry, pushed
):
    assert "--script" in memadmin(*GO, "--script", "typo").expect(1).err
    registry.write(entry("a"), entry("b"), entry("c"))
    too_large = Answer(400, {"success": False, "errors": [{"code": 10054}]})
    service.on("other", lambda _: too_large, after=1)
    assert "registry prune" in memadmin(*GO).expect(1).err
    service.behaviour.undeployed_version = True
    assert "wrangler versions secret put" in memadmin(*GO).expect(1).err
    assert memadmin(*PUSH, "-", stdin=pushed).expect(0).json["changes"] == []


def test_verify_polls_the_worker_until_it_answers_as_expected(memadmin, service, pushed):
    ask = ("token", "verify", "--server", service.sandbox.url, "--json")
    assert memadmin(*ask, stdin=secret_of("b")).expect(0).json["id"] == "b"
    memadmin(*ask, "--require", "write", stdin=secret_of("b")).expect(1)
    assert (
        memadmin(*ask, "--expect", "refused", stdin=secret_of("b")).expect(1).code
        == "still-accepted"
    )

    service.behaviour.secret_delay = 0.5
    memadmin("token", "revoke", "b").expect(0)
    memadmin(*GO).expect(0)
    memadmin(*ask, "--expect", "refused", "--wait", "30s", stdin=secret_of("b")).expect(0)


def test_an_outage_is_never_taken_for_a_refusal(memadmin, service):
    service.on("other", "bad-gateway", times=999)
    ask = ("token", "verify", "--server", service.sandbox.url, "--expect", "refused")
    memadmin(*ask, "--timeout", "0.2", stdin=secret_of("a")).expect(5)


def test_a_key_that_another_machine_revoked_and_pruned_is_not_revived(memadmin, registry, pushed):
    Path("base").write_text(text_of(entry("a")))
    result = memadmin(*GO, "--base", "base")
    assert refusal(result) == ["--allow-revive"]
    assert "Check that --base is up to date" in result.err


def test_a_failed_adoption_leaves_the_deployed_keys_unknown(memadmin, service, registry):
    text = registry.write(entry("a")).decode()
    service.sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text)
    service.on("other", lambda call: call.method != "GET" and Answer(502, b"<html>"), times=999)
    memadmin(*GO, "--adopt", *UNCHECKED, "--timeout", "0.2").expect(5)
    service.calm()
    assert "--adopt." in refusal(memadmin(*GO))


def test_making_a_working_key_expired_is_a_drop(memadmin, registry, pushed):
    registry.write(entry("a"), entry("b", expiresAt=PAST))
    assert refusal(memadmin(*GO)) == ["--allow-drop"]
    memadmin(*GO, "--allow-drop", "b").expect(0)
    assert refusal(memadmin(*GO, "-", stdin=pushed)) == ["--allow-revive"]


def test_correcting_a_keys_kind_does_not_revoke_it(memadmin, registry, pushed):
    registry.write(entry("a"), entry("b") | {"kind": "api-key"})
    memadmin(*GO, "--allow-drop", "b").expect(0)
    memadmin(*GO).expect(0)


def test_the_plan_shows_an_added_keys_scope_and_expiry(memadmin, registry, pushed):
    registry.write(entry("a"), entry("b"), entry("c", logicalScope="Work"))
    assert f"scope Work; expires {FAR}" in memadmin(*PUSH[:-1]).expect(0).out


def test_another_environments_registry_gets_one_hint_that_says_so(memadmin, sandbox, registry):
    registry.write(*(entry(f"production{number}") for number in range(17)))
    memadmin(*GO, "--first-push").expect(0)
    registry.write(entry("staging"))
    memadmin(*GO, "--first-push", "--script", "memory-ui").expect(0)
    refused = memadmin(*GO).expect(3).json
    assert len(refused["refusals"]) == 17
    assert "another environment; this push would remove 17 working" in refused["error"]["message"]
    assert "last pushed to script memory-ui" in refused["error"]["hint"]
    assert refused["error"]["hint"].count("--allow-drop") == 1


def test_dropping_some_keys_is_not_blamed_on_the_environment(memadmin, registry, pushed):
    registry.write(entry("a"), entry("b"), entry("c"))
    memadmin(*GO).expect(0)
    registry.write(entry("a"))
    error = memadmin(*GO).expect(3).json["error"]
    assert "environment" not in error["message"]
    assert "--allow-drop b --allow-drop c" in error["hint"]


@pytest.mark.parametrize("first_push", ["recorded", "unknown"])
def test_a_revocation_that_is_pruned_before_it_is_pushed_is_not_forgotten(
    memadmin, sandbox, registry, first_push
):
    older_copy = registry.write(entry("a"), entry("b"))
    memadmin(*GO, "--first-push", "--no-marker").expect(0)
    if first_push == "unknown":
        Path("registry.history.jsonl").unlink()
    memadmin("token", "revoke", "b").expect(0)
    memadmin("registry", "prune").expect(0)
    assert memadmin(*STATUS).expect(1).json["unpushedRevocations"] == ["b"]
    memadmin(*GO, "--adopt", *UNCHECKED).expect(0)
    assert refusal(memadmin(*GO, "-", stdin=older_copy)) == ["--allow-revive"]


def test_an_older_copy_cannot_undo_a_revocation_that_was_never_pushed(memadmin, registry, pushed):
    memadmin("token", "revoke", "b").expect(0)
    registry.write(entry("a"), entry("b"))
    status = memadmin(*STATUS).expect(1)
    assert (status.code, status.json["unpushedRevocations"]) == ("revoked-key-live", ["b"])
    assert "still works in this registry: b" in memadmin("doctor").out
    assert refusal(memadmin(*GO)) == ["--allow-revive"]
    memadmin(*GO, "--allow-revive", "b").expect(0)
    memadmin(*STATUS).expect(0)


class TestOldWorker:
    @pytest.fixture(autouse=True)
    def old_worker(self, sandbox, registry, monkeypatch):
        sandbox.behaviour.worker_release = "3.0.1"
        monkeypatch.setenv("MEMORY_API_KEY", secret_of("a", "api-key"))

    @pytest.fixture
    def upgraded(self, memadmin, registry):
        registry.write(entry("a", 2), version=2)
        memadmin(*GO, "--first-push").expect(0)
        assert "3.1.0" in memadmin("registry", "upgrade").expect(0).err

    def test_version_3_is_refused_until_the_worker_is_new_enough(self, memadmin, sandbox, upgraded):
        for command in (PUSH, GO):
            assert memadmin(*command).expect(3).code == "worker-too-old"
        assert '"version":2' in deployed_text(sandbox)
        sandbox.behaviour.worker_release = "3.1.0"
        assert memadmin(*GO).expect(0).json["workerRelease"] == "3.1.0"

    def test_a_pat_beside_the_working_key_does_not_hide_the_release(
        self, memadmin, upgraded, monkeypatch
    ):
        monkeypatch.setenv("MEMORY_PAT", secret_of("b"))
        assert memadmin(*GO).expect(3).code == "worker-too-old"

    @pytest.mark.parametrize("variable", ["MEMORY_API_KEY", "MEMORY_SERVER_URL"])
    @pytest.mark.parametrize("value", ["", "wrong" * 9])
    def test_a_worker_that_cannot_be_asked_stops_the_first_version_3_push(
        self, memadmin, upgraded, monkeypatch, variable, value
    ):
        monkeypatch.setenv(variable, value)
        refused = memadmin(*GO).expect(3)
        assert (refused.code, "warning" in refused.err) == ("unchecked-worker", bool(value))
        memadmin(*GO, *UNCHECKED).expect(0)
        memadmin(*GO).expect(0)

    def test_the_last_key_can_still_be_revoked(self, memadmin, registry):
        registry.write(entry("a", 1), version=1)
        memadmin(*GO, "--first-push").expect(0)
        memadmin("token", "revoke", "a").expect(0)
        memadmin(*GO).expect(0)


class TestWrongClock:
    def test_a_revocation_dated_by_a_fast_clock_is_not_called_done(self, memadmin, sandbox, pushed):
        sandbox.behaviour.clock_offset = -7200
        memadmin("token", "revoke", "b").expect(0)
        assert "does not take effect until" in memadmin(*PUSH).expect(0).err
        result = memadmin(*GO).expect(4)
        assert (result.json["pushed"], result.json["lateRevocations"]) == (True, ["b"])
        assert "ahead of Cloudflare" in result.err
        assert memadmin(*STATUS).expect(1).code == "revoked-key-live"
        assert "ahead of Cloudflare" in memadmin("doctor").expect(0).out

    def test_correcting_the_clock_is_not_enough_until_it_is_revoked_again(self, memadmin, pushed):
        with freeze_time(datetime.now(UTC) + timedelta(hours=2), tick=True):
            memadmin("token", "revoke", "b").expect(0)
        assert memadmin(*GO).expect(4).code == "revocation-not-in-force"
        memadmin("token", "revoke", "b").expect(0)
        memadmin(*GO).expect(0)

    @pytest.mark.parametrize(("offset", "when"), [(7200, []), (-7200, ["--at", "1d"]), (-5, [])])
    def test_a_push_that_does_what_was_meant_is_done(self, memadmin, sandbox, pushed, offset, when):
        sandbox.behaviour.clock_offset = offset
        memadmin("token", "revoke", "b", *when).expect(0)
        assert ("clock is" in memadmin(*GO).expect(0).err) == (abs(offset) > 30)
