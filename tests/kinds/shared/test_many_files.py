"""Reading ahead and flushing in a thread must not change what is read or what is safe on disk."""

import errno
import os
from pathlib import Path

import pytest

from memadmin.base import files
from memadmin.kinds.shared.files import flusher
from memadmin.kinds.shared.files.read_ahead import contents_of
from tests.support.stores import tree

COPY = ("store", "copy", "memory-tool:a", "memory-tool:b", "--execute", "--json")


def make_files(sizes):
    Path("a").mkdir()
    for number, size in enumerate(sizes):
        Path(f"a/{number}.md").write_bytes(b"x" * size)
    return [f"a/{number}.md" for number in range(len(sizes))]


class Opener:
    def __init__(self):
        self.descriptors = []

    def __call__(self, name):
        if name == "forbidden":
            raise PermissionError(name)
        if name == "gone":
            return None
        self.descriptors.append(os.open(name, os.O_RDONLY | os.O_NONBLOCK))
        return self.descriptors[-1]

    def still_open(self):
        return [each for each in self.descriptors if Path(f"/dev/fd/{each}").exists()]


@pytest.mark.parametrize("sizes", [[], [0], [1] * 16, [1] * 17, [5, 200_000, 0, 70_000] * 20])
def test_each_file_comes_once_whole_and_in_order(sizes):
    names = make_files(sizes)
    os.mkfifo("pipe")
    found = contents_of(["gone", "pipe", "a", *names], opener := Opener(), limit=10**6)
    assert [(each.name, len(each.data)) for each in found] == list(zip(names, sizes, strict=True))
    assert opener.still_open() == []


def test_large_files_are_not_read_ahead():
    names = make_files([200_000, 200_000])
    found = contents_of(names, Opener(), limit=10**6)
    next(found)
    Path(names[1]).write_bytes(b"shorter")
    assert next(found).data == b"shorter"


def test_no_file_stays_open_after_an_error_or_an_early_end():
    names, opener = make_files([200_000] * 3), Opener()
    with pytest.raises(PermissionError):
        next(contents_of([*names, "forbidden"], opener, limit=10**6))
    assert opener.still_open() == []
    found = contents_of(names, opener, limit=10**6)
    next(found)
    assert opener.still_open()
    found.close()
    assert opener.still_open() == []


def test_every_file_is_on_disk_before_it_gets_its_name(memadmin, monkeypatch):
    make_files([1] * 10)
    flushed, named, link = set(), [], os.link

    def link_if_flushed(draft, name, **options):
        named.append(draft in flushed)
        link(draft, name, **options)

    monkeypatch.setattr(flusher, "FILES_IN_ONE_FLUSH", 4)
    monkeypatch.setattr(files, "flush", lambda paths: flushed.update(Path(e).name for e in paths))
    monkeypatch.setattr(os, "link", link_if_flushed)
    memadmin(*COPY).expect(0)
    assert named == [True] * 10


def test_a_flush_that_fails_in_the_thread_fails_the_run_and_leaves_no_file(memadmin, monkeypatch):
    make_files([1] * 6)

    def fail_for_a_full_group(paths):
        if len(paths) == 4:
            raise OSError(errno.EIO, os.strerror(errno.EIO), "b")

    with monkeypatch.context() as patch:
        patch.setattr(flusher, "FILES_IN_ONE_FLUSH", 4)
        patch.setattr(files, "flush", fail_for_a_full_group)
        failed = memadmin(*COPY).expect(1)
    assert "Input/output error" in failed.err
    assert (failed.json["copied"], list(Path("b").iterdir())) == (0, [])
    memadmin(*COPY).expect(0)
    assert tree("b") == tree("a")
