"""What catches a wrong target before it is verified."""

import pytest

from memadmin.migration.cautions import RegistryEntry, cautions
from memadmin.migration.claims import Claim
from tests.support.manifests import write_manifest
from tests.support.migrations import migrate, plan, target
from tests.support.registries import entry
from tests.support.service import QUICK, notes


@pytest.mark.parametrize(
    ("scope", "key", "said"),
    [
        (
            "research-lab",
            RegistryEntry("k", "ada", "Research_Lab"),
            "k spells the scope Research_Lab",
        ),
        ("research-lab", RegistryEntry("k", "ada", "research-lab"), None),
        ("research-lab", RegistryEntry("k", "grace", "Research_Lab"), None),
        ("research-lab", RegistryEntry("k", "ada", "Support"), None),
        ("research-lab", RegistryEntry("k", "ada", None), None),
        ("Café", RegistryEntry("k", "ada", "Café"), "not ASCII"),
        (None, RegistryEntry("k", "ada", None), "DEFAULT_SCOPE"),
    ],
)
def test_cautions(scope, key, said):
    found = list(cautions(Claim("ada", scope, None), [key]))
    assert [said in each for each in found] == ([True] if said else [])


def test_both_kinds_of_plan_warn_of_another_spelling_in_the_registry(memadmin, registry):
    registry.write(entry("laptop", userId="ada", logicalScope="Team"))
    write_manifest("ada,team")
    for command in (plan("ada"), ("migrate", "audit", "manifest.csv")):
        assert "laptop spells the scope Team, not team" in memadmin(*command).expect(0).err


def test_a_plan_consults_the_journal_with_no_token_and_no_request(memadmin, service, monkeypatch):
    service.seed("team", notes(1))
    memadmin(*migrate("ada", "--precopy")).expect(0)
    write_manifest("grace,team")
    service.calm()
    monkeypatch.delenv("CLOUDFLARE_API_TOKEN")
    for command in (plan("grace"), ("migrate", "batch", "manifest.csv", "--json")):
        assert memadmin(*command).expect(3).code == "source-claimed"
    memadmin(*plan("ada")).expect(0)
    assert not service.calls

    monkeypatch.delenv("CLOUDFLARE_ACCOUNT_ID")
    assert "the journal was not checked" in memadmin(*plan("grace")).expect(0).err


@pytest.mark.parametrize(
    ("into", "warns"), [(target("grace"), True), (target("ada"), False), ("scratch", False)]
)
def test_restoring_one_users_archive_into_anothers_profile_warns(memadmin, service, into, warns):
    service.seed(target("ada"), notes(1))
    memadmin("store", "backup", f"agent-memory:memory/{target('ada')}", "ada.jsonl").expect(0)
    planned = memadmin("store", "restore", "ada.jsonl", f"agent-memory:memory/{into}", *QUICK)
    assert ("another user's" in planned.expect(0).err) == warns
