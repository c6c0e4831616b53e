"""What a backup's stores held when they were listed, and whether they hold it still."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from memadmin.base.javascript import stringify
from memadmin.kinds.store import ListOptions, Source
from memadmin.model.overview import Overview
from memadmin.transfer.workers import Pool, batches

Versions = dict[str, str]  # by id


@dataclass(frozen=True)
class Inventory:
    store: Source
    versions: Versions
    # Whether any version is a hash of the content. Such a hash may leave out a field, such as a
    # time, so it cannot show that an earlier archive is still exact.
    hashes_content: bool
    overview: Overview

    @property
    def origin(self) -> str:
        """The identity to archive it under. A copy of an archive keeps the original's."""
        return self.store.origin


def list_stores(stores: list[Source], pool: Pool, *, follows_links: bool) -> list[Inventory]:
    def list_one(store: Source) -> Inventory:
        versions, hashes_content = {}, False
        listing = store.list(ListOptions(holds_snapshot=True, follows_links=follows_links))
        for record_id, version, content_hash, _ in listing:
            versions[record_id] = version
            hashes_content = hashes_content or content_hash is not None
        return Inventory(store, versions, hashes_content, listing.overview)

    return list(pool.map(list_one, stores, parallel=all(store.traits.parallel for store in stores)))


def hash_of(listings: Sequence[Inventory]) -> str | None:
    """Return a hash that changes whenever an archive of these stores would, or None if unsure."""
    if any(each.hashes_content or not each.overview.is_settled for each in listings):
        return None
    running = hashlib.sha256()
    for each in listings:
        running.update(stringify([each.origin, each.overview.layout, each.overview.left_out]))
        for batch in batches(each.versions.items(), 2000):
            running.update(stringify(batch))
    return f"sha256:{running.hexdigest()}"


def is_current(
    before: Sequence[Inventory], saved: Mapping[str, Versions], now: Sequence[Inventory], pool: Pool
) -> bool:
    """Whether the records that were saved from one listing are exactly those of a later one."""
    earlier = {each.origin: each.versions for each in before}
    return earlier.keys() == {each.origin for each in now} and all(
        _store_is_current(earlier[each.origin], saved[each.origin], each, pool) for each in now
    )


def _store_is_current(listed: Versions, saved: Versions, now: Inventory, pool: Pool) -> bool:
    if not now.overview.is_settled or saved.keys() != now.versions.keys():
        return False
    in_doubt = [each for each, version in now.versions.items() if version != listed[each]]
    if now.store.traits.remote:
        return not in_doubt
    # A file's version in a listing also changes when it is only touched, so compare its content.
    with closing(pool.read_each(now.store, in_doubt)) as records:
        return all(record and record.version == saved[each] for each, record in records)
