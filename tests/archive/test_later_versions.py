"""An archive that a later version wrote is not damaged, and nothing says or acts as if it were."""

from copy import copy
from pathlib import Path

import pytest

from tests.support import archives


@pytest.fixture
def later(monkeypatch):
    """The oldest and the newest of four archives in a folder. Their kind is unknown here."""
    Path("backups").mkdir()
    for made in ("2025-01-02", "2025-01-03"):
        archives.write("backups", ["Prefers tea."], made=made)
    unknown = copy(archives.MEMORY_TOOL)
    unknown.name = "notebook"
    monkeypatch.setattr(archives, "MEMORY_TOOL", unknown)
    return [archives.write("backups", ["Tea."], made=made) for made in ("2025-01-01", "2025-01-04")]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("archive verify backups", 1),
        ("store inspect archive:backups", 1),
        ("store restore backups memory-tool:notes --execute", 3),
        ("store search tea archive:backups", 2),
        ("store erase archive:backups --match tea", 3),
    ],
)
def test_the_kind_is_named_and_an_upgrade_advised(memadmin, later, command, status):
    result = memadmin(*command.split()).expect(status)
    said = " ".join(f"{result.out} {result.err}".split())
    assert "needs a later version of memadmin: it holds a store of the kind notebook" in said
    assert "damaged" not in said
    assert "delete" not in said


def test_prune_keeps_it_and_does_not_count_it(memadmin, later):
    pruned = memadmin("archive", "prune", "backups", "--keep-last", "1", "--execute").expect(1)
    assert "needs a later version" in " ".join(pruned.err.split())
    assert "damaged" not in pruned.out + pruned.err
    assert len(list(Path("backups").glob("*.jsonl"))) == 3
    assert all(path.exists() for path in later)


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        (b'"version":1', b'"version":2', "unreadable"),
        (b'"format":"memory-tool"', b'"format":"memory-toom"', "damaged"),
    ],
)
def test_a_later_format_is_told_from_damage(memadmin, old, new, state):
    path = archives.write("backup.jsonl", ["Prefers tea."])
    path.write_bytes(path.read_bytes().replace(old, new))
    listed = memadmin("archive", "list", path, "--json").json["archives"]
    assert [each["state"] for each in listed] == [state]
