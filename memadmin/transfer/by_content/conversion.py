"""Decides what each source record becomes in the target.

If both stores have one format, a record is copied as it is, unless the target uses its name for
something else. Any other record is taken apart into its memories, and each memory becomes a new
record under a name made from its hash. That way nothing is overwritten, and no text is lost.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from typing import NamedTuple

from memadmin.model.format import Format, OtherVersion, Part, Passage, was_placed
from memadmin.model.memory import Unfit, has_privacy_marker
from memadmin.model.record import Record
from memadmin.model.spellings import Spellings
from memadmin.model.tool_files import is_tool_file
from memadmin.model.traits import Traits
from memadmin.transfer.by_content.policy import CopyPolicy
from memadmin.transfer.by_content.texts import TargetTexts
from memadmin.transfer.plan.model import Item, Note, PlaceTaken


class ToWrite(NamedTuple):
    source_id: str
    record: Record  # in the target's format
    time: datetime | None = None  # of the memory, if it is from another kind of store


class AlreadyThere(NamedTuple):
    """A memory whose text the target already has."""

    source_id: str
    text_hash: bytes
    target_id: str


Converted = ToWrite | AlreadyThere | Note


def is_needed(
    source: Format, target: Format, traits: Traits, policy: CopyPolicy, *, target_exists: bool
) -> bool:
    """Whether any record could need converting. If none can, the source is read only once."""
    if source is not target or policy.private == "skip":
        return True
    if traits.assigns_ids:  # then no name can be taken
        return False
    leaves_expired_behind = source.has_expiry and not (policy.include_expired or policy.restoring)
    return target_exists or leaves_expired_behind


class Converter:
    def __init__(
        self,
        source: Format,
        target: Format,
        policy: CopyPolicy,
        *,
        source_ids: Set[str],
        in_target: Mapping[str, bytes],
        now: datetime,
    ) -> None:
        """`in_target` gives the fingerprint of each record that the target had, by its id."""
        self.in_target = in_target
        self.texts: TargetTexts | None = None  # see `needs_target_texts`
        self.found_memory_in_target = False  # whether one was left out because it is there
        self._source = source
        self._target = target
        self._policy = policy
        self._now = now
        self._same_format = source is target
        self._only_in_target = {target.stem(each) for each in in_target if each not in source_ids}
        has_paths = self._same_format and target.ids_are_paths
        self._spellings = Spellings(ours=source_ids, theirs=in_target if has_paths else ())
        self._displaced: set[str] = set()  # records whose name is in use in the target

    def is_unchanged_in_target(self, item: Item) -> bool:
        """Whether the target has this very record, so that there is no need to read it."""
        return item.fingerprint is not None and self.in_target.get(item.id) == item.fingerprint

    def needs_target_texts(self, record: Record, fingerprint: bytes) -> bool:
        """Whether `learn_target_texts` must be called first. That reads the whole target."""
        return self.texts is None and (
            not self._same_format
            or self._is_there_in_another_spelling(record)
            or self._place_is_taken(record, fingerprint)
            or self._may_be_earlier_import(record)
        )

    def learn_target_texts(self, records: Iterable[Record]) -> None:
        self.texts = TargetTexts(self._target, records, now=self._now)

    def decide(self, record: Record, fingerprint: bytes) -> list[Converted]:
        """Convert a record for the first time. Records must come in the source's order."""
        if self._same_format and (
            self._place_is_taken(record, fingerprint) or self._is_already_imported(record)
        ):
            self._displaced.add(record.id)
        return list(self.convert(record))

    def convert(self, record: Record) -> Iterator[Converted]:
        """Convert a record as `decide` did."""
        policy = self._policy
        if record.id in self._displaced and self._is_tool_file_of_target(record):
            yield Note("leftOut", record.id, "a tool or system file, and the target has its own")
        elif not self._same_format or record.id in self._displaced:
            for part in self._parts(record):
                yield from self._place(part, record)
        elif policy.include_expired or policy.restoring or record.id in self.in_target:
            yield ToWrite(record.id, self._respelled(record))
        elif self._source.has_expiry and (expired := self._expired_memories(record)):
            yield Note("expired", expired[0].name, "it has expired")
        else:
            yield ToWrite(record.id, self._respelled(record))

    def _is_tool_file_of_target(self, record: Record) -> bool:
        """Whether the target has a tool file at this path. Such a file is never renamed."""
        is_taken = self._target.ids_are_paths and record.id in self.in_target
        return is_taken and is_tool_file(record.id)

    def _respelled(self, record: Record) -> Record:
        """Return the record under the target's spelling of its name, to avoid a duplicate."""
        name = self._spellings.theirs(record.id)
        return record if name == record.id else self._target.record(name, record.fields)

    def _is_there_in_another_spelling(self, record: Record) -> bool:
        name = self._spellings.theirs(record.id)
        return name != record.id and name in self.in_target

    def _place_is_taken(self, record: Record, fingerprint: bytes) -> bool:
        if self._policy.overwrite and self._spellings.theirs(record.id) in self.in_target:
            return self._policy.private == "skip" and self._has_privacy_marker(record)
        if record.id in self.in_target:
            return self.in_target[record.id] != fingerprint
        if self._is_there_in_another_spelling(record):
            assert self.texts is not None, "see needs_target_texts"
            respelled = self._respelled(record)
            return self.texts.versions.get(respelled.id) != respelled.version
        parent = self._target.needs(record)
        return (
            self._target.stem(record.id) in self._only_in_target  # the target has it, edited
            or parent in self._displaced  # it would attach itself to the wrong record
            or parent in self._only_in_target
            # Only its private memories stay behind, so it cannot be copied whole.
            or (self._policy.private == "skip" and self._has_privacy_marker(record))
        )

    def _may_be_earlier_import(self, record: Record) -> bool:
        return self._policy.merge and record.id not in self.in_target and was_placed(record.id)

    def _is_already_imported(self, record: Record) -> bool:
        """Whether memadmin once placed this record, and the target has its text elsewhere."""
        return self._may_be_earlier_import(record) and any(
            isinstance(part, Passage) and self._holder(part, None) for part in self._parts(record)
        )

    def _place(self, part: Part, record: Record) -> Iterator[Converted]:
        policy = self._policy
        if not isinstance(part, Passage):
            yield Note("unfit" if isinstance(part, Unfit) else "leftOut", *part)
            return
        renamed = self._target.renamed(record, part) if self._same_format else None
        placed = renamed or self._target.place(part, now=self._now)
        usual_place = placed.id if isinstance(placed, Record) else None
        if holder := self._holder(part, usual_place):
            if holder == usual_place or policy.merge or not self._same_format:
                yield AlreadyThere(part.name, part.text_hash, holder)
            else:  # within one kind of store that is another record, and counts as unrelated
                self.found_memory_in_target = True
                yield Note("leftOut", part.name, f"the target has the same text in {holder}")
            return
        if part.expired and not policy.include_expired:
            yield Note("expired", part.name, "it has expired")
            return
        if part.private and (policy.private == "skip" or not self._same_format):
            yield Note("private", part.name, "it has a privacy marker")
            if policy.private == "skip":
                return
        if isinstance(placed, Unfit):
            yield (PlaceTaken if isinstance(placed, OtherVersion) else Note)("unfit", *placed)
        elif placed.id in self.in_target and (self._same_format or not policy.overwrite):
            self.found_memory_in_target = True
            yield Note("leftOut", part.name, f"its copy {placed.id} has been edited")
        elif self._same_format:
            yield Note(
                "renamed",
                part.name,
                f"it cannot keep its name in the target, and becomes {placed.id}",
            )
            yield ToWrite(part.name, placed)
        else:
            yield ToWrite(part.name, placed, part.time)

    def _holder(self, memory: Passage, preferred_id: str | None) -> str | None:
        assert self.texts is not None, "see needs_target_texts"
        return self.texts.holder(memory, preferred_id)

    def _expired_memories(self, record: Record) -> list[Passage]:
        return [part for part in self._parts(record) if isinstance(part, Passage) and part.expired]

    def _parts(self, record: Record) -> Iterator[Part]:
        return self._source.memories(record, now=self._now)

    def _has_privacy_marker(self, record: Record) -> bool:
        """Whether any field or memory of the record has a privacy marker.

        Every field counts, because a derived file or a summary can quote private text. The memories
        count too, because the fields of a UTF-16 file hold its text only as bytes.
        """
        texts = [part.text for part in self._parts(record) if isinstance(part, Passage)]
        values = (record.id, *record.fields.values(), *texts)
        return any(has_privacy_marker(str(value)) for value in values)
