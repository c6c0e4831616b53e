import errno
import json
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.base.profiles import current_name
from tests.support.commands import finish
from tests.support.registries import MINT, digest_of, entry, filled_to, secret_of, text_of

ADD = ("token", "add", *MINT[2:], "--id", "new")


@freeze_time("2030-01-01T12:00:00.5Z")
def test_the_secret_goes_to_stdout_and_its_digest_to_the_file(memadmin, registry):
    result = memadmin(*MINT, "--id", "ci", "--logical-scope", "Équipe", "--create").expect(0)
    assert re.fullmatch(r"memory_pat_[A-Za-z0-9_-]{43}", result.out)
    assert registry.path.read_text(encoding="utf-8") == (
        f'{{"version":3,"keys":[{{"id":"ci","kind":"pat","digest":"{digest_of(result.out)}",'
        '"userId":"ada","logicalScope":"Équipe","permissions":["read","write"],'
        '"expiresAt":"2030-04-01T12:00:00Z"}]}'
    )
    assert current_name("ada", "Équipe") in result.err
    assert "To make this take effect" in result.err


def test_an_api_key_can_be_found_by_scanners(memadmin, registry):
    key = memadmin(*MINT, "--id", "a", "--kind", "api-key", "--create").expect(0).out
    assert re.fullmatch(r"memory_key_[A-Za-z0-9_-]{43}", key)
    assert memadmin("token", "verify", "--json", stdin=key).expect(0).json["kind"] == "api-key"


def test_a_missing_registry_is_made_only_with_create(memadmin, tmp_path):
    assert "--create" in memadmin(*MINT, "--id", "a").expect(3).err
    assert not (tmp_path / "home").exists()
    for name in "ab":
        memadmin(*MINT, "--id", name, "--create").expect(0)
    assert len(memadmin("token", "list", "--json").json["entries"]) == 2


def test_an_email_address_gets_a_warning(memadmin, registry):
    assert "email" in memadmin(*MINT, "--id", "a", "--user-id", "ada@example.com", "--create").err


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("36h", "2030-01-02T12:00:00Z"),
        ("2030-06-01", "2030-06-01T00:00:00Z"),
        ("2030-06-01t09:30:00.9+02:00", "2030-06-01T07:30:00Z"),
    ],
)
@freeze_time("2030-01-01")
def test_expiry_forms(memadmin, registry, typed, stored):
    memadmin(*MINT, "--id", "a", "--create", "--expires", typed).expect(0)
    assert registry.entries["a"]["expiresAt"] == stored


@pytest.mark.parametrize(
    "option",
    [
        *(f"--expires={v}" for v in ("2020-01-01", "0d", "90", "2099-02-30", "9999999w")),
        *(f"--expires=2099-01-01T{v}" for v in ("00:00:00", "24:00:00Z")),
        *("--permissions=", "--permissions=admin", "--id=my key", "--id=ci\n"),
        *("--user-id= ada", "--user-id=" + "🧠" * 129, "--logical-scope="),
    ],
)
def test_a_bad_option_makes_no_secret_and_no_file(memadmin, registry, option):
    assert memadmin(*MINT, "--id", "a", "--create", option).expect(2).out == ""
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("entries", "way_out"),
    [
        ([entry(f"k{number}") for number in range(20)], "token revoke"),
        (filled_to(4931), "5,121 bytes"),
        ([entry("new")], "token rotate"),
    ],
)
def test_a_registry_that_the_worker_would_reject_is_never_written(
    memadmin, registry, entries, way_out
):
    before = registry.write(*entries)
    result = memadmin(*MINT, "--id", "new").expect(3)
    assert way_out in result.err
    assert (result.out, registry.path.read_bytes()) == ("", before)


def test_the_last_byte_can_be_used(memadmin, registry):
    registry.write(*filled_to(4930))
    memadmin(*MINT, "--id", "new").expect(0)
    assert registry.path.stat().st_size == 5120


def test_a_terminal_gets_the_secret_only_with_show(memadmin, registry):
    assert "memory_pat_" not in memadmin.on_terminal(*MINT, "--id", "a", "--create").expect(3).out
    assert not registry.path.exists()
    shown = memadmin.on_terminal(*MINT, "--id", "a", "--create", "--show").expect(0).out
    assert re.search(r"memory_pat_\S{43}\r\n", shown)


def test_no_entry_is_saved_if_nobody_reads_the_secret(memadmin, registry):
    before = registry.write(entry("old"))
    reader, writer = os.pipe()
    os.close(reader)
    result = finish(memadmin.start(*MINT, "--id", "a", stdout=writer)).expect(1)
    os.close(writer)
    assert "no entry was saved" in result.err
    assert registry.path.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_whole(memadmin, registry):
    before = registry.write(entry("old"))

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before), len(before)))

    result = finish(memadmin.start(*MINT, "--id", "a", preexec_fn=fill_the_disk)).expect(1)
    assert "No secret was made" in result.err
    assert result.out == ""
    assert registry.path.read_bytes() == before
    assert not list(Path().glob("*.tmp"))


def test_a_file_that_cannot_be_replaced_is_found_out_before_delivery(
    memadmin, registry, monkeypatch
):
    def as_on_a_bind_mount(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    registry.write(entry("old"))
    monkeypatch.setattr(Path, "replace", as_on_a_bind_mount)
    rotate = ("token", "rotate", "old", "--overlap", "1h", "--expires", "9d")
    for command in ((*MINT, "--id", "a"), rotate):
        assert "Mount the folder" in memadmin(*command, "--deliver", "tee item").expect(1).err
    assert not Path("item").exists()


def test_a_save_that_fails_after_delivery_says_that_the_secret_is_useless(memadmin, registry):
    registry.write(entry("old"))
    deliver = "sh -c 'cat; rm registry.json; mkdir registry.json'"
    assert "will not work" in memadmin(*MINT, "--id", "a", "--deliver", deliver).expect(1).err


def test_repeated_permissions_add_up_in_any_case(memadmin, registry):
    memadmin(*MINT, "--id", "a", "--create", "--permissions", "Delete").expect(0)
    assert registry.entries["a"]["permissions"] == ["read", "write", "delete"]


def test_a_second_deliver_is_refused(memadmin, registry):
    memadmin(*MINT, "--id", "a", "--create", "--deliver", "tee a", "--deliver", "tee b").expect(2)


@pytest.mark.parametrize(
    ("typed", "warning"),
    [
        ('"{}"', "quotes"),
        ("'{}'", "quotes"),
        ('{}",', "quotes"),
        ("MEMORY_API_KEY={}", "NAME=KEY"),
        ('"memory_pat_{:.43}"', "quotes"),
        ("MEMORY_PAT=memory_pat_{:.43}", "NAME=KEY"),
        ("memory_key_{:.30}", "was cut short"),
        ("{}", None),
        ("{}==", None),
    ],
)
def test_add_warns_of_what_was_pasted_along_with_a_key(memadmin, registry, typed, warning):
    key = secret_of("theirs", "api-key")
    printed = memadmin(*ADD, "--create", stdin=typed.format(key)).expect(0).err
    assert warning in printed if warning else "warning" not in printed
    assert key not in printed


def test_a_run_killed_while_it_holds_the_lock_blocks_nobody(memadmin, registry):
    before = registry.write(entry("old"))
    finish(memadmin.start(*MINT, "--id", "a", "--deliver", "sh -c 'kill -9 $PPID'")).expect(-9)
    assert registry.path.read_bytes() == before
    memadmin(*MINT, "--id", "a").expect(0)


def test_twenty_mints_at_once_lose_no_entry(memadmin, registry):
    running = [memadmin.start(*MINT, "--id", f"k{number}", "--create") for number in range(20)]
    digests = {digest_of(finish(process).expect(0).out) for process in running}
    assert {each["digest"] for each in registry.entries.values()} == digests
    assert len(digests) == 20


def test_name_never_overwrites_another_credentials_secret(memadmin, registry):
    registry.write(entry("ci.r2"))
    memadmin(*MINT, "--id", "ci", "--deliver", "tee item-{name}").expect(3)
    assert not Path("item-ci").exists()


def test_a_linked_registry_stays_linked(memadmin, registry):
    Path("real.json").write_text(text_of(entry("old")))
    registry.path.symlink_to("real.json")
    memadmin(*MINT, "--id", "a").expect(0)
    assert registry.path.is_symlink()
    assert len(json.loads(Path("real.json").read_bytes())["keys"]) == 2


def test_add_takes_a_secret_or_a_digest(memadmin, registry):
    key = secret_of("theirs", "api-key")
    memadmin(*ADD, "--create", stdin=f"{key}\r\n".encode("utf-16")).expect(0)
    assert (registry.entries["new"]["kind"], registry.entries["new"]["digest"]) == (
        "api-key",
        digest_of(key),
    )
    assert "already registered" in memadmin(*ADD, "--id", "twin", stdin=key).expect(3).err

    by_digest = (*ADD, "--id", "unseen", "--digest", digest_of(secret_of("unseen")))
    assert "--kind" in memadmin(*by_digest).expect(2).err
    memadmin(*by_digest, "--kind", "pat").expect(0)
    memadmin("token", "verify", stdin=secret_of("unseen")).expect(0)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "no secret"),
        ("short", "32 to 512"),
        (f"{secret_of('a')}\nlogin: ada", "several lines"),
        ("pass://Operations/memory-server-key/password", "address"),
        ("x" * 100_000, "over the limit"),
    ],
    ids=range(5),
)
def test_add_refuses_what_is_not_one_secret(memadmin, registry, typed, cause):
    assert cause in memadmin(*ADD, "--create", stdin=typed).expect(1).err
    assert not registry.path.exists()


def test_an_exposed_registry_gets_a_warning(memadmin, registry):
    registry.write(entry("a"))
    assert memadmin("token", "list").err == ""
    registry.path.chmod(0o640)
    subprocess.run(["git", "init", "-q"], check=True)
    warnings = memadmin("token", "list").expect(0).err
    assert "readable by others" in warnings
    assert "not ignored" in warnings
    Path(".gitignore").write_text("registry.json")
    assert "not ignored" not in memadmin("token", "list").err
