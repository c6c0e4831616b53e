"""Decides what each source record becomes in a target of its own kind.

A record is copied as it is, unless the target uses its name for something else. Then each of its
memories is kept as an *other version*, so that nothing is overwritten and no text is lost.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from typing import NamedTuple

from memadmin.model import old_copies
from memadmin.model.format import Format, Site
from memadmin.model.memory import Memory, Unfit, has_privacy_marker
from memadmin.model.other_versions import PLACE_TAKEN, is_other_version, place_other_version
from memadmin.model.record import Record
from memadmin.model.spellings import Spellings
from memadmin.model.tool_files import is_tool_file
from memadmin.model.traits import Traits
from memadmin.transfer.plan.model import Item, Note, PlaceTaken
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.source.target_memories import TargetMemories


class ToWrite(NamedTuple):
    source_id: str
    record: Record


class AlreadyThere(NamedTuple):
    """A memory that the target has under another name."""

    source_id: str
    target_id: str


Converted = ToWrite | AlreadyThere | Note


def is_needed(format: Format, traits: Traits, policy: CopyPolicy, *, target_exists: bool) -> bool:
    """Whether any record could need converting. If none can, the source is read only once."""
    if policy.private == "skip":
        return True
    if traits.assigns_ids:  # then no name can be taken
        return False
    leaves_expired_behind = format.has_expiry and not (policy.include_expired or policy.restoring)
    return target_exists or leaves_expired_behind


class Converter:
    def __init__(
        self,
        site: Site,
        policy: CopyPolicy,
        *,
        source_ids: Set[str],
        in_target: Mapping[str, bytes],
        now: datetime,
    ) -> None:
        """`in_target` gives the fingerprint of each record that the target had, by its id."""
        self.in_target = in_target
        self.target: TargetMemories | None = None  # see `needs_target_memories`
        self.found_memory_in_target = False  # whether one was left out because it is there
        self._format = format = site.format
        self._site = site
        self._policy = policy
        self._now = now
        self._only_in_target = {self._stem(each) for each in in_target if each not in source_ids}
        if policy.exact:  # those records are deleted first
            self._only_in_target.clear()
        self._spellings = Spellings(
            ours=source_ids, theirs=in_target if format.ids_are_paths else ()
        )
        self._displaced: set[str] = set()  # records whose name is in use in the target

    def is_unchanged_in_target(self, item: Item) -> bool:
        """Whether the target has this very record, so that there is no need to read it."""
        return item.fingerprint is not None and self.in_target.get(item.id) == item.fingerprint

    def needs_target_memories(self, record: Record, fingerprint: bytes) -> bool:
        """Whether `read_target` must be called first, with all of the target's records."""
        return self.target is None and (
            self._is_there_in_another_spelling(record)
            or self._place_is_taken(record, fingerprint)
            or self._may_be_coming_back(record)
        )

    def read_target(self, records: Iterable[Record]) -> None:
        self.target = TargetMemories(self._site, records, now=self._now)

    def decide(self, record: Record, fingerprint: bytes) -> list[Converted]:
        """Convert a record for the first time. Records must come in the source's order."""
        if self._place_is_taken(record, fingerprint) or self._is_coming_back(record):
            self._displaced.add(record.id)
        return list(self.convert(record))

    def convert(self, record: Record) -> Iterator[Converted]:
        """Convert a record as `decide` did."""
        if record.id in self._displaced:
            yield from self._as_other_versions(record)
        elif self._stays_behind_as_expired(record):
            yield Note("expired", self._site.name_of(record), "it has expired")
        else:
            yield ToWrite(record.id, self._respelled(record))

    def _stays_behind_as_expired(self, record: Record) -> bool:
        if self._policy.include_expired or self._policy.restoring or record.id in self.in_target:
            return False
        memories = self._site.memories(record) if self._format.has_expiry else ()
        return any(memory.has_expired(self._now) for memory in memories)

    def _respelled(self, record: Record) -> Record:
        """Return the record under the target's spelling of its name, to avoid a duplicate."""
        name = self._spellings.theirs(record.id)
        return record if name == record.id else self._format.record(name, record.fields)

    def _is_there_in_another_spelling(self, record: Record) -> bool:
        name = self._spellings.theirs(record.id)
        return name != record.id and name in self.in_target

    def _place_is_taken(self, record: Record, fingerprint: bytes) -> bool:
        if self._policy.overwrite and self._spellings.theirs(record.id) in self.in_target:
            return self._policy.private == "skip" and self._has_privacy_marker(record)
        if record.id in self.in_target:
            return self.in_target[record.id] != fingerprint
        if self._is_there_in_another_spelling(record):
            respelled = self._respelled(record)
            return self._target_memories().versions.get(respelled.id) != respelled.version
        parent = self._format.family.parent_of(record) if self._format.family else None
        return (
            self._stem(record.id) in self._only_in_target  # the target has it, edited
            or parent in self._displaced  # it would attach itself to the wrong record
            or parent in self._only_in_target
            # Only its private memories stay behind, so it cannot be copied whole.
            or (self._policy.private == "skip" and self._has_privacy_marker(record))
        )

    def _stem(self, record_id: str) -> str:
        derived_ids = self._format.derived_ids
        return derived_ids.stem(record_id) if derived_ids else record_id

    def _may_be_coming_back(self, record: Record) -> bool:
        """Whether the record is an other version, which may have come from this very target."""
        if not self._policy.merge or record.id in self.in_target:
            return False
        return bool(old_copies.key_in(record.id)) or is_other_version(record.id)

    def _is_coming_back(self, record: Record) -> bool:
        memories = self._site.memories(record) if self._may_be_coming_back(record) else ()
        return any(self._target_memories().holders(memory) for memory in memories)

    def _as_other_versions(self, record: Record) -> Iterator[Converted]:
        if self._format.ids_are_paths and record.id in self.in_target and is_tool_file(record.id):
            yield Note("leftOut", record.id, "a tool or system file, and the target has its own")
            return
        old_texts = self._site.old_texts_by_origin(record)
        for name, part in self._site.named_parts(record):
            if not isinstance(part, Memory):
                yield Note("unfit" if isinstance(part, Unfit) else "leftOut", name, part.reason)
                continue
            find_old_copy = self._target_memories().old_copies.find
            if old_copy := next(map(find_old_copy, old_texts.get(part.origin, ())), None):
                yield AlreadyThere(name, old_copy)
            else:
                yield from self._as_other_version(name, part)

    def _as_other_version(self, name: str, memory: Memory) -> Iterator[Converted]:
        policy, holders = self._policy, self._target_memories().holders(memory)
        placed: Record | Unfit | None = None
        if self._format.keeps_other_versions:
            placed = place_other_version(memory, self._site)
        if isinstance(placed, Record):
            placed = self._respelled(placed)
        if isinstance(placed, Record) and placed.id in self.in_target:
            yield AlreadyThere(name, placed.id)  # even if it has been edited since
        elif holders and policy.merge:
            yield AlreadyThere(name, holders[0])
        elif holders:  # that is another record, and counts as unrelated
            self.found_memory_in_target = True
            yield Note("leftOut", name, f"the target has the same text in {holders[0]}")
        elif memory.has_expired(self._now) and not policy.include_expired:
            yield Note("expired", name, "it has expired")
        elif memory.is_private and policy.private == "skip":
            yield Note("private", name, "it has a privacy marker")
        elif placed is None:
            yield PlaceTaken("unfit", name, PLACE_TAKEN)
        elif isinstance(placed, Unfit):
            yield Note("unfit", name, placed.reason)
        else:
            new_name = self._format.label(placed).name
            reason = f"it cannot keep its name in the target, and becomes {new_name}"
            yield Note("renamed", name, reason)
            yield ToWrite(name, placed)

    def _target_memories(self) -> TargetMemories:
        assert self.target is not None, "see needs_target_memories"
        return self.target

    def _has_privacy_marker(self, record: Record) -> bool:
        """Whether any field or memory of the record has a privacy marker.

        Every field counts, because a derived file or a summary can quote private text. The memories
        count too, because the fields of a UTF-16 file hold its text only as bytes.
        """
        texts = [memory.text for memory in self._site.memories(record)]
        values = (record.id, *record.fields.values(), *texts)
        return any(has_privacy_marker(str(value)) for value in values)
