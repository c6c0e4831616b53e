"""`store backup`: stream the records to a hidden draft, list again, and only then name the file."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from memadmin.archive import sealing
from memadmin.archive.reader import Archive, Section
from memadmin.archive.writer import ArchiveWriter, Header
from memadmin.base import files, times
from memadmin.base.errors import MemadminError, Refused
from memadmin.engine.workers import Pool
from memadmin.formats.base import LeftOut, Record
from memadmin.jobs.session import Session
from memadmin.planning.refusals import empty_source
from memadmin.stores.base import Source
from memadmin.stores.catalogue import Address
from memadmin.stores.snapshots import HoldsSnapshots

CATCH_UPS = 3

Listing = dict[str, str]  # versions, by id


@dataclass(frozen=True)
class BackupRequest:
    store: Address
    file: Path
    profile: str | None
    since: Path | None
    passphrase: str | None  # to seal the archive with


@dataclass(frozen=True)
class Backup:
    count: int
    reused: int  # taken from --since
    stable: bool
    stores: Mapping[str, int]  # the number of records, by identity
    left_out: Sequence[LeftOut]


@dataclass(frozen=True)
class _Saved:
    """One store in a draft."""

    listing: Listing  # from which it was written
    records: Listing  # the version of each record that was read and written


def check_destination(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise _taken(path)
    if not path.parent.is_dir():
        raise MemadminError(
            f"the folder {path.parent} does not exist",
            code="no-such-folder",
            hint="Make it first, or choose another.",
        )


def back_up(request: BackupRequest, session: Session) -> Backup:
    opener = session.opener
    sources = opener.sources(request.store, profile=request.profile)
    previous = opener.archive(request.since) if request.since else None
    if any(archive.sealed for archive in opener.archives) and not request.passphrase:
        session.warn("this takes from a sealed archive, and will not be sealed: see --seal.")
    return write_archive(sources, request.file, previous, request.passphrase, session.pool)


def write_archive(
    sources: Callable[[], list[Source]],
    path: Path,
    previous: Archive | None,
    passphrase: str | None,
    pool: Pool,
) -> Backup:
    """If the source changes meanwhile, start a new draft that reuses what the last one holds."""
    listed = _list(sources(), pool)
    _check_sources(listed, path)
    reused = _count_reusable(listed, previous, pool)
    for catch_ups_left in reversed(range(CATCH_UPS + 1)):
        with files.draft(path.parent) as (file, draft):
            sealer = sealing.Sealer(file, passphrase, sealing.Cost()) if passphrase else None
            writer = ArchiveWriter((sealer or file).write, Header(times.iso(times.now())))
            saved = {
                s.identity: _write(writer, s, listing, previous, pool) for s, listing in listed
            }
            left_out = [omission for store, _ in listed for omission in store.left_out]
            listed = _list(sources(), pool)
            caught_up = len(saved) == len(listed) and all(
                store.identity in saved and _is_current(saved[store.identity], store, listing, pool)
                for store, listing in listed
            )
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
    counts = {identity: len(each.records) for identity, each in saved.items()}
    return Backup(writer.count, reused, stable, counts, left_out)


def _is_current(saved: _Saved, store: Source, listing: Listing, pool: Pool) -> bool:
    """Whether the draft holds exactly what the store lists now."""
    if saved.records.keys() != listing.keys():
        return False
    in_doubt = [each for each, version in listing.items() if version != saved.listing[each]]
    if store.traits.assigns_ids:
        return not in_doubt
    # A file's version in a listing also changes when it is only touched, so its content must tell.
    with closing(pool.read_each(store, in_doubt)) as records:
        return all(record and record.version == saved.records[each] for each, record in records)


def _list(stores: list[Source], pool: Pool) -> list[tuple[Source, Listing]]:
    def list_one(store: Source) -> tuple[Source, Listing]:
        if isinstance(store, HoldsSnapshots):
            store.hold_snapshots()
        return store, {listed.id: listed.version for listed in store.listing()}

    return list(pool.map(list_one, stores, parallel=all(store.traits.parallel for store in stores)))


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
        raise empty_source(listed[0][0].identity, listed[0][0].traits)


def _unchanged(
    store: Source, listing: Listing, previous: Archive | None
) -> tuple[Section | None, set[str]]:
    """Return the store's part of the earlier archive, and the ids that can be taken from it.

    Only Agent Memory's records are reused. Reading a local store is as quick as reading an archive.
    """
    sections = previous.sections if previous and store.traits.assigns_ids else []
    earlier = next((section for section in sections if section.origin == store.identity), None)
    index = earlier.index if earlier else {}
    return earlier, {each for each, saved in index.items() if listing.get(each) == saved.version}


def _count_reusable(
    listed: list[tuple[Source, Listing]], previous: Archive | None, pool: Pool
) -> int:
    if previous and not {s.origin for s in previous.sections} & {s.identity for s, _ in listed}:
        pool.observer.note("The --since archive is of another store, so everything is read anew.")
    return sum(len(_unchanged(store, listing, previous)[1]) for store, listing in listed)


def _write(
    writer: ArchiveWriter, store: Source, listing: Listing, previous: Archive | None, pool: Pool
) -> _Saved:
    """Write one store. A record that is deleted before it can be read is left out."""
    writer.begin_store(
        store.format,
        identity=store.identity,
        profile=store.profile,
        layout=store.layout(),
        left_out=store.left_out,
    )
    saved = {}
    with closing(_records(store, listing, previous, pool)) as records:
        for record in pool.watch(records, len(listing)):
            if store.traits.assigns_ids:  # so that the next --since compares like with like
                record.version = listing[record.id]
            writer.add(record)
            listed = listing[record.id]  # where they are equal, sharing it saves memory
            saved[record.id] = listed if listed == record.version else record.version
    return _Saved(listing, saved)


def _records(
    store: Source, listing: Listing, previous: Archive | None, pool: Pool
) -> Generator[Record, None, None]:
    """In the listing's order, from the earlier archive where it has them."""
    earlier, unchanged = _unchanged(store, listing, previous)
    to_read = (each for each in listing if each not in unchanged)
    with closing(pool.read_each(store, to_read)) as fresh:
        for each in listing:
            if record := earlier.read(each) if earlier and each in unchanged else next(fresh)[1]:
                yield record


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
