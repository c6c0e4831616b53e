from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.base.profiles import current_name
from tests.support.registries import FAR, MINT, PAST, entry, filled_to, secret_of, text_of

ROTATE = ("token", "rotate", "ci", "--overlap", "24h", "--expires", "90d")


def works(memadmin, secret):
    return memadmin("token", "verify", "--json", stdin=secret).json["accepted"]


@pytest.mark.parametrize(
    ("field", "reason"), [("expiresAt", "expired"), ("disabledAt", "disabled")]
)
def test_a_credential_stops_at_its_very_instant(memadmin, registry, field, reason):
    registry.write(entry("a", **{field: "2030-01-01T01:00:00.0019+01:00"}))
    with freeze_time("2030-01-01T00:00:00.000999Z"):
        assert works(memadmin, secret_of("a"))
    with freeze_time("2030-01-01T00:00:00.001Z"):
        assert memadmin("token", "verify", "--json", stdin=secret_of("a")).expect(1).code == reason


def test_verify_says_what_a_secret_opens_or_why_not(memadmin, registry):
    registry.write(entry("a", logicalScope="Work"), entry("b") | {"kind": "api-key"})
    accepted = memadmin("token", "verify", "--require", "read", stdin=f"\ufeff{secret_of('a')}\r\n")
    assert current_name("ada", "Work") in accepted.expect(0).out
    for name, code in (("a", "missing-permission"), ("b", "wrong-kind"), ("c", "unknown")):
        refused = memadmin("token", "verify", "--require", "write", "--json", stdin=secret_of(name))
        assert refused.expect(1).code == code


@freeze_time("2030-01-01")
def test_list_is_soonest_first_with_the_room_used(memadmin, registry):
    soon = entry("soon", disabledAt="2030-01-04T00:00:00Z")
    size = len(registry.write(entry("far"), soon, entry("old", expiresAt=PAST)))
    listed = memadmin("token", "list", "--json").expect(0).json
    states = [(each["id"], each["state"]) for each in listed["entries"]]
    assert states == [("old", "expired"), ("soon", "retiring"), ("far", "active")]
    text = memadmin("token", "list").out
    assert "3 days" in text
    assert f"3 entries in {size} bytes (the limits are 20 entries and 5,120 bytes)" in text
    assert "█" not in text


def test_a_missing_registry_says_how_to_make_one(memadmin):
    assert "token mint --create" in memadmin("token", "list").expect(1).err


def test_list_says_revoked_where_json_says_disabled(memadmin, registry):
    registry.write(entry("a", disabledAt=PAST))
    assert memadmin("token", "list").expect(0).out.splitlines()[1].split()[:2] == ["a", "revoked"]
    assert memadmin("token", "list", "--json").json["entries"][0]["state"] == "disabled"


def test_list_draws_a_bar_on_a_terminal(memadmin, registry):
    registry.write(entry("a"))
    assert "█" in memadmin.on_terminal("token", "list").out


def test_rotation_overlaps_and_a_retry_mints_nothing(memadmin, registry):
    old = entry("ci", logicalScope="work", permissions=["read", "delete"])
    registry.write(old)
    with freeze_time("2030-01-01") as clock:
        new = memadmin(*ROTATE).expect(0).out
        assert memadmin(*ROTATE).expect(3).out == ""
        assert list(registry.entries) == ["ci", "ci.r2"]
        for name in ("kind", "userId", "logicalScope", "permissions"):
            assert registry.entries["ci.r2"][name] == old[name]
        clock.move_to("2030-01-01T23:59:59")
        assert (works(memadmin, secret_of("ci")), works(memadmin, new)) == (True, True)
        clock.move_to("2030-01-02")
        assert (works(memadmin, secret_of("ci")), works(memadmin, new)) == (False, True)
        memadmin(*ROTATE[:2], "ci.r2", *ROTATE[3:]).expect(0)
    assert "ci.r3" in registry.entries


def test_a_rotation_whose_delivery_fails_retires_nothing(memadmin, registry):
    before = registry.write(entry("ci"))
    memadmin(*ROTATE, "--deliver", "false").expect(1)
    assert registry.path.read_bytes() == before


@pytest.mark.parametrize(
    ("which", "revoked"),
    [(["b"], ["b"]), (["--user-id", "ada"], ["a", "b"]), (["--leaked"], ["c"])],
)
def test_revoking_by_id_user_or_secret(memadmin, registry, which, revoked):
    registry.write(entry("a"), entry("b"), entry("c", userId="other"))
    result = memadmin("token", "revoke", *which, stdin=secret_of("c")).expect(0)
    assert "To make this take effect" in result.err
    assert [name for name in "abc" if not works(memadmin, secret_of(name))] == revoked


def test_a_revocation_is_brought_forward_but_never_put_off(memadmin, registry):
    registry.write(entry("a"))
    for when, stored in (("2090-01-01", "2090"), ("2095-01-01", "2090"), ("2080-01-01", "2080")):
        memadmin("token", "revoke", "a", "--at", when).expect(0)
        assert registry.entries["a"]["disabledAt"] == f"{stored}-01-01T00:00:00Z"
    assert works(memadmin, secret_of("a"))


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("which", [["k3"], ["--user-id", "ada"]])
def test_an_immediate_revocation_succeeds_at_the_size_limit(memadmin, registry, version, which):
    entries = filled_to(5120, version)
    registry.write(*entries, version=version)
    doomed = {each["id"] for each in entries if which[-1] in (each["id"], each["userId"])}
    assert set(memadmin("token", "revoke", *which, "--json").expect(0).json["revoked"]) == doomed
    assert memadmin("registry", "validate", "--json").expect(0).json["workerAccepts"]
    kind = "pat" if version == 3 else "api-key"
    assert {e["id"] for e in entries if not works(memadmin, secret_of(e["id"], kind))} == doomed


def test_revoking_the_last_key_leaves_a_dead_placeholder_until_the_next(memadmin, registry):
    registry.write(entry("a", 1), version=1)
    assert "were removed" in memadmin("token", "revoke", "a").expect(0).err
    assert [each["state"] for each in memadmin("token", "list", "--json").json["entries"]] == [
        "expired"
    ]
    memadmin(*MINT, "--id", "b").expect(0)
    assert list(registry.entries) == ["b"]


@pytest.mark.parametrize("which", [["nope"], ["--user-id", "nobody"], ["--leaked"]])
def test_revoking_nothing_is_an_error(memadmin, registry, which):
    before = registry.write(entry("a"))
    memadmin("token", "revoke", *which, stdin=secret_of("z")).expect(1)
    assert registry.path.read_bytes() == before


@pytest.mark.parametrize(("last", "kept"), [(FAR, ["b", "c"]), (PAST, ["c"])])
def test_prune_drops_the_dead_but_never_the_last(memadmin, registry, last, kept):
    registry.write(
        entry("a", disabledAt=PAST), entry("b", disabledAt=last), entry("c", expiresAt=last)
    )
    memadmin("registry", "prune").expect(0)
    assert list(registry.entries) == kept


@pytest.mark.parametrize(("version", "rights"), [(1, ["read", "write", "delete"]), (2, ["read"])])
def test_upgrade_keeps_secrets_working(memadmin, registry, version, rights):
    registry.write(entry("a", version), version=version)
    assert "registry upgrade" in memadmin(*MINT, "--id", "b").expect(1).err
    if version == 1:
        assert "--expires" in memadmin("registry", "upgrade").expect(2).err
    memadmin("registry", "upgrade", "--expires", "2099-01-01").expect(0)
    assert registry.entries["a"] == entry("a", kind="api-key", permissions=rights)
    assert works(memadmin, secret_of("a", "api-key"))


def test_an_upgrade_that_would_not_fit_changes_nothing(memadmin, registry):
    before = registry.write(*filled_to(5120, 2), version=2)
    memadmin("registry", "upgrade").expect(3)
    assert registry.path.read_bytes() == before


@pytest.mark.parametrize(
    ("before", "after", "widens"),
    [
        ({}, {"permissions": ["read", "write"]}, True),
        ({"permissions": ["read", "write"]}, {}, False),
        ({"expiresAt": "2098-01-01T00:00:00Z"}, {}, True),
        ({}, {"expiresAt": "2098-01-01T00:00:00Z"}, False),
        ({"disabledAt": PAST}, {}, True),
        ({}, {"disabledAt": PAST, "permissions": ["delete"]}, False),
        ({}, {"userId": "other"}, True),
        ({"logicalScope": "work"}, {}, True),
        ({}, {"digest": entry("b")["digest"]}, True),
    ],
)
def test_diff_marks_what_widens_access(memadmin, before, after, widens):
    Path("a").write_text(text_of(entry("x", **before)))
    result = memadmin("registry", "diff", "a", "-", "--json", stdin=text_of(entry("x", **after)))
    assert [(c["change"], c["widens"]) for c in result.json["changes"]] == [("changed", widens)]


def test_diff_names_added_and_removed_entries(memadmin):
    Path("a").write_text(text_of(entry("old"), entry("same")))
    Path("b").write_text(text_of(entry("same"), entry("new")))
    removed, added = memadmin("registry", "diff", "a", "b").out.splitlines()
    assert (removed[:5], "widens" in removed) == ("- old", False)
    assert (added[:5], "[new credential]" in added) == ("+ new", True)
    assert "No entry differs" in memadmin("registry", "diff", "a", "a").expect(0).out


def test_a_retiring_entry_is_not_told_to_rotate_again(memadmin, registry):
    name = "production-build-agent-eu-west-1"
    with freeze_time("2098-12-25"):
        registry.write(entry(name, disabledAt="2098-12-26T00:00:00Z"))
        result = memadmin("registry", "validate").expect(0)
    assert f"'{name}' is being retired, and stops working in 24 h" in result.out


def test_a_later_revocation_reports_the_time_that_stands(memadmin, registry):
    registry.write(entry("a", disabledAt=PAST))
    assert memadmin("token", "revoke", "a", "--at", "5d", "--json").expect(0).json["at"] == PAST


@pytest.mark.parametrize("damage", ["'{}'", "MEMORY_PAT={}", "{:.50}"])
def test_the_refusal_of_a_damaged_pat_comes_with_a_warning(memadmin, sandbox, worker, damage):
    verify = ("token", "verify", "--server", sandbox.url, "--expect", "refused")
    assert "looks like a PAT" in memadmin(*verify, stdin=damage.format(secret_of("all"))).err


def test_a_repeated_user_id_revokes_every_user_or_none(memadmin, registry):
    before = registry.write(entry("a"), entry("b", userId="bo"), entry("c", userId="cy"))
    revoke = ("token", "revoke", "--json", "--user-id", "ada", "--user-id")
    assert "'typo'" in memadmin(*revoke, "typo").expect(1).err
    assert registry.path.read_bytes() == before
    assert memadmin(*revoke, "bo").expect(0).json["revoked"] == ["a", "b"]


def test_a_repeated_require_adds_up(memadmin, registry):
    registry.write(entry("a"))
    require = ("--require", "write", "--require", "read")
    memadmin("token", "verify", *require, stdin=secret_of("a")).expect(1)


def test_diff_exits_1_only_when_asked_to(memadmin, registry):
    Path("old").write_text(text_of(entry("a")))
    registry.write(entry("b"))
    memadmin("registry", "diff", "old").expect(0)
    memadmin("registry", "diff", "old", "--exit-code").expect(1)
