"""Backup: stream the records to a hidden file, list again, and only then give it its name."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from memadmin.archive import sealing
from memadmin.base import files, times
from memadmin.base.errors import MemadminError, Refused
from memadmin.formats.base import LeftOut, Record
from memadmin.stores.archive import Archive, Section
from memadmin.stores.archive_writer import ArchiveWriter
from memadmin.stores.base import Source
from memadmin.transfer.engine import empty_source
from memadmin.transfer.workers import Pool

CATCH_UPS = 3

Listing = dict[str, str]  # id: version


@dataclass(frozen=True)
class Backup:
    count: int
    reused: int  # taken from --since
    stable: bool
    stores: Mapping[str, int]  # identity: records
    left_out: Sequence[LeftOut]


def check_destination(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise _taken(path)
    if not path.parent.is_dir():
        raise MemadminError(
            f"the folder {path.parent} does not exist",
            code="no-such-folder",
            hint="Make it first, or choose another.",
        )


def back_up(
    sources: Callable[[], list[Source]],
    path: Path,
    *,
    previous: Archive | None,
    passphrase: str | None,
    pool: Pool,
) -> Backup:
    """If the source moves meanwhile, start a new draft that reuses what the last one holds."""
    listed = _list(sources(), pool)
    _check_sources(listed, path)
    reused = _count_reusable(listed, previous, pool)
    for catch_ups_left in reversed(range(CATCH_UPS + 1)):
        with files.draft(path.parent) as (file, draft):
            sealer = sealing.Sealer(file, passphrase, sealing.Cost()) if passphrase else None
            writer = ArchiveWriter((sealer or file).write, now=times.now())
            saved = {
                s.identity: _write(writer, s, listing, previous, pool) for s, listing in listed
            }
            left_out = [omission for store, _ in listed for omission in store.left_out]
            listed = _list(sources(), pool)
            caught_up = saved == {store.identity: listing for store, listing in listed}
            stable = caught_up and all(store.stable for store, _ in listed)
            writer.end(stable=stable)
            if sealer:
                sealer.finish()
            files.close_durably(file)
            if caught_up or not catch_ups_left:
                _publish(draft, path)
                break
            pool.observer.note("The source changed during the backup; catching up.")
            if previous:
                previous.close()
            previous = Archive(draft, lambda: passphrase or "")  # stays readable once unlinked
    if previous:
        previous.close()
    return Backup(writer.count, reused, stable, {s: len(v) for s, v in saved.items()}, left_out)


def _list(stores: list[Source], pool: Pool) -> list[tuple[Source, Listing]]:
    def list_one(store: Source) -> tuple[Source, Listing]:
        return store, {stub.id: stub.version for stub in store.listing()}

    return list(pool.map(list_one, stores, parallel=all(store.remote for store in stores)))


def _check_sources(listed: list[tuple[Source, Listing]], path: Path) -> None:
    for store, _ in listed:
        if store.path and path.resolve().is_relative_to(store.path):
            raise Refused(
                f"{path} lies inside the store, which a backup must not change",
                code="nested-stores",
                hint="Write the archive somewhere else.",
            )
    if not listed:
        raise Refused("the namespace has no profiles", code="empty-source", hint="Check its name.")
    if not any(listing or store.layout() for store, listing in listed):
        raise empty_source(listed[0][0])


def _unchanged(
    store: Source, listing: Listing, previous: Archive | None
) -> tuple[Section | None, set[str]]:
    """Only a remote store's records are reused: listing a local one has read it already."""
    sections = previous.sections if previous and store.remote else []
    earlier = next((section for section in sections if section.origin == store.identity), None)
    stubs = earlier.listing() if earlier else ()
    return earlier, {stub.id for stub in stubs if listing.get(stub.id) == stub.version}


def _count_reusable(
    listed: list[tuple[Source, Listing]], previous: Archive | None, pool: Pool
) -> int:
    if previous and not {s.origin for s in previous.sections} & {s.identity for s, _ in listed}:
        pool.observer.note("The --since archive is of another store, so everything is read anew.")
    return sum(len(_unchanged(store, listing, previous)[1]) for store, listing in listed)


def _write(
    writer: ArchiveWriter, store: Source, listing: Listing, previous: Archive | None, pool: Pool
) -> Listing:
    """Returns what was saved, which lacks any record that went before it could be read."""
    writer.begin(store)
    saved = {}
    with closing(_records(store, listing, previous, pool)) as records:
        for record in pool.watch(records, len(listing)):
            if store.remote:  # so that the next --since compares like with like
                record.version = listing[record.id]
            writer.add(record)
            saved[record.id] = record.version
    return saved


def _records(
    store: Source, listing: Listing, previous: Archive | None, pool: Pool
) -> Generator[Record, None, None]:
    """In the listing's order, from the earlier archive where it has them."""
    earlier, unchanged = _unchanged(store, listing, previous)
    with closing(pool.read(store, (each for each in listing if each not in unchanged))) as fresh:
        upcoming = next(fresh, None)
        for each in listing:
            if earlier and each in unchanged:
                yield from earlier.read([each])
            elif upcoming and upcoming.id == each:
                yield upcoming
                upcoming = next(fresh, None)


def _publish(draft: Path, path: Path) -> None:
    try:
        files.publish(draft, path)
    except FileExistsError:
        raise _taken(path) from None
    files.sync_dir(path.parent)


def _taken(path: Path) -> Refused:
    return Refused(
        f"{path} already exists, and a backup never overwrites; nothing was written",
        code="file-exists",
        hint="Choose a new name.",
    )
