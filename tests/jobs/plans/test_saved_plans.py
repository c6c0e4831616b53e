import json
import re
import shutil
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from tests.support.commands import DATA
from tests.support.manifests import write_manifest
from tests.support.migrations import kill_at, migrate, plan, target, undo
from tests.support.service import QUICK, TARGET, notes
from tests.support.stores import tree

SAVE = ("--save-plan", "plan.json")
ATTEST = ("--confirm-exclusive-owner", "ada")
CHECK = ("plan", "apply", "plan.json", "--json", *QUICK[2:])
APPLY = (*CHECK, "--execute")
BATCH = ("migrate", "batch", "manifest.csv", "--json", *QUICK)


@pytest.fixture
def ids(service):
    return service.seed("team", notes(4))


def test_a_second_person_sees_everything_and_the_report_names_what_they_approved(
    memadmin, service, ids, monkeypatch, tmp_path
):
    memadmin(*migrate("ada", "--precopy")).expect(0)
    stale = service.id_of(TARGET, notes(1)[0])
    service.delete("team", ids[0])
    service.remember("team", "new")
    journal = (tmp_path / "state/journal.sqlite").read_bytes()
    digest = memadmin(*plan("ada", "--prune", *ATTEST, *SAVE)).expect(0).json["savedPlanDigest"]
    assert (tmp_path / "state/journal.sqlite").read_bytes() == journal
    saved = Path("plan.json").read_text()
    validate(json.loads(saved), schema.load("plan-v1"))
    assert "private note" not in saved
    assert "sandbox-token" not in saved

    service.calm()
    with monkeypatch.context() as elsewhere:
        for name in service.sandbox.variables:
            elsewhere.setenv(name, "")
        shown = memadmin("plan", "show", "plan.json").expect(0).out
    for fact in (
        digest,
        service.sandbox.url,
        TARGET,
        "--prune",
        f"delete {stale}",
        "has confirmed",
    ):
        assert fact in shown
    assert not service.calls

    memadmin(*CHECK).expect(0)
    assert not service.count("write")
    done = memadmin(*APPLY, "--confirm-plan", digest, "--report", "report.json").expect(0).json
    assert (done["copied"], done["pruned"], done["outcome"]) == (1, [stale], "verified")
    report = json.loads(Path("report.json").read_text())
    validate(report, schema.load("report-v1"))
    assert (report["savedPlanDigest"], bool(report["user"] and report["host"])) == (digest, True)
    assert memadmin(*APPLY).expect(0).json["outcome"] == "already-verified"


def test_an_owner_must_be_attested_when_the_plan_is_saved_or_when_it_is_applied(memadmin, ids):
    memadmin(*plan("ada", "--confirm-exclusive-owner", "grace", *SAVE)).expect(3)
    digest = memadmin(*plan("ada", *SAVE)).expect(0).json["savedPlanDigest"]
    assert memadmin(*APPLY).expect(3).code == "not-confirmed"
    assert memadmin(*APPLY, "--confirm-plan", "0" * 64).expect(3).code == "stale-plan"
    memadmin(*APPLY, "--confirm-plan", digest.upper()).expect(0)


@pytest.mark.parametrize(
    ("variable", "value"),
    [("CLOUDFLARE_ACCOUNT_ID", "ab" * 16), ("CLOUDFLARE_API_BASE_URL", "http://127.0.0.1:0/other")],
)
def test_a_plan_holds_only_for_its_account_and_address(
    memadmin, service, ids, monkeypatch, variable, value
):
    memadmin(*plan("ada", *ATTEST, *SAVE)).expect(0)
    service.calm()
    monkeypatch.setenv(variable, value)
    assert memadmin(*APPLY).expect(3).code == "plan-drift"
    assert not service.calls


DRIFTS = {
    "the source has gained": lambda service, _: service.remember("team", "new"),
    "the source has lost": lambda service, ids: service.delete("team", ids[0]) or ids[0],
    "the target has gained": lambda service, _: service.remember(TARGET, "new"),
    "the target has lost": lambda service, ids: service.delete(TARGET, ids[-1]) or ids[-1],
}


@pytest.mark.parametrize("allow_new", [[], ["--allow-new"]])
@pytest.mark.parametrize("drift", DRIFTS)
def test_drift_is_named_and_only_additions_to_the_source_can_be_allowed(
    memadmin, service, ids, drift, allow_new
):
    own = service.seed(TARGET, ["own"])
    memadmin(*plan("ada", "--merge", "--prune", *ATTEST, *SAVE)).expect(0)
    moved = DRIFTS[drift](service, ids + own)
    if allow_new and drift == "the source has gained":
        assert memadmin(*APPLY, *allow_new).expect(0).json["copied"] == 5
        return
    for command in (CHECK, APPLY):
        assert memadmin(*command, *allow_new).expect(3).json["drift"] == [f"{drift} {moved}"]
    assert not service.count("write")


def test_another_runs_work_is_drift(memadmin, ids):
    memadmin(*plan("ada", *ATTEST, *SAVE)).expect(0)
    for flags in (["--precopy"], []):
        memadmin(*migrate("ada", *flags)).expect(0)
        assert memadmin(*APPLY).expect(3).code == "plan-drift"


@pytest.mark.parametrize(("action", "after"), [("write", 0), ("write", 2), ("delete", 0)])
def test_its_own_progress_is_no_drift(memadmin, service, ids, action, after):
    service.seed(TARGET, ["[fact:city] own"])
    memadmin(*migrate("ada", "--precopy", "--merge")).expect(0)
    for each in ids[:2]:
        service.delete("team", each)
    service.seed("team", ["[fact:city] legacy", "one", "two"])
    flags = ("--merge", "--prune", "--accept-superseded")
    memadmin(*plan("ada", *flags, *ATTEST, *SAVE)).expect(0)
    kill_at(service, (*APPLY, "--concurrency", "1"), action, after=after)
    memadmin(*APPLY).expect(0)
    assert service.contents(TARGET) == sorted(["[fact:city] own", "one", "two", *notes(2, start=2)])


@pytest.mark.parametrize("after", [0, 2])
def test_a_write_that_landed_during_a_kill_is_no_drift(memadmin, service, ids, after):
    memadmin(*plan("ada", *ATTEST, *SAVE)).expect(0)
    kill_at(service, APPLY, "write", after=after)
    memadmin(*APPLY).expect(0)
    assert service.contents(TARGET) == service.contents("team")


def test_a_copy_that_the_owner_deleted_is_not_made_again(memadmin, service, ids):
    memadmin(*plan("ada", "--precopy", *ATTEST, *SAVE)).expect(0)
    memadmin(*APPLY).expect(0)
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))
    assert ids[0] in memadmin(*APPLY, "--allow-new").expect(3).err


def test_it_never_deletes_what_it_does_not_list(memadmin, service, ids):
    memadmin(*plan("ada", "--prune", *ATTEST, *SAVE)).expect(0)
    service.on("write", lambda _: service.seed(TARGET, notes(1)))  # so that our copy is a double
    assert len(memadmin(*APPLY).expect(4).json["targetFaults"]["doubled"]) == 2
    assert not service.count("delete")


def test_drift_in_one_row_stops_a_whole_batch_before_it_writes(memadmin, service, ids):
    write_manifest("ada,team", "grace,lab", "ada,done")
    service.seed("lab", notes(2))
    service.seed("done", notes(1))
    memadmin(*migrate("ada", scope="done")).expect(0)
    digest = memadmin(*BATCH, *SAVE).expect(0).json["savedPlanDigest"]
    assert "it was verified earlier" in memadmin("plan", "show", "plan.json").out
    late = service.remember("lab", "late")
    service.calm()
    apply = (*APPLY, "--confirm-plan", digest, "--report", "report.csv")

    assert memadmin(*apply).expect(3).json["drift"] == [f"in lab, the source has gained {late}"]
    assert not service.count("write")
    done = memadmin(*apply, "--allow-new").expect(0).json

    assert [(row["line"], row["copied"]) for row in done["rows"]] == [(2, 4), (3, 3), (4, 0)]
    assert service.count("read") == 7
    assert digest in Path("report.csv").read_text()
    assert service.contents(target("grace", "lab")) == ["late", *notes(2)]


def test_a_plan_that_would_be_refused_is_not_saved(memadmin, service, ids):
    service.seed(TARGET, ["unrelated"])
    write_manifest("ada,team")
    memadmin(*plan("ada", *SAVE)).expect(3)
    memadmin(*BATCH, *SAVE).expect(3)
    memadmin(*migrate("ada", *SAVE)).expect(2)
    assert not Path("plan.json").exists()
    assert memadmin(*BATCH, "--save-plan", "manifest.csv").expect(3).code == "file-exists"


def test_a_plan_for_files_works_from_another_folder_and_sees_an_edit(
    memadmin, monkeypatch, tmp_path
):
    Path("a").mkdir()
    for name in ("one.md", "two.md"):
        Path("a", name).write_text(name)
    memadmin("store", "copy", "memory-tool:a", "memedge:b.sqlite", *SAVE).expect(0)
    assert not Path("b.sqlite").exists()
    source = Path("a").resolve()
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "elsewhere"))

    (source / "one.md").write_text("edited")
    assert memadmin(*APPLY, "--allow-new").expect(3).json["drift"] == [
        "the source has changed one.md"
    ]
    (source / "one.md").write_text("one.md")
    assert [memadmin(*APPLY).expect(0).json["copied"] for _ in range(2)] == [2, 0]
    assert (source.parent / "b.sqlite").exists()


def test_a_restore_and_its_undo_can_be_saved(memadmin):
    Path("a").mkdir()
    Path("a/one.md").write_text("one")
    memadmin("store", "backup", "memory-tool:a", "a.jsonl").expect(0)
    memadmin("store", "restore", "a.jsonl", "memory-tool:b", *SAVE).expect(0)
    memadmin(*APPLY).expect(0)
    assert tree("b") == tree("a")
    memadmin("store", "undo", "archive:a.jsonl", "memory-tool:b", *SAVE).expect(0)
    assert "delete one.md" in memadmin("plan", "show", "plan.json").out
    assert [memadmin(*APPLY).expect(0).json["deleted"] for _ in range(2)] == [["one.md"], []]


def test_a_migrations_undo_can_be_saved(memadmin, service, ids):
    memadmin(*migrate("ada")).expect(0)
    memadmin(*undo("ada", *SAVE)).expect(0)
    assert len(memadmin(*APPLY, "--report", "report.json").expect(0).json["deleted"]) == 4
    validate(json.loads(Path("report.json").read_text()), schema.load("report-v1"))


@pytest.mark.parametrize("save", [plan("ada", *SAVE), (*BATCH, *SAVE)], ids=["one", "batch"])
def test_a_row_with_nothing_to_do_is_not_copied_after_an_undo(memadmin, service, ids, save):
    write_manifest("ada,team")
    memadmin(*migrate("ada")).expect(0)
    digest = memadmin(*save).expect(0).json["savedPlanDigest"]
    memadmin(*undo("ada", "--execute")).expect(0)
    refused = memadmin(*APPLY, "--allow-new", "--confirm-plan", digest).expect(3)
    assert "no longer shows this migration as verified" in refused.json["drift"][0]
    assert service.contents(TARGET) == []


def test_the_plan_cannot_be_the_report(memadmin, ids):
    write_manifest("ada,team")
    for command in (plan("ada"), BATCH, undo("ada")):
        assert memadmin(*command, *SAVE, "--report", "./plan.json").expect(3).code == "same-file"
    assert not Path("plan.json").exists()


def test_a_plan_spares_a_file_that_appeared_during_the_run(memadmin, service, ids):
    service.on("read", lambda _: Path("plan.json").write_text("precious") and None)
    assert memadmin(*plan("ada", *SAVE)).expect(3).code == "file-exists"
    assert Path("plan.json").read_text() == "precious"


@pytest.mark.parametrize("as_batch", [False, True])
def test_the_approver_sees_the_warnings_and_what_stays_behind(memadmin, service, as_batch):
    service.seed("ada", [("hers", "laptop"), ("one", "other"), ("two", "other")])
    Path("manifest.csv").write_text("owner_sub,personal,only_sessions\nada,yes,laptop")
    one = ("legacy-scope", "--owner-sub", "ada", "--personal", "--session", "laptop")
    command = ("batch", "manifest.csv") if as_batch else one
    saved = memadmin("migrate", *command, *SAVE, *QUICK).expect(0).out
    shown = memadmin("plan", "show", "plan.json").expect(0).out
    assert all(re.search(r"(?i)left behind( in ada:)? +2\b", each) for each in (saved, shown))
    assert "DEFAULT_SCOPE" in shown
    Path("plan.json").write_text(Path("plan.json").read_text().replace("DEFAULT_SCOPE", "x"))
    assert "was edited" in memadmin("plan", "show", "plan.json").expect(1).err


def test_the_approver_sees_another_users_archive_and_the_lost_fields(memadmin, service):
    service.seed(TARGET, notes(1))
    memadmin("store", "backup", f"agent-memory:memory/{TARGET}", "a.jsonl").expect(0)
    for store, fact in (
        (f"agent-memory:memory/{target('grace')}", "by --allow another-owner"),
        ("agent-memory:memory/b", "Fields not copied"),
    ):
        memadmin(
            "store", "restore", "a.jsonl", store, "--allow=another-owner", *SAVE, *QUICK
        ).expect(0)
        assert fact in memadmin("plan", "show", "plan.json").out


@pytest.mark.parametrize("merge", [[], ["--merge"]])
def test_another_state_folder_cannot_make_the_deletions_and_the_hint_says_so(
    memadmin, service, ids, lose_journal, merge
):
    memadmin(*migrate("ada", "--precopy")).expect(0)
    service.delete("team", ids[0])
    memadmin(*plan("ada", "--prune", *merge, *ATTEST, *SAVE)).expect(0)
    lose_journal()
    refused = memadmin(*APPLY).expect(3)
    assert (refused.code, "MEMADMIN_STATE_DIR" in refused.err) == ("plan-drift", True)


def test_a_batchs_two_digests_are_told_apart(memadmin, ids):
    write_manifest("ada,team")
    assert "Plan digest" in memadmin("migrate", "batch", "manifest.csv").expect(0).out
    saved = memadmin("migrate", "batch", "manifest.csv", *SAVE, *QUICK).expect(0).out
    assert ("Manifest digest" in saved, "Plan digest" in saved) == (True, False)
    assert "the whole profile is taken" in memadmin("plan", "show", "plan.json").out
    file = json.loads(Path("plan.json").read_text())
    memadmin(*APPLY, "--confirm-plan", file["digest"], "--report", "r.json").expect(0)
    report = json.loads(Path("r.json").read_text())
    assert report["attestation"] == {"planDigest": file["digest"]}
    assert report["planDigest"] == file["manifestDigest"]


RELEASED = DATA / "released" / "plan-v1.json"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True).replace("10.0", "10").encode(),
    ],
)
def test_a_version_1_plan_has_its_digest_however_it_was_saved(memadmin, save):
    Path("plan.json").write_bytes(save(RELEASED.read_text()))
    assert json.loads(RELEASED.read_text())["digest"] in memadmin("plan", "show", "plan.json").out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"merge": false', '"merge": true', "was edited"),
        ('"ownerSub": "ada"', '"ownerSub": "grace"', "was edited"),
        ('"targetProfile": "user-', '"targetProfile": "user-0', "was edited"),
        ('"action": "create"', '"action": "burn"', "was edited"),
        ('"logicalScope": "team"', '"logicalScope": "default"', "was edited"),
        ('"version": 1', '"version": 2', "later format"),
        ("]", "", "not a plan"),
    ],
)
def test_an_edited_plan_is_refused(memadmin, old, new, cause):
    assert old in RELEASED.read_text()
    Path("plan.json").write_text(RELEASED.read_text().replace(old, new))
    assert cause in memadmin(*APPLY).expect(1).err
