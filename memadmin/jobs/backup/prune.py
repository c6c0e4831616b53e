"""`archive prune`: remove the archives that no rule of retention keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memadmin.archive import folder, locks, names
from memadmin.archive.retention import BEFORE_A_FALL, Retention, before_large_falls, reasons_to_keep
from memadmin.base import times
from memadmin.base.allow import Allow, Allowed
from memadmin.jobs.backup.archives import Examined, Files, examine, gather
from memadmin.jobs.session import Session


@dataclass(frozen=True)
class PruneRequest:
    paths: Sequence[Path]
    retention: Retention
    execute: bool
    allowed: Allowed


@dataclass(frozen=True)
class Decision:
    archive: Examined
    reasons_to_keep: Sequence[str]  # none, if it is to be removed


def prune(request: PruneRequest, session: Session) -> tuple[list[Decision], Files]:
    with locks.changing_all(request.paths if request.execute else []):
        files = gather(request.paths)
        files.require_archives()
        archives = examine(files.archives, session.opener.passphrase, session.pool, with_sizes=True)
        decisions = _decide(archives, files, request)
        for each in decisions:
            if request.execute and not each.reasons_to_keep:
                folder.remove(each.archive.path)
    return decisions, files


def _decide(archives: list[Examined], files: Files, request: PruneRequest) -> list[Decision]:
    """Apply the rules to the sound archives only, so a damaged one never displaces a good one."""
    reasons: dict[Path, Sequence[str]] = {}
    # Folders are pruned separately, since a second folder is often a copy of the first.
    groups: dict[tuple[Path, str | None], list[Examined]] = {}
    for each in archives:
        if each.state != "sound" or not each.time:
            reasons[each.path] = [each.state]
        elif each.path.is_symlink():
            reasons[each.path] = ["a link"]
        elif not (names.parse(each.path.name) or each.path in files.named):
            reasons[each.path] = ["named by hand"]
        else:
            groups.setdefault((each.path.resolve().parent, each.source), []).append(each)
    for group in groups.values():  # each is oldest first
        made = [each.time for each in group if each.time]
        kept = reasons_to_keep(made, request.retention, now=times.now())
        if Allow.SHRUNK not in request.allowed:
            sizes = [each.sizes or {} for each in group]
            for index in before_large_falls(sizes, is_kept=list(map(bool, kept))):
                kept[index].append(BEFORE_A_FALL)
        reasons.update(zip((each.path for each in group), kept, strict=True))
    return [Decision(each, reasons[each.path]) for each in archives]
