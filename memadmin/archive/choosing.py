"""Which archive a folder stands for: a store's newest, or its newest at a given time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from memadmin.archive import folder, names
from memadmin.archive.reader import Archive
from memadmin.base import times
from memadmin.base.errors import ArchiveTooNew, BadArchive, MemadminError, UsageError
from memadmin.base.words import Caution, some


class Candidate(NamedTuple):
    time: datetime
    path: Path


def choose(
    place: Path,
    passphrase: Callable[[], str],
    *,
    as_of: datetime | None,
    profile: str | None,
    wanted: Callable[[], Sequence[str]],
    notify: Callable[[str], None],
) -> Archive:
    """Open the chosen archive. If that is damaged, an older one is never taken in its place.

    `wanted` gives the identities of the stores to prefer. It is called only if there is a choice.
    """
    by_series = by_store(place, passphrase, notify)
    if not by_series:
        raise no_archives(place)
    if len(by_series) > 1 and profile:
        by_series = {
            series: store
            for series, store in by_series.items()
            if _holds(store[-1].path, profile, passphrase)
        } or by_series
    stores = list(by_series.values())
    if len(stores) > 1:
        stores = _of_stores(wanted(), by_series) or stores
    if len(stores) > 1:
        newest = some([each[-1].path.name for each in stores])
        raise UsageError(
            f"{place} holds archives of {len(stores)} stores, whose newest are {newest}",
            code="which-archive",
            hint="Choose one, and give its file. `memadmin archive list` shows them all.",
        )
    in_time = [each for each in stores[0] if as_of is None or each.time <= as_of]
    if not in_time:
        raise MemadminError(
            f"{place} has no archive that old: the oldest was made {times.iso(stores[0][0].time)}",
            code="no-archive",
            hint="Give --as-of a later time.",
        )
    *older, chosen = in_time
    notify(f"Using {chosen.path}, made {times.iso(chosen.time)}.")
    if chosen.time > times.now():
        notify(Caution("that date is in the future. To use an earlier archive, give --as-of."))
    try:
        return Archive(chosen.path, passphrase)
    except ArchiveTooNew:
        raise
    except BadArchive as error:
        if older and error.code != "wrong-passphrase":
            error.hint = f"To use the archive before it, add --as-of {times.iso(older[-1].time)}."
        raise


def last_with_memories(empty: Archive, profile: str | None) -> Path | None:
    """Return the same store's last archive before this one, and beside it, that has memories."""
    if empty.path == names.PIPE:
        return None
    passphrase = empty.packing.passphrase or ""
    found: Candidate | None = None
    for path in reversed(folder.contents_of(empty.path.parent).archives):
        dated = names.parse(path.name)
        if dated and (dated.series != names.series_of(empty.source) or _is_older(dated, found)):
            continue
        with suppress(BadArchive, OSError), closing(Archive(path, lambda: passphrase)) as other:
            sections = (each for each in other.sections if profile in (None, each.profile))
            is_earlier = other.source == empty.source and other.time < empty.time
            if is_earlier and any(each.has_memories() for each in sections):
                found = max(filter(None, (found, Candidate(other.time, path))))
    return found.path if found else None


def _is_older(dated: names.Dated, found: Candidate | None) -> bool:
    return found is not None and dated.time < found.time


def _of_stores(
    identities: Sequence[str], by_series: Mapping[str, list[Candidate]]
) -> list[list[Candidate]]:
    """Return the backups of these stores, or if there are none, their safety copies."""
    for sources in (identities, map(names.part_of, identities)):
        if found := [by_series[s] for s in map(names.series_of, sources) if s in by_series]:
            return found
    return []


def no_archives(place: Path) -> MemadminError:
    return MemadminError(
        f"the folder {place} holds no archive",
        code="no-archive",
        hint="Check the path. Subfolders are not looked into.",
    )


def by_store(
    place: Path, passphrase: Callable[[], str], notify: Callable[[str], None]
) -> dict[str, list[Candidate]]:
    """Return each store's archives, oldest first. Only those named by hand have to be opened."""
    stores: dict[str, list[Candidate]] = {}
    unreadable = []
    for path in folder.contents_of(place).archives:
        if not (dated := names.parse(path.name)):
            try:
                with closing(Archive(path, passphrase)) as archive:
                    dated = names.Dated(names.series_of(archive.source), archive.time)
            except BadArchive as error:
                unreadable.append((path, error))
                continue
        stores.setdefault(dated.series, []).append(Candidate(dated.time, path))
    found = [each.path for store in stores.values() for each in store]
    for path, fault in unreadable:
        # Its date is unknown. It may be the newest, unless another file was modified after it.
        if not any(each.stat().st_mtime > path.stat().st_mtime for each in found):
            fault.hint += " It may be the newest in the folder. To use another, give its path."
            raise fault
        notify(Caution(f"{fault.message}. It is ignored."))
    return {series: sorted(store) for series, store in stores.items()}


def _holds(path: Path, profile: str, passphrase: Callable[[], str]) -> bool:
    with closing(Archive(path, passphrase)) as archive:
        return any(section.profile == profile for section in archive.sections)
