"""Writes one archive: stream the records to a draft, list again, and only then name the file."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from memadmin.archive import folder, names, unparsed
from memadmin.archive.drafts import Draft, FileDraft, PipeDraft
from memadmin.archive.packing import Packing
from memadmin.archive.reader import Archive, Section
from memadmin.archive.sizes import Size, Sizes
from memadmin.archive.writer import ArchiveWriter, Header
from memadmin.base.errors import BadArchive, Refused
from memadmin.base.words import count
from memadmin.jobs.backup.earlier import Previous
from memadmin.jobs.backup.listing import Inventory, Versions, hash_of, is_current
from memadmin.model.memory import LeftOut
from memadmin.model.record import Record
from memadmin.transfer.workers import Pool

CATCH_UPS = 3


@dataclass(frozen=True)
class Output:
    path: Path  # or `names.PIPE`
    packing: Packing
    header: Header
    series: str | None = None  # if set, a later backup of the same store finds this one's draft
    is_measured: bool = False  # whether to work out `Written.sizes`, which takes time


@dataclass(frozen=True)
class Written:
    stores: Mapping[str, int]  # the number of records, by identity
    stable: bool
    left_out: Sequence[LeftOut]
    links_left_out: Sequence[str]
    reused: int  # records taken from the previous archive
    resumed: int = 0  # and from the drafts of runs that did not finish
    sizes: Sizes | None = None  # None too if it repeats the previous archive

    @property
    def count(self) -> int:
        return sum(self.stores.values())


def copy_if_unchanged(
    listings: list[Inventory], previous: Previous, output: Output
) -> Written | None:
    """If the stores list exactly what they did for the previous archive, repeat its lines."""
    listing_hash = previous.lines.header.listing
    if not (listing_hash and previous.ending.stable and listing_hash == hash_of(listings)):
        return None
    draft = _new_draft(output)
    try:
        writer = ArchiveWriter(draft.write, output.header._replace(listing=listing_hash))
        writer.count = unparsed.check(previous.lines, copy_to=writer.add_line).records
        writer.end(stable=True)
        draft.finish()
        _publish(draft, output.path)
    finally:
        draft.discard()
    counts = {each.origin: len(each.versions) for each in listings}
    return Written(counts, True, _left_out(listings), _links_left_out(listings), writer.count)


class BackupWriter:
    """Reads what is missing, and writes the archive.

    Only a remote store's records are taken from earlier files one by one, and only its drafts are
    kept after a failure. Reading a local store is as quick as reading an archive.
    """

    def __init__(
        self, output: Output, previous: Archive | None, old_drafts: list[Archive], pool: Pool
    ) -> None:
        self._output = output
        self._previous = [previous] if previous else []
        self._drafts = list(old_drafts)  # this run adds its own when it catches up
        self._pool = pool
        self._saved: dict[str, Versions] = {}  # what the latest draft holds, by store
        self._sizes: dict[str | None, Size] = {}  # the same, by profile

    def run(self, listings: list[Inventory], list_again: Callable[[], list[Inventory]]) -> Written:
        """Write the archive. If the store changes meanwhile, write it again from a new listing."""
        reused = _count_in_archives(listings, self._previous)
        resumed = _count_in_archives(listings, self._previous + self._drafts) - reused
        if resumed:
            self._pool.observer.note(f"Resuming with {count(resumed, 'record')} already read.")
        with ExitStack() as cleanup:
            drafts: list[Draft] = []
            try:
                for catch_ups_left in reversed(range(CATCH_UPS + 1)):
                    self._saved, self._sizes = {}, {}
                    drafts.append(draft := _new_draft(self._output))
                    writer = self._write(listings, draft)
                    written_from, later = listings, list_again()
                    caught_up = is_current(listings, self._saved, later, self._pool)
                    stable = caught_up and all(each.store.stable for each in later)
                    writer.end(stable=stable)
                    draft.finish()
                    if caught_up or not catch_ups_left:
                        break
                    self._pool.observer.note("The store changed during the backup. Catching up.")
                    listings = later
                    if any(each.store.traits.remote for each in listings):
                        self._drafts.append(cleanup.enter_context(closing(draft.read_back())))
                    else:
                        drafts.pop().discard()
                _publish(draft, self._output.path)
            except BaseException as failure:
                is_taken = isinstance(failure, Refused) and failure.code == "file-exists"
                if drafts and not is_taken and self._can_resume(listings):
                    self._set_aside(drafts, listings)
                    drafts.clear()
                raise
            finally:
                cleanup.close()
                for draft in drafts:
                    draft.discard()
        counts = {origin: len(versions) for origin, versions in self._saved.items()}
        left_out, links = _left_out(written_from), _links_left_out(written_from)
        sizes = self._sizes if self._output.is_measured else None
        return Written(counts, stable, left_out, links, reused, resumed, sizes)

    def _write(self, listings: list[Inventory], draft: Draft) -> ArchiveWriter:
        """Write all but the closing line. A record that has been deleted is left out."""
        writer = ArchiveWriter(draft.write, self._output.header._replace(listing=hash_of(listings)))
        for listing in listings:
            store, saved = listing.store, self._saved.setdefault(listing.origin, {})
            is_remote, site = store.traits.remote, store.site
            size = self._sizes.setdefault(store.profile, Size())
            writer.begin_store(
                store.format,
                identity=listing.origin,
                profile=store.profile,
                layout=listing.overview.layout,
                left_out=listing.overview.left_out,
            )
            with closing(self._records(listing)) as records:
                for record in self._pool.watch(records, len(listing.versions)):
                    listed = listing.versions[record.id]
                    # The next backup compares a remote record's version with a listing's. Where
                    # the two are equal anyway, sharing one string saves memory.
                    if is_remote or record.version == listed:
                        record.version = listed
                    writer.add(record)
                    saved[record.id] = record.version
                    if self._output.is_measured:
                        size.add(record, site)
                    if is_remote:
                        draft.flush()
        return writer

    def _records(self, listing: Inventory) -> Generator[Record, None, None]:
        """Yield the records in the listing's order. Take each from an earlier file if possible."""
        held = _find_in_archives(listing, self._previous + self._drafts)
        to_read = (each for each in listing.versions if each not in held)
        with closing(self._pool.read_each(listing.store, to_read)) as fresh:
            for each in listing.versions:
                if record := held[each].read(each) if each in held else next(fresh)[1]:
                    yield record

    def _can_resume(self, listings: list[Inventory]) -> bool:
        return bool(self._output.series) and any(each.store.traits.remote for each in listings)

    def _set_aside(self, drafts: list[Draft], listings: list[Inventory]) -> None:
        """Keep the latest draft. Remove older ones that add nothing, or they would pile up."""
        if not any(self._saved.values()):
            drafts[-1].discard()
            return
        drafts[-1].set_aside()
        self._pool.observer.note(
            f"What was read is kept in a hidden draft in {self._output.path.parent}. "
            "The next backup of this store into that folder continues from there."
        )
        # On a full disk the draft holds less than was written to it, so ask the file itself.
        with suppress(BadArchive, OSError), closing(drafts[-1].read_back()) as latest:
            kept = [_find_in_archives(each, [latest]).keys() for each in listings]
            for old in self._drafts:
                pairs = zip(listings, kept, strict=True)
                if old.path != latest.path and all(
                    _find_in_archives(listing, [old]).keys() <= ids for listing, ids in pairs
                ):
                    old.close()
                    folder.remove(old.path)


def name_is_taken(path: Path) -> Refused:
    return Refused(
        f"{path} already exists, and a backup never overwrites; nothing was written",
        code="file-exists",
        hint="Choose a new name, or give a folder and let memadmin choose.",
    )


def _find_in_archives(listing: Inventory, archives: list[Archive]) -> dict[str, Section]:
    """Return where to find each listed record that these archives hold in its listed version."""
    return {
        record_id: section
        for archive in (archives if listing.store.traits.remote else [])
        for section in archive.sections
        if section.origin == listing.origin
        for record_id, indexed in section.index.items()
        if listing.versions.get(record_id) == indexed.version
    }


def _count_in_archives(listings: list[Inventory], archives: list[Archive]) -> int:
    return sum(len(_find_in_archives(each, archives)) for each in listings)


def _left_out(listings: list[Inventory]) -> list[LeftOut]:
    return [omission for each in listings for omission in each.overview.left_out]


def _links_left_out(listings: list[Inventory]) -> list[str]:
    return [name for each in listings for name in each.overview.links_left_out]


def _new_draft(output: Output) -> Draft:
    if output.path == names.PIPE:
        return PipeDraft(output.packing)
    return FileDraft(output.path, output.packing, purpose=output.series or "backup")


def _publish(draft: Draft, path: Path) -> None:
    try:
        draft.publish()
    except FileExistsError:
        raise name_is_taken(path) from None
