"""`archive list`, `verify`, `prune` and `reseal`."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from memadmin.archive import names, rewrite
from memadmin.base import times
from tests.support.archives import STORE, damage, names_in, opened, texts, write
from tests.support.stores import tree

pytestmark = pytest.mark.usefixtures("cheap_seals")

OTHER = "memory-tool:/other/notes"
RESEAL = ("archive", "reseal", "backups", "--new-passphrase-file", "new.txt", "--json")


@pytest.fixture
def nights():
    Path("backups").mkdir()
    Path("backups/README").write_text("Not an archive.")
    Path("new.txt").write_text("new\n")
    return [
        write(
            "backups", ["tea"] * day, made=f"2025-03-0{day}", passphrase="old", compressed=day > 2
        )
        for day in range(1, 5)
    ]


def hours_ago(hours):
    return times.iso(times.now() - timedelta(hours=hours))


def prune(memadmin, *arguments):
    return memadmin("archive", "prune", *arguments, "--execute", "--json")


def test_list_shows_what_can_be_known(memadmin, nights, monkeypatch):
    damage(nights[1])
    listed = memadmin("archive", "list", "backups", "--json").expect(0).json
    assert [(each["state"], each["count"]) for each in listed["archives"]] == [
        ("sound", 1),
        ("damaged", None),
        ("sound", 3),
        ("sound", 4),
    ]
    assert listed["unrecognised"] == ["backups/README"]
    assert f"Store: {STORE}\n" in memadmin("archive", "list", "backups").expect(0).out

    monkeypatch.delenv("MEMADMIN_PASSPHRASE")
    (first,) = memadmin("archive", "list", nights[0], "--json").expect(0).json["archives"]
    assert (first["state"], first["createdAt"]) == ("locked", "2025-03-01T00:00:00.000Z")


def test_verify_exits_0_only_if_it_read_everything(memadmin, nights, monkeypatch):
    def verify(*paths):
        return memadmin("archive", "verify", *paths, "--json")

    assert verify("backups").expect(0).json["verified"]
    Path("empty").mkdir()
    Path(draft := names.draft_name("test")).touch()
    assert verify("backups", "empty").expect(1).code == "no-archive"
    assert verify("backups", "backups/README").expect(1).code == "bad-archive"
    verify(draft).expect(2)
    nights[0].write_bytes(b"")
    assert verify("backups").expect(1).code == "bad-archive"
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "typo")
    assert verify(nights[1]).expect(1).code == "wrong-passphrase"


@pytest.mark.parametrize(("ages", "status"), [([25, 99], 0), ([27], 1), ([27, -99], 1), ([-99], 1)])
def test_max_age_watches_each_store(memadmin, ages, status):
    write(".", ["tea"], made=hours_ago(1))
    for age in ages:
        write(".", ["tea"], made=hours_ago(age), store=OTHER)
    done = memadmin("archive", "verify", ".", "--max-age", "26h").expect(status)
    assert (OTHER in done.err, STORE in done.err) == (bool(status), False)


def test_prune_plans_and_then_removes_for_each_store_apart(memadmin, nights):
    other = write("backups", ["milk"], made="2020-01-01", store=OTHER)
    before = tree("backups")
    plan = memadmin("archive", "prune", "backups", "--keep-daily", "2").expect(0)
    assert "2 archives would be removed, and 3 kept" in plan.out
    prune(memadmin, "backups").expect(2)
    assert tree("backups") == before
    prune(memadmin, "backups", "--keep-daily", "2").expect(0)
    assert names_in("backups") == sorted(["README", other.name, nights[2].name, nights[3].name])


def test_prune_keeps_the_newest_sound_archive_and_all_that_it_cannot_judge(memadmin, nights):
    damage(nights[3])
    by_hand = write("backups/before-upgrade", ["tea"], made="2020-01-01")
    locked = write("backups", ["tea"], made="2020-01-02", passphrase="forgotten")
    done = prune(memadmin, "backups", "--keep-last", "1").expect(1).json
    assert {each["file"]: each["reasons"] for each in done["keep"]} == {
        str(by_hand): ["named by hand"],
        str(locked): ["locked"],
        str(nights[2]): ["last"],
        str(nights[3]): ["damaged"],
    }
    assert len(names_in("backups")) == 5
    prune(memadmin, by_hand, nights[2], "--keep-last", "1").expect(0)
    assert (by_hand.exists(), nights[2].exists()) == (False, True)


def test_prune_counts_a_file_once_and_prunes_a_copy_of_a_folder_apart(memadmin, nights):
    shutil.copytree("backups", "mirror")
    Path("alias").symlink_to("backups")
    prune(memadmin, "backups", "alias", "mirror", nights[3], "--keep-last", "1").expect(0)
    assert names_in("backups") == names_in("mirror") == ["README", nights[3].name]


def test_reseal_changes_only_the_passphrase(memadmin, nights):
    plain = write("backups/plain", ["milk"])
    draft = write(f"backups/{names.draft_name('store')}", ["sugar"], passphrase="old")
    before = tree("backups")
    memadmin(*RESEAL).expect(0)
    assert tree("backups") == before

    memadmin(*RESEAL, "--execute").expect(0)
    assert tree("backups").keys() == before.keys()
    for day, path in enumerate(nights, 1):
        with opened(path, "new") as archive:
            assert (archive.created_at[:10], archive.source) == (f"2025-03-0{day}", STORE)
            assert (archive.count, archive.packing.compressed) == (day, day > 2)
    assert (texts(plain, "new"), texts(draft, "new")) == (["milk"], ["sugar"])
    assert b"milk" not in plain.read_bytes()


def test_reseal_resumes_and_leaves_alone_what_it_cannot_open(memadmin, nights):
    with opened(nights[0]) as archive:
        rewrite.rewrite(archive, new_passphrase="new")
    leftover = Path("backups", names.draft_name(rewrite.DRAFT_PURPOSE))
    leftover.write_bytes(nights[0].read_bytes()[:100])
    damage(nights[1])
    damaged = nights[1].read_bytes()
    done = memadmin(*RESEAL, "--execute").expect(1).json
    assert [each["action"] for each in done["archives"]] == ["none", "failed", "reseal", "reseal"]
    assert (nights[1].read_bytes(), leftover.exists()) == (damaged, False)
