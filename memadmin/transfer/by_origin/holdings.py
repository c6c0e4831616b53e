"""Says what has become of a memory's copies in the target."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from memadmin.transfer.plan.agreement import Agreement, Held
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.successors import Successors
from memadmin.transfer.plan.target_state import TargetState


class CopiesNow(NamedTuple):
    """What has become of one memory's copies."""

    intact: Sequence[Link] = ()  # copies that are as they were synced
    edited: Sequence[Link] = ()  # the memory's other versions, such as in a copy's place
    deleted: bool = False  # whether the target's owner has deleted a copy, or superseded it


class Holdings:
    def __init__(self, target: TargetState, journal: Mapping[str, Agreement]) -> None:
        self._target = target
        self.links = {each: link for each, link in target.links.items() if link.status != "gone"}
        self._journal = journal
        self.vacant: Set[str] = frozenset()  # ids of the records known to be empty
        self.elsewhere: Mapping[str, Sequence[Link]] = {}  # unknown records, by their origin
        self._by_fingerprint: dict[bytes, list[Link]] = {}
        for link in self.links.values() if target.traits.assigns_ids else ():
            self._by_fingerprint.setdefault(link.fingerprint, []).append(link)

    @cached_property
    def known(self) -> set[bytes]:
        """The fingerprints of the records that belong to a source memory."""
        return {copy.fingerprint for each in self._journal.values() for copy in each.copies}

    def records_of(self, copy: Held) -> Sequence[Link]:
        """Return the records that are this copy. A target that assigns ids can have several."""
        if self._target.traits.assigns_ids:
            return self._by_fingerprint.get(copy.fingerprint, ())
        link = self.links.get(copy.id)
        return (link,) if link and link.fingerprint == copy.fingerprint else ()

    def has_all(self, copies: Iterable[Held]) -> bool:
        return all(map(self.has, copies))

    def has(self, copy: Held) -> bool:
        if not self._target.traits.assigns_ids:  # this runs for every record, so it is direct
            link = self.links.get(copy.id)
            return link is not None and link.fingerprint == copy.fingerprint
        return any(not self._was_superseded_by_owner(link) for link in self.records_of(copy))

    def count_as_known(self, copies: Iterable[Held]) -> None:
        self.known.update(copy.fingerprint for copy in copies)

    def unknown(self) -> list[Link]:
        """Return the listed records that the journal does not give to any source memory."""
        return [
            link
            for link in self.links.values()
            if link.fingerprint not in self.known and link.status == "active"
        ]

    def copies_now(self, agreed: Agreement) -> CopiesNow:
        target = agreed.target
        if target.is_shared and target.standing != "absent":
            return CopiesNow()  # only a run that reads the target as its source can tell
        intact = {link.target_id: link for copy in agreed.copies for link in self.records_of(copy)}
        if target.standing != "absent" and self.has_all(target.records):
            return CopiesNow(list(intact.values()))
        edited = [
            link
            for copy in (() if target.is_shared else target.records)
            if (link := self.links.get(copy.id)) and link.fingerprint not in self.known
            if copy.id not in self.vacant
        ]
        # Where a record cannot be edited, another machine's edit is a new record with that origin.
        moved = self.elsewhere.get(target.origin) or self.elsewhere.get(agreed.source.origin, ())
        return CopiesNow(list(intact.values()), edited or moved, deleted=True)

    def has_some_version(self, agreed: Agreement) -> bool:
        if any(e.id in self.links and e.id not in self.vacant for e in agreed.target.records):
            return True  # even if both sides have made the same edit
        if agreed.target.is_shared:
            return False
        intact, edited, _ = self.copies_now(agreed)
        return bool(intact or edited)

    def has_gone_back(self, agreed: Agreement) -> bool:
        """Whether the target has a version again that was replaced, and that is no mere edit."""
        if self._target.traits.logs_versions or agreed.entries is not None:
            return False
        replaced = agreed.target.replaced
        earlier = (Held(copy.id, each) for copy in agreed.copies for each in replaced)
        return bool(replaced) and not self.has_all(agreed.copies) and any(map(self.has, earlier))

    def _was_superseded_by_owner(self, link: Link) -> bool:
        if link.status != "hidden":
            return link.status == "replaced"
        successors = list(self._successors.known(link))
        return bool(successors) and all(
            each.role == "found" and each.fingerprint not in self.known for each in successors
        )

    @cached_property
    def _successors(self) -> Successors:
        return Successors(self._target.history, {}, set())
