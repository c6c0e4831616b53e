"""Sorts the files of a folder into archives, drafts and everything else."""

from dataclasses import dataclass, field
from pathlib import Path

from memadmin.archive import names, packing
from memadmin.base import files


@dataclass(frozen=True)
class Contents:
    """Each list is in the order of the names. `Archive` opens both archives and drafts."""

    archives: list[Path] = field(default_factory=list)  # damaged and unreadable ones too
    drafts: list[Path] = field(default_factory=list)  # left by runs that did not finish
    unrecognised: list[Path] = field(default_factory=list)  # other files, and subfolders


def contents_of(folder: Path) -> Contents:
    """List a folder, without its subfolders' files. This needs no passphrase."""
    found = Contents()
    for path in sorted(folder.iterdir()):
        if names.is_lock(path.name):
            continue
        if path.is_symlink() and path.resolve().parent == folder.resolve():
            continue  # a second name, such as `latest`, for a file that is listed anyway
        if not (path.is_file() and _may_hold_records(path)):
            found.unrecognised.append(path)
        elif names.is_draft(path.name):
            found.drafts.append(path)
        else:
            found.archives.append(path)
    return found


def is_sealed(path: Path) -> bool:
    try:
        return packing.looks_sealed(_start_of(path))
    except OSError:
        return names.says_sealed(path.name)


def remove(path: Path) -> None:
    """Delete an archive or a draft, so that it stays deleted after a power cut."""
    path.unlink(missing_ok=True)
    files.sync_dir(path.parent)


def _may_hold_records(path: Path) -> bool:
    """The name counts as well as the content, so that damage at the start cannot hide a file."""
    if names.parse(path.name) or names.says_sealed(path.name):
        return True
    try:
        start = _start_of(path)
    except OSError:
        return True  # whoever opens it will report why it cannot be read
    if names.is_draft(path.name) and len(start) < packing.SHORTEST_USEFUL_DRAFT:
        return True  # too short to tell. A longer one may be another command's draft
    if path.name.lower().endswith((".jsonl", ".jsonl.gz")) and not start[:4].strip(b"\0"):
        return True  # it is empty or begins with zeros, which is what a crash leaves of a file
    return packing.may_be_archive(start)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(packing.START_BYTES)
