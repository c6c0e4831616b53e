"""Keeps a migration from writing a memory that was erased from its target."""

from collections.abc import Sequence

from memadmin.jobs.store.erased_records import ErasedRecords
from memadmin.kinds.store import Listed
from memadmin.transfer.filtered.rules import ErasedPart
from memadmin.transfer.plan.model import Item
from memadmin.transfer.ports import Ports


class ErasedMemories(ErasedRecords):
    """The erased memories still count as part of the legacy profile, so that it can be retired."""

    whole_listing: Sequence[Listed] = ()  # the latest

    def among(self, listing: Sequence[Listed]) -> ErasedPart:
        self.whole_listing = listing
        return super().among(listing)

    def add_to_the_job(self, ports: Ports) -> None:
        """Record them as the source's items, which a retirement then sees to have no copy."""
        items = {each.id: each for each in ports.job.items()}
        missing = {each.id: each.version for each in self.whole_listing if each.id not in items}
        for record in ports.pool.read(self._source, missing):
            fingerprint = ports.job.fingerprint(self._source.content_hash(record))
            items[record.id] = Item(record.id, missing[record.id], fingerprint)
        ports.job.replace_items(items)
