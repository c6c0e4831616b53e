import json
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from memadmin.cli.shared import output
from memadmin.sandbox.calls import Answer
from tests.support.manifests import write_manifest
from tests.support.migrations import all_records, kill_at, migrate, named, plan, target, undo
from tests.support.service import QUICK, TARGET, notes
from tests.support.stores import texts_of

OLD, NEW = "[fact:city] Lyon", "[fact:city] Porto"
STATUS = ("migrate", "status", "manifest.csv", "--json", *QUICK[2:])
PLAN = ("migrate", "retire", *named("ada"))
RETIRE = (*PLAN, "--backup", "team.jsonl", "--execute", "--confirm-profile", "team")
BY_MANIFEST = ("migrate", "retire", "--manifest", "manifest.csv", "--json", *QUICK)


@pytest.fixture(autouse=True)
def ids(service):
    write_manifest("ada,team")
    return service.seed("team", notes(3))


def state(memadmin, status):
    return [row["state"] for row in memadmin(*STATUS).expect(status).json["rows"]]


def test_status_follows_a_row_through_its_life(memadmin, service):
    assert state(memadmin, 1) == ["not-started"]
    service.on("write", lambda _: Answer(400, {}))
    memadmin(*migrate("ada")).expect(1)
    assert state(memadmin, 1) == ["incomplete"]
    memadmin(*migrate("ada", "--precopy")).expect(0)
    assert state(memadmin, 1) == ["precopied"]
    memadmin(*migrate("ada")).expect(0)
    assert state(memadmin, 0) == ["verified"]
    service.remember("team", "late")
    assert state(memadmin, 1) == ["source-changed"]
    memadmin(*undo("ada", "--execute")).expect(0)
    assert state(memadmin, 1) == ["undone"]
    memadmin(*migrate("ada")).expect(0)
    memadmin(*RETIRE).expect(0)
    assert state(memadmin, 0) == ["retired"]
    service.remember("team", "after the end")
    assert state(memadmin, 1) == ["source-changed"]


def test_status_notes_superseded_memories_and_reports_blocked_rows(memadmin, service):
    service.seed("team", [OLD, NEW])
    service.seed("lab", notes(1))
    memadmin(*migrate("ada", "--accept-superseded")).expect(0)
    memadmin(*migrate("grace", scope="lab")).expect(0)
    write_manifest("ada,team", "ada,team", "ada,default", "ada,lab")
    service.calm()
    rows = memadmin(*STATUS, "--report", "status.json").expect(1).json["rows"]
    assert [row["state"] for row in rows] == ["verified", "verified", "blocked", "blocked"]
    assert ("superseded" in rows[0]["note"], "grace" in rows[3]["note"]) == (True, True)
    assert [call.action for call in service.calls] == ["list"]
    report = json.loads(Path("status.json").read_text())
    validate(report, schema.load("report-v1"))
    assert report["totals"]["needAttention"] == 2


def test_the_estimate_leaves_out_what_is_done(memadmin, service):
    def audit():
        found = memadmin("migrate", "audit", "manifest.csv", "--online", "--json").expect(0).json
        return found["estimate"]["requests"], found["targetsInUse"] + found["missingSources"]

    assert audit() == (5 + 2 * 3, [])
    memadmin(*migrate("ada", "--precopy")).expect(0)
    service.remember("team", "late")
    assert audit() == (5 + 2 * 1, [])
    memadmin(*migrate("ada")).expect(0)
    assert audit() == (2, [])
    memadmin(*RETIRE).expect(0)
    assert audit() == (2, [])


@pytest.mark.parametrize("seal", [[], ["--seal"]])
def test_retiring_backs_up_and_deletes_only_the_source(memadmin, service, monkeypatch, seal):
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "correct horse")
    memadmin(*migrate("ada")).expect(0)
    assert "hidden history" in memadmin(*(word for word in PLAN if word != "--json")).expect(0).out
    assert not service.count("delete")

    assert memadmin(*RETIRE, *seal, "--report", "r.json").expect(0).json["retired"] == ["team"]

    assert (all_records(service, "team"), service.contents(TARGET)) == ([], notes(3))
    saved = memadmin("store", "inspect", "archive:team.jsonl", "--json").expect(0).json
    assert (saved["count"], saved["sealed"]) == (3, bool(seal))
    validate(json.loads(Path("r.json").read_text()), schema.load("report-v1"))
    assert memadmin(*RETIRE, *seal).expect(0).json["retired"] == []
    assert memadmin(*migrate("ada")).expect(0).json["outcome"] == "already-verified"
    assert memadmin(*undo("ada", "--execute")).expect(3).code == "last-copies"
    service.remember("team", "new")
    assert memadmin(*migrate("ada", "--reopen", "--prune")).expect(3).code == "retired"


# name: what happens first, the code of the refusal
REFUSALS = {
    "never migrated": ([], "not-verified"),
    "only precopied": ([migrate("ada", "--precopy")], "not-verified"),
    "undone": ([migrate("ada"), undo("ada", "--execute")], "not-verified"),
    "migrated to someone else": ([migrate("grace")], "not-verified"),
    "migrated in part": ([migrate("ada", "--session", "")], "not-migrated"),
    "gained a memory": ([migrate("ada"), lambda s: s.remember("team", "late")], "not-migrated"),
    "lost a memory": (
        [migrate("ada"), lambda s: s.delete("team", s.id_of("team", "s"))], "source-changed",
    ),
    "a copy is hidden": ([migrate("ada"), lambda s: s.remember(TARGET, NEW)], "superseded"),
}  # fmt: skip


@pytest.mark.parametrize(("first", "code"), REFUSALS.values(), ids=REFUSALS)
def test_a_profile_that_is_not_safely_elsewhere_is_refused(memadmin, service, first, code):
    service.seed("team", [("s", "a session"), OLD])
    for step in first:
        step(service) if callable(step) else memadmin(*step).expect(0)
    service.calm()
    for command in (PLAN, RETIRE):
        refused = memadmin(*command).expect(3)
        assert refused.code == code
        assert refused.json["error"]["message"].endswith("; nothing was deleted")
    assert not service.count("delete")
    assert not Path("team.jsonl").exists()


def test_copies_that_are_no_longer_there_are_named(memadmin, service, ids):
    [old] = service.seed("team", [OLD])
    memadmin(*migrate("ada")).expect(0)
    service.remember(TARGET, NEW)
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))
    done = memadmin(*RETIRE, "--accept-superseded").expect(0)
    [profile] = done.json["profiles"]
    assert (profile["hiddenCopies"], profile["missingCopies"]) == ([old], ids[:1])
    assert ids[0] in done.err


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (("--backup", "b"), 3),
        (("--backup", "b", "--confirm-profile", "lab"), 3),
        (("--confirm-profile", "team"), 2),
        (("--backup", "manifest.csv", "--confirm-profile", "team"), 3),
        (("--backup", "no/such", "--confirm-profile", "team"), 1),
    ],
)
def test_it_needs_the_name_and_a_backup(memadmin, service, flags, status):
    memadmin(*migrate("ada")).expect(0)
    memadmin(*PLAN, "--execute", *flags).expect(status)
    assert service.contents("team") == notes(3)


def test_a_backup_that_does_not_hold_what_was_migrated_stops_it(memadmin, service, ids):
    memadmin(*migrate("ada")).expect(0)
    service.edit(ids[0], "edited behind the listing's back")
    assert memadmin(*RETIRE).expect(4).code == "bad-backup"
    assert not service.count("delete")


def test_a_write_after_the_backup_stops_it(memadmin, service):
    memadmin(*migrate("ada")).expect(0)
    service.on("list", lambda _: service.remember("team", "late"), profile="/team/", after=3)
    assert memadmin(*RETIRE).expect(4).code == "source-changed"
    assert not service.count("delete")


def test_a_deletion_that_did_not_happen_is_no_success(memadmin, service):
    memadmin(*migrate("ada")).expect(0)
    service.on("delete", lambda _: Answer(200, {"success": True}))
    memadmin(*RETIRE).expect(5)
    assert state(memadmin, 0) == ["verified"]


@pytest.mark.parametrize(("action", "after"), [("read", 1), ("list", 3), ("delete", 0)])
def test_a_killed_retirement_is_finished_by_the_same_command(memadmin, service, action, after):
    memadmin(*migrate("ada")).expect(0)
    kill_at(service, RETIRE, action, profile="/team", after=after)
    memadmin(*RETIRE).expect(0)
    assert (service.contents("team"), texts_of("archive:team.jsonl")) == ([], notes(3))
    assert state(memadmin, 0) == ["retired"]


def test_a_manifest_has_a_digest_of_its_own_that_survives_a_kill(memadmin, service):
    service.seed("lab", [("a", "one"), ("g", "two")])
    service.seed("unfinished", notes(1))
    Path("manifest.csv").write_text(
        "owner_sub,logical_scope,only_sessions\nada,team,\nada,lab,one\ngrace,lab,two\nada,unfinished,"
    )
    for command in (
        migrate("ada"),
        migrate("ada", "--session", "one", scope="lab"),
        migrate("grace", "--session", "two", scope="lab"),
    ):
        memadmin(*command).expect(0)
    memadmin(*BY_MANIFEST).expect(3)
    planned = (*BY_MANIFEST, "--skip-blocked")
    digest = memadmin(*planned).expect(0).json["planDigest"]
    execute = (*planned, "--execute", "--backup", "all.jsonl", "--confirm-plan")
    of_the_batch = memadmin("migrate", "audit", "manifest.csv", "--json").json["planDigest"]
    assert memadmin(*execute, of_the_batch).expect(3).code == "stale-plan"
    assert memadmin(*execute, digest, "--accept-superseded").expect(3).code == "stale-plan"

    kill_at(service, (*execute, digest), "delete")
    memadmin(*execute, digest).expect(0)

    assert state(memadmin, 1) == ["retired"] * 3 + ["not-started"]
    assert service.contents(target("grace", "lab")) == ["g"]
    saved = memadmin("store", "inspect", "archive:all.jsonl", "--json").json
    assert saved["byProfile"] == {"team": 3, "lab": 2}


def test_the_retirements_digest_binds_the_address(memadmin, service, monkeypatch):
    digests = set()
    for host in ("127.0.0.1", "localhost"):
        address = service.sandbox.variables["CLOUDFLARE_API_BASE_URL"].replace("127.0.0.1", host)
        monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", address)
        memadmin(*migrate("ada")).expect(0)
        digests.add(memadmin(*BY_MANIFEST).expect(0).json["planDigest"])
    assert len(digests) == 2


def test_a_memory_that_a_refused_run_only_read_does_not_count_as_migrated(memadmin, service):
    memadmin(*migrate("ada")).expect(0)
    service.remember("team", "late")
    service.remember(TARGET, "the owner's")
    memadmin(*migrate("ada", "--reopen")).expect(3)
    assert memadmin(*RETIRE).expect(3).code == "source-changed"


@pytest.mark.parametrize("report", ["out.json", "./folder/../out.json", "link.json"])
def test_the_report_cannot_be_the_backup(memadmin, service, report):
    memadmin(*migrate("ada")).expect(0)
    Path("folder").mkdir()
    Path("link.json").symlink_to("out.json")
    flags = ("--execute", "--confirm-profile", "team", "--backup", "out.json", "--report", report)
    assert memadmin(*PLAN, *flags).expect(3).code == "same-file"
    assert (service.contents("team"), Path("out.json").exists()) == (notes(3), False)


def test_a_report_spares_a_file_that_appeared_during_the_run(memadmin, service):
    memadmin(*migrate("ada")).expect(0)
    service.on("delete", lambda _: Path("r.json").symlink_to("team.jsonl"))
    assert memadmin(*RETIRE, "--report", "r.json").expect(1).code == "file-exists"
    assert texts_of("archive:team.jsonl") == notes(3)


def test_missing_copies_are_named_before_the_backup_is_written(memadmin, service, ids):
    memadmin(*migrate("ada")).expect(0)
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))
    service.on("read", lambda _: output.note("the backup begins"), profile=ids[1])
    printed = memadmin(*RETIRE).expect(0).err
    assert printed.index(ids[0]) < printed.index("the backup begins")


def test_a_profile_is_kept_if_its_target_has_lost_every_copy(memadmin, service):
    memadmin(*migrate("ada")).expect(0)
    for note in notes(3):
        service.delete(TARGET, service.id_of(TARGET, note))
    assert [memadmin(*each).expect(3).code for each in (PLAN, RETIRE)] == ["no-copies"] * 2
    memadmin(*migrate("ada", "--reopen")).expect(0)
    memadmin(*RETIRE).expect(0)


def test_status_blocks_rows_whose_patterns_overlap_and_the_batch_names_their_owners(memadmin):
    Path("manifest.csv").write_text(
        "owner_sub,logical_scope,only_sessions\nada,team,*\ngrace,team,(none)"
    )
    assert state(memadmin, 1) == ["blocked", "blocked"]
    refused = memadmin("migrate", "batch", "manifest.csv", "--save-plan", "p.json", *QUICK)
    for owner in ("ada", "grace"):
        assert f"team (for {owner}): another row also matches" in refused.expect(3).err


def test_status_says_that_the_unfinished_run_was_an_undo(memadmin, service):
    assert "state folder" in memadmin(*STATUS).expect(1).err
    memadmin(*migrate("ada")).expect(0)
    kill_at(service, undo("ada", "--execute"), "delete")
    shown = memadmin(*STATUS).expect(1)
    assert "migrate undo" in shown.json["rows"][0]["note"]
    assert "state folder" not in shown.err


def test_a_retired_profile_that_was_written_to_again_needs_a_plain_copy(memadmin, service):
    memadmin(*migrate("ada")).expect(0)
    memadmin(*RETIRE).expect(0)
    service.remember("team", "late")
    for command, status in ((migrate("ada"), 4), (PLAN, 3), (STATUS, 1)):
        printed = memadmin(*command).expect(status).out
        assert ("store copy --merge" in printed, "--reopen" in printed) == (True, False)


@pytest.fixture
def split(memadmin, service):
    """The profile `shared`, of which ada has the sessions a* and bob has b*."""
    service.seed("shared", [("hers", "a1"), ("his", "b1")])
    for owner in ("ada", "bob"):
        memadmin(*migrate(owner, "--session", f"{owner[0]}*", scope="shared")).expect(0)


def test_a_split_is_not_retired_under_other_sessions_than_it_took(memadmin, service, split):
    rows = "owner_sub,logical_scope,only_sessions\nada,shared,{}\nbob,shared,{}\n"
    Path("manifest.csv").write_text(rows.format("a*", "b*"))
    digest = memadmin(*BY_MANIFEST).expect(0).json["planDigest"]
    Path("manifest.csv").write_text(rows.format("b*", "a*"))
    deleting = (*BY_MANIFEST, "--backup", "all.jsonl", "--execute", "--confirm-plan", digest)
    assert memadmin(*deleting).expect(3).code == "other-sessions"
    assert service.contents("shared") == ["hers", "his"]


def test_the_plan_names_every_owner_of_a_split(memadmin, split):
    one_part = ("--owner-sub", "ada", "--logical-scope", "shared", "--session", "a*")
    shown = memadmin("migrate", "retire", *one_part).expect(0).out
    assert "split between ada, bob: retiring deletes every part" in " ".join(shown.split())


@pytest.mark.parametrize(("pattern", "status"), [("*", 3), ("b1", 3), ("c1", 0), ("c*", 0)])
def test_a_plan_sees_from_the_patterns_that_a_session_is_taken(memadmin, split, pattern, status):
    memadmin(*plan("cy", "--session", pattern, scope="shared")).expect(status)


def test_a_plan_does_not_reopen_a_retired_migration(memadmin):
    memadmin(*migrate("ada")).expect(0)
    memadmin(*plan("ada", "--reopen")).expect(0)
    memadmin(*RETIRE).expect(0)
    assert memadmin(*plan("ada", "--reopen")).expect(3).code == "retired"


@pytest.mark.parametrize("how", [(), ("--execute", "--confirm-profile", "team")])
@pytest.mark.parametrize(
    ("file", "status"), [("-", 3), ("manifest.csv", 3), ("team.sealed", 3), ("no/team.jsonl", 1)]
)
def test_a_plan_and_its_execution_refuse_the_same_backups(memadmin, service, how, file, status):
    memadmin(*migrate("ada")).expect(0)
    refused = memadmin(*PLAN, "--backup", file, *how).expect(status)
    assert notes(1)[0] not in refused.out
    assert service.contents("team") == notes(3)


def test_a_plan_writes_no_backup_and_needs_no_passphrase(memadmin):
    memadmin(*migrate("ada")).expect(0)
    memadmin(*PLAN, "--backup", "team.sealed", "--seal").expect(0)
    assert not Path("team.sealed").exists()
