"""A folder that Syncthing or iCloud carries between machines."""

from pathlib import Path

import pytest

from memadmin.kinds.shared.files import reader
from tests.support.stores import tree


def test_a_carriers_files_are_not_synced(memadmin):
    Path("a/.stversions").mkdir(parents=True)
    Path("a/ferry.md").write_text("ferry at six")
    Path("a/.stversions/ferry~20260301-101500.md").write_text("ferry at nine")
    Path("a/ferry.sync-conflict-20260301-101500-ABCDEFG.md").write_text("ferry at ten")
    Path("a/.ferry.md.icloud").write_text("a placeholder beside the file itself")
    done = memadmin("store", "sync", "memory-tool:a", "memory-tool:b", "--execute").expect(0)
    assert tree("b") == {"ferry.md": b"ferry at six"}
    assert "ferry.sync-conflict" in done.out


@pytest.mark.parametrize("kind", ["memory-tool", "openclaw"])
@pytest.mark.parametrize("side", ["a", "b"])
def test_an_evicted_file_is_unreadable_and_not_deleted(memadmin, kind, side, monkeypatch):
    Path("a/memory").mkdir(parents=True)
    for name in ("ferry", "tea", "bees"):
        Path(f"a/memory/{name}.md").write_text(name)
    sync = ("store", "sync", f"{kind}:a", f"{kind}:b", "--delete", "--execute", "--json")
    memadmin(*sync).expect(0)
    file, placeholder = Path(side, "memory/tea.md"), Path(side, "memory/.tea.md.icloud")
    file.unlink()
    placeholder.write_bytes(b"bplist00")
    before = tree(".")
    monkeypatch.setattr(reader, "UNTRUSTED_FOR_SECONDS", -5)  # as if it was evicted long ago
    for selection in ((), ("--after", "2000-01-01")):
        assert memadmin(*sync, *selection).expect(1).code == "evicted"
    backup = memadmin("store", "backup", f"{kind}:{side}", "x.jsonl", "--json")
    assert backup.expect(1).code == "evicted"
    assert tree(".") == before

    placeholder.unlink()
    file.write_text("tea")
    assert memadmin(*sync).expect(0).json["unchanged"] == 3
