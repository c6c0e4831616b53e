"""Sees the target's records as a run in the other direction does: without what was erased.

Otherwise the two directions disagree about what the target holds.
"""

from collections.abc import Iterable
from functools import cached_property

from memadmin.kinds.store import Listed
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.filtered.rules import ErasedPart
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.model import Link
from memadmin.transfer.ports import Ports


class ErasedInTarget:
    """It reads nothing until it is asked, and nothing at all if there was never an erasure."""

    def __init__(self, ports: Ports, holdings: Holdings) -> None:
        self._ports = ports
        self._holdings = holdings

    def leaves_out(self, links: Iterable[Link]) -> bool:
        return any(link.target_id in self._part.ids for link in links)

    def fingerprints(self, links: Iterable[Link]) -> frozenset[bytes]:
        return frozenset(map(self._fingerprint, links))

    def _fingerprint(self, link: Link) -> bytes:
        record = self._part.trimmed.get(link.target_id)
        if record is None or record.id in self._part.doubtful:  # it may be another person's entry
            return link.fingerprint
        content_hash = self._ports.target.format.content_hash(record.id, record.fields)
        return self._ports.job.fingerprint(content_hash)

    @cached_property
    def _part(self) -> ErasedPart:
        source = self._ports.source
        erasures = source.rules.erasures if isinstance(source, FilteredSource) else None
        if not (erasures and erasures.are_any):
            return ErasedPart()
        has_paths = self._ports.target.format.ids_are_paths
        listing = [
            Listed(link.target_id, link.version or link.fingerprint.hex())
            for link in self._holdings.links.values()
            if link.status == "active" and not (has_paths and is_tool_file(link.target_id))
        ]
        return erasures.of_the_way_back().among(listing)
