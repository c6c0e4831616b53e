import os
import select
import subprocess
from pathlib import Path

import pytest
from freezegun import freeze_time

from tests.support.commands import finish
from tests.support.registries import PAST, PUSH, digest_of, entry, filled_to, secret_of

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
        ("missed", "missed.r2"),
        ("a", "a.r2"),
        ("b.r4", "b.r5"),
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


@at_new_year
def test_as_many_as_fit_are_rotated_soonest_first_and_the_rest_are_named(memadmin, registry):
    registry.write(
        *(entry(f"k{day}", expiresAt=f"2030-01-{day}T00:00:00Z") for day in range(25, 10, -1))
    )
    done = memadmin(*DUE, *DELIVER).expect(4)
    assert [each["id"] for each in done.json["rotated"]] == [f"k{day}.r2" for day in range(11, 16)]
    assert done.json["noRoom"] == [f"k{day}" for day in range(16, 26)]
    assert "k16, k17, k18, k19, k20, k21, k22, k23, k24, k25" in done.err
    before = registry.path.read_bytes(), items()
    assert memadmin(*DUE, *DELIVER).expect(3).code == "registry-full"
    assert (registry.path.read_bytes(), items()) == before
    memadmin(*DUE, *DELIVER, "--overlap", "0s").expect(0)
    assert (len(items()), len(registry.entries)) == (15, 20)


@pytest.mark.parametrize("entries", [[entry(f"k{n}") for n in range(20)], filled_to(5050)])
@pytest.mark.parametrize("is_revoked_first", [False, True])
def test_a_leak_is_handled_in_a_full_registry(
    memadmin, sandbox, registry, entries, is_revoked_first
):
    registry.write(*entries)
    memadmin(*PUSH, "--first-push", "--execute").expect(0)
    assert memadmin(*ROTATE, "k3", "--overlap", "1h").expect(3).out == ""
    if is_revoked_first:
        memadmin("token", "revoke", "k3").expect(0)
    secret = (
        memadmin(*ROTATE, "k3", *([] if is_revoked_first else ["--overlap", "0s"])).expect(0).out
    )
    memadmin(*PUSH, "--execute").expect(0)
    memadmin("token", "verify", "--server", stdin=secret).expect(0)
    memadmin("token", "verify", "--server", stdin=secret_of("k3")).expect(1)
    registry.write(*entries)
    assert "--allow-revive k3" in memadmin(*PUSH).expect(3).err


@at_new_year
def test_name_keeps_a_clients_secret_at_one_address(memadmin, registry):
    registry.write(entry("a", expiresAt=SOON), entry("b.r4", expiresAt=SOON))
    memadmin(*DUE, "--deliver", "tee item-{name}").expect(0)
    memadmin(*ROTATE, "a.r2", "--overlap", "1h", "--deliver", "tee item-{name}").expect(0)
    assert {name: digest_of(secret) for name, secret in items().items()} == {
        "a": registry.entries["a.r3"]["digest"],
        "b": registry.entries["b.r5"]["digest"],
    }


@at_new_year
def test_two_clients_with_one_name_do_not_share_an_address(memadmin, registry):
    registry.write(entry("a", expiresAt=SOON), entry("a.r7", userId="bo"))
    assert memadmin(*DUE, "--deliver", "tee item-{name}").expect(3).code == "same-name"
    assert items() == {}


@at_new_year
def test_a_rotation_can_narrow_permissions_but_not_widen_them(memadmin, registry):
    everything = ["read", "write", "delete"]
    registry.write(entry("a", expiresAt=SOON, permissions=everything), entry("b", expiresAt=SOON))
    memadmin(*ROTATE, "b", "--overlap", "1h", "--permissions", "read,write").expect(2)
    memadmin(*DUE, *DELIVER, "--permissions", "write").expect(2)
    assert items() == {}
    memadmin(*DUE, *DELIVER, "--permissions", "read,write").expect(0)
    permissions = [each["permissions"] for each in registry.entries.values()]
    assert permissions == [everything, ["read"], ["read", "write"], ["read"]]


@pytest.mark.parametrize("command", ["true", "dd bs=10 count=1"])
def test_a_command_that_does_not_read_the_secret_leaves_the_old_key(memadmin, registry, command):
    before = registry.write(entry("a"))
    result = memadmin(*ROTATE, "a", "--overlap", "0s", "--deliver", command, "--json").expect(1)
    assert (result.code, registry.path.read_bytes()) == ("not-read", before)


@pytest.mark.parametrize("meanwhile", ["the reader ends", "the old key is revoked"])
def test_a_rotation_into_a_pipe_is_not_saved_until_it_is_read(memadmin, registry, meanwhile):
    registry.write(entry("a"))
    reader, writer = os.pipe()
    rotating = memadmin.start(*ROTATE, "a", "--overlap", "1h", stdout=writer)
    os.close(writer)
    select.select([reader], [], [], 60)
    if meanwhile == "the old key is revoked":
        memadmin("token", "revoke", "a").expect(0)
        os.read(reader, 100)
    before = registry.path.read_bytes()
    os.close(reader)
    finish(rotating).expect(1 if meanwhile == "the reader ends" else 5)
    assert (registry.path.read_bytes(), list(registry.entries)) == (before, ["a"])


def test_a_rotation_into_dev_null_is_refused(memadmin, registry):
    before = registry.write(entry("a"))
    finish(memadmin.start(*ROTATE, "a", "--overlap", "0s", stdout=subprocess.DEVNULL)).expect(2)
    assert registry.path.read_bytes() == before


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
def test_a_revoked_entry_is_rotated_once_by_id_and_never_works_for_longer(
    memadmin, registry, naming, revoked, overlap
):
    registry.write(entry("a", disabledAt=revoked))
    secret = memadmin(*ROTATE, "a", *overlap, *naming).expect(0).out
    ends = min(revoked, "2030-01-01T01:00:00Z") if overlap else revoked
    assert registry.entries["a"] == entry("a", disabledAt=ends)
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
