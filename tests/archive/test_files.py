"""Packing, drafts, rewriting, and telling a folder's files apart."""

import gzip
import os
import random
import tracemalloc
from pathlib import Path

import pytest

from memadmin.archive import folder, lines, names, packing
from memadmin.archive.rewrite import rewrite
from memadmin.base.errors import BadArchive, MemadminError
from tests.support.archives import STORE, damage, names_in, opened, texts, write
from tests.support.commands import DATA

pytestmark = pytest.mark.usefixtures("cheap_seals")

packings = pytest.mark.parametrize(
    "how", [{"passphrase": p, "compressed": c} for p in (None, "old") for c in (False, True)]
)
LONG = [random.Random(number).randbytes(10_000).hex() for number in range(30)]


@packings
def test_a_rewrite_drops_records_and_keeps_all_else(how):
    path = write("a", ["tea", "secret", "milk"], made="2025-03-04", **how)
    path.chmod(0o640)
    with opened(path) as before:
        assert rewrite(before, keep=lambda _, record: record.fields["text"] != "secret") == 1
    with opened(path) as after:
        assert (after.header, after.stable) == (("2025-03-04T00:00:00.000Z", STORE, None), True)
        assert after.packing == packing.Packing(**how)
    assert texts(path) == ["tea", "milk"]
    assert (names_in(), path.stat().st_mode & 0o777) == (["a"], 0o640)


def test_a_rewrite_that_comes_out_damaged_replaces_nothing(monkeypatch):
    path = write("a", ["tea"], passphrase="old")
    monkeypatch.setattr(packing.Packer, "finish", lambda _: None)
    with opened(path) as archive, pytest.raises(BadArchive):
        rewrite(archive, new_passphrase="new")
    assert (names_in(), texts(path)) == (["a"], ["tea"])


@packings
def test_a_draft_that_is_cut_anywhere_gives_its_whole_records(how):
    whole = write("a", LONG, **how).read_bytes()
    draft, counts = Path(names.draft_name("test")), []
    for size in (0, 10, 74, 74 + 65_552, 200_000, len(whole) - 1, len(whole)):
        draft.write_bytes(whole[:size])
        assert folder.contents_of(Path()).drafts == [draft]
        counts.append(len(found := texts(draft)))
        assert found == LONG[: len(found)]
    assert counts == sorted(counts)
    assert 0 < counts[3] < counts[4] < counts[-1] == 30


@packings
def test_only_a_draft_may_be_cut_and_not_even_a_draft_may_be_damaged(how):
    whole = write("a", LONG, **how).read_bytes()
    Path("a").write_bytes(whole[:-30])
    Path(draft := names.draft_name("test")).write_bytes(whole[:70_000] + b"\n" + whole[70_001:])
    for path in ("a", draft):
        with pytest.raises(BadArchive):
            texts(path)


def test_files_are_told_apart_by_content_and_by_name():
    write("plain", ["tea"])
    write("secret", ["tea"], passphrase="old")
    Path("wide").write_bytes(Path("plain").read_text().encode("utf-16"))
    Path("zipped").write_bytes(gzip.compress(Path("secret").read_bytes()))
    (emptied := write(".", ["tea"])).write_bytes(b"")
    Path("broken").write_bytes(b"X" * 20 + Path("plain").read_bytes()[20:])
    Path("latest").symlink_to("plain")
    Path("notes.txt").write_text('Its first line has "type":"memadmin-archive".')
    Path("other.gz").write_bytes(gzip.compress(b"{}"))
    Path("older").mkdir()
    found = folder.contents_of(Path())
    assert list(map(str, found.archives)) == [
        "broken",
        emptied.name,
        "plain",
        "secret",
        "wide",
        "zipped",
    ]
    assert list(map(str, found.unrecognised)) == ["notes.txt", "older", "other.gz"]
    assert texts("zipped") == texts("wide") == ["tea"]


def test_damaged_gzip_is_a_damaged_archive():
    damage(write("a", LONG, compressed=True))
    with pytest.raises(BadArchive):
        texts("a")


def test_gzip_is_neither_read_nor_written_past_its_limit(monkeypatch):
    write("a", ["a" * 2_000_000], compressed=True)
    write("b", LONG * 4, compressed=True)
    monkeypatch.setattr(packing, "MAX_EXPANDED_BYTES", 1 << 20)
    assert texts("b") == LONG * 4
    with pytest.raises(BadArchive, match="limit of 1 MiB"):
        texts("a")
    with pytest.raises(MemadminError, match="compress so well"):
        write("a", ["a" * 2_000_000], compressed=True)


def test_an_endless_line_is_refused_without_being_held(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 30 << 20)
    assert texts(write("a", ["a" * 3_000_000, "b"])) == ["a" * 3_000_000, "b"]
    os.truncate("a", 2 << 30)
    tracemalloc.start()
    try:
        with pytest.raises(BadArchive, match="line 6 is longer than the limit"):
            texts("a")
        assert tracemalloc.get_traced_memory()[1] < 25 << 20
    finally:
        tracemalloc.stop()


def test_a_folder_as_it_was_first_written_still_opens():
    found = folder.contents_of(DATA / "released" / "archive-folder-v1")
    assert [texts(path) for path in found.archives] == [["tea"], ["tea", "milk"]]
    assert {names.parse(path.name).series for path in found.archives} == {names.series_of(STORE)}
    (draft,) = found.drafts
    assert names.is_draft(draft.name, names.series_of(STORE))
    assert texts(draft) == ["tea", "milk"]
