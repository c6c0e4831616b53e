"""`store backup` into a folder, reading a folder, pipes, and resuming."""

import errno
import gzip
import json
import os
import shutil
import subprocess
import time
from datetime import timedelta
from pathlib import Path

import pytest

from memadmin.archive import drafts, folder, locks, names
from memadmin.base import times
from memadmin.kinds.shared.files.reader import UNTRUSTED_FOR_SECONDS, FolderReader
from tests.support.archives import damage, names_in, opened, texts, write
from tests.support.commands import EXECUTABLE, finish
from tests.support.service import QUICK, SOURCE, notes
from tests.support.stores import tree

pytestmark = pytest.mark.usefixtures("cheap_seals")

TEAM = f"agent-memory:memory/{SOURCE}"
NOTES = "memory-tool:notes"
FAST = ("--timeout", "0.2", "--rate-limit", "off", "--concurrency", "1")


@pytest.fixture(autouse=True)
def three_notes(isolated):
    Path("notes").mkdir()
    for number in range(3):
        Path(f"notes/{number}.md").write_text(f"note {number}")


@pytest.fixture
def back_up(memadmin):
    def run(store, *options, to="backups/", status=0):
        return memadmin("store", "backup", store, to, "--json", *QUICK[2:], *options).expect(status)

    return run


def no_space(_):
    raise OSError(errno.ENOSPC, "No space left on device")


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(times, "now", lambda: times.parse_time(moment))


@pytest.mark.parametrize("options", [(), ("--seal",), ("--gzip",), ("--seal", "--gzip")])
def test_a_night_with_nothing_new_costs_a_listing(back_up, service, options):
    service.seed(SOURCE, notes(5))
    first = back_up(TEAM, *options).json
    service.calm()
    second = back_up(TEAM, *options).json
    assert [call.action for call in service.calls] == ["list"]
    assert (second["reused"], second["since"]) == (5, str(Path(first["file"]).resolve()))
    assert names_in("backups") == [Path(each["file"]).name for each in (first, second)]
    assert second["file"].startswith("backups/agent-memory-team-")

    service.seed(SOURCE, notes(1, start=5))
    assert texts(back_up(TEAM, *options).json["file"]) == [*texts(second["file"]), *notes(1, 5)]
    assert service.count("read") == 1


def test_an_unchanged_folder_is_not_read_but_any_change_is(back_up, monkeypatch):
    time.sleep(UNTRUSTED_FOR_SECONDS)
    back_up(NOTES)
    with monkeypatch.context() as patch:
        patch.setattr(FolderReader, "_open_to_read", lambda *_: pytest.fail("it read a file"))
        assert texts(back_up(NOTES).json["file"]) == ["note 0", "note 1", "note 2"]
    Path("notes/empty").mkdir()
    with opened(back_up(NOTES).json["file"]) as archive:
        assert archive.sections[0].layout == {"folders": ["empty"]}

    before = (note := Path("notes/1.md")).stat()
    note.write_text("NOTE 1")
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(UNTRUSTED_FOR_SECONDS)
    assert "NOTE 1" in texts(back_up(NOTES).json["file"])


@pytest.mark.parametrize("offset", [0, 30, 100])
def test_a_damaged_archive_costs_a_warning(back_up, service, offset):
    service.seed(SOURCE, notes(3))
    sound, newest = (Path(back_up(TEAM, "--seal").json["file"]) for _ in range(2))
    data = newest.read_bytes()
    newest.write_bytes(data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :])
    done = back_up(TEAM, "--seal")
    assert newest.name in done.err
    assert (done.json["since"], done.json["reused"]) == (str(sound.resolve()), 3)


def test_a_damaged_since_costs_a_warning_and_a_missing_one_is_an_error(back_up):
    damage(back_up(NOTES, to="a").json["file"])
    assert "unusable" in back_up(NOTES, "--since", "a", to="b").err
    back_up(NOTES, "--since", "typo", to="c", status=1)


def test_an_altered_record_is_not_carried_into_the_next_archive(back_up, service):
    service.seed(SOURCE, notes(2))
    first = Path(back_up(TEAM).json["file"])
    first.write_bytes(first.read_bytes().replace(b"note 1", b"note 7"))
    assert texts(back_up(TEAM).json["file"]) == notes(2)


def test_an_archive_that_was_erased_from_no_longer_stands_for_the_store(back_up, memadmin, service):
    service.seed(SOURCE, notes(2))
    back_up(TEAM)
    erase = ("store", "erase", "archive:backups", "--match", "note 1")
    memadmin(*erase, "--execute", "--confirm-count", "1").expect(0)
    assert texts(back_up(TEAM).json["file"]) == notes(2)


def test_a_wrong_passphrase_is_not_taken_for_damage(back_up, monkeypatch):
    back_up(NOTES, "--seal")
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "typo")
    assert back_up(NOTES, "--seal", status=3).code == "wrong-passphrase"
    assert len(names_in("backups")) == 1
    back_up(NOTES, "--seal", "--allow-mixed")
    back_up(NOTES, "--seal")


def test_a_new_stores_passphrase_is_checked_against_the_folder(back_up, monkeypatch):
    back_up(NOTES, "--seal")
    shutil.copytree("notes", "same")
    shutil.copytree("notes", "other")
    assert "passphrase" not in back_up("memory-tool:same", "--seal").err
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "typo")
    assert "a different passphrase" in back_up("memory-tool:other", "--seal").err


def test_plain_text_is_not_written_by_mistake(back_up):
    back_up(NOTES, "--seal")
    shutil.copytree("notes", "other")
    before = tree(".")
    for to in ("monday.sealed", "monday.SEALED.gz", "backups", "backups/monday.jsonl"):
        assert back_up(NOTES, to=to, status=3).code == "not-sealed"
    assert back_up("memory-tool:other", status=3).code == "not-sealed"
    assert back_up(NOTES, to="notes/backups/", status=3).code == "nested-stores"
    assert tree(".") == before
    back_up(NOTES, "--allow-mixed")
    back_up(NOTES)


@pytest.mark.parametrize(("limit", "status"), [("66%", 1), ("67%", 0), ("0.2", 2)])
def test_max_shrink_keeps_the_archive_and_exits_1(back_up, limit, status):
    back_up(NOTES, "--max-shrink", "0%")
    Path("notes/0.md").unlink()
    Path("notes/1.md").unlink()
    done = back_up(NOTES, "--max-shrink", limit, status=status)
    if status == 1:
        assert (done.code, done.json["previousCount"]) == ("shrunk", 3)
        assert texts(done.json["file"]) == ["note 2"]


def test_a_large_fall_is_never_silent(back_up):
    back_up(NOTES)
    shutil.rmtree("notes")
    Path("notes/empty").mkdir(parents=True)
    warnings = back_up(NOTES).err
    assert "from 3 to 0" in warnings
    assert "holds no records" in warnings


def test_archives_stay_in_order_when_the_clock_stands_or_steps_back(back_up, monkeypatch):
    made = []
    for moment in ("2025-05-05T03:00", "2025-05-05T03:00", "2025-05-05T02:00"):
        set_clock(monkeypatch, moment)
        made.append(back_up(NOTES))
    assert names_in("backups") == [Path(each.json["file"]).name for each in made]
    assert ["clock" in each.err for each in made] == [False, False, True]

    set_clock(monkeypatch, "2024-01-01")
    far_back = back_up(NOTES)
    assert far_back.json["createdAt"].startswith("2024-01-01")
    assert "Set the clock right" in far_back.err


def test_a_second_run_waits_its_turn_only_where_it_would_clash(back_up, memadmin):
    series = names.parse(Path(back_up(NOTES).json["file"]).name).series
    shutil.copytree("notes", "other")
    place = Path("backups")
    with locks.adding(place), locks.series(place, series):
        assert back_up(NOTES, status=5).code == "locked"
        back_up("memory-tool:other")
        back_up(NOTES, to="backups/named.jsonl")
        memadmin("archive", "prune", place, "--keep-last", "1", "--execute").expect(5)
    with locks.changing(place):
        back_up(NOTES, status=5)
    assert len(names_in(place)) == 3


def test_a_full_disk_leaves_the_archives_as_they_were_and_no_draft(back_up, monkeypatch):
    series = names.parse(Path(back_up(NOTES).json["file"]).name).series
    before = tree("backups")
    Path("backups", names.draft_name(series)).write_text("left by a killed run")
    monkeypatch.setattr(drafts.files, "close_durably", no_space)
    assert ".jsonl: No space left" in back_up(NOTES, status=1).err
    assert tree("backups") == before


def test_a_backup_of_an_archive_keeps_its_date_and_origin(back_up):
    write("old", ["tea"], made="2020-02-02", store="memory-tool:/srv/old")
    with opened(back_up("archive:old", "--seal").json["file"]) as copy:
        assert copy.created_at == "2020-02-02T00:00:00.000Z"
        assert copy.source == copy.sections[0].origin == "memory-tool:/srv/old"
        assert copy.path.name.endswith("-20200202T000000.000Z.sealed")


# Resuming


@pytest.mark.parametrize("options", [(), ("--seal",), ("--seal", "--gzip")])
def test_a_rerun_reads_only_what_is_missing(back_up, service, options):
    ids = service.seed(SOURCE, notes(12))
    for _ in range(2):
        service.on("read", "bad-gateway", after=4, times=9999)
        back_up(TEAM, *options, *FAST, status=5)
        service.calm()
    (draft,) = Path("backups").iterdir()
    assert texts(draft) == notes(8)
    assert (b"private note" in draft.read_bytes()) == (not options)

    service.delete(SOURCE, ids[0])
    done = back_up(TEAM, *options).json
    assert (done["resumed"], service.count("read")) == (7, 4)
    assert texts(done["file"]) == notes(11, start=1)
    assert names_in("backups") == [Path(done["file"]).name]


@pytest.mark.parametrize("options", [("--seal",), ("--gzip",)])
def test_a_backup_that_fills_the_disk_at_its_end_resumes(back_up, service, monkeypatch, options):
    service.seed(SOURCE, [note * 2000 for note in notes(5)])
    with monkeypatch.context() as patch:
        patch.setattr(drafts.files, "close_durably", no_space)
        back_up(TEAM, *options, status=1)
    assert back_up(TEAM, *options).json["resumed"] == 5


def test_a_draft_stays_until_a_later_one_holds_all_that_it_does(back_up, service):
    service.seed(SOURCE, notes(6))
    service.on("read", "bad-gateway", after=4, times=9999)
    back_up(TEAM, *FAST, status=5)
    service.calm()
    service.seed(SOURCE, ["older", "old"], times=["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"])
    service.on("read", "bad-gateway", after=1, times=9999)
    back_up(TEAM, *FAST, status=5)
    service.calm()
    assert back_up(TEAM).json["resumed"] == 5
    assert len(names_in("backups")) == 1


def test_a_killed_backup_resumes_and_its_draft_is_never_restored(back_up, memadmin, service):
    service.seed(SOURCE, [note * 2000 for note in notes(12)])
    process = memadmin.start("store", "backup", TEAM, "backups/", "--seal", *QUICK[2:], *FAST[4:])
    service.on("read", lambda _: process.kill(), after=10)
    finish(process).expect(-9)
    service.calm()
    (draft,) = folder.contents_of(Path("backups")).drafts
    for archive, status in ((draft, 3), ("backups", 1)):
        memadmin("store", "restore", archive, "memory-tool:new", "--execute").expect(status)

    done = back_up(TEAM, "--seal").json
    assert 4 <= done["resumed"] == 12 - service.count("read")
    assert names_in("backups") == [Path(done["file"]).name]


# Reading a folder


@pytest.fixture
def three_nights():
    Path("backups").mkdir()
    return [
        write("backups", ["first"], made="2025-03-01T02:00:00.500", passphrase="old"),
        write("backups/by-hand.gz", ["second"], made="2025-03-02T02:00", compressed=True),
        write("backups", ["third"], made="2025-03-03T02:00"),
    ]


@pytest.mark.parametrize(
    ("when", "text"),
    [
        (None, "third"),
        ("1d", "third"),
        ("2025-03-02", "second"),
        ("2025-03-02T01:59Z", "first"),
        ("2025-03-01 02:00:00", "first"),
    ],
)
def test_a_folder_means_its_newest_archive(memadmin, three_nights, when, text):
    as_of = ("--as-of", when) if when else ()
    memadmin("store", "restore", "backups", "memory-tool:new", "--execute", *as_of).expect(0)
    assert Path("new/0.md").read_text() == text
    memadmin("store", "diff", "archive:backups/", "memory-tool:new", *as_of).expect(0)


def test_a_folder_is_never_guessed_at(memadmin, three_nights):
    def inspect(place, *options):
        return memadmin("store", "inspect", f"archive:{place}", "--json", *options)

    assert inspect("backups", "--as-of", "2025-02-28").expect(1).code == "no-archive"
    assert inspect("notes").expect(1).code == "no-archive"
    inspect(three_nights[0], "--as-of", "1d").expect(2)
    inspect("backups", "--as-of", "soon").expect(2)
    damage(three_nights[2])
    assert "--as-of 2025-03-02T02:00:00.000Z" in inspect("backups").expect(1).err
    write("backups", ["other"], store="memory-tool:/srv/other")
    assert inspect("backups").expect(2).code == "which-archive"


def test_an_unreadable_archive_that_may_be_the_newest_is_not_passed_over(memadmin, three_nights):
    damage(by_hand := three_nights[1])
    os.utime(by_hand, (0, time.time() + 5))
    memadmin("store", "inspect", "archive:backups").expect(1)
    os.utime(by_hand, (0, 0))
    assert "It is ignored" in memadmin("store", "inspect", "archive:backups").expect(0).err


def test_profile_picks_among_the_stores_of_a_folder(back_up, memadmin, service):
    service.seed(SOURCE, notes(2))
    back_up("agent-memory:memory")
    service.seed("another", notes(1))
    assert back_up("agent-memory:memory").json["reused"] == 2
    back_up(NOTES)
    memadmin("store", "diff", "archive:backups", TEAM, "--profile", SOURCE).expect(0)


def test_what_a_sync_saved_is_not_taken_for_the_stores_newest_archive(back_up, memadmin):
    shutil.copytree("notes", "new")
    sync = ("store", "sync", "memory-tool:new", NOTES, "--execute")
    memadmin(*sync).expect(0)
    back_up(NOTES)
    Path("new/0.md").write_text("edited")
    memadmin(*sync, "--backup", "backups/before-sync.jsonl").expect(0)
    assert "2 stores" in memadmin("store", "inspect", "archive:backups").expect(2).err


def test_search_and_erase_take_every_archive_and_so_no_as_of(memadmin, three_nights):
    memadmin("store", "search", "first", "archive:backups", "--as-of", "1d").expect(2)
    memadmin("store", "erase", "archive:backups", "--match", "first", "--as-of", "1d").expect(2)


def test_a_saved_plan_keeps_to_the_archive_that_was_chosen(memadmin, three_nights):
    restore = ("store", "restore", "backups", "memory-tool:new", "--as-of", "2025-03-02")
    memadmin(*restore, "--save-plan", "plan.json").expect(0)
    write("backups", ["fourth"], made=times.iso(times.now() - timedelta(hours=1)))
    memadmin("plan", "apply", "plan.json", "--execute").expect(0)
    assert Path("new/0.md").read_text() == "second"


# Pipes and gzip


def test_a_name_that_ends_in_gz_is_gzip(back_up):
    back_up(NOTES, to="a.jsonl.gz")
    lines = gzip.decompress(Path("a.jsonl.gz").read_bytes()).splitlines()
    assert json.loads(lines[-1])["count"] == 3


def test_stdout_has_the_whole_archive_or_nothing(memadmin, service):
    service.seed(SOURCE, notes(5))
    service.on("read", lambda _: service.remember(SOURCE, "late"))
    whole = memadmin("store", "backup", TEAM, "-", *QUICK[2:]).expect(0).out.encode()
    assert service.count("read") == 6
    memadmin("store", "diff", "archive:-", TEAM, stdin=whole).expect(0)
    memadmin("store", "backup", TEAM, "-", "--json").expect(2)
    service.on("read", "bad-gateway", after=3, times=9999)
    assert memadmin("store", "backup", TEAM, "-", *FAST).expect(5).out == ""
    assert names_in() == ["notes"]


def test_nothing_from_stdin_is_used_before_all_of_it_is_checked(memadmin):
    whole = write("a", ["tea", "milk"]).read_bytes()
    restore = ("store", "restore", "-", "memory-tool:new", "--execute")
    for bad in (b"", whole[:-10], whole + b"more"):
        memadmin(*restore, stdin=bad).expect(3)
        memadmin("archive", "verify", "-", stdin=bad).expect(1)
    assert not Path("new").exists()
    memadmin(*restore, stdin=whole).expect(0)
    assert names_in("new") == ["0.md", "1.md"]


@pytest.mark.skipif(not shutil.which("rclone"), reason="rclone is not on PATH")
def test_an_archive_goes_to_rclone_and_comes_back():
    script = """set -e -o pipefail
    "$@" store backup memory-tool:notes - --seal --gzip | rclone rcat offsite/notes.sealed
    rclone cat offsite/notes.sealed | "$@" store restore - memory-tool:new --execute"""
    subprocess.run(["bash", "-c", script, "bash", *EXECUTABLE], check=True, capture_output=True)
    assert tree("new") == tree("notes")
    assert folder.is_sealed(Path("offsite/notes.sealed"))


@pytest.mark.parametrize(
    "arguments",
    [("archive:backups",), (NOTES, "--since", "backups"), (NOTES, "--since", "{file}")],
)
def test_what_is_made_from_a_sealed_archive_is_sealed(back_up, arguments):
    file = back_up(NOTES, "--seal").json["file"]
    arguments = [each.format(file=file) for each in arguments]
    made = back_up(*arguments, to="elsewhere/").json
    assert made["sealed"]
    assert folder.is_sealed(Path(made["file"]))
    assert len(texts(made["file"])) == 3
    back_up(*arguments, "--allow-mixed", to="plain.jsonl")
    assert "note 0" in Path("plain.jsonl").read_text()
