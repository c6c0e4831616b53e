"""Runs that once ended with a wrong result, or with a wrong account of themselves."""

import errno
import itertools
import os
import signal
import threading
import time
from pathlib import Path

import pytest

from memadmin.base.profiles import current_name
from memadmin.kinds.memory_tool.format import MEMORY_TOOL
from memadmin.kinds.shared.files import reader
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.model.record import digest
from memadmin.sandbox.calls import Answer
from memadmin.transfer.perform import Performer
from tests.support.commands import finish
from tests.support.registries import entry, secret_of, text_of
from tests.support.service import MIGRATE, QUICK, SOURCE, TARGET, notes
from tests.support.stores import sqlite, texts_of, tree

OLD, NEW = "[fact:city] Lives in Lyon", "[fact:city] Lives in Porto"
DRAFT = ".memadmin-0123456789abcdef.tmp"


def copy(memadmin, source, target, *more):
    return memadmin("store", "copy", source, target, "--execute", "--json", *QUICK, *more)


def make_files(folder, count, *, size=10):
    Path(folder).mkdir(parents=True)
    for number in range(count):
        Path(folder, f"{number:03}.md").write_text(str(number).ljust(size))


def test_two_machines_that_prune_at_once_agree_on_the_survivors(memadmin, service, tmp_path):
    service.seed(SOURCE, notes(40))

    def both(hold, *flags):
        """Hold back every such call until each machine has got that far."""
        started, both_are_there = [], threading.Event()
        service.on(hold, lambda _: both_are_there.wait(30), times=999)
        for machine in ("one", "other"):
            environment = os.environ | {"MEMADMIN_STATE_DIR": str(tmp_path / machine)}
            flags = (*flags, "--concurrency", "1", "--timeout", "30")
            started.append(memadmin.start(*MIGRATE, *flags, env=environment))
        while service.count(hold) < 2 and all(process.poll() is None for process in started):
            time.sleep(0.01)
        both_are_there.set()
        results = [finish(process) for process in started]
        service.calm()
        return results

    both("write", "--precopy")
    assert service.contents(TARGET) == sorted(notes(40) * 2)
    results = both("delete", "--prune")
    assert service.contents(TARGET) == sorted(notes(40))
    assert sum(len(result.json["pruned"]) for result in results) == 40
    assert 0 in {result.status for result in results} <= {0, 4}


def test_the_old_copy_of_an_edited_file_stays_if_the_new_one_is_rejected(memadmin, service):
    make_files("notes", 1)
    stores = ("memory-tool:notes", "agent-memory:memory/new")
    copy(memadmin, *stores).expect(0)
    before = service.contents("new")
    Path("notes/000.md").write_text("edited")
    service.on("write", lambda _: Answer(400, {"success": False}))

    assert copy(memadmin, *stores, "--prune").expect(1).json["pruned"] == []

    assert service.contents("new") == before
    copy(memadmin, *stores, "--prune").expect(0)
    assert texts_of(stores[1]) == ["edited"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("can_be_put_back", [True, False])
def test_an_interrupted_merge_puts_the_owners_fact_back_or_names_it(
    memadmin, service, stop, can_be_put_back
):
    service.seed(SOURCE, [OLD, *notes(30)])
    [own] = service.seed(TARGET, [NEW])
    service.behaviour.write_latency = 0.05
    process = memadmin.start(*MIGRATE, "--merge", "--concurrency", "1", "--timeout", "5")

    def interrupt(_):
        process.send_signal(stop)
        if not can_be_put_back:
            service.on("list", "repeated-cursor", times=99)

    service.on("write", interrupt, after=1)
    stopped = finish(process).expect(130)

    assert 0 < stopped.json["copied"] < 31
    assert (NEW in service.contents(TARGET)) == can_be_put_back
    assert stopped.json["ownHidden"] == ([] if can_be_put_back else [own])
    assert (own in stopped.err) != can_be_put_back


def test_the_counts_after_ctrl_c_are_those_of_the_folder(memadmin, monkeypatch):
    make_files("a", 30)
    link, links_made = os.link, itertools.count()

    def interrupt_in_the_second_batch(*arguments, **options):
        link(*arguments, **options)
        if next(links_made) == 5:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(FolderStore, "batch_size", 4)
    monkeypatch.setattr(os, "link", interrupt_in_the_second_batch)
    counts = copy(memadmin, "memory-tool:a", "memory-tool:b").expect(130).json
    assert (counts["copied"], counts["toCopy"], counts["alreadyPresent"]) == (8, 22, 0)
    assert len(tree("b")) == 8


def test_a_full_disk_keeps_and_counts_the_files_that_are_whole(memadmin, monkeypatch):
    make_files("a", 40, size=777)
    room, write = [25], os.write

    def write_until_full(descriptor, data):
        if len(data) == 777:
            room[0] -= 1
            if room[0] < 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data)

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_until_full)
        failed = copy(memadmin, "memory-tool:a", "memory-tool:b").expect(1)

    assert "b/025.md: No space left on device; this run copied 25 records" in failed.err
    assert [failed.json[name] for name in ("copied", "toCopy", "alreadyPresent")] == [25, 15, 0]
    assert len(tree("b")) == 25
    assert copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0).json["copied"] == 15
    assert tree("b") == tree("a")


def test_a_final_migration_does_not_claim_to_have_seen_the_target(memadmin, service):
    service.seed(SOURCE, notes(4))
    assert "Already there  0" in memadmin(*(w for w in MIGRATE if w != "--json")).expect(0).out
    printed = memadmin(*(word for word in MIGRATE if word != "--json")).expect(0).out
    assert "Already there" not in printed
    assert "did not look at the target" in printed
    assert memadmin(*MIGRATE).json["alreadyPresent"] == 4


def test_a_subfolder_on_another_volume_gets_whole_files(memadmin, monkeypatch):
    make_files("a/mounted", 3)
    Path("b/mounted").mkdir(parents=True)

    def within_one_volume(call):
        """As if each folder were a volume of its own."""

        def checked(old, new, *, src_dir_fd=None, dst_dir_fd=None):
            ends = ((old, src_dir_fd), (new, dst_dir_fd))
            if len({os.stat(Path(name).parent, dir_fd=at).st_ino for name, at in ends}) > 1:
                raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
            return call(old, new, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)

        return checked

    for name in ("link", "rename", "replace"):
        monkeypatch.setattr(os, name, within_one_volume(getattr(os, name)))
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    assert tree("b") == tree("a")


@pytest.mark.parametrize("can_rename", [True, False])
def test_without_hard_links_a_name_never_stands_for_an_empty_file(
    memadmin, monkeypatch, can_rename
):
    make_files("a", 3)

    def unsupported(*_, **__):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", unsupported)
    if not can_rename:
        monkeypatch.setattr(os, "rename", unsupported)
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0 if can_rename else 1)
    assert tree("b") == (tree("a") if can_rename else {})


def test_a_killed_runs_draft_in_a_subfolder_is_cleared_and_a_users_file_is_not(memadmin):
    make_files("a/topic", 1)
    Path("a/topic/.memadmin-mine.tmp").write_text("a user's")
    Path("b/topic").mkdir(parents=True)
    Path("b/topic/.memadmin-0123456789abcdef.tmp").write_text("half")
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    assert tree("b") == tree("a")


@pytest.fixture
def rotate(sandbox, monkeypatch):
    def replace_the_credential(name, scope="team"):
        key = entry(name, logicalScope=scope, permissions=["read", "write", "delete"])
        sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text_of(key))
        monkeypatch.setenv("MEMORY_PAT", secret_of(name))

    return replace_the_credential


def test_a_job_survives_the_rotation_of_its_targets_credential(memadmin, service, worker, rotate):
    make_files("notes", 2)
    copy(memadmin, "memory-tool:notes", worker).expect(0)
    Path("notes/000.md").unlink()
    rotate("second")
    assert len(copy(memadmin, "memory-tool:notes", worker, "--prune").expect(0).json["pruned"]) == 1
    assert len(memadmin("journal", "list", "--json").json["jobs"]) == 1

    rotate("another-profile", scope="other")
    assert copy(memadmin, "memory-tool:notes", worker, "--prune").expect(0).json["copied"] == 1
    assert len(memadmin("journal", "list", "--json").json["jobs"]) == 2


def test_a_job_survives_the_rotation_of_its_sources_credential(memadmin, service, worker, rotate):
    gone, _ = service.seed(TARGET, notes(2))
    copy(memadmin, worker, "agent-memory:memory/new").expect(0)
    service.delete(TARGET, gone)
    rotate("second")
    copy(memadmin, worker, "agent-memory:memory/new", "--prune").expect(0)
    assert service.contents("new") == notes(1, start=1)

    rotate("another-profile", scope="other")
    service.seed(current_name("ada", "other"), ["someone else's"])
    assert (
        copy(memadmin, worker, "agent-memory:memory/new", "--prune").expect(3).json["pruned"] == []
    )


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are read, from now on."""
    names, read = [], reader.FolderReader._open_to_read
    monkeypatch.setattr(
        reader.FolderReader,
        "_open_to_read",
        lambda self, name: names.append(name) or read(self, name),
    )
    return names


def test_an_unchanged_file_is_not_read_again_unless_asked(memadmin, monkeypatch, reads):
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 0)
    make_files("a", 3)
    stores = ("memory-tool:a", "memory-tool:b")
    copy(memadmin, *stores).expect(0)
    reads.clear()
    assert copy(memadmin, *stores).expect(0).json["alreadyPresent"] == 3
    assert reads == []
    memadmin("store", "copy", *stores, "--verify", "full").expect(0)
    assert len(reads) == 6


@pytest.mark.parametrize("target", ["memory-tool:b", "memedge:b.sqlite", "agent-memory:memory/b"])
def test_a_rerun_misses_no_file_that_is_added_while_it_looks_at_the_target(
    memadmin, service, monkeypatch, target
):
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 0)
    make_files("a", 2)
    copy(memadmin, "memory-tool:a", target).expect(0)
    list_target = Performer._list_target

    def add_a_file_meanwhile(performer):
        list_target(performer)
        if not Path("a/late.md").exists():
            Path("a/late.md").write_text("late")

    monkeypatch.setattr(Performer, "_list_target", add_a_file_meanwhile)
    rerun = copy(memadmin, "memory-tool:a", target)
    assert rerun.status == (0 if "late" in texts_of(target) else 4)


def test_an_unchanged_copy_of_a_folder_lists_each_side_once(memadmin, monkeypatch):
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 0)
    make_files("a", 2)
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    listed, listing = [], FolderStore.list
    monkeypatch.setattr(
        FolderStore,
        "list",
        lambda self, *options: listed.append(self.path.name) or listing(self, *options),
    )
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    assert listed == ["b", "a"]


@pytest.mark.parametrize("command", ["copy", "sync", "undo"])
@pytest.mark.parametrize(
    ("target", "draft"),
    [
        ("memory-tool:b", f"b/{DRAFT}"),
        ("openclaw:b", f"b/memory/{DRAFT}"),
        ("hermes:b", f"b/memories/{DRAFT}"),
        ("codex:b", f"b/memories_v2/{DRAFT}"),
        ("mcp-memory:b.jsonl", f".memadmin-{digest(b'b.jsonl').hex()[:16]}.tmp"),
    ],
)
def test_no_draft_of_a_killed_run_outlasts_the_next_run(memadmin, command, target, draft):
    make_files("a", 1)
    stores = "memory-tool:a", target
    memadmin("store", "sync" if command == "sync" else "copy", *stores, "--execute").expect(0)
    Path(draft).write_text("a memory's text")
    memadmin("store", command, *stores).expect(0)
    assert Path(draft).exists()
    memadmin("store", command, *stores, "--execute").expect(0)
    assert not Path(draft).exists()


@pytest.mark.parametrize("side", ["a", "b"])
def test_an_edit_that_keeps_the_size_and_time_is_still_seen(memadmin, monkeypatch, side):
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 0)
    make_files("a", 1)
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    path = Path(side, "000.md")
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("x" * before.st_size)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    copy(memadmin, "memory-tool:a", "memory-tool:b").expect(3)


@pytest.mark.parametrize(
    ("modified", "seconds_later", "is_read"),
    [(0.5, 0.05, True), (0.5, 0.2, False), (0, 1.9, True), (0, 2.2, False), (0.5, -9, True)],
)
def test_a_file_changed_within_a_tick_of_the_clock_is_read(
    monkeypatch, modified, seconds_later, is_read
):
    make_files("a", 1)
    modified += int(time.time()) + 100  # later than its change time, which cannot be set
    os.utime("a/000.md", (modified, modified))
    monkeypatch.setattr(time, "time_ns", lambda: int((modified + seconds_later) * 1e9))
    store = FolderStore(Path("a"), MEMORY_TOOL, may_create=False)
    [listed] = store.list()
    store.close()
    assert bool(listed.content_hash) == is_read


def test_a_file_that_has_only_just_changed_is_read_whatever_its_modification_time(monkeypatch):
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 60)
    make_files("a", 1)
    os.utime("a/000.md", (0, 0))
    store = FolderStore(Path("a"), MEMORY_TOOL, may_create=False)
    [listed] = store.list()
    store.close()
    assert listed.content_hash


@pytest.mark.parametrize("command", ["copy", "backup"])
def test_a_file_that_is_only_touched_during_a_run_has_not_changed(memadmin, monkeypatch, command):
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", 0)
    make_files("a", 1)
    listing = FolderStore.list

    def touch_first(self, *options):
        os.utime("a/000.md", (next(seconds), 0))
        return listing(self, *options)

    seconds = iter(range(99))
    monkeypatch.setattr(FolderStore, "list", touch_first)
    if command == "copy":
        copy(memadmin, "memory-tool:a", "memory-tool:b").expect(0)
    else:
        assert memadmin("store", "backup", "memory-tool:a", "b", "--json").expect(0).json["stable"]


def test_a_link_that_takes_a_folders_place_after_the_listing_leads_nowhere():
    make_files("a/topic", 1)
    make_files("outside", 1)
    store = FolderStore(Path("a"), MEMORY_TOOL, may_create=False)
    [listed] = store.list()
    store.close()
    Path("a/topic").rename("moved")
    Path("a/topic").symlink_to("../outside")
    assert list(store.read([listed.id])) == []


def test_an_empty_job_under_the_new_credential_does_not_hide_the_old_job(
    memadmin, service, worker, rotate, tmp_path
):
    make_files("notes", 2)
    stores = ("memory-tool:notes", worker)
    source = copy(memadmin, *stores).expect(0).json["source"]
    Path("notes/000.md").unlink()
    rotate("second")
    target = memadmin("store", "copy", *stores, "--json").expect(0).json["target"]
    sqlite(  # as a stored journal may have it after a refused run
        tmp_path / "state/journal.sqlite",
        "INSERT INTO jobs (kind, source, target, started_at, updated_at)"
        " VALUES ('copy', ?, ?, 9, 9)",
        source,
        target,
    )
    assert len(copy(memadmin, *stores, "--prune").expect(0).json["pruned"]) == 1


def test_the_old_copy_of_a_file_that_no_longer_fits_is_not_pruned(memadmin, service):
    make_files("notes", 2)
    stores = ("memory-tool:notes", "agent-memory:memory/new")
    copy(memadmin, *stores).expect(0)
    before = service.contents("new")
    Path("notes/000.md").write_bytes(b"\xff\xd8\xff")
    assert copy(memadmin, *stores, "--prune", "--skip-unfit").expect(0).json["pruned"] == []
    assert service.contents("new") == before


def test_another_version_of_a_tool_file_is_not_verified(memadmin):
    make_files("notes", 1)
    Path("notes/.gitignore").write_text("good")
    memadmin("store", "backup", "memory-tool:notes", "notes.jsonl").expect(0)
    copy(memadmin, "memory-tool:notes", "memory-tool:copy").expect(0)
    Path("notes/.gitignore").write_text("damaged")
    assert copy(memadmin, "memory-tool:notes", "memory-tool:copy").code == "unrelated-data"

    restore = ("store", "restore", "notes.jsonl", "memory-tool:notes", "--execute", "--json")
    assert memadmin(*restore).expect(3).code == "unrelated-data"
    memadmin(*restore, "--overwrite", "--backup", "damaged.jsonl").expect(0)
    assert Path("notes/.gitignore").read_text() == "good"
