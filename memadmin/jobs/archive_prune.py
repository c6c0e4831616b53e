"""`archive prune`: remove the archives that no rule of retention keeps."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from memadmin.archive import folder, locks, names
from memadmin.archive.retention import Retention, reasons_to_keep
from memadmin.base import times
from memadmin.jobs.archives import Examined, Files, examine, gather
from memadmin.jobs.session import Session


@dataclass(frozen=True)
class PruneRequest:
    paths: Sequence[Path]
    retention: Retention
    execute: bool


@dataclass(frozen=True)
class Decision:
    archive: Examined
    reasons_to_keep: Sequence[str]  # none, if it is to be removed


def prune(request: PruneRequest, session: Session) -> tuple[list[Decision], Files]:
    with changing(request.paths, execute=request.execute):
        files = gather(request.paths)
        files.require_archives()
        archives = examine(files.archives, session.opener.passphrase, session.pool)
        decisions = _decide(archives, files, request.retention)
        for each in decisions:
            if request.execute and not each.reasons_to_keep:
                folder.remove(each.archive.path)
    return decisions, files


@contextmanager
def changing(paths: Sequence[Path], *, execute: bool) -> Iterator[None]:
    """Lock these folders, and the folders of these files. A plan needs no lock."""
    real = [path.resolve() for path in paths if execute and path.exists()]
    with ExitStack() as held:
        for place in sorted({path if path.is_dir() else path.parent for path in real}):
            held.enter_context(locks.changing(place))
        yield


def _decide(archives: list[Examined], files: Files, retention: Retention) -> list[Decision]:
    """Only sound archives count towards a rule, so a damaged one never pushes out a good one."""
    reasons: dict[Path, Sequence[str]] = {}
    # Folders are pruned apart, since a second folder is often a copy of the first.
    groups: dict[tuple[Path, str | None], dict[Path, datetime]] = {}
    for each in archives:
        if each.state != "sound" or not each.time:
            reasons[each.path] = [each.state]
        elif each.path.is_symlink():
            reasons[each.path] = ["a link"]
        elif not (names.parse(each.path.name) or each.path in files.named):
            reasons[each.path] = ["named by hand"]
        else:
            groups.setdefault((each.path.resolve().parent, each.source), {})[each.path] = each.time
    for group in groups.values():
        kept = reasons_to_keep(list(group.values()), retention, now=times.now())
        reasons.update(zip(group, kept, strict=True))
    return [Decision(each, reasons[each.path]) for each in archives]
