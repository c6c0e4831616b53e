import json
import re
from contextlib import closing
from pathlib import Path

from memadmin.archive.reader import Archive
from memadmin.base.profiles import current_name
from tests.support import archives
from tests.support.commands import ROOT
from tests.support.registries import entry, secret_of, text_of
from tests.support.runbooks import run_runbook
from tests.support.service import QUICK, notes
from tests.support.stores import markers_in, sample, texts_of

OWNER = "auth0|64f1c2"
SOURCE, TARGET = "team-memory", current_name(OWNER, "Team_Memory")
NO_WAIT = "sleep() { :; }"


def deploy(sandbox, text):
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text)


def test_every_runbook_has_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    executed = set(re.findall(r'run_runbook\(\s*"([^"]+)"', tests))
    assert {path.name for path in (ROOT / "runbooks").iterdir()} <= executed


def test_migrate_a_legacy_scope(service):
    ids = service.seed(SOURCE, notes(3))
    service.on("write", lambda _: service.remember(SOURCE, "under live traffic"))
    service.on("list", lambda _: service.delete(SOURCE, ids[0]), profile=TARGET, after=1)
    assert "Deleted by --prune" in run_runbook("migrate-a-legacy-scope.md", before=NO_WAIT).out
    assert service.contents(TARGET) == [*notes(2, start=1), "under live traffic"]
    assert texts_of("archive:team-memory.jsonl") == notes(3)


def test_recover_a_failed_migration(memadmin, service):
    ids = service.seed(SOURCE, ["deleted", "[fact:a] old", "[fact:a] new", "plain"])
    service.on("list", lambda _: service.delete(SOURCE, ids[0]), profile=SOURCE, after=1)
    migrate = ("migrate", "legacy-scope", "--owner-sub", OWNER, "--logical-scope", "Team_Memory")
    memadmin(*migrate, "--execute", "--confirm-exclusive-owner", OWNER, *QUICK).expect(4)
    assert "exit 4" in run_runbook("recover-a-failed-migration.md").out
    assert service.contents(TARGET) == ["[fact:a] new", "plain"]


def test_migrate_a_deployment(service, monkeypatch):
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "correct horse")
    other = "auth0|9b07d4"
    for profile in ("research", "auth0-64f1c2", "support"):
        service.seed(profile, [f"in {profile}"])
    service.seed("team-memory", [("one's", "laptop-1"), ("the other's", "helpdesk"), "no session"])
    service.seed(current_name("someone else"), notes(2))
    newest_plan = "memadmin plan show $(ls -t *.plan.json | head -1)"
    typed = {
        "PLAN_DIGEST": f"$({newest_plan} | awk '/^Saved plan/ {{print $NF}}')",
        "--report audit.csv": "--report audit.json",
        # The estimate ends before the retirement, so mark that place among the requests.
        "memadmin migrate retire": "memadmin profile list --namespace end || true\n"
        "memadmin migrate retire",
    }

    done = run_runbook("migrate-a-deployment.md", before=NO_WAIT, typed=typed)

    made = [call.path.endswith("/end") for call in service.calls].index(True)
    assert json.loads(Path("audit.json").read_bytes())["estimate"]["procedure"]["requests"] == made
    for claim, contents in {
        (OWNER, "Research"): ["in research"],
        (OWNER, None): ["in auth0-64f1c2"],
        (other, "Support"): ["in support"],
        (OWNER, "Team_Memory"): ["no session", "one's"],
        (other, "team-memory"): ["the other's"],
    }.items():
        assert service.contents(current_name(*claim)) == contents
    assert not any(map(service.contents, ("research", "auth0-64f1c2", "support", "team-memory")))
    assert "5 retired" in done.out
    assert len(texts_of_sealed("legacy-profiles.sealed")) == 6


def texts_of_sealed(path):
    with closing(Archive(Path(path), lambda: "correct horse")) as archive:
        return [section.read(each) for section in archive.sections for each in section.index]


def test_back_up_and_restore(service, monkeypatch):
    key = entry("own", userId=OWNER, logicalScope="Team_Memory", permissions=["read", "write"])
    deploy(service.sandbox, text_of(key))
    monkeypatch.setenv("MEMORY_PAT", secret_of("own"))
    Path.home().mkdir()
    (Path.home() / "passphrase.txt").write_text("correct horse\n")
    service.seed(TARGET, notes(1))
    service.seed("another", notes(1))
    quickly = """memadmin() { command memadmin "$@" $([ "$1" != store ] || echo --rate-limit off) \
        $([ "$2" != restore ] || echo --settle 0); }"""
    # In place of the real crontab, this runs the new line's command at once.
    cron = """crontab() { [ "$1" = - ] && cut -d' ' -f6- | sh; }"""
    service.sandbox.database.add_namespace("drill")

    run_runbook("back-up-and-restore.md", before=f"{quickly}\n{cron}")

    assert service.contents(TARGET) == notes(1)
    (archive,) = (Path.home() / "backups").iterdir()
    passphrase = (Path.home() / "passphrase.txt").read_text().strip()
    assert passphrase != "correct horse"
    assert [old.read_text() for old in Path.home().glob("passphrase-*")] == ["correct horse\n"]
    assert sorted(archives.texts(archive, passphrase)) == sorted(notes(1) * 2)


def test_move_between_stores(database):
    database("OC_MEMORY_DATABASE_URL")
    sample("monok"), sample("memedge.sqlite")
    assert "there are decisions" in run_runbook("move-between-stores.md").out
    assert markers_in("".join(texts_of("opencode:"))) == markers_in(
        "".join(texts_of("monok:monok/1"))
    )
    assert sum("Moved the tomatoes" in text for text in texts_of("opencode:")) == 1
    assert set(texts_of("archive:memedge.jsonl")) < set(texts_of("memedge:memedge.sqlite"))
