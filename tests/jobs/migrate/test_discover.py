import csv
import io
from pathlib import Path

import pytest

from memadmin.base.profiles import current_name
from tests.support.registries import entry
from tests.support.service import notes

DISCOVER = ("migrate", "discover", "--rate-limit", "off")


@pytest.fixture(autouse=True)
def deployment(service, registry):
    service.seed(
        "research-lab", [("one", "laptop"), ("two", "laptop"), ("three", "=cmd()"), "four"]
    )
    for profile in ("ada", "shared", "nobody", "sum", "default", current_name("ada", "x")):
        service.seed(profile, notes(1))
    registry.write(
        entry("a", userId="ada", logicalScope="Research_Lab"),
        entry("a2", userId="ada", logicalScope="Research_Lab"),
        entry("b", userId="ada"),
        entry("c", userId="ada", logicalScope="Shared"),
        entry("d", userId="grace", logicalScope="shared"),
        entry("e", userId="-7", logicalScope="=SUM"),
    )


def test_it_only_lists_and_fills_in_only_what_is_certain(memadmin, service):
    printed = memadmin(*DISCOVER).expect(0)
    rows = {row["legacy_profile"]: row for row in csv.DictReader(io.StringIO(printed.out))}
    assert {
        name: (r["owner_sub"], r["logical_scope"], r["personal"]) for name, r in rows.items()
    } == {
        "ada": ("ada", "", "yes"),
        "nobody": ("", "", ""),
        "research-lab": ("ada", "Research_Lab", ""),
        "shared": ("", "", ""),
        "sum": ('="-7"', '="=SUM"', ""),
    }
    lab = rows["research-lab"]
    assert (lab["memories"], lab["last_write"]) == ("4", "2025-01-01T00:00:03.000Z")
    assert lab["sessions_found"] == "laptop (2), =cmd() (1), (none) (1)"
    assert rows["shared"]["claims_in_registry"] == "ada (Shared), grace (shared)"
    assert "default" in printed.err
    assert {(call.method, call.action) for call in service.calls} == {
        ("GET", "list"),
        ("GET", "other"),
    }


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_audit_reads_it_as_it_is_and_blocks_the_rows_with_no_owner(memadmin, form):
    Path("manifest").write_text(memadmin(*DISCOVER, *form).expect(0).out)
    rows = memadmin("migrate", "audit", "manifest", "--json").expect(1).json["rows"]
    assert [(row["sourceProfile"], row["status"]) for row in rows] == [
        ("ada", "ready"),
        ("nobody", "blocked"),
        ("research-lab", "ready"),
        ("shared", "blocked"),
        ("sum", "ready"),
    ]
    assert "no owner yet" in rows[1]["reason"]
    assert (rows[4]["ownerSub"], rows[4]["logicalScope"]) == ("-7", "=SUM")


def test_a_scope_that_does_not_lead_to_the_rows_profile_is_blocked(memadmin):
    Path("m.csv").write_text("owner_sub,logical_scope,legacy_profile\nada,Reserch,research\n")
    [row] = memadmin("migrate", "audit", "m.csv", "--json").expect(1).json["rows"]
    assert row["reason"] == "its scope means the profile reserch, not research"


def test_without_a_registry_every_row_is_blank_but_a_named_one_must_exist(memadmin, monkeypatch):
    monkeypatch.delenv("MEMADMIN_REGISTRY")
    assert {row["owner_sub"] for row in memadmin(*DISCOVER, "--json").expect(0).json} == {""}
    memadmin(*DISCOVER, "--registry", "absent.json").expect(1)
