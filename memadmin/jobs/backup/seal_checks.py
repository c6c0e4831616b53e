"""Keeps a backup from leaving a plain archive where people expect a sealed one."""

from dataclasses import replace
from pathlib import Path

from memadmin.archive import folder, names
from memadmin.archive.packing import Packing
from memadmin.base.errors import Refused
from memadmin.jobs.backup.earlier import Previous
from memadmin.jobs.backup.request import BackupRequest
from memadmin.jobs.session import Session


def sealed_like_its_origins(
    request: BackupRequest, since: Previous | None, session: Session
) -> BackupRequest:
    """What is made from a sealed archive is sealed, with that archive's passphrase."""
    if request.packing.passphrase or request.allow_mixed:
        return request
    passphrase = session.opener.seal_of_sources() or (since.passphrase if since else None)
    return replace(request, packing=Packing(passphrase, request.packing.compressed))


def check_sealed_name(path: Path, *, sealed: bool) -> None:
    if names.says_sealed(path.name) and not sealed:
        raise Refused(
            f"the name {path.name} says sealed, but without --seal anyone could read the archive; "
            "nothing was written",
            code="not-sealed",
            hint="Add --seal, or choose a name that ends in .jsonl.",
        )


def check_sealing_matches(request: BackupRequest, archives: list[Path], session: Session) -> None:
    """Refuse to put a plain archive among sealed ones, unless this store's last was plain too."""
    if request.packing.passphrase or request.allow_mixed or request.destination == names.PIPE:
        return
    if request.is_folder:
        place = request.destination
        # The name counts too, since damage can make a sealed file's content unrecognisable.
        others = archives[:1] or folder.contents_of(place).archives
        is_sealed = any(names.says_sealed(path.name) or folder.is_sealed(path) for path in others)
    else:
        place = request.destination.parent
        sealed = [path.name for path in place.glob("*") if names.says_sealed(path.name)]
        is_sealed = any(map(names.parse, sealed))
        if sealed and not is_sealed:  # a working folder may well hold both
            session.warn(f"this archive will not be sealed, unlike {sealed[0]} beside it.")
    if is_sealed:
        raise Refused(
            f"{place} holds sealed archives, and anyone could read this one; nothing was written",
            code="not-sealed",
            hint="Add --seal. If you do want a plain archive there, add --allow-mixed.",
        )
