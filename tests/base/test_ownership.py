"""What a run under sudo leaves behind must still belong to the user who needs it."""

import os
import stat
from pathlib import Path

import pytest

from tests.support.registries import entry, text_of

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")

USER, OTHER = (54321, 54322), (54323, 54324)
MINT = ("token", "mint", "--id", "b", "--user-id", "u", "--permissions", "read", "--expires", "1d")


def folder_of(owner, name):
    Path(name).mkdir()
    os.chown(name, *owner)
    return Path(name)


def owner_of(path):
    return path.stat().st_uid, path.stat().st_gid


def not_owned_by(owner, folder):
    return [str(path) for path in folder.rglob("*") if owner_of(path) != owner]


@pytest.fixture(autouse=True)
def notes(isolated):
    Path("notes/deep/empty").mkdir(parents=True)
    Path("notes/deep/a.md").write_text("a note")


@pytest.mark.parametrize("target", ["memory-tool:data", "monok:data/new", "memedge:data/m.sqlite"])
def test_what_is_new_in_a_store_takes_the_stores_owner(memadmin, target):
    data = folder_of(USER, "data")
    memadmin("store", "copy", "memory-tool:notes", target, "--execute").expect(0)
    assert any(path.is_file() for path in data.rglob("*"))
    assert not not_owned_by(USER, data)


def test_a_replaced_registry_keeps_its_owner(memadmin):
    file = folder_of(OTHER, "shared") / "registry.json"
    file.write_text(text_of(entry("a")))
    os.chown(file, *USER)
    memadmin(*MINT, "--registry", file).expect(0)
    assert '"b"' in file.read_text()
    assert (owner_of(file), stat.S_IMODE(file.stat().st_mode)) == (USER, 0o600)


def test_a_new_registry_and_its_state_stay_usable_by_the_homes_owner(
    memadmin, sandbox, monkeypatch
):
    home = folder_of(USER, Path.home())
    monkeypatch.delenv("MEMADMIN_STATE_DIR")
    memadmin(*MINT, "--create").expect(0)
    push = ("registry", "push", "--script", "memory-server", "--first-push", "--execute")
    memadmin(*push).expect(0)
    assert {"registry.json", "registry.history.jsonl", "locks"} <= {
        path.name for path in home.rglob("*")
    }
    assert not not_owned_by(USER, home)


def test_an_archive_is_not_given_to_whoever_owns_its_folder(memadmin):
    archive = folder_of(OTHER, "theirs") / "backup.jsonl"
    memadmin("store", "backup", "memory-tool:notes", archive).expect(0)
    assert archive.stat().st_uid == 0


def test_the_owner_of_a_folder_that_everyone_shares_is_given_nothing(memadmin):
    shared = folder_of(OTHER, "shared")
    shared.chmod(0o1777)
    for target in ("memory-tool:shared/new", "memedge:shared/m.sqlite"):
        memadmin("store", "copy", "memory-tool:notes", target, "--execute").expect(0)
    memadmin(*MINT, "--create", "--registry", "shared/registry.json").expect(0)
    memadmin(*MINT, "--create", "--registry", "shared/deep/registry.json").expect(0)
    assert {path.stat().st_uid for path in shared.rglob("*")} == {0}


def test_a_new_journal_stays_usable_by_the_homes_owner(memadmin, monkeypatch):
    home = folder_of(USER, Path.home())
    monkeypatch.delenv("MEMADMIN_STATE_DIR")
    memadmin("store", "copy", "memory-tool:notes", "memory-tool:copy", "--execute").expect(0)
    assert {"journal.sqlite", "journal.key"} <= {path.name for path in home.rglob("*")}
    assert not not_owned_by(USER, home)
