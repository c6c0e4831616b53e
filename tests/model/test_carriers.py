"""What Syncthing, iCloud and the like leave in a folder."""

import pytest

from memadmin.model.carriers import evicted_file, original_of_conflict_copy
from memadmin.model.tool_files import is_tool_file

CONFLICT_COPIES = {
    "days/tea.sync-conflict-20260301-101500-ABCDEFG.md": "days/tea.md",
    "tea.sync-conflict-20260301-101500-ABCDEFG.sync-conflict-20260302-090000-2345ABC.md": "tea.md",
    "tea (laptop's conflicted copy 2026-03-01).md": "tea.md",
    "tea (laptop's conflicted copy 2026-03-01 (2)).md": "tea.md",
    "tea (green) (conflicted copy 2026-03-01 101500).md": "tea (green).md",
    "tea_conflict-20260301-101500.md": "tea.md",
    "tea (SFConflict laptop 2026-03-01-10-15-00).md": "tea.md",
    "tea.md.conflict2": "tea.md",
}
PLACEHOLDERS = {
    "days/.tea.md.icloud": "days/tea.md",
    "tea.md.nextcloud": "tea.md",
    "tea.md.rsls": "tea.md",
}
OWN_FILES = [
    ".stfolder/syncthing-folder-ab12cd.txt",
    ".stversions/tea~20260301-101500.md",
    ".stignore",
    "days/.syncthing.tea.md.tmp",
    "~syncthing~tea.md.tmp",
    ".dropbox.cache/2026-03-01/tea.md",
    ".sync_0123456789ab.db-wal",
    ".sync/Archive/tea.md",
    ".tmp.driveupload/1234",
    "tea.md.0a1b2c3d.partial",
]
MEMORIES = [
    "conflict.md",
    "tea 2.md",
    "sync-conflict-notes.md",
    "how to merge (a conflicted copy of a file).md",
    "tea.conflict1.md",
    "icloud.md",
    "notes.icloud",
    "stversions/tea.md",
]


@pytest.mark.parametrize("path", [*CONFLICT_COPIES, *PLACEHOLDERS, *OWN_FILES, *MEMORIES])
def test_what_a_name_says(path):
    assert original_of_conflict_copy(path) == CONFLICT_COPIES.get(path)
    assert evicted_file(path) == PLACEHOLDERS.get(path)
    assert is_tool_file(path) == (path not in MEMORIES)
