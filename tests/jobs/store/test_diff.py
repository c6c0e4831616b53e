"""After a sync between kinds, `store diff` finds no difference."""

from pathlib import Path

import pytest

from tests.support.service import QUICK
from tests.support.stores import load_opencode_sample, sample

RUN = (*QUICK, "--execute", "--private", "include")


@pytest.mark.parametrize(
    "kind",
    ["agent-memory", "monok", "memedge", "opencode", "claude-code", "openclaw", "mcp-memory"],
)
def test_files_match_their_synced_copies(memadmin, new_store, kind):
    Path("notes").mkdir()
    for name, text in {"a.md": "a", "blank.md": " \n", "long.md": "word\n\n" * 9000}.items():
        Path("notes", name).write_text(text)
    stores = "memory-tool:notes", new_store(kind, "new")
    memadmin("store", "sync", *stores, *RUN).expect(0)
    memadmin("store", "diff", *stores).expect(0)
    Path("notes/long.md").write_text("word\n\n" * 9000 + "more")
    found = memadmin("store", "diff", *stores, "--json").expect(1).json
    assert (found["onlyInA"], found["inBoth"]) == (["long.md"], 1)
    assert found["onlyInB"]


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("memedge", "monok"),
        ("opencode", "claude-code"),
        ("monok", "memedge"),
        ("monok", "memory-tool"),
    ],
)
def test_rows_and_entries_match_their_synced_copies(memadmin, new_store, database, source, kind):
    if source == "opencode":
        load_opencode_sample(database("OLD"))
    place = {"memedge": "memedge.sqlite", "monok": "monok"}.get(source)
    address = f"{source}:{sample(place) if place else 'OLD'}"
    if source == "monok":
        address += "/user-bramble"
    target = new_store(kind, "new")
    memadmin("store", "sync", address, target, *RUN).expect(0)
    assert memadmin("store", "diff", address, target, "--json").expect(0).json["inBoth"] > 5
