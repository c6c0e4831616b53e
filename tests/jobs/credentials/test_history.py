import json
import shutil
import socket
from pathlib import Path

import pytest
from freezegun import freeze_time
from jsonschema import validate

from memadmin.base import schema
from tests.support.commands import DATA
from tests.support.registries import MINT, PUSH, digest_of, entry, secret_of

LOG = ("registry", "log", "--json")
GO = (*PUSH, "--execute")


@pytest.fixture
def file(isolated):
    return Path("registry.history.jsonl")


@pytest.fixture
def year(memadmin, sandbox, registry, monkeypatch):
    """Half a year of edits and pushes. Returns the secrets that were minted."""
    monkeypatch.setenv("LOGNAME", "ops")
    with freeze_time("2030-01-01", tick=True) as clock:
        secrets = [
            memadmin(*MINT, "--id", "a", "--create", "--logical-scope", "Work").out,
            memadmin(*MINT, "--id", "b", "--user-id", "bo").out,
        ]
        memadmin(*GO, "--first-push", "--reason", "ticket 1").expect(0)
        clock.move_to("2030-03-01")
        rotate = ("token", "rotate", "a", "--overlap", "1d", "--expires", "1000d")
        secrets.append(memadmin(*rotate).out)
        monkeypatch.setenv("LOGNAME", "root")
        monkeypatch.setenv("SUDO_USER", "oncall")
        memadmin("token", "revoke", "b", "--reason", "left").expect(0)
        clock.move_to("2030-06-01")
        memadmin("registry", "prune").expect(0)
        memadmin(*GO).expect(0)
    return secrets


def story(result):
    return [
        " ".join([event["action"], *(f"{e['change']}:{e['id']}" for e in event["entries"])])
        for event in result.json["events"]
    ]


def test_every_edit_and_push_is_recorded_without_a_secret(memadmin, year, file):
    log = memadmin(*LOG).expect(0)
    assert story(log) == [
        "mint added:a",
        "mint added:b",
        "push added:a added:b",
        "rotate retired:a added:a.r2",
        "revoke revoked:b",
        "prune removed:a removed:b",
        "push added:a.r2 removed:a removed:b",
    ]
    revoke = log.json["events"][4]
    assert (revoke["operator"], revoke["host"]) == ("oncall", socket.gethostname())
    assert (revoke["at"][:10], revoke["reason"]) == ("2030-03-01", "left")
    pruned = log.json["events"][-1]["entries"][1]
    assert (pruned["userId"], pruned["logicalScope"]) == ("ada", "Work")
    assert (pruned["permissions"], pruned["expiresAt"][:10]) == (["read", "write"], "2030-04-01")
    assert not any(event["followsGap"] for event in log.json["events"])
    for line in file.read_text().splitlines():
        validate(json.loads(line), schema.load("history-v2"))
    for secret in year:
        assert secret[11:] not in file.read_text()
        assert digest_of(secret)[7:19] not in file.read_text()


def test_filters_combine(memadmin, year):
    def actions(*filters):
        return [line.split()[0] for line in story(memadmin(*LOG, *filters).expect(0))]

    assert story(memadmin(*LOG, "--id", "b"))[:2] == ["mint added:b", "push added:b"]
    assert actions("--user-id", "bo") == ["mint", "push", "revoke", "prune", "push"]
    assert actions("--after", "2030-03-01", "--before", "2030-06-01") == ["rotate", "revoke"]
    assert actions("--operator", "ops", "--user-id", "bo") == ["mint", "push"]
    with freeze_time("2030-06-10"):
        assert actions("--after", "30d") == ["prune", "push"]
    assert "No event matches" in memadmin(*LOG[:-1], "--id", "nope").expect(0).out


def test_the_log_says_what_it_cannot_know(memadmin, sandbox, registry, monkeypatch):
    memadmin(*MINT, "--id", "a", "--create").expect(0)
    memadmin(*GO, "--first-push").expect(0)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("MEMADMIN_HISTORY", "theirs.jsonl")
        memadmin(*MINT, "--id", "theirs").expect(0)
        memadmin(*GO).expect(0)
    memadmin("token", "revoke", "a").expect(0)
    memadmin(*PUSH).expect(0)
    assert "someone else" not in memadmin(*LOG[:-1]).out  # a plan records nothing
    memadmin(*GO).expect(0)
    text = memadmin(*LOG[:-1], "--id", "a").expect(0).out
    assert "only the edits and pushes that were made with this history" in text
    assert (text.count("someone else had pushed"), text.count("edited somewhere else")) == (1, 1)


def test_a_push_with_no_answer_is_recorded_as_unconfirmed(memadmin, service, registry):
    registry.write(entry("a"))
    service.on("other", "bad-gateway", after=1, times=999)
    memadmin(*GO, "--first-push", "--timeout", "0.1").expect(5)
    assert "push (not confirmed)" in memadmin(*LOG[:-1]).out


def test_pasted_secrets_and_terminal_codes_do_no_harm(memadmin, registry, file):
    registry.write(entry("a", userId=secret_of("pasted")))
    reason = f"saw {entry('a')['digest']}\n\x1b[2J"
    memadmin("token", "revoke", "a", "--reason", reason).expect(0)
    assert "memory_pat_" not in file.read_text()
    assert r"reason: saw [not recorded]\n\x1b[2J" in memadmin(*LOG[:-1]).expect(0).out


@pytest.mark.parametrize("damage", ['{"version": 1, "at": "20', '{"version": 2}\n'])
def test_an_unreadable_line_stops_no_edit_and_is_never_passed_over(
    memadmin, registry, file, damage
):
    memadmin(*MINT, "--id", "a", "--create").expect(0)
    file.write_text(before := file.read_text() + damage)
    memadmin("token", "revoke", "a").expect(0)
    assert file.read_text().startswith(before)
    log = memadmin(*LOG).expect(1)
    assert (story(log), log.json["unreadableLines"]) == (["mint added:a", "revoke revoked:a"], [2])


def test_a_history_that_cannot_be_written_does_not_stop_a_revocation(
    memadmin, registry, monkeypatch
):
    registry.write(entry("a"))
    monkeypatch.setenv("MEMADMIN_HISTORY", "registry.json/history")
    assert "missing from the history" in memadmin("token", "revoke", "a").expect(0).err
    assert "disabledAt" in registry.entries["a"]


def test_version_1_of_the_history_and_the_revocations_still_opens(
    memadmin, sandbox, registry, tmp_path
):
    (state := tmp_path / "state").mkdir()
    shutil.copy(DATA / "released/history-v1.jsonl", state / "history.jsonl")
    shutil.copy(DATA / "released/revocations-v1.json", state / "revocations.json")
    assert story(memadmin(*LOG).expect(0)) == [
        "add added:kept",
        "add added:revoked",
        "push added:kept added:revoked",
        "revoke revoked:revoked",
    ]
    registry.write(entry("revoked"))
    assert memadmin(*PUSH, "--first-push").expect(3).code == "would-revive"
    (state / "revocations.json").write_text('{"version": 2}')
    assert memadmin(*PUSH, "--first-push").expect(1).code == "bad-revocations"


@pytest.mark.parametrize("form", ["{}", "found '{}'.", "KEY={}", "https://example.com/?key={}&a"])
def test_a_key_or_bare_digest_in_a_reason_is_not_recorded(memadmin, sandbox, registry, file, form):
    key, commit = secret_of("a", "api-key"), "c" * 40
    digest = digest_of(key).removeprefix("sha256:").upper()
    registry.write(entry("a", kind="api-key"), entry("b"))
    reason = f"{form.format(key)} {form.format(digest)} in {commit}"
    memadmin("token", "revoke", "a", "--reason", reason).expect(0)
    memadmin(*GO, "--first-push", "--reason", reason).expect(0)
    hidden = form.format("[not recorded]")
    recorded = [json.loads(line)["reason"] for line in file.read_text().splitlines()]
    assert recorded == [f"{hidden} {hidden} in {commit}"] * 2


def test_an_environment_leaves_out_the_others(memadmin, registry, monkeypatch):
    Path("config.toml").write_text(
        "".join(f"[env.{name}]\nregistry = 'registry.json'\n" for name in ("one", "two"))
    )
    monkeypatch.setenv("MEMADMIN_CONFIG", "config.toml")
    memadmin(*MINT, "--id", "a", "--create").expect(0)
    memadmin(*MINT, "--id", "b", "--env", "one").expect(0)
    memadmin(*MINT, "--id", "c", "--env", "two").expect(0)
    log = memadmin(*LOG, "--env", "two").expect(0)
    assert story(log) == ["mint added:a", "mint added:c"]
    assert "other than two" in log.json["note"]


def test_a_key_older_than_the_history_is_described_once(memadmin, sandbox, registry):
    registry.write(entry("old"))
    memadmin(*GO, "--first-push").expect(0)
    Path(memadmin(*LOG).json["file"]).unlink()
    memadmin(*GO).expect(0)
    memadmin(*GO).expect(0)
    assert memadmin("registry", "log").out.count("unchanged old: pat for ada") == 1


def test_dates_in_the_wrong_order_are_not_an_empty_answer(memadmin):
    memadmin(*LOG, "--after", "30d", "--before", "90d").expect(2)
