"""`store backup`: decide where the archive goes and what can be reused, then have it written."""

import errno
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from memadmin.archive import folder, locks, names
from memadmin.archive.packing import Packing
from memadmin.archive.reader import Archive
from memadmin.archive.sizes import LARGE_FALL, Fall, Size, falls, sizes_of
from memadmin.archive.writer import Header
from memadmin.base import times
from memadmin.base.allow import Allow
from memadmin.base.errors import BadArchive, Refused
from memadmin.jobs.backup import earlier
from memadmin.jobs.backup.destination import check_safety_backup, lock_folder, require_outside
from memadmin.jobs.backup.earlier import Previous
from memadmin.jobs.backup.listing import Inventory, list_stores
from memadmin.jobs.backup.request import BackupRequest
from memadmin.jobs.backup.seal_checks import (
    check_sealed_name,
    check_sealing_matches,
    sealed_like_its_origins,
)
from memadmin.jobs.backup.writing import (
    BackupWriter,
    Output,
    Written,
    copy_if_unchanged,
)
from memadmin.jobs.owners import parts_of_user
from memadmin.jobs.session import Session
from memadmin.kinds.store import Source
from memadmin.model.owner import only_user, only_user_in
from memadmin.transfer.plan.refusals import empty_source
from memadmin.transfer.workers import Pool

# A clock that is behind the newest archive by up to this much is taken to have stepped back.
# If it is further behind, either of the two may be wrong.
LONGEST_CLOCK_STEP = timedelta(days=1)


@dataclass(frozen=True)
class Backup:
    path: Path
    created_at: str
    packing: Packing
    written: Written
    previous: Path | None  # the earlier archive of this store that was used
    previous_count: int | None
    falls: Sequence[Fall]  # those over --max-shrink, or without it a large fall in the records
    store_names: Mapping[str, str]  # by identity, for the stores of a machine or a hub


def back_up(request: BackupRequest, session: Session) -> Backup:
    at_the_address = session.opener.usable_sources(request.store, profile=request.profile)

    def sources() -> list[Source]:
        is_one = Allow.MIXED_OWNERS not in request.allowed
        return parts_of_user(at_the_address(), request.user_id, session, must_be_one_person=is_one)

    stores = [] if request.store.is_namespace and not request.profile else sources()
    source = _identity(request, stores, session)
    series = names.series_of(source)
    named = sources() if request.store.holds_any_kind else []
    if request.store.holds_any_kind and not named:
        raise Refused(
            f"{request.store} has no stores",
            code="empty-source",
            hint="Check the address, and that you run this as the user whose memory it is.",
        )
    require_outside(named or stores, request.destination)
    since = _find_since(request, series, session)
    if since and request.max_shrink is not None:
        _require_same_people(since, source)
    request = sealed_like_its_origins(request, since, session)
    if not request.is_folder:
        check_sealed_name(request.destination, sealed=bool(request.packing.passphrase))
    with ExitStack() as held:
        place = lock_folder(request, series, held)
        archives = earlier.archives_of(series, place) if place and request.is_folder else []
        check_sealing_matches(request, [path for _, path in archives], session)
        # This checks the passphrase, so it is done even with --since.
        newest = _newest_in_folder(request, [path for _, path in archives], session)
        previous = since if request.since else newest

        if request.store.is_archive:
            made = session.opener.archives[0].time
        else:
            made = _date_after(archives[0][0].time if archives else None, session)
        output = Output(
            _path_for(request, names.Dated(series, made)),
            request.packing,
            Header(times.iso(made), source),
            series if place else None,
            is_measured=request.max_shrink is not None and previous is not None,
        )
        drafts = earlier.drafts_of(series, place) if place else []
        try:
            list_now = _lister(sources, session.pool, follows_links=request.follow_links)
            written, previous = _write(list_now, output, previous, drafts, session)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EFBIG) and not error.filename:
                is_pipe = output.path == names.PIPE
                error.filename = f"stdout or {tempfile.gettempdir()}" if is_pipe else output.path
            raise
        for draft in drafts:
            folder.remove(draft)
    session.opener.keep_names()
    return Backup(
        output.path,
        output.header.created_at,
        request.packing,
        written,
        previous.lines.path if previous else None,
        previous.ending.records if previous else None,
        _falls_since(previous, written, request.max_shrink) if previous else (),
        {each.identity: str(each.profile) for each in named},
    )


def write_archive(
    sources: Callable[[], list[Source]],
    path: Path,
    previous: Archive | None,
    passphrase: str | None,
    pool: Pool,
) -> Written:
    """Write an archive as one step of another job. If that fails, it leaves no draft."""
    check_safety_backup(path, sealed=bool(passphrase))
    require_outside(stores := sources(), path)
    listings = list_stores(stores, pool, follows_links=False)
    _refuse_if_empty(listings)
    packing = Packing(passphrase, names.says_compressed(path.name))
    output = Output(path, packing, Header(times.iso(times.now())))
    with locks.adding(path.parent):
        return BackupWriter(output, previous, [], pool).run(listings, _lister(sources, pool))


def _lister(
    sources: Callable[[], list[Source]], pool: Pool, *, follows_links: bool = False
) -> Callable[[], list[Inventory]]:
    return lambda: list_stores(sources(), pool, follows_links=follows_links)


def _falls_since(previous: Previous, written: Written, max_shrink: float | None) -> list[Fall]:
    """Without --max-shrink only the records are counted, since that needs no parsing."""
    if max_shrink is None:
        before, after = Size(previous.ending.records), Size(written.count)
        return falls({None: before}, {None: after}, over=LARGE_FALL)
    if written.sizes is None:
        return []
    return falls(sizes_of(previous.parse()), written.sizes, over=max_shrink)


def _write(
    list_now: Callable[[], list[Inventory]],
    output: Output,
    previous: Previous | None,
    drafts: list[Path],
    session: Session,
) -> tuple[Written, Previous | None]:
    """Return what was written, and the previous archive if it was usable."""
    listings = list_now()
    _refuse_if_empty(listings)
    is_remote = any(each.store.traits.remote for each in listings)
    if not is_remote:  # a local backup never resumes, and may need the drafts' disk space
        for draft in drafts:
            folder.remove(draft)
    if previous and (copied := copy_if_unchanged(listings, previous, output)):
        return copied, previous
    parsed = None
    if previous and (is_remote or previous.lines.header.source != output.header.source):
        parsed = _parse_if_usable(previous, listings, session)
        previous = previous if parsed else None
    passphrase = output.packing.passphrase
    resumable = list(earlier.open_drafts(drafts, passphrase, session)) if is_remote else []
    return BackupWriter(output, parsed, resumable, session.pool).run(listings, list_now), previous


def _parse_if_usable(
    previous: Previous, listings: list[Inventory], session: Session
) -> Archive | None:
    try:
        parsed = previous.parse()
    except BadArchive as error:
        session.warn(f"{error.message}. The whole store is read instead.")
        return None
    if {section.origin for section in parsed.sections} & {each.origin for each in listings}:
        return parsed
    session.warn("the --since archive is of another store, so the whole store is read.")
    return None


def _identity(request: BackupRequest, stores: list[Source], session: Session) -> str:
    """Return what the archive will be of. With no stores, that is a whole namespace."""
    archive = session.opener.archives[0] if request.store.is_archive else None
    if not stores:
        whole = session.opener.group(request.store).identity
    elif archive and (len(stores) == len(archive.sections) or not request.profile):
        whole = archive.source
    else:
        return stores[0].origin
    return only_user(whole, request.user_id) if request.user_id else whole


def _require_same_people(since: Previous, source: str) -> None:
    """--max-shrink must not compare one person's memories with everyone's, or with another's."""
    earlier = since.lines.header.source or "the whole store"
    if only_user_in(earlier) != only_user_in(source):
        raise Refused(
            f"--max-shrink cannot compare {source} with {since.lines.path}, which is of {earlier}; "
            "nothing was written",
            code="not-the-whole-store",
            hint="Give --since an archive that was made with the same --user-id.",
        )


def _find_since(request: BackupRequest, series: str, session: Session) -> Previous | None:
    since = request.since
    if since is None:
        return None
    if since == names.PIPE or not since.is_dir():
        return earlier.named_previous(since, session)
    there = [path for _, path in earlier.archives_of(series, since)]
    passphrase = request.packing.passphrase
    if not (passphrase or request.allow_mixed) and any(map(folder.is_sealed, there[:1])):
        passphrase = session.opener.passphrase()
    found = earlier.newest_sound(there, passphrase, session, allow_mixed=True)
    if not found:
        session.warn(f"{since} has no usable archive, so the whole store is read.")
    return found


def _newest_in_folder(
    request: BackupRequest, archives: list[Path], session: Session
) -> Previous | None:
    if not request.is_folder:
        return None
    passphrase = request.packing.passphrase
    if passphrase and not (request.allow_mixed or any(map(folder.is_sealed, archives))):
        earlier.warn_of_other_passphrase(request.destination, passphrase, session)
    return earlier.newest_sound(archives, passphrase, session, allow_mixed=request.allow_mixed)


def _date_after(newest: datetime | None, session: Session) -> datetime:
    """Return the date for a new archive. It must sort after the last, or pruning could drop it."""
    now = times.now()
    earliest = newest + timedelta(milliseconds=1) if newest else now
    if earliest <= now:
        return now
    behind = f"the clock is {times.roughly((earliest - now).total_seconds())} behind the date of"
    if earliest - now > LONGEST_CLOCK_STEP:
        session.warn(
            f"{behind} this store's newest archive, so a restore from the folder will take that "
            "one and not this. Set the clock right, or move that archive out of the folder."
        )
        return now
    if earliest - now > timedelta(seconds=1):
        session.warn(f"{behind} this store's newest archive. This one is dated just after that.")
    return earliest


def _path_for(request: BackupRequest, dated: names.Dated) -> Path:
    if not request.is_folder:
        return request.destination
    sealed, compressed = bool(request.packing.passphrase), request.packing.compressed
    return request.destination / names.archive_name(dated, sealed=sealed, compressed=compressed)


def _refuse_if_empty(listings: list[Inventory]) -> None:
    if not listings:
        raise Refused("the namespace has no profiles", code="empty-source", hint="Check its name.")
    if not any(each.versions or each.overview.layout for each in listings):
        first = listings[0]
        empty = empty_source(first.store.identity, first.store.traits)
        if first.overview.links_left_out:
            empty.hint = "It holds only symbolic links. To back up their files, add --follow-links."
        raise empty
