"""Finds the name under which `--on-conflict both` keeps the source's version in the target."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from memadmin.transfer.by_origin import conflicts
from memadmin.transfer.by_origin.conflicts import Now
from memadmin.transfer.by_origin.copies import CopyChooser, Writing
from memadmin.transfer.by_origin.holdings import CopiesNow, Holdings
from memadmin.transfer.by_origin.model import OtherVersions, SourceMemory, SourceView
from memadmin.transfer.plan.agreement import Agreement
from memadmin.transfer.plan.model import Link


class Renamed(NamedTuple):
    """A version under a free name, and how to write it there."""

    memory: SourceMemory
    writing: Writing


class OtherNames:
    def __init__(
        self,
        journal: Mapping[str, Agreement],
        source: SourceView,
        holdings: Holdings,
        copies: CopyChooser,
        versions: OtherVersions,
    ) -> None:
        self._journal = journal
        self._source = source
        self._holdings = holdings
        self._copies = copies
        self._versions = versions

    def for_all(self, versions: Iterable[SourceMemory]) -> list[Renamed] | None:
        """Return those that the target does not keep yet, or None if one can get no name."""
        found = [self._for_one(each) for each in versions]
        if "no name is free" in found:
            return None
        return [each for each in found if isinstance(each, Renamed)]

    def _for_one(
        self, version: SourceMemory
    ) -> Renamed | Literal["kept already", "no name is free"]:
        """A name is passed over if what an earlier conflict kept there was edited or deleted."""
        for renamed in self._versions.renamed(version):
            agreed = self._journal.get(renamed.origin)
            if (writing := self._copies.writing(renamed, CopiesNow())) is None:
                continue
            if kept := self._records_named_as(renamed, agreed):
                if self._is_to_stay(renamed.origin) and self._versions.is_in(kept, renamed):
                    return "kept already"
            elif not (agreed or writing.strangers or renamed.origin in self._source.read):
                return Renamed(renamed, writing)
        return "no name is free"

    def _records_named_as(self, renamed: SourceMemory, agreed: Agreement | None) -> list[Link]:
        intact, edited, _ = self._holdings.copies_now(agreed) if agreed else CopiesNow()
        if intact or edited:
            return [*intact, *edited]
        links, records_of = self._holdings.links, self._holdings.records_of
        for way in renamed.ways:
            if self._holdings.has_all(way):
                return [records_of(copy)[0] for copy in way]
        return [links[copy.id] for copy in renamed.ways[0] if copy.id in links]

    def _is_to_stay(self, origin: str) -> bool:
        """Whether the source has done nothing that would change this memory in the target."""
        agreed, memory = self._journal.get(origin), self._source.read.get(origin)
        if agreed is None or origin in self._source.unchanged:
            return True
        change = conflicts.change_of(agreed.source, memory.now() if memory else Now())
        return change in ("same", "absent")
