"""Whatever is placed in any kind of store can be read again as it was."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from memadmin.kinds.registry import FORMATS
from memadmin.model import marks, splitting
from memadmin.model.format import Site
from memadmin.model.memory import Earlier, Memory, Unfit
from memadmin.model.record import Record
from tests.support.commands import DATA

KINDS = ["agent-memory", "memory-tool", "monok", "memedge", "opencode"]
FOLDERS = ["memory-tool", "monok"]

AWKWARD = [
    *("\ufeff", "\r\n", "\n", "\n\n", " ", "\t", "\0", "%00", "%", "%25", "é", "😀", "\u2028"),
    *("---\n", "memadmin: opencode:a/b/c\n", "kind: profile\n", "scope: x\n", "tags: [a]\n"),
    *("x.md [memadmin file]\n", " [memadmin {}]", ", part 1 of 2, 5d41402a]", "\n[end]", "a.md"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), max_size=8).map("".join)
names = st.sampled_from(
    ["a.md", " a", "memory_tags.json", "memory_tags.imported.json", "USER_INSIGHTS.JSON", "files"]
) | st.lists(st.sampled_from([*AWKWARD, "\udcff", "\\", "[", ":"]), max_size=3).map("".join)
paths = st.lists(names, min_size=1, max_size=3).map("/".join).filter(marks.is_safe_path)

RICH = Memory(
    "other:17",
    "Editor: Vim",
    "Uses Vim.\n",
    kind="preference",
    tags=("tools", "no"),
    scope="repo:/src/app",
    session="monday",
    time=datetime(2025, 3, 1, 9, 15, tzinfo=UTC),
    importance=9,
    confidence=0.75,
    expires=datetime(2090, 1, 1, tzinfo=UTC),
    details=(("why", "speed\n---\nhabit"),),
)


def ways(kind, memory):
    return list(Site(FORMATS[kind]).places(memory))


def read(kind, records):
    parts = [part for record in records for part in Site(FORMATS[kind]).read(record)]
    return splitting.join(parts) if parts[0].piece else parts[0]


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(path=paths, text=texts.filter(bool))
@example(path="user_profile.md", text=" ")
@example(path="memory_tags.json", text='{"tags": {}, "entries": []}')
@example(path="self_improvement/learnings.json/a", text="x")
@example(path="history/summary.txt", text="x")
@example(path="identity.json", text='{"name": "x"}')
@example(path="long.md", text="# Part\n\nSome words here.\r\n\r\n" * 3000)
@example(path="unbroken", text="😀" * 40_000 + "\0")
@example(path="blank", text=" " * 70_000)
def test_a_file_has_its_path_and_text_again(path, text):
    assume(text != "\ufeff")  # that is an empty file
    for kind in KINDS:
        for records in ways(kind, marks.from_file(path, text)):
            back = read(kind, records)
            assert (kind, back.origin, back.path, back.text) == (kind, path, path, text)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(name=names.filter(bool), text=texts.filter(bool), detail=texts)
def test_any_other_memory_has_its_origin_and_text_again(name, text, detail):
    memory = Memory(f"other:{name}", name, text, kind="profile", details=((name, detail),))
    for kind in KINDS:
        for records in ways(kind, memory):
            back = read(kind, records)
            assert back.marked
            assert (back.earlier or (back.origin, back.text)) == (memory.origin, text), kind


@pytest.mark.parametrize("kind", KINDS)
def test_every_field_is_carried_or_reported_lost(kind):
    back = read(kind, ways(kind, RICH)[0])
    fields = ("kind", "tags", "scope", "session", "time", "importance", "confidence", "expires")
    lost = {name for name in fields if getattr(back, name) != getattr(RICH, name)}
    declared = FORMATS[kind].lost_fields
    assert lost == set(declared(RICH) if declared else ())
    assert lost == ({"time", "importance", "confidence"} if kind == "agent-memory" else set())
    if kind not in FOLDERS:
        assert (back.name, back.details) == (RICH.name, RICH.details)


@pytest.mark.parametrize("kind", KINDS)
def test_a_note_that_became_a_file_is_still_recognised_further_on(kind):
    long = replace(RICH, text="Uses Vim.\n\n" * 5000)
    as_file = read("memory-tool", ways("memory-tool", long)[0])
    assert read(kind, ways(kind, as_file)[0]).earlier == Earlier(long.origin, long.text)


@pytest.mark.parametrize("kind", KINDS)
def test_two_memories_with_one_name_and_text_each_have_a_place(kind):
    first, second = (ways(kind, replace(RICH, origin=each))[-1][0] for each in ("x:1", "x:2"))
    assert first.id != second.id
    assert first.version != second.version


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_not_utf8_goes_only_between_folders(kind):
    folder = FORMATS["memory-tool"]
    picture = read("memory-tool", [folder.file_record("a.png", b"\x89PNG", marks.NO_TIME)])
    [way] = ways(kind, picture)
    if kind in FOLDERS:
        assert (read(kind, way).path, read(kind, way).raw) == ("a.png", b"\x89PNG")
    else:
        assert way == Unfit("a.png", "not UTF-8 text")


def test_a_text_over_memedges_row_limit_is_split():
    text = "A paragraph.\n\n" * 150_000
    [rows] = ways("memedge", marks.from_file("big.md", text))
    assert [len(json.dumps(list(row.fields))) + row.size() < 2_000_000 for row in rows] == [1, 1]
    assert read("memedge", rows).text == text


@pytest.mark.parametrize("kind", ["agent-memory", "memedge", "opencode"])
@pytest.mark.parametrize(
    "path", ["../out.md", "/etc/x", "a//b", "a/./b", ".git/hooks/x", ".env", "a\0b", "x" * 256]
)
def test_a_mark_with_an_unacceptable_path_counts_as_none(kind, path):
    back = read(kind, ways(kind, Memory(path, path, "text", path=path))[0])
    assert (back.path, back.marked) == (None, False)
    assert back.origin.startswith(f"{kind}:")


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_marks_are_still_read(kind):
    frozen = json.loads((DATA / "released" / "marks-v1.json").read_text())[kind]
    note, file = (
        read(kind, [Record(each["id"], "", each["fields"]) for each in frozen[name]])
        for name in ("note", "file")
    )
    assert (note.earlier or (note.origin, note.text)) == (RICH.origin, RICH.text)
    assert (note.scope, note.tags, note.expires) == (RICH.scope, RICH.tags, RICH.expires)
    assert (file.path, file.text) == ("a b/100%25.md", "\0 text\n")


@pytest.mark.parametrize("mark", [{"memadmin": "other:1"}, {"memadmin": "file", "path": "a.md"}])
def test_a_mark_of_a_later_version_counts_as_none(mark):
    assert marks.from_mark(mark, "text")
    assert marks.from_mark(mark | {"markVersion": 2}, "text") is None
