"""Values as people type and paste them."""

import os
from datetime import timedelta

import pytest

from memadmin.base import invisible
from memadmin.base.times import parse_duration
from tests.support.registries import entry

MINT = ("token", "mint", "--create", "--id", "a", "--deliver", "cat", "--json")
USUAL = ("--user-id", "ada", "--permissions", "read", "--expires", "1d")


@pytest.mark.parametrize(
    ("text", "days"),
    [
        *((text, 365) for text in ("1y", "1Y", "1 year")),
        *((text, 90) for text in ("90d", "90 days", "90D", " 90 Days ", "3mo", "3 months")),
        *((text, 0.5) for text in ("12H", "720M", "720 min", ".5d")),
        *((text, None) for text in ("90", "days", "-1d", "5ms", "1d2h", "1,5d", "9999999y", "")),
    ],
)
def test_durations(text, days):
    assert parse_duration(text) == (days and timedelta(days=days))


def test_a_token_is_minted_from_values_in_any_case(memadmin, registry):
    typed = ("--user-id", "ada", "--permissions", "Read, WRITE", "--expires", "1Y", "--kind", "PAT")
    minted = memadmin(*MINT, *typed).expect(0)
    assert (minted.json["permissions"], minted.json["kind"]) == (["read", "write"], "pat")
    assert round(minted.json["secondsLeft"] / 86_400) == 365
    assert "warning" not in minted.err


def test_3m_is_minutes_with_a_warning(memadmin, registry):
    minted = memadmin(*MINT, *USUAL, "--expires", "3m").expect(0)
    assert 170 < minted.json["secondsLeft"] <= 180
    assert "--expires 3m means 3 minutes. For months, write 3mo." in minted.err
    assert "means 1 minute." in memadmin("registry", "validate", "--expiring-within", "1M").err
    assert "means" not in memadmin("registry", "validate", "--expiring-within", "1min").err


@pytest.mark.parametrize("quotes", ['"{}"', "'{}'", "\u201c{}\u201d"])
@pytest.mark.parametrize(
    "variable", ["CLOUDFLARE_API_TOKEN", "CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_API_BASE_URL"]
)
def test_quotes_around_a_variable_are_named(memadmin, service, monkeypatch, variable, quotes):
    value = os.environ[variable]
    monkeypatch.setenv(variable, quotes.format(value))
    result = memadmin("profile", "list").expect(1)
    assert f"{variable} is still in quotes" in result.err
    assert value not in result.err
    assert not service.calls


def test_quotes_around_a_workers_credential_are_named(memadmin, worker, monkeypatch):
    monkeypatch.setenv("MEMORY_PAT", f'"{os.environ["MEMORY_PAT"]}"')
    assert "MEMORY_PAT is still in quotes" in memadmin("store", "inspect", worker).expect(1).err


@pytest.mark.parametrize("command", [("inspect",), ("backup", "backup.jsonl")])
def test_an_empty_profile_does_not_select_the_whole_namespace(memadmin, service, command):
    service.seed("team", ["a note"])
    memadmin("store", command[0], "agent-memory:memory/", *command[1:]).expect(2)
    assert not service.calls


def test_an_invisible_character_in_an_entry_is_shown(memadmin, registry):
    minted = memadmin(*MINT, *USUAL, "--logical-scope", "team\u200b").expect(0)
    assert "--logical-scope has the invisible character U+200B" in minted.err
    findings = memadmin("registry", "validate", "--json").expect(0).json["findings"]
    assert "invisible-character" in {finding["code"] for finding in findings}


def test_an_error_shows_an_invisible_character(memadmin, registry):
    registry.write(entry("ci"))
    assert r"ci\u200b" in memadmin("token", "revoke", "ci\u200b").err
    assert r"notes\u2060" in memadmin("store", "inspect", "memory-tool:notes\u2060").expect(1).err


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\u00a0b\u00ad\u3164\ufe0f\ufeff", "a\\xa0b\\xad\\u3164\ufe0f\\ufeff"),
        ("a\u200d\U000e0041 b\ufe0f", r"a\u200d\U000e0041 b\ufe0f"),
        *((text, text) for text in ("é 研究\u3000室", "👩\u200d💻", "1\ufe0f\u20e3", "e\u0301")),
    ],
)
def test_only_invisible_characters_are_escaped(text, shown):
    assert invisible.escape(text) == shown
