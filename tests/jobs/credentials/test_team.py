"""A team whose every command runs on a new machine, which has only the team's folder."""

import itertools
import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.base.profiles import current_name
from memadmin.credentials import tombstones
from memadmin.credentials.secret import fingerprint_of
from tests.support.commands import DATA
from tests.support.registries import (
    MINT,
    PUSH,
    STATUS,
    deployed_text,
    entry,
    markers,
    secret_of,
    text_of,
)

GO = (*PUSH, "--execute")
ADD = ("token", "add", *MINT[2:])
ALL_TIME = ("token", "list", "--all-time", "--json")
HISTORY = Path("registry.history.jsonl")


@pytest.fixture
def run(memadmin, sandbox, registry, monkeypatch, tmp_path):
    machines = itertools.count()

    def on_a_new_machine(*arguments, **options):
        monkeypatch.setenv("MEMADMIN_STATE_DIR", str(tmp_path / f"state-{next(machines)}"))
        return memadmin(*arguments, **options)

    return on_a_new_machine


@pytest.fixture
def first(run, registry):
    """The text of the registry that was pushed first."""
    text = registry.write(entry("keep"), entry("laptop"))
    run(*GO, "--first-push").expect(0)
    return text


@pytest.fixture
def laptop_is_gone(run, first):
    for command in (("token", "revoke", "laptop"), ("registry", "prune"), GO):
        run(*command).expect(0)


def works(run, name):
    return run("token", "verify", "--server", stdin=secret_of(name)).status == 0


def codes(result):
    return [refusal["code"] for refusal in result.expect(3).json["refusals"]]


def test_a_colleague_with_only_the_registry_revokes_and_pushes(run, first):
    HISTORY.unlink()
    run("token", "revoke", "laptop").expect(0)
    run("registry", "prune").expect(0)
    assert run(*STATUS).expect(1).json["unpushedRevocations"] == ["laptop"]
    assert [change["id"] for change in run(*GO).expect(0).json["changes"]] == ["laptop"]
    assert (works(run, "keep"), works(run, "laptop")) == (True, False)


def test_mint_rotate_and_push_need_only_the_teams_history(run, monkeypatch):
    monkeypatch.delenv("MEMADMIN_REGISTRY")
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "cat vault")
    monkeypatch.setenv("MEMADMIN_REGISTRY_WRITE", "tee vault")
    monkeypatch.setenv("MEMADMIN_HISTORY", "git/history.jsonl")
    run(*MINT, "--id", "ci", "--create", "--allow", "overwrite-registry").expect(0)
    run(*GO, "--first-push").expect(0)
    secret = run("token", "rotate", "ci", "--overlap", "0s", "--expires", "9d").expect(0).out
    run(*GO, "--history", "another.jsonl").expect(3)
    run(*GO).expect(0)
    run("token", "verify", "--server", stdin=secret).expect(0)


def test_a_push_that_the_history_missed_is_still_a_fast_forward(run, first):
    run(*MINT, "--id", "new").expect(0)
    committed = HISTORY.read_bytes()
    run(*GO).expect(0)
    HISTORY.write_bytes(committed)
    run("token", "revoke", "laptop").expect(0)
    assert [change["id"] for change in run(*GO).expect(0).json["changes"]] == ["laptop"]


@pytest.mark.usefixtures("laptop_is_gone")
class TestNothingRevives:
    @pytest.mark.parametrize("flags", [[], ["--replace-marker", "--adopt"], ["--base", "current"]])
    def test_a_registry_put_back_from_git(self, run, registry, first, flags):
        shutil.copy(registry.path, "current")
        registry.path.write_bytes(first)
        assert codes(run(*GO, *flags)) == ["would-revive"]
        assert run("registry", "emit").expect(3).out == ""
        assert not works(run, "laptop")
        run(*GO, *flags, "--allow-revive", "laptop").expect(0)
        run(*STATUS).expect(0)

    def test_a_registry_put_back_with_its_history(self, run, registry, first):
        shutil.copy(registry.path, "current")
        registry.path.write_bytes(first)
        HISTORY.write_text(HISTORY.read_text().splitlines()[0])
        assert "To catch up" in run(*GO).expect(3).err
        assert codes(run(*GO, "--base", "current")) == ["would-revive"]
        assert codes(run(*GO, "--replace-marker")) == ["would-revive"]

    def test_a_copy_that_is_older_than_the_history(self, run, registry, first):
        HISTORY.unlink()
        run(*GO).expect(0)
        registry.path.write_bytes(first)
        assert codes(run(*GO)) == ["would-revive"]

    def test_a_history_whose_revocation_is_damaged(self, run, registry, first):
        lines = HISTORY.read_text().splitlines()
        pushed = json.loads(lines[-1])
        pushed |= {"entries": pushed["entries"][:1], "revoked": {}}
        HISTORY.write_text("\n".join(["damaged", json.dumps(pushed | {"before": None})]))
        registry.path.write_bytes(first)
        refused = run(*GO)
        assert codes(refused) == ["would-revive"]
        assert "may hide a revocation: 1" in refused.err

    def test_token_add_by_a_colleague_with_no_history(self, run):
        for name in ("one", "another"):
            HISTORY.unlink()
            run(*MINT, "--id", name).expect(0)
            run(*GO).expect(0)
        HISTORY.unlink()
        run(*ADD, "--id", "again", stdin=secret_of("laptop")).expect(0)
        assert codes(run(*GO)) == ["would-revive"]
        assert not works(run, "laptop")
        run(*GO, "--allow-revive", "again").expect(0)
        run(*GO, "--history", "a-colleagues.jsonl").expect(0)
        assert works(run, "laptop")

    def test_token_add(self, run, registry):
        add = (*ADD, "--id", "again", "--json")
        assert run(*add, stdin=secret_of("laptop")).expect(3).code == "would-revive"
        assert list(registry.entries) == ["keep"]
        run(*add, "--allow-revive", "again", stdin=secret_of("laptop")).expect(0)
        run(*GO).expect(0)
        assert works(run, "laptop")
        run("token", "revoke", "again").expect(0)
        run("registry", "prune").expect(0)
        run(*add, stdin=secret_of("laptop")).expect(3)


def test_what_a_colleague_revoked_and_pruned_out_of_sight_stays_dead(run, first):
    for command in (("token", "revoke", "laptop"), ("registry", "prune"), GO):
        run(*command, "--history", "theirs.jsonl").expect(0)
    run(*MINT, "--id", "new").expect(0)
    run(*GO).expect(0)
    run(*ADD, "--id", "again", stdin=secret_of("laptop")).expect(3)


@pytest.mark.parametrize("pushed_by", ["memadmin", "Wrangler"])
def test_a_prune_that_brings_back_an_earlier_marker_revives_nothing(
    run, sandbox, registry, first, pushed_by
):
    def push():
        if pushed_by == "memadmin":
            run(*GO).expect(0)
        else:
            secrets = run("registry", "emit", "--bulk").expect(0).json
            sandbox.database.change_secrets("memory-server", secrets)

    earlier = markers(sandbox)
    run(*MINT, "--id", "stolen").expect(0)
    shutil.copy(registry.path, "stale.json"), shutil.copy(HISTORY, "stale.history.jsonl")
    push()
    run("token", "revoke", "stolen").expect(0)
    run("registry", "prune").expect(0)
    push()
    assert set(earlier) < set(markers(sandbox))
    run(*GO, "--history", "a-colleagues.jsonl").expect(0)
    assert codes(run(*GO, "stale.json")) == ["would-revive"]
    run(*MINT, "--id", "next").expect(0)
    push()
    assert codes(run(*GO, "stale.json", "--replace-marker"))[-1] == "would-revive"


@pytest.mark.parametrize("pushed_by", ["memadmin", "Wrangler"])
@pytest.mark.parametrize(
    ("places", "marked"), [(1, ["second"]), (3, ["first", "second", "routine"])]
)
def test_the_script_marks_the_last_revocations_and_a_rotation_only_if_there_is_room(
    run, sandbox, registry, monkeypatch, pushed_by, places, marked
):
    monkeypatch.setattr(tombstones, "MOST", places)
    monkeypatch.setattr(tombstones, "MOST_WITH_ROUTINE", places)
    entries = [entry(name) for name in ("keep", "first", "second", "routine")]
    registry.write(*entries)
    run(*GO, "--first-push").expect(0)
    rotate = ("token", "rotate", "routine", "--overlap", "1h", "--expires", "9d")
    with freeze_time(datetime.now(UTC), tick=True) as clock:
        for edit in (("token", "revoke", "first"), ("token", "revoke", "second"), rotate):
            run(*edit).expect(0)
            clock.tick(timedelta(hours=2))
            run("registry", "prune").expect(0)
            if pushed_by == "memadmin":
                run(*GO).expect(0)
            else:
                secrets = run("registry", "emit", "--bulk").expect(0).json
                sandbox.database.change_secrets("memory-server", secrets)
    assert tombstones.among(markers(sandbox)) == {
        fingerprint_of(entry(e)["digest"]) for e in marked
    }


def test_the_status_notices_a_marked_secret_that_wrangler_has_revived(run, sandbox, laptop_is_gone):
    HISTORY.unlink()
    run(*ADD, "--id", "again", stdin=secret_of("laptop")).expect(0)
    secrets = run("registry", "emit", "--bulk").expect(0).json
    sandbox.database.change_secrets("memory-server", secrets)
    status = run(*STATUS).expect(1).json
    assert (status["state"], status["unpushedRevocations"]) == ("revoked-key-live", ["again"])


def test_an_inherited_mark_does_not_crowd_out_a_new_one(run, sandbox, laptop_is_gone, monkeypatch):
    monkeypatch.setattr(tombstones, "MOST", 1)
    HISTORY.unlink()
    for command in ((*MINT, "--id", "new"), ("token", "revoke", "keep"), ("registry", "prune"), GO):
        run(*command).expect(0)
    assert tombstones.among(markers(sandbox)) == {fingerprint_of(entry("keep")["digest"])}


def test_a_stale_copy_cannot_give_back_a_permission(run, registry):
    wide = registry.write(entry("a", permissions=["read", "write"]))
    run(*GO, "--first-push").expect(0)
    registry.write(entry("a"))
    run(*GO).expect(0)
    registry.path.write_bytes(wide)
    run(*MINT, "--id", "new").expect(0)
    assert "To catch up" in run(*GO).expect(3).err
    assert run(*STATUS).expect(1).code == "someone-else-pushed"
    run(*GO, "--replace-marker").expect(0)


@pytest.mark.parametrize(
    "merged",
    [
        "{start}{ours}{theirs}",
        "{start}{theirs}{ours}",
        "{start}<<<<<<< HEAD\n{ours}||||||| base\n=======\n{theirs}>>>>>>> origin/main\n",
        "{start}{ours}\ufeff{start}{theirs}",
    ],
    ids=["ours first", "theirs first", "conflict", "two files joined"],
)
def test_two_appended_ends_merge_and_the_loser_catches_up(run, registry, first, merged):
    start = HISTORY.read_text()
    secret = run(*MINT, "--id", "new").expect(0).out
    ours, our_registry = HISTORY.read_text().removeprefix(start), registry.path.read_bytes()
    HISTORY.write_text(start), registry.path.write_bytes(first)
    for command in (("token", "revoke", "laptop"), ("registry", "prune"), GO):
        run(*command).expect(0)
    theirs, their_registry = HISTORY.read_text().removeprefix(start), registry.path.read_bytes()
    HISTORY.write_text(merged.format(start=start, ours=ours, theirs=theirs), encoding="utf-8")

    registry.path.write_bytes(our_registry)
    assert codes(run(*GO)) == ["would-revive"]
    registry.path.write_bytes(their_registry)
    run(*ADD, "--id", "new", stdin=secret).expect(0)
    run(*GO).expect(0)
    log = run("registry", "log", "--json").expect(0).json["events"]
    assert [event["action"] for event in log] == [
        "push",
        "mint",
        "revoke",
        "prune",
        "push",
        "add",
        "push",
    ]


@pytest.mark.parametrize("which", [["laptop"], ["--expiring-within", "9d"]])
def test_a_rotation_that_lost_to_another_push_can_be_made_again(run, registry, which):
    rotate = ("token", "rotate", *which, "--expires", "1y", "--deliver", "tee {id}", "--overlap")
    run(*MINT, "--id", "laptop", "--expires", "5d", "--create").expect(0)
    run(*GO, "--first-push").expect(0)
    shutil.copy(registry.path, "theirs.json")
    run(*MINT, "--id", "new", "--registry", "theirs.json").expect(0)
    run(*GO, "theirs.json").expect(0)
    run(*rotate, "1h").expect(0)
    run(*GO).expect(3)

    shutil.copy("theirs.json", registry.path)
    run(*STATUS).expect(0)
    run(*rotate, "2h").expect(0)
    run(*GO).expect(0)
    run("token", "verify", "--server", stdin=Path("laptop.r2").read_text()).expect(0)


@pytest.mark.parametrize(
    ("overlap", "deploy"),
    [("0s", ("token", "list")), ("1h", GO), ("1h", ("registry", "emit"))],
    ids=["stopped at once", "pushed", "given to Wrangler"],
)
def test_a_rotation_that_counts_is_not_undone_by_an_old_copy(run, registry, first, overlap, deploy):
    run("token", "rotate", "laptop", "--expires", "9d", "--overlap", overlap).expect(0)
    run(*deploy).expect(0)
    registry.path.write_bytes(first)
    assert "would-revive" in codes(run(*GO))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_history_can_be_added_to_however_it_was_saved(run, laptop_is_gone, encoding):
    HISTORY.write_bytes(HISTORY.read_text().strip().replace("\n", "\r\n").encode(encoding))
    run(*ADD, "--id", "again", stdin=secret_of("laptop")).expect(3)
    run(*MINT, "--id", "new").expect(0)
    run(*GO).expect(0)
    assert len(run("registry", "log", "--json").expect(0).json["events"]) == 6


def test_another_file_is_never_taken_for_the_history(run, registry, first):
    refused = run("token", "revoke", "laptop", "--history", "registry.json", "--json").expect(2)
    assert (refused.code, registry.path.read_bytes()) == ("not-a-history", first)


def test_a_push_by_wrangler_keeps_the_guard_true(run, sandbox, registry, first):
    for name in ("laptop", "keep"):
        run("token", "revoke", name).expect(0)
        secrets = run("registry", "emit", "--bulk").expect(0).json
        sandbox.database.change_secrets("memory-server", secrets)
        assert markers(sandbox) == [run(*STATUS).expect(0).json["marker"]]
        assert deployed_text(sandbox) == registry.path.read_text()
    run(*MINT, "--id", "new").expect(0)
    run(*GO).expect(0)


def test_all_time_lists_every_key_and_when_it_worked(run, sandbox, registry):
    def worked(*options):
        entries = run(*ALL_TIME, *options).expect(0).json["entries"]
        return [
            (
                e["id"],
                e["state"],
                [(p["from"][5:10], (p["until"] or "")[5:10]) for p in e["worked"]],
            )
            for e in entries
        ]

    steps = {
        "01-01": [(*MINT, "--id", "a", "--create"), (*MINT, "--id", "b", "--user-id", "bo")],
        "01-02": [(*GO, "--first-push")],
        "02-01": [("token", "revoke", "b"), ("registry", "prune")],
        "02-03": [GO, (*MINT, "--id", "b")],
        "03-01": [("token", "rotate", "a", "--overlap", "2d", "--expires", "1y"), GO],
        "04-01": [(*MINT, "--id", "unpushed")],
    }
    with freeze_time("2030-01-01", tick=True) as clock:
        for day, commands in steps.items():
            clock.move_to(f"2030-{day}")
            for command in commands:
                run(*command).expect(0)
        assert worked() == [
            ("a", "disabled", [("01-02", "03-03")]),
            ("b", "disabled", [("01-02", "02-03")]),
            ("b", "active", [("03-01", "")]),
            ("a.r2", "active", [("03-01", "")]),
            ("unpushed", "active", []),
        ]
        assert worked("--user-id", "bo") == [("b", "disabled", [("01-02", "02-03")])]
    assert run("token", "list", "--user-id", "bo", "--json").expect(0).json["entries"] == []


def test_all_time_does_not_invent_a_start_that_the_history_missed(run, first):
    HISTORY.unlink()
    run("token", "revoke", "laptop").expect(0)
    run(*GO).expect(0)
    printed = run(*ALL_TIME[:-1]).expect(0).out
    assert (printed.count("worked from before"), printed.count("until now")) == (2, 1)


def test_profile_list_names_the_owners_of_present_and_pruned_keys(run, service, registry):
    registry.write(entry("a"), entry("b", userId="bo", logicalScope="Work"))
    run("token", "revoke", "b").expect(0)
    run("registry", "prune").expect(0)
    owners = {current_name("ada"): "ada", current_name("bo", "Work"): "bo", "legacy": None}
    for name in owners:
        service.seed(name, ["a memory"])
    listed = run("profile", "list", "--json").expect(0).json["profiles"]
    assert {each["name"]: each["userId"] for each in listed} == owners
    assert "owner bo; scope Work" in run("profile", "list").out
    registry.path.write_text("damaged")
    assert "owners are not shown" in run("profile", "list").expect(0).err


@pytest.mark.parametrize("where", [[], ["--server"]])
@pytest.mark.parametrize("kind", ["pat", "api-key"])
def test_a_miscopied_secret_is_never_called_refused(run, registry, where, kind):
    odd = "KEY=" + "x" * 32
    registry.write(entry("a", kind=kind))
    run(*ADD, "--id", "odd", stdin=odd).expect(0)
    for command in (("token", "revoke", "odd"), ("registry", "prune"), (*GO, "--first-push")):
        run(*command).expect(0)
    verify = ("token", "verify", "--expect", "refused", *where)
    forms = ['"{}"', "<{}>", "{},", "PAT={}", "x-memory-api-key:{}", "Bearer {}", "{:.20}", ""]
    for form in forms + ([] if where and kind == "api-key" else ["x{}", "{}x"]):
        run(*verify, stdin=form.format(secret_of("a", kind))).expect(2)
    for really_refused in (secret_of("unknown", kind), odd):
        run(*verify, stdin=really_refused).expect(0)


class TestAStateFolderOfTheRelease:
    """It served two registries. This one has pushed and unpushed revocations, and a dropped key."""

    @pytest.fixture(autouse=True)
    def released(self, sandbox, registry, tmp_path):
        made = DATA / "released/credentials-v1"
        for file in (made / "state").rglob("*.json*"):
            (copy := tmp_path / file.relative_to(made)).parent.mkdir(exist_ok=True, parents=True)
            copy.write_text(file.read_text().replace("http://127.0.0.1:18787", sandbox.url))
        shutil.copy(made / "registry.json", registry.path)
        secrets = {
            "MEMORY_API_KEY_REGISTRY": (made / "deployed.json").read_text(),
            "MEMADMIN_PUSHED_8FB84E3F1368AEA1": "the marker",
        }
        sandbox.database.change_secrets("memory-server", secrets)

    def test_it_is_taken_over_once_and_then_not_needed(self, memadmin, run):
        log = ("registry", "log", "--json")
        before = memadmin(*log).expect(0).json["events"]
        actions = "add add add add push revoke prune push revoke prune add"
        assert [event["action"] for event in before] == actions.split()
        assert memadmin(*STATUS).expect(1).json["unpushedRevocations"] == ["unpushed"]
        assert not HISTORY.exists()
        changes = memadmin(*GO).expect(0).json["changes"]
        assert [(c["change"], c["id"]) for c in changes] == [
            ("removed", "unpushed"),
            ("added", "new"),
        ]
        memadmin(*GO).expect(0)

        assert run(*log).expect(0).json["events"][:-2] == before
        assert "tester" not in HISTORY.read_text()  # which is the other registry's
        for name in ("pruned", "dropped", "unpushed"):
            run(*ADD, "--id", "again", stdin=secret_of(name)).expect(3)
        keys = [(e["id"], len(e["worked"])) for e in run(*ALL_TIME).expect(0).json["entries"]]
        assert keys == [(name, 1) for name in ("kept", "pruned", "dropped", "unpushed", "new")]

    def test_its_push_record_guards_a_copy_that_was_edited_by_hand(self, memadmin, registry):
        registry.path.write_text(text_of(entry("unpushed"), entry("dropped")))
        assert codes(memadmin(*GO)) == ["would-drop", "would-revive", "would-revive"]

    def test_a_script_that_went_back_to_an_earlier_marker_is_not_pushed_to(self, memadmin, sandbox):
        earlier = {"MEMADMIN_PUSHED_8FB84E3F1368AEA1": None, "MEMADMIN_PUSHED_A9700333F05FFDCA": ""}
        sandbox.database.change_secrets("memory-server", earlier)
        assert memadmin(*STATUS).expect(1).json["state"] == "someone-else-pushed"
        assert "--replace-marker" in memadmin(*GO).expect(3).err

    def test_a_key_that_was_minted_and_pushed_in_one_second_is_listed_once(
        self, memadmin, tmp_path
    ):
        lines = tmp_path / "state/history.jsonl"
        lines.write_text(re.sub(r":39:3([4-9])\.(..).", r":39:39.\1\2", lines.read_text()))
        listed = [each["id"] for each in memadmin(*ALL_TIME).expect(0).json["entries"]]
        assert listed == ["kept", "pruned", "dropped", "unpushed", "new"]

    def test_a_damaged_record_stops_a_push_but_no_revocation(self, memadmin, tmp_path):
        next((tmp_path / "state/pushes").glob("*.json")).write_text('{"version": 2}')
        memadmin("token", "revoke", "kept").expect(0)
        assert memadmin(*GO, "--adopt").expect(1).code == "bad-push-record"
