"""Every option that takes a time reads it in the same way."""

from datetime import UTC, datetime

import pytest

from memadmin.base.times import parse_typed
from tests.support.folders import put
from tests.support.registries import MINT

NOW = datetime(2026, 3, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "moment", "form"),
    [
        ("2026-03-01", (2026, 3, 1), "date"),
        (" 20260301\r\n", (2026, 3, 1), "date"),
        ("2026-03-01T09:00+01:00", (2026, 3, 1, 8), "time"),
        ("2026-03-01t09:00:30z", (2026, 3, 1, 9, 0, 30), "time"),
        ("2026-03-01 09:00", (2026, 3, 1, 9), "time without a zone"),
        ("20260301T09", (2026, 3, 1, 9), "time without a zone"),
        ("9 Days", (2026, 3, 1), "duration"),
    ],
)
def test_a_typed_time(text, moment, form):
    assert parse_typed(text, now=NOW) == (datetime(*moment, tzinfo=UTC), form)


@pytest.mark.parametrize(
    "text", ["", "90", "soon", "2026-02-30", "2026-03-01T24:00Z", "5000y", "0001-01-01T00:00+01:00"]
)
def test_what_is_not_a_time(text):
    assert parse_typed(text, now=NOW) is None


@pytest.mark.parametrize("text", ["2099-03-01T09:00+01:00", "2099-03-01 08:00z", "20990301T0800Z"])
def test_each_command_takes_the_same_spellings(memadmin, registry, text):
    put("notes", "bees=Hives")
    memadmin(*MINT, "--id", "a", "--create", "--expires", text).expect(0)
    assert registry.entries["a"]["expiresAt"] == "2099-03-01T08:00:00Z"
    assert memadmin("registry", "log", "--before", text, "--json").expect(0).json["events"]
    memadmin("store", "search", "Hives", "memory-tool:notes", "--before", text).expect(0)


def test_a_time_for_a_registry_needs_its_zone(memadmin, registry):
    refused = memadmin(*MINT, "--id", "a", "--create", "--expires", "2099-03-01T09:00").expect(2)
    assert "needs a time zone" in refused.err
    assert not registry.path.exists()
