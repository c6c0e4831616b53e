"""Files as each format's version first wrote them. They must open, whole, in every release."""

import csv
import hashlib
import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from memadmin.config import settings_file
from memadmin.sandbox.behaviour import ACCOUNT, Behaviour
from memadmin.sandbox.server import Sandbox
from tests.support.commands import DATA
from tests.support.manifests import write_manifest
from tests.support.registries import PUSH, entry
from tests.support.service import MIGRATE
from tests.support.stores import sqlite, texts_of

RELEASED = DATA / "released"
THEN = "http://127.0.0.1:18787"  # where the sandbox was; the state folder is keyed by it


def load(script, path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.fixture
def url(tmp_path, monkeypatch):
    """The sandbox, as it was when the journal and the push record were made."""
    load((RELEASED / "sandbox-v1.sql").read_text(), tmp_path / "sandbox.sqlite")
    with Sandbox(tmp_path / "sandbox.sqlite", Behaviour()) as sandbox:
        for name, value in sandbox.variables.items():
            monkeypatch.setenv(name, value)
        yield sandbox.url


@pytest.mark.parametrize("path", sorted(RELEASED.glob("archive-v1/*")), ids=lambda path: path.stem)
def test_a_version_1_archive_restores(memadmin, new_store, path):
    target = new_store(path.stem, "restored")
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    for line in lines:
        validate(line, schema.load("archive-v1"))
    restore = ("store", "restore", path, target, "--execute", "--json", "--accept-superseded")
    assert memadmin(*restore, "--settle", "0").expect(0).json["copied"] == lines[-1]["count"]
    assert any(text.strip() == "Prefers tea." for text in texts_of(target))


def test_a_version_1_journal_keeps_its_migration_final_and_its_verdicts(memadmin, url, tmp_path):
    state = shutil.copytree(RELEASED / "journal-v1", tmp_path / "state")
    load((state / "journal.sql").read_text().replace(THEN, url), state / "journal.sqlite")
    assert len(memadmin("journal", "show", "1", "--json").expect(0).json["idMap"]) == 3
    for more in ([], ["--reopen", "--accept-superseded", "--verify", "full"]):
        again = memadmin(*MIGRATE, *more).expect(0).json
        assert (again["copied"], again["rewritten"], len(again["superseded"])) == (0, 0, 1)


def test_a_version_1_journal_is_upgraded_whole_and_only_by_a_run(memadmin, url, tmp_path):
    state = shutil.copytree(RELEASED / "journal-v1", tmp_path / "state")
    journal = state / "journal.sqlite"
    load((state / "journal.sql").read_text().replace(THEN, url), journal)
    writes = "SELECT number, job, source_id, fingerprint, sent_at, outcome, target_id FROM writes"
    before = (
        sqlite(journal, writes),
        sqlite(journal, "SELECT id, fingerprint FROM copies ORDER BY 1"),
    )

    def shown():
        return [memadmin("journal", "show", job, "--json").expect(0).json for job in "123"]

    jobs = shown()
    assert [(job["outcome"], job["final"], job["owner"], len(job["idMap"])) for job in jobs] == [
        ("accepted-superseded", True, "ada", 3),
        *[("verified", False, None, 1)] * 2,
    ]
    assert sqlite(journal, "PRAGMA user_version") == [(1,)]

    memadmin(*MIGRATE).expect(0)
    assert sqlite(journal, "PRAGMA user_version") == [(3,)]
    links = "SELECT target_id, fingerprint FROM links WHERE job = 1 AND role = 'copy' ORDER BY 1"
    assert (sqlite(journal, writes), sqlite(journal, links)) == before
    assert shown() == jobs


def test_a_version_2_journal_keeps_its_claims_and_links(memadmin, tmp_path, monkeypatch):
    state = shutil.copytree(RELEASED / "journal-v2", tmp_path / "state")
    unused = "http://127.0.0.1:0"  # a plan makes no request
    load((state / "journal.sql").read_text().replace(THEN, unused), state / "journal.sqlite")
    monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", f"{unused}/client/v4")
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", ACCOUNT)
    job = memadmin("journal", "show", "--json").expect(0).json
    assert (job["outcome"], job["final"], len(job["idMap"])) == ("accepted-superseded", True, 2)
    plan = ("migrate", "legacy-scope", "--owner-sub", "grace", "--logical-scope", "team")
    memadmin(*plan, "--session", "laptop").expect(3)
    memadmin(*plan, "--session", "desk").expect(0)


def test_a_version_1_push_record_still_guards(memadmin, url, registry, tmp_path):
    text = (RELEASED / "push-record-v1.json").read_text().replace(THEN, url)
    name = hashlib.sha256(json.loads(text)["destination"].encode()).hexdigest()[:32]
    (tmp_path / "state/pushes").mkdir(parents=True)
    (tmp_path / f"state/pushes/{name}.json").write_text(text)
    registry.write(entry("revoked"))
    refusals = memadmin(*PUSH).expect(3).json["refusals"]
    assert [each["code"] for each in refusals] == ["would-drop", "would-revive"]


@pytest.mark.parametrize("path", sorted(RELEASED.glob("report-v1/*")), ids=lambda path: path.name)
def test_a_version_1_report_is_valid_and_is_known_as_a_report(memadmin, path):
    """Only a file that is an earlier report may be replaced by a new one."""
    if path.suffix == ".json":
        validate(json.loads(path.read_bytes()), schema.load("report-v1"))
    report = Path(shutil.copy(path, path.name))
    write_manifest("ada,team")
    memadmin("migrate", "audit", "manifest.csv", "--report", report).expect(0)
    assert report.read_bytes() != path.read_bytes()


def test_the_columns_of_a_version_1_report_keep_their_places(memadmin):
    def columns(path):
        return next(csv.reader(Path(path).read_text("utf-8-sig").splitlines()))

    write_manifest("ada,team")
    memadmin("migrate", "audit", "manifest.csv", "--report", "now.csv").expect(0)
    released = columns(RELEASED / "report-v1/status.csv")
    assert columns("now.csv")[: len(released)] == released


@pytest.mark.parametrize("path", sorted(RELEASED.glob("plans-v1/*")), ids=lambda path: path.stem)
def test_a_version_1_plan_of_each_command_opens(memadmin, path):
    saved = json.loads(path.read_bytes())
    shown = memadmin("plan", "show", path).expect(0).out
    assert saved["command"] in shown
    assert saved["digest"] in shown


@pytest.mark.parametrize("name", ["production", "staging"])
def test_a_released_settings_file_keeps_every_setting(name):
    path = RELEASED / "settings.toml"
    written = tomllib.loads(path.read_text())["env"][name]
    if "registry" in written:
        written["registry"] = str(RELEASED / written["registry"])
    assert settings_file.load(path, name).values == written
