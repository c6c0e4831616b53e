"""A synced store that is restored, by memadmin or by hand."""

import shutil

import pytest

from tests.hub.test_hub import Pair
from tests.support.machines import forget, remember, texts

LATER = {"b": "b later", "c": "c at first", "h": "h is new"}


@pytest.fixture
def pair(new_machine):
    return Pair(new_machine)


@pytest.fixture
def archive(pair, tmp_path):
    pair.laptop("backup", "machine:", tmp_path / "old.jsonl").expect(0)
    return tmp_path / "old.jsonl"


def go_on(pair, folder):
    forget(folder, "a")
    remember(folder, "b", "b later")
    remember(folder, "h", "h is new")
    assert pair.settle() == LATER


def lines(folder):
    return sorted(texts(folder)["MEMORY.md"].splitlines())


@pytest.mark.parametrize("options", [(), ("--on-conflict", "both"), ("--on-conflict", "source")])
def test_a_refilled_store_catches_up(pair, archive, options):
    go_on(pair, pair.there)
    shutil.rmtree(pair.here)
    pair.laptop("restore", archive, "machine:", "--execute").expect(0)
    remember(pair.here, "c", "c after the restore")
    remember(pair.here, "n", "n is new")

    assert pair.settle(*options) == LATER | {"c": "c after the restore", "n": "n is new"}
    assert lines(pair.here) == lines(pair.there) == [f"- [{e}]({e}.md)" for e in "bchn"]


def test_so_does_one_that_its_agent_has_begun_to_use_again(pair, archive):
    go_on(pair, pair.there)
    shutil.rmtree(pair.here)
    remember(pair.here, "n", "n is new")
    pair.laptop("restore", archive, "machine:", "--merge", "--execute").expect(0)
    assert pair.settle() == LATER | {"n": "n is new"}
    assert {"- [h](h.md)", "- [n](n.md)"} <= set(lines(pair.there))


def test_the_hub_knows_of_a_deleted_memory_that_this_machine_never_carried(pair, archive):
    shutil.rmtree(pair.laptop.home / ".local/state")
    pair.laptop.sync().expect(0)
    go_on(pair, pair.there)
    shutil.rmtree(pair.here)
    pair.laptop("restore", archive, "machine:", "--execute").expect(0)
    assert pair.settle() == LATER
    assert lines(pair.here) == lines(pair.there) == [f"- [{e}]({e}.md)" for e in "bch"]


def test_what_only_the_archive_has_is_kept(pair, tmp_path):
    remember(pair.here, "b", "b never synced")
    remember(pair.here, "u", "u never synced")
    pair.laptop("backup", "machine:", tmp_path / "new.jsonl").expect(0)
    shutil.rmtree(pair.here)
    pair.laptop("restore", tmp_path / "new.jsonl", "machine:", "--execute").expect(0)
    assert {"b never synced", "u never synced"} <= {*pair.settle("--on-conflict", "both").values()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--exact", {e: f"{e} at first" for e in "abc"}),
        ("--merge --overwrite --include b.md", LATER | {"b": "b at first"}),
        ("--merge --overwrite --include a.md", LATER | {"a": "a at first"}),
    ],
)
def test_a_rollback_reaches_the_other_machine(pair, archive, options, expected):
    go_on(pair, pair.here)
    pair.laptop("restore", archive, "machine:", *options.split(), "--execute").expect(0)
    assert pair.settle() == expected


@pytest.mark.parametrize("options", [(), ("--exact",)])
def test_the_last_of_two_restores_counts(pair, archive, options):
    shutil.rmtree(pair.laptop.home / ".local/state")
    pair.laptop.sync().expect(0)
    go_on(pair, pair.there)
    for given in ((), options):
        if not given:
            shutil.rmtree(pair.here)
        pair.laptop("restore", archive, "machine:", *given, "--execute").expect(0)
    assert pair.settle() == LATER | {e: f"{e} at first" for e in "ab" if options}


@pytest.mark.parametrize("sign", ["deleted", "deleted and never carried", "replaced"])
@pytest.mark.parametrize("choice", ["--recreate", "--allow lost-store"])
def test_a_folder_that_is_copied_back_deletes_nothing_unasked(pair, tmp_path, sign, choice):
    shutil.copytree(pair.here, tmp_path / "copy")
    if sign == "deleted and never carried":
        shutil.rmtree(pair.laptop.home / ".local/state")
        pair.laptop.sync().expect(0)
    if sign == "replaced":
        remember(pair.there, "b", "b later")
    else:
        forget(pair.there, "a")
    remember(pair.there, "h", "h is new")
    pair.settle()
    shutil.rmtree(pair.here)
    shutil.copytree(tmp_path / "copy", pair.here)

    assert pair.laptop.sync("--on-conflict", "both").expect(3).code == "lost-store"
    pair.laptop.sync("--on-conflict", "both", *choice.split()).expect(0)
    is_kept = choice == "--recreate"
    assert ("h" in pair.settle()) == ("- [h](h.md)" in lines(pair.there)) == is_kept


def test_a_note_that_is_moved_back_is_no_sign_of_a_backup(pair):
    for old, new in ("a.md", "z.md"), ("z.md", "a.md"):
        (pair.here / old).rename(pair.here / new)
        assert new.removesuffix(".md") in pair.settle()
