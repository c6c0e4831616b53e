"""What earlier backups left that a new one can use: their archives, and their drafts."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from memadmin.archive import folder, names, unparsed
from memadmin.archive.lines import ArchiveLines
from memadmin.archive.reader import Archive
from memadmin.base.errors import BadArchive, Refused, explain
from memadmin.jobs.session import Session


@dataclass(frozen=True)
class Previous:
    """An earlier archive whose digest is right. Its records are parsed only if they are needed."""

    lines: ArchiveLines
    ending: unparsed.Ending

    def parse(self) -> Archive:
        self.lines.file.seek(0)
        return Archive(self.lines.path, lambda: "", content=self.lines.file)

    @property
    def passphrase(self) -> str | None:
        return self.lines.packing.passphrase


def named_previous(path: Path, session: Session) -> Previous | None:
    """Open the --since archive. Damage costs a warning, but a wrong path or passphrase fails."""
    try:
        return _open(path, session.opener.passphrase, session.opener)
    except BadArchive as error:
        if error.code == "wrong-passphrase":
            raise
        session.warn(f"{error.message}. The whole store is read instead.")
        return None


def archives_of(series: str, place: Path) -> list[tuple[names.Dated, Path]]:
    """Return the archives in a folder that memadmin named for this store, newest first."""
    named = ((names.parse(path.name), path) for path in place.iterdir())
    ours = [(dated, path) for dated, path in named if dated and dated.series == series]
    return sorted(ours, reverse=True)


def newest_sound(
    archives: list[Path], passphrase: str | None, session: Session, *, allow_mixed: bool
) -> Previous | None:
    """Open the first of these that is sound, and warn of each one before it.

    A damaged header looks just like a wrong passphrase. If the passphrase opens another of the
    archives, the header counts as damaged. If it opens none, the backup is refused, because it
    might be sealed under a mistyped passphrase.
    """
    found, faults = None, []
    for path in archives:
        if not passphrase and folder.is_sealed(path):
            continue
        try:
            found = _open(path, lambda: passphrase or "", session.opener)
            break
        except (BadArchive, OSError) as error:
            faults.append(explain(error))
    passphrase_is_right = found and found.passphrase
    was_rejected = any(fault.code == "wrong-passphrase" for fault in faults)
    if was_rejected and not (passphrase_is_right or allow_mixed):
        raise Refused(
            f"the passphrase opens none of this store's archives in {archives[0].parent}; "
            "nothing was written",
            code="wrong-passphrase",
            hint="Check MEMADMIN_PASSPHRASE or --passphrase-file. To change the passphrase, use "
            "`memadmin archive reseal`. To back up under this one anyway, add --allow-mixed.",
        )
    for fault in faults:
        session.warn(f"{fault.message}. This backup does not use it.")
    return found


def warn_of_other_passphrase(place: Path, passphrase: str, session: Session) -> None:
    """Check the passphrase of a store's first backup against the folder's other stores."""
    dated = ((names.parse(path.name), path) for path in sorted(place.iterdir()))
    newest = {name.series: path for name, path in dated if name and folder.is_sealed(path)}
    wrong = []
    for path in newest.values():
        try:
            ArchiveLines(path, lambda: passphrase).close()
            return
        except (BadArchive, OSError) as error:
            wrong.append(explain(error).code == "wrong-passphrase")
    if any(wrong):
        session.warn(
            f"the other archives in {place} have a different passphrase. Check that this one is "
            "right. `archive verify`, `store search` and `store erase` need one for a whole folder."
        )


def drafts_of(series: str, place: Path) -> list[Path]:
    """Return this store's drafts. Another user's are ignored, since they could hold anything."""
    drafts = (path for path in place.glob(".*") if names.is_draft(path.name, series))
    return sorted(path for path in drafts if os.name != "posix" or _is_ours(path))


def open_drafts(paths: list[Path], passphrase: str | None, session: Session) -> Iterator[Archive]:
    for path in paths:
        try:
            draft = Archive(path, lambda: passphrase or "")
        except (BadArchive, OSError) as error:
            session.warn(f"{explain(error).message}. That draft's records are read again.")
        else:
            session.opener.callback(draft.close)
            yield draft


def _open(path: Path, passphrase: Callable[[], str], cleanup: ExitStack) -> Previous:
    lines = ArchiveLines(path, passphrase)
    try:
        previous = Previous(lines, unparsed.check(lines))
    except BaseException:
        lines.close()
        raise
    cleanup.callback(lines.close)
    return previous


def _is_ours(path: Path) -> bool:
    return path.lstat().st_uid == os.geteuid()
