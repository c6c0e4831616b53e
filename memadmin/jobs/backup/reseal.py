"""`archive reseal`: put archives under a new passphrase, one whole file at a time."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from memadmin.archive import folder, locks, names, rewrite
from memadmin.archive.reader import Archive
from memadmin.base.errors import BadArchive, MemadminError, explain
from memadmin.jobs.backup.archives import Files, gather
from memadmin.jobs.session import Session

# `seal` is for an archive that had no seal. `none` is for one that has the new passphrase already.
Action = Literal["reseal", "seal", "none", "failed"]


@dataclass(frozen=True)
class ResealRequest:
    paths: Sequence[Path]
    new_passphrase: str = field(repr=False)
    execute: bool


@dataclass(frozen=True)
class Resealed:
    path: Path
    action: Action
    fault: MemadminError | None = None


def reseal(request: ResealRequest, session: Session) -> tuple[list[Resealed], Files]:
    """Reseal each file. One that cannot be read or written stays as it is, and the rest go on."""
    with locks.changing_all(request.paths if request.execute else []):
        files = gather(request.paths)
        files.require_archives()
        paths = list(files.archives)
        for draft in files.drafts:
            if not names.is_draft(draft.name, rewrite.DRAFT_PURPOSE):
                paths.append(draft)
            elif request.execute:  # a killed rewrite left it, and the original is still there
                folder.remove(draft)
        return [
            _reseal_one(path, request, session.opener.passphrase)
            for path in session.pool.watch(paths, len(paths))
        ], files


def _reseal_one(path: Path, request: ResealRequest, old_passphrase: Callable[[], str]) -> Resealed:
    try:
        with closing(_open_with_either(path, request.new_passphrase, old_passphrase)) as archive:
            if archive.packing.passphrase == request.new_passphrase:
                return Resealed(path, "none")
            if request.execute:
                rewrite.rewrite(archive, new_passphrase=request.new_passphrase)
            return Resealed(path, "reseal" if archive.sealed else "seal")
    except BadArchive as error:
        return Resealed(path, "failed", error)
    except OSError as error:
        error.filename = error.filename or path  # a failed write names no file
        return Resealed(path, "failed", explain(error))


def _open_with_either(path: Path, new: str, old: Callable[[], str]) -> Archive:
    """Try the new passphrase first, so that a rerun with nothing left to do needs no old one."""
    try:
        return Archive(path, lambda: new)
    except BadArchive as error:
        if error.code != "wrong-passphrase":
            raise
    return Archive(path, old)
