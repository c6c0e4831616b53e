"""What Claude Code, OpenClaw and the MCP memory server have in common as sources and targets."""

import shutil
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from memadmin.kinds.registry import FORMATS, parse_address
from memadmin.model.format import Site
from memadmin.model.marks import is_safe_path
from memadmin.model.memory import Memory
from tests.support.stores import SAMPLES, new_opener

KINDS = ("claude-code", "openclaw", "mcp-memory")
SAMPLE_OF = {
    "claude-code": SAMPLES / "claude-code/projects/-home-ines-studio/memory",
    "openclaw": SAMPLES / "openclaw/workspace",
    "mcp-memory": SAMPLES / "mcp-memory/memory.jsonl",
}
NAME_PARTS = ["MEMORY", "memory", "imports", "imported-", "on-", "2024-05-01", "é %41"]
PATHS = st.lists(st.sampled_from([*NAME_PARTS, "/", ".md", ".as", ".txt"]), min_size=1, max_size=6)
TEXT_PARTS = [
    "- [a](a.md)",
    " (via memadmin)",
    "---\n",
    "memadmin: a:b",
    "\r",
    "\n",
    " ",
    "\0\u2028",
]
TEXTS = st.lists(st.sampled_from(TEXT_PARTS), min_size=1, max_size=6).map("".join)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=60)
@given(path=PATHS.map("".join).filter(is_safe_path), text=TEXTS)
@example(path="MEMORY.md", text="- [a](a.md)\n")
@example(path="MEMORY.md", text="- [a](a.md) (via memadmin)")
@example(path="imported-MEMORY.md", text="Prose")
@example(path="on-2024-05-01.as.md", text="\ufeff")
@example(path="a.txt", text='Copied by memadmin: {"memadmin":"file","path":"b"}')
def test_a_placed_file_gives_its_path_and_text_again(kind, path, text):
    assume(text != "\ufeff")  # that is an empty file
    format = FORMATS[kind]
    ways = list(Site(format).places(Memory(path, path, text, path=path)))
    assert ways
    for [record] in ways:
        assert format.is_valid(record.id, record.fields)
        [memory] = Site(format).read(record)
        assert (memory.origin, memory.path, memory.text) == (path, path, text)


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize(
    ("kind", "imported"),
    [("claude-code", "imported-MEMORY.md"), ("openclaw", "memory/imports/MEMORY.md")],
)
def test_an_import_does_not_take_the_path_of_the_stores_own_file(
    memadmin, kind, imported, archived
):
    shutil.copytree(SAMPLE_OF[kind], "store")
    Path("store", imported).parent.mkdir(exist_ok=True)
    Path("store", imported).write_text("Another agent's")
    memadmin("store", "backup", f"{kind}:store", "b.jsonl").expect(0)
    with new_opener() as opener:
        store = opener.source(parse_address("archive:b.jsonl" if archived else f"{kind}:store"))
        list(store.list())
        records = store.read(["MEMORY.md", imported])
        paths = [memory.path for each in records for memory in store.site.read(each)]
    assert paths == ["MEMORY.md", imported]
