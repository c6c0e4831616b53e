"""The names that carriers give to their own files.

A *carrier* is a program that keeps a folder the same on several machines, such as Syncthing,
iCloud Drive, Dropbox, Nextcloud or `rclone bisync`.
"""

import re

# Each pattern matches one whole name in a path: a carrier's settings, its old versions, or a file
# that is still on its way.
OWN_NAMES = (
    # Syncthing
    r"\.st(folder(\.removed-[0-9-]+)?|versions|ignore|globalignore)",
    r"(\.syncthing\.|~syncthing~)[^/]+\.tmp",
    # Dropbox
    r"\.dropbox(\.cache|\.attr)?",
    # Nextcloud and ownCloud
    r"\._?sync_[0-9a-f]+\.db(-wal|-shm)?|\.(next|own)cloudsync\.log|\.sync-exclude\.lst",
    r"\.[^/]+\.~[0-9a-f]+",
    # Resilio Sync
    r"\.sync|[^/]+\.!sync",
    # Google Drive
    r"\.tmp\.drive(up|down)load",
    # rclone and Unison
    r"RCLONE_TEST|[^/]+\.[0-9a-z]{8}\.partial|\.unison\.[^/]+\.tmp",
)

# What a carrier adds to a name when it keeps the losing version of a file that two machines
# changed. iCloud's "note 2.md" and OneDrive's "note-LAPTOP.md" are names that people give too.
_CONFLICT_MARK = re.compile(
    "|".join(
        (
            r"\.sync-conflict-[0-9]{8}-[0-9]{6}(-[0-9A-Z]{7})?",  # Syncthing
            r" \([^()]*conflicted copy [^()]*[0-9]( \([0-9]+\))?\)",  # Dropbox and Nextcloud
            r"_conflict-[0-9]{8}-[0-9]{6}",  # ownCloud
            r" \(SFConflict [^()]*\)",  # Seafile
            r"(\.conflict[0-9]+|\.\.path[12])\Z",  # rclone bisync, now and before 1.66
        )
    )
)

# The small file that stands in for one whose content the carrier has taken off this disk.
_PLACEHOLDER = re.compile(r"\.(.+)\.icloud|(.+)\.(?:nextcloud|owncloud|rsls)", re.DOTALL)
_PLACEHOLDER_ENDINGS = (".icloud", ".nextcloud", ".owncloud", ".rsls")


def original_of_conflict_copy(path: str) -> str | None:
    """Return the path of the file that this is a conflict copy of, or None if it is not one."""
    if "onflict" not in path and "..path" not in path:  # this is quicker to see
        return None
    folder, slash, name = path.rpartition("/")
    original = _CONFLICT_MARK.sub("", name)
    return folder + slash + original if original and original != name else None


def evicted_file(path: str) -> str | None:
    """Return the path of the file that this placeholder stands for, or None if it is not one."""
    if not path.endswith(_PLACEHOLDER_ENDINGS):
        return None
    folder, slash, name = path.rpartition("/")
    match = _PLACEHOLDER.fullmatch(name)
    return folder + slash + (match[1] or match[2]) if match else None
