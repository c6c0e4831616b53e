"""Finds every store that `store search` and `store erase` must look in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.base.words import count, some
from memadmin.jobs.session import Session
from memadmin.kinds.registry import MACHINE, Address, noun_for
from memadmin.kinds.store import Source, not_a_store
from memadmin.model.overview import Overview

if TYPE_CHECKING:
    from memadmin.archive.reader import Archive


@dataclass(frozen=True)
class Place:
    """A live store, or one store inside an archive."""

    store: str  # its identity
    archive: Path | None = None
    archived_at: str | None = None
    origin: str | None = None  # the store that was backed up
    is_draft: bool = False

    def to_json(self, hide: Callable[[str], str] = str) -> dict[str, object]:
        return {
            "store": hide(self.store),
            "archivedAt": self.archived_at,
            "archivedFrom": self.origin and hide(self.origin),
        }


@dataclass(frozen=True)
class ArchiveFiles:
    paths: Sequence[Path]
    gaps: Sequence[str] = ()  # sentences that name the other files, which are not searched


def archive_files(address: Address) -> ArchiveFiles:
    """Return the archive that an address names, or every archive and draft below its folder."""
    from memadmin.archive.choosing import no_archives
    from memadmin.archive.names import PIPE
    from memadmin.jobs.backup.archives import gather

    path = address.path
    folders = _folders_from(path) if path != PIPE and path.is_dir() else []
    found = gather(folders or [path])
    if not (paths := (*found.archives, *found.drafts)):
        raise no_archives(path)
    gaps, searched = [], {each.resolve() for each in folders}
    others = [each for each in found.unrecognised if each.resolve() not in searched]
    if names := [str(each.relative_to(path)) for each in others]:
        gaps.append(f"Not searched in {path.resolve()}, as they are not archives: {some(names)}.")
    return ArchiveFiles([each if each == PIPE else each.resolve() for each in paths], gaps)


def _folders_from(top: Path) -> list[Path]:
    """Return the folder and all below it. Links are not followed, and lost+found is root's."""
    folders = [top]
    for folder in folders:
        inside = sorted(each for each in folder.iterdir() if each.name != "lost+found")
        folders += (each for each in inside if each.is_dir() and not each.is_symlink())
    return folders


@contextmanager
def open_archive(path: Path, session: Session) -> Iterator["Archive"]:
    """Open one archive at a time, so that a folder of them takes no more memory than one."""
    from memadmin.archive.reader import Archive

    session.pool.halt.check()
    with closing(Archive(path, session.opener.passphrase)) as archive:
        yield archive


def stores_in(archive: "Archive", profile: str | None) -> Iterator[tuple[int, Place, Source]]:
    """Yield each store in the archive, or only that profile, with the number of its section."""
    from memadmin.archive.source import ArchivedStore

    for number, section in enumerate(archive.sections):
        if profile in (None, section.profile):
            store = ArchivedStore(archive, section)
            place = Place(
                store.identity, archive.path, archive.created_at, section.origin, archive.is_draft
            )
            yield number, place, store


def require_stores(found: int, address: Address, profile: str | None) -> None:
    """Fail if a namespace or profile has no store, so that a typo is not taken for "no match"."""
    if not found and (profile or address.is_namespace):
        what = f"no {noun_for(address)} {profile}" if profile else f"no {noun_for(address)}s"
        hint = "Check the name."
        if address.kind is MACHINE and not profile:
            hint = (
                "No agent has memory in its usual place in this home folder. To add a store from "
                "elsewhere, name it under [machine.add] in the settings file."
            )
        elif address.holds_any_kind and not profile:
            hint = "Check the folder's path. A new hub is empty until a sync fills it."
        raise not_a_store(f"{address} has {what}", hint)


def gaps_in(store: Source, overview: Overview, records: int, *, was_named: bool) -> Iterator[str]:
    """Yield sentences on what a listing of this live store has not covered.

    `was_named` is False for a profile that was found by listing a namespace, and so is no typo.
    """
    if was_named and not records:
        yield f"{store.identity} holds no records. If that is a surprise, check its address."
    if left_out := [f"{name} ({reason})" for name, reason in overview.left_out]:
        things = count(len(left_out), "other item")
        yield f"{store.identity} also has {things}, which memadmin does not read: {some(left_out)}."
