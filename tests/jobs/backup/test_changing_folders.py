"""Backups of a folder that changes during the walk, or that holds more than memories."""

import os
import shutil
from pathlib import Path

import pytest

from memadmin.kinds.shared.files.reader import FolderReader
from tests.support.archives import opened

pytestmark = pytest.mark.usefixtures("cheap_seals")

BACKUP = ("store", "backup", "memory-tool:notes", "backup", "--json")


@pytest.fixture
def before_listing(monkeypatch):
    """Makes notes/a/1.md and notes/b/2.md, and calls a function before each folder is listed."""
    for name in ("a/1.md", "b/2.md"):
        Path("notes", name).parent.mkdir(parents=True)
        Path("notes", name).write_text(name)
    files_in = FolderReader._files_in

    def set_hook(hook):
        def hooked(reader, folder, pending):
            hook(folder)
            return files_in(reader, folder, pending)

        monkeypatch.setattr(FolderReader, "_files_in", hooked)

    return set_hook


@pytest.mark.parametrize(
    ("change", "files", "folders"),
    [
        (lambda: shutil.rmtree("notes/a"), ["b/2.md"], ["b"]),
        (lambda: Path("notes/a").rename("notes/c"), ["b/2.md", "c/1.md"], ["b", "c"]),
        (lambda: Path("notes/b").rename("notes/a/b"), ["a/1.md", "a/b/2.md"], ["a", "a/b"]),
        (lambda: Path("notes/a/1.md").rename("notes/b/1.md"), ["b/1.md", "b/2.md"], ["a", "b"]),
    ],
)
def test_a_change_during_the_walk_is_caught_up_with(
    memadmin, before_listing, change, files, folders
):
    changes = [change]
    before_listing(lambda folder: folder == "a" and changes and changes.pop()())
    assert memadmin(*BACKUP).expect(0).json["stable"]
    with opened("backup") as archive:
        (section,) = archive.sections
        assert (sorted(section.index), section.layout) == (files, {"folders": folders})


def test_a_file_that_dodges_every_listing_is_not_missing_from_a_stable_archive(
    memadmin, before_listing
):
    def dodge(folder):
        if folder and (path := Path("notes", folder, "1.md")).exists():
            path.rename(Path("notes", "b" if folder == "a" else "a", "1.md"))

    before_listing(dodge)
    done = memadmin(*BACKUP).expect(0).json
    assert (done["count"], done["stable"]) == (1, False)


def test_lost_and_found_stops_nothing(memadmin, monkeypatch):
    for volume in ("notes", "restored"):
        Path(volume, "lost+found").mkdir(parents=True)
    assert memadmin(*BACKUP).expect(3).code == "empty-source"

    def closed(function):  # modes do not stop root, who may be running the tests
        def guarded(path, *arguments, **options):
            if str(path).endswith("lost+found"):
                raise PermissionError(13, "Permission denied", path)
            return function(path, *arguments, **options)

        return guarded

    Path("notes/lost+found/#12").write_text("an orphan")
    Path("notes/tea.md").write_text("tea")
    assert memadmin(*BACKUP[:3], "as-root", "--json").expect(0).json["count"] == 2
    monkeypatch.setattr(os, "scandir", closed(os.scandir))
    monkeypatch.setattr(os, "open", closed(os.open))
    done = memadmin(*BACKUP).expect(0).json
    assert (done["count"], done["leftOut"][0]["name"]) == (1, "lost+found")
    memadmin("store", "restore", "backup", "memory-tool:restored", "--execute").expect(0)
    assert Path("restored/tea.md").read_text() == "tea"


def test_a_file_named_like_a_draft_is_kept_or_named(memadmin):
    Path("notes").mkdir()
    for name in (".memadmin-notes.tmp", ".memadmin-0123456789abcdef.tmp"):
        Path("notes", name).write_text("text")
    done = memadmin(*BACKUP).expect(0).json
    assert (done["count"], done["leftOut"][0]["name"]) == (1, ".memadmin-0123456789abcdef.tmp")
