"""`archive list` and `archive verify`: read archives whole, and say what state each is in."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from memadmin.archive import folder, names
from memadmin.archive.choosing import no_archives
from memadmin.archive.reader import Archive
from memadmin.archive.sizes import Sizes, sizes_of
from memadmin.base import times
from memadmin.base.errors import ArchiveTooNew, BadArchive, MemadminError, explain
from memadmin.jobs.backup.back_up import LONGEST_CLOCK_STEP
from memadmin.transfer.workers import Pool

# A locked archive is sealed, and the passphrase is missing or does not open it.
State = Literal["sound", "damaged", "locked", "unreadable"]


@dataclass
class Files:
    """The files that the given paths name, directly or through a folder. Each is listed once."""

    archives: list[Path] = field(default_factory=list)
    drafts: list[Path] = field(default_factory=list)
    unrecognised: list[Path] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)  # named directly, and not through a folder
    empty_folders: list[Path] = field(default_factory=list)  # those that hold no archive

    def require_archives(self) -> None:
        if self.empty_folders:
            raise no_archives(self.empty_folders[0])


@dataclass(frozen=True)
class Examined:
    path: Path
    state: State
    size: int | None  # in bytes
    sealed: bool
    # For an archive that is not sound, these two come from its name, if memadmin gave it that.
    series: str | None
    time: datetime | None
    source: str | None = None
    count: int | None = None
    stable: bool | None = None
    compressed: bool | None = None
    sizes: Sizes | None = None  # if they were asked for
    fault: MemadminError | None = None

    def to_json(self) -> dict[str, object]:
        return {
            "file": str(self.path),
            "state": self.state,
            "source": self.source,
            "createdAt": self.time and times.iso(self.time),
            "count": self.count,
            "bytes": self.size,
            "stable": self.stable,
            "sealed": self.sealed,
            "compressed": self.compressed,
            "problem": self.fault and self.fault.message,
        }


def gather(paths: Iterable[Path]) -> Files:
    found, seen = Files(), set()
    for path in paths:
        if path != names.PIPE and path.is_dir():
            contents = folder.contents_of(path)
            found.unrecognised += contents.unrecognised
            if not contents.archives:
                found.empty_folders.append(path)
            files = contents.archives + contents.drafts
        elif path == names.PIPE or path.exists():
            found.named.add(path)
            files = [path]
        else:
            raise MemadminError(
                f"{path} does not exist", code="not-a-store", hint="Check the path."
            )
        for file in files:
            if file.resolve() not in seen:
                seen.add(file.resolve())
                (found.drafts if names.is_draft(file.name) else found.archives).append(file)
    return found


def examine(
    paths: Sequence[Path], passphrase: Callable[[], str], pool: Pool, *, with_sizes: bool = False
) -> list[Examined]:
    """Check every byte of each archive. Return them by store, oldest first."""
    examined = [_examine(path, passphrase, with_sizes) for path in pool.watch(paths, len(paths))]
    return sorted(
        examined,
        key=lambda each: (not each.series, each.series or "", each.time and each.time.timestamp()),
    )


def too_old(archives: Sequence[Examined], max_age: timedelta, *, now: datetime) -> list[str]:
    """Return a sentence for each store that has no sound archive within `max_age`."""
    stores: dict[str, list[Examined]] = {}
    for each in archives:
        if each.series:
            stores.setdefault(each.series, []).append(each)
    problems = []
    for series, group in stores.items():
        name = next((each.source for each in group if each.source), series)
        made = [each.time for each in group if each.state == "sound" and each.time]
        # One archive from a clock that ran ahead must not keep the monitor quiet for years.
        newest = max((time for time in made if time - now <= LONGEST_CLOCK_STEP), default=None)
        if newest is None:
            which = "sound archive with a date in the past" if made else "sound archive"
            problems.append(f"{name} has no {which}")
        elif now - newest > max_age:
            age = times.roughly((now - newest).total_seconds())
            problems.append(f"the newest sound archive of {name} is {age} old")
    return problems


def _examine(path: Path, passphrase: Callable[[], str], with_sizes: bool) -> Examined:
    size, is_file = None, path != names.PIPE
    try:
        size = path.stat().st_size if is_file else None
        with closing(Archive(path, passphrase)) as archive:
            return Examined(
                path,
                "sound",
                size,
                archive.sealed,
                names.series_of(archive.source),
                archive.time,
                archive.source,
                archive.count,
                archive.stable,
                archive.packing.compressed,
                sizes_of(archive) if with_sizes else None,
            )
    except (MemadminError, OSError) as error:
        fault = explain(error)
    if fault.exit_status != 1:  # such as an interruption, which says nothing about the archive
        raise fault
    is_damaged = isinstance(fault, BadArchive) and not isinstance(fault, ArchiveTooNew)
    state: State = "damaged" if is_damaged else "unreadable"
    if fault.code in ("wrong-passphrase", "bad-passphrase"):
        state = "locked"
    sealed = state == "locked" or (is_file and path.is_file() and folder.is_sealed(path))
    series, time = names.parse(path.name) or (None, None)
    return Examined(path, state, size, sealed, series, time, fault=fault)
