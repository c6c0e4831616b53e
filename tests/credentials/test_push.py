import shutil
from pathlib import Path

import pytest

from memadmin.sandbox.behaviour import Answer
from tests.support.registries import PAST, PUSH, entry, secret_of, text_of

GO = (*PUSH, "--execute")


def deployed(sandbox):
    return sandbox.database.secrets("memory-server").get("MEMORY_API_KEY_REGISTRY")


def refusal(result):
    """The flags that a refusal names."""
    return [word for word in result.expect(3).json["error"]["hint"].split() if word[:2] == "--"]


@pytest.fixture
def pushed(memadmin, sandbox, registry):
    registry.write(entry("a"), entry("b"))
    memadmin(*GO, "--first-push").expect(0)
    return deployed(sandbox)


def test_a_plan_writes_nothing_and_a_first_push_must_be_meant(memadmin, sandbox, registry):
    text = registry.write(entry("a", userId="josé")).decode()
    assert refusal(memadmin(*GO)) == ["--first-push."]
    plan = memadmin(*PUSH, "--first-push").expect(0).json
    assert (plan["pushed"], plan["apiHost"]) == (False, sandbox.url.removeprefix("http://"))
    assert deployed(sandbox) is None
    memadmin(*GO, "--first-push").expect(0)
    assert deployed(sandbox) == text


def test_another_machine_needs_a_base_or_adopt(memadmin, pushed, tmp_path):
    shutil.rmtree(tmp_path / "state")
    assert "--adopt." in refusal(memadmin(*GO, "--first-push"))
    Path("base").write_text(text_of(entry("a"), entry("theirs")))
    assert refusal(memadmin(*GO, "--base", "base", "--adopt")) == ["--allow-drop"]
    memadmin(*GO, "--adopt").expect(0)
    assert "this machine's push of 20" in memadmin(*PUSH).expect(0).json["comparedWith"]


@pytest.mark.parametrize(
    "b", [[], [entry("b", digest=entry("z")["digest"])]], ids=["gone", "replaced"]
)
def test_a_live_entry_vanishes_only_by_name(memadmin, sandbox, registry, pushed, b):
    registry.write(entry("a"), *b)
    assert refusal(memadmin(*GO, "--allow-drop", "a")) == ["--allow-drop"]
    assert deployed(sandbox) == pushed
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


def test_a_damaged_record_is_not_taken_for_none(memadmin, pushed, tmp_path):
    next((tmp_path / "state/pushes").glob("*.json")).write_text('{"version": 2}')
    assert memadmin(*GO, "--adopt").expect(1).code == "bad-push-record"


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
    assert "Is the base current?" in result.err


def test_a_failed_adoption_leaves_the_deployed_keys_unknown(
    memadmin, service, pushed, lose_journal
):
    lose_journal()
    service.on("other", lambda call: call.method == "PUT" and Answer(502, b"<html>"), times=999)
    memadmin(*GO, "--adopt", "--timeout", "0.2").expect(5)
    service.calm()
    assert "--adopt." in refusal(memadmin(*GO))


def test_a_copy_in_which_a_live_key_has_expired_is_warned_of(memadmin, registry, pushed):
    registry.write(entry("a"), entry("b", expiresAt=PAST))
    assert "b works now" in memadmin(*PUSH).expect(0).err


def test_correcting_a_keys_kind_does_not_revoke_it(memadmin, registry, pushed):
    registry.write(entry("a"), entry("b") | {"kind": "api-key"})
    memadmin(*GO, "--allow-drop", "b").expect(0)
    memadmin(*GO).expect(0)
