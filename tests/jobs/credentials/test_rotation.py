from pathlib import Path

import pytest
from freezegun import freeze_time

from tests.support.registries import PAST, digest_of, entry, filled_to

SOON = "2030-01-20T00:00:00Z"
ROTATE = ("token", "rotate", "--expires", "90d")
DUE = (*ROTATE, "--expiring-within", "30d", "--overlap", "7d", "--json")
DELIVER = ("--deliver", "tee item-{id}")
at_new_year = freeze_time("2030-01-01")


def items():
    return {path.name.removeprefix("item-"): path.read_text() for path in Path().glob("item-*")}


@at_new_year
def test_all_that_are_due_are_rotated_once_and_no_leaver_gets_a_key(memadmin, registry):
    registry.write(
        entry("a", expiresAt=SOON),
        entry("b.r4", expiresAt=SOON, kind="api-key"),
        entry("missed", expiresAt="2029-12-25T00:00:00Z"),
        entry("later"),
        entry("left", expiresAt=SOON, disabledAt=PAST),
        entry("leaving", expiresAt=SOON, disabledAt="2030-01-10T00:00:00Z"),
        entry("lapsed", expiresAt=PAST),
    )
    done = memadmin(*DUE, *DELIVER).expect(0).json
    assert [(each["retired"]["id"], each["id"]) for each in done["rotated"]] == [
        ("a", "a.r2"),
        ("b.r4", "b.r5"),
        ("missed", "missed.r2"),
    ]
    assert done["skipped"] == ["lapsed"]
    assert {name: digest_of(secret) for name, secret in items().items()} == {
        name: registry.entries[name]["digest"] for name in ("a.r2", "b.r5", "missed.r2")
    }
    assert registry.entries["a"]["disabledAt"] == "2030-01-08T00:00:00Z"
    before = registry.path.read_bytes(), items()
    assert memadmin(*DUE, *DELIVER).expect(0).json["rotated"] == []
    assert (registry.path.read_bytes(), items()) == before


@at_new_year
def test_an_older_copy_does_not_give_a_leaver_a_key(memadmin, registry):
    entries = entry("left", expiresAt=SOON), entry("stays", expiresAt=SOON)
    registry.write(*entries)
    memadmin("token", "revoke", "left").expect(0)
    registry.write(*entries)
    assert memadmin(*DUE, *DELIVER).expect(3).code == "would-revive"
    assert items() == {}


@pytest.mark.parametrize(
    ("entries", "limit"),
    [
        ([entry(f"k{number}") for number in range(19)], "21 entries"),
        (filled_to(4800)[::-1], "bytes"),
    ],
)
@at_new_year
def test_the_whole_set_must_fit_before_any_secret_is_made(memadmin, registry, entries, limit):
    first, second, *others = entries
    before = registry.write(first | {"expiresAt": SOON}, second | {"expiresAt": SOON}, *others)
    assert limit in memadmin(*DUE, *DELIVER).expect(3).err
    assert (registry.path.read_bytes(), items()) == (before, {})
    memadmin(*ROTATE, first["id"], "--overlap", "7d").expect(0)  # one alone does fit


@at_new_year
def test_a_failed_delivery_keeps_the_earlier_ones_and_a_rerun_does_the_rest(memadmin, registry):
    registry.write(*(entry(name, expiresAt=SOON) for name in "abc"))
    failed = memadmin(*DUE, "--deliver", "sh -c 'test {id} != b.r2 && tee item-{id}'").expect(1)
    assert [each["id"] for each in failed.json["rotated"]] == ["a.r2"]
    assert "disabledAt" not in registry.entries["b"]
    memadmin(*DUE, *DELIVER).expect(0)
    assert {digest_of(secret) for secret in items().values()} == {
        registry.entries[f"{name}.r2"]["digest"] for name in "abc"
    }


@pytest.mark.parametrize(
    "command",
    [
        DUE[:-1],
        (*DUE, "--deliver", "tee item-one"),
        (*DUE, *DELIVER, "a"),
        (*DUE, *DELIVER, "--new-id", "x"),
        (*DUE, *DELIVER, "--expires", "30d"),
        (*ROTATE, "--expiring-within", "30d", *DELIVER),
        (*ROTATE, "a"),
        (*ROTATE, "--overlap", "1h"),
    ],
)
@at_new_year
def test_a_misuse_makes_no_secret(memadmin, registry, command):
    before = registry.write(entry("a", expiresAt=SOON))
    assert "memory_pat_" not in memadmin(*command).expect(2).out
    assert (registry.path.read_bytes(), items()) == (before, {})


@pytest.mark.parametrize("naming", [[], ["--new-id", "fresh"]])
@pytest.mark.parametrize("revoked", [PAST, "2030-01-10T00:00:00Z"])
@pytest.mark.parametrize("overlap", [[], ["--overlap", "1h"]])
@at_new_year
def test_a_revoked_entry_is_rotated_once_by_id_and_its_revocation_stays(
    memadmin, registry, naming, revoked, overlap
):
    registry.write(entry("a", disabledAt=revoked))
    secret = memadmin(*ROTATE, "a", *overlap, *naming).expect(0).out
    assert registry.entries["a"] == entry("a", disabledAt=revoked)
    memadmin("token", "verify", stdin=secret).expect(0)
    assert memadmin(*ROTATE, "a", *overlap).expect(3).out == ""


@pytest.mark.parametrize(
    "entries",
    [
        [entry("a", disabledAt=PAST), entry("a.r2")],
        [entry("a", disabledAt=SOON), entry("named-by-hand")],
        [entry("a" * 64, disabledAt=PAST), entry("a" * 58 + ".r2")],
    ],
)
@at_new_year
def test_another_machines_rotation_is_not_repeated(memadmin, registry, entries):
    registry.write(*entries)
    assert memadmin(*ROTATE, entries[0]["id"], "--overlap", "1h").expect(3).out == ""


@pytest.mark.parametrize(
    ("options", "warned"),
    [(["0s"], True), (["1h"], False), (["0s", *DELIVER], False)],
)
@at_new_year
def test_no_overlap_through_a_pipe_gets_a_warning(memadmin, registry, options, warned):
    registry.write(entry("a"))
    result = memadmin(*ROTATE, "a", "--overlap", *options).expect(0)
    assert ("cannot tell whether the new secret was stored" in result.err) == warned


def test_pruning_can_keep_an_overdue_key_and_its_alert(memadmin, registry):
    overdue, replaced = entry("overdue", expiresAt=PAST), entry("b", expiresAt=PAST)
    registry.write(overdue, replaced, entry("b.r2"), entry("left", disabledAt=PAST))
    memadmin("registry", "prune", "--keep-overdue").expect(0)
    assert list(registry.entries) == ["overdue", "b.r2"]
    memadmin("registry", "validate", "--expiring-within", "7d").expect(1)


@pytest.mark.parametrize(("revoked", "other"), [("a", "a.r2"), ("a.r2", "a")])
def test_revoking_names_a_key_of_the_same_client_that_still_works(
    memadmin, registry, revoked, other
):
    registry.write(entry("a"), entry("a.r2"), entry("b"))
    assert f"still works: {other}. " in memadmin("token", "revoke", revoked).expect(0).err
    assert "still works" not in memadmin("token", "revoke", other).expect(0).err
