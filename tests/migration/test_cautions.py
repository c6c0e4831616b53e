"""What catches a wrong target before it is verified."""

import pytest

from memadmin.migration.cautions import cautions
from memadmin.migration.claims import Claim
from tests.support.manifests import write_manifest
from tests.support.migrations import migrate, plan, target
from tests.support.service import QUICK, notes


@pytest.mark.parametrize(
    ("scope", "said"), [("research-lab", None), ("Café", "not ASCII"), (None, "DEFAULT_SCOPE")]
)
def test_cautions(scope, said):
    found = list(cautions(Claim("ada", scope, None)))
    assert [said in each for each in found] == ([True] if said else [])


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
    ("into", "status"), [(target("grace"), 3), (target("ada"), 0), ("scratch", 0)]
)
def test_one_users_archive_is_not_restored_into_anothers_profile(memadmin, service, into, status):
    service.seed(target("ada"), notes(1))
    memadmin("store", "backup", f"agent-memory:memory/{target('ada')}", "ada.jsonl").expect(0)
    planned = memadmin("store", "restore", "ada.jsonl", f"agent-memory:memory/{into}", *QUICK)
    assert ("--allow another-owner" in planned.expect(status).err) == bool(status)
