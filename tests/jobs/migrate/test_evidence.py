import csv
import io
import json
import re
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from tests.support.manifests import write_manifest
from tests.support.service import MIGRATE, PLAN, QUICK, SOURCE, TARGET, notes


def report():
    fields = json.loads(Path("report.json").read_bytes())
    validate(fields, schema.load("report-v1"))
    return fields


def test_a_migrations_report_has_the_attestation_and_the_id_map(memadmin, service):
    old = service.seed(SOURCE, notes(3))
    memadmin(*PLAN, "--report", "report.json").expect(0)
    assert report()["attestation"] is None

    memadmin(*MIGRATE, "--report", "report.json").expect(0)

    assert report()["attestation"] == {"exclusiveOwner": "ada"}
    assert report()["totals"] == {"rows": 1, "needAttention": 0, "sourceCount": 3, "copied": 3}
    new = [service.id_of(TARGET, content) for content in notes(3)]
    assert report()["rows"][0]["idMap"] == dict(zip(old, new, strict=True))


def test_a_batchs_report_says_what_needs_a_person(memadmin, service):
    write_manifest("ada,team", "b,empty", "c,shared", "d,shared")
    service.seed(SOURCE, notes(3))
    memadmin("migrate", "audit", "manifest.csv", "--online", "--report", "report.json").expect(1)
    digest = report()["planDigest"]
    assert [bool(row["needsAttention"]) for row in report()["rows"]] == [False, True, True, True]

    batch = ("migrate", "batch", "manifest.csv", "--execute", "--confirm-plan", digest, *QUICK)
    memadmin(*batch, "--skip-blocked", "--report", "report.json").expect(1)
    assert report()["attestation"] == {"planDigest": digest}
    assert "is empty" in report()["rows"][1]["needsAttention"]

    memadmin(*batch, "--skip-blocked", "--report", "report.CSV").expect(3)
    with Path("report.CSV").open(encoding="utf-8-sig", newline="") as file:
        first, *others = csv.DictReader(file)
    assert (first["outcome"], first["sourceCount"]) == ("already-verified", "3")
    assert all(row["needsAttention"] for row in others)
    assert b"private note" not in Path("report.json").read_bytes() + Path("report.CSV").read_bytes()


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_can_run_as_a_formula(memadmin, delimiter):
    owners = ["=1+1", "+1", "-1", "@SUM(A1)", "a;=1", "a\t=1", "a\n=1", 'a",=1', "\uff1d1"]
    rows = [{"owner_sub": owner, "logical_scope": f"={n}"} for n, owner in enumerate(owners)]
    Path("manifest.json").write_text(json.dumps(rows))
    memadmin("migrate", "audit", "manifest.json", "--report", "report.csv").expect(1)
    text = Path("report.csv").read_bytes().decode("utf-8-sig")
    cells = [
        c for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for c in row
    ]
    assert "SUM(A1)" in text
    assert not [cell for cell in cells if re.match(r"\s*[-=+@\uff1d]", cell)]


def test_a_csv_report_holds_no_character_that_a_terminal_obeys(memadmin):
    owner = "a\x1b[2J\x9b\u202e\r\ud800é"
    memadmin("migrate", "legacy-scope", "--owner-sub", owner, "--personal", "--report", "r.csv")
    with Path("r.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert row["ownerSub"] == r"a\x1b[2J\x9b\u202e\r\ud800é"


def test_a_tilde_in_the_manifests_and_reports_paths_is_the_home_folder(memadmin):
    write_manifest("a,one")
    Path.home().mkdir()
    Path("manifest.csv").rename(Path.home() / "m.csv")
    memadmin("migrate", "audit", "~/m.csv", "--report=~/r.json").expect(0)
    assert json.loads((Path.home() / "r.json").read_bytes())["totals"]["rows"] == 1


@pytest.mark.parametrize(("name", "status"), [("report.txt", 2), ("no/such/report.json", 1)])
def test_a_report_that_cannot_be_written_stops_the_run_first(memadmin, service, name, status):
    service.seed(SOURCE, notes(1))
    memadmin(*MIGRATE, "--report", name).expect(status)
    assert not service.calls


@pytest.mark.parametrize("name", ["manifest.csv", "registry.json"])
def test_a_report_replaces_nothing_but_a_report(memadmin, name):
    write_manifest("a,one")
    Path("registry.json").write_text('{"version":3}')
    before = Path(name).read_bytes()
    memadmin("migrate", "audit", "manifest.csv", "--report", name).expect(3)
    assert Path(name).read_bytes() == before


def test_a_report_shows_rows_outside_the_wave_and_a_failure_before_any(
    memadmin, service, monkeypatch
):
    write_manifest("ada,team", "b,later")
    service.seed(SOURCE, notes(1))
    digest = memadmin("migrate", "audit", "manifest.csv", "--json").json["planDigest"]
    batch = ("migrate", "batch", "manifest.csv", "--execute", "--confirm-plan", digest)
    memadmin(*batch, "--only", "ada", "--report", "report.json").expect(0)
    assert [row["needsAttention"] for row in report()["rows"]] == [
        None,
        "This run left the row out, because of --only.",
    ]

    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "stale")
    memadmin(*batch, "--report", "report.json").expect(1)
    assert report()["error"]["code"] == "unauthorized"
