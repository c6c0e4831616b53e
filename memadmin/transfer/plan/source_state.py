"""What one run knows about the source."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from memadmin.base.javascript import stringify
from memadmin.model.overview import Overview
from memadmin.model.traits import Traits
from memadmin.transfer.plan.model import Changes, Item, Note


@dataclass
class SourceState:
    identity: str
    traits: Traits
    records: dict[str, Item] = field(default_factory=dict)  # as the source lists them
    # What there is to copy, in the order of writing. Unless the records have to be converted,
    # this is the very same dictionary as `records`.
    items: dict[str, Item] = field(default_factory=dict)
    # The records that a selection, the rule for tool files or --secrets held back, by id.
    held_back: dict[str, Item] = field(default_factory=dict)
    # Those of them that were found to hold a secret or a privacy marker only when they were read.
    withheld: dict[str, Item] = field(default_factory=dict)
    overview: Overview = field(default_factory=Overview)  # of the latest listing
    is_filtered: bool = False
    has_selection: bool = False
    redacted_forms: Set[bytes] = frozenset()  # for an undo: fingerprints after redaction
    has_layout: bool = False
    found_memory_in_target: bool = False  # see `events.SourceConverted`
    notes: Sequence[Note] = ()
    unreadable: set[str] = field(default_factory=set)  # items that changed after the listing
    changes: Changes = field(default_factory=Changes)
    same_as_journal: bool = False  # whether the journal has these items, apart from `unsaved`
    unsaved: list[Item] = field(default_factory=list)  # not in the journal yet

    @property
    def is_empty(self) -> bool:
        return not (self.items or self.has_layout or self.found_memory_in_target or self.withheld)

    def fingerprints(self) -> set[bytes]:
        """The fingerprints of the items that have been read, in this run or an earlier one."""
        return {item.fingerprint for item in self.items.values() if item.fingerprint}

    def unread(self) -> list[str]:
        return [item.id for item in self.items.values() if item.fingerprint is None]

    def withhold(self, item_id: str, note: Note) -> None:
        # With no fingerprint, the journal does not save the item, whose name may hold the secret.
        item = self.items.pop(item_id)._replace(fingerprint=None)
        self.withheld[item_id] = self.held_back[item_id] = item
        self.notes = [*self.notes, note]
        self.is_filtered, self.same_as_journal = True, False

    def learn_fingerprint(self, item_id: str, fingerprint: bytes) -> None:
        item = self.items[item_id] = Item(item_id, self.items[item_id].version, fingerprint)
        self.unsaved.append(item)


def listing_digest(items: Iterable[tuple[str, str, bytes | None]]) -> bytes:
    """Return a hash that changes whenever the listing does. Journals store it, so keep it exact."""
    running = hashlib.sha256()
    for item_id, version, _ in items:
        running.update(stringify([item_id, version]))
    return running.digest()


def compare(before: Mapping[str, object], after: Mapping[str, object]) -> Changes:
    """Compare two mappings from ids to versions, or from ids to fingerprints."""
    return Changes(
        added=tuple(each for each in after if each not in before),
        removed=tuple(each for each in before if each not in after),
        changed=tuple(each for each in after if each in before and after[each] != before[each]),
    )
