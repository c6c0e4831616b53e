"""Decides what an erasure removes from one store."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from memadmin.kinds.shared.files.format import bytes_of
from memadmin.model import splitting
from memadmin.model.erased_texts import hash_of_parts, hashes_of_record, hashes_of_text
from memadmin.model.format import Site
from memadmin.model.matching import Term
from memadmin.model.memory import Memory
from memadmin.model.record import Layout, Record
from memadmin.model.remains import folders_above, may_refer_to_others, without_references
from memadmin.model.tool_files import is_tool_file, is_version_control

SELECTED = "selected"
SUMMARY = "a match in its summary"
PART = "part of a memory that is erased"


@dataclass(frozen=True, slots=True)
class Chosen:
    """A record that is to be erased, without its text."""

    id: str
    version: str
    name: str
    time: datetime | None
    size: int  # in bytes
    memories: int  # how many it holds. All of them are erased
    reason: str
    hashes: frozenset[bytes]  # by which its copies are recognised later
    text_matches: bool  # the reason names only the first field that matches


class Edit(NamedTuple):
    """A record that stays, but no longer refers to the erased records."""

    old_version: str
    record: Record


@dataclass(frozen=True)
class Choice:
    records: list[Chosen] = field(default_factory=list)
    embeddings: list[str] = field(default_factory=list)  # their ids
    edits: list[Edit] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # named after the term, and left empty
    in_version_control: list[str] = field(default_factory=list)  # files that match, and must stay

    @property
    def is_empty(self) -> bool:
        return not (self.records or self.embeddings or self.edits or self.folders)


class _Part(NamedTuple):
    record: Record
    memory: Memory
    is_selected: bool


class Chooser:
    """Chooses the records to erase. Add a store's records one at a time, then call `choice`.

    To save memory, it keeps only the text of indexes, summaries, and memories that are in parts.
    """

    def __init__(self, term: Term | None, site: Site) -> None:
        """Without a term, every selected record is chosen."""
        self._term = term
        self._format = site.format
        self._site = site
        self._chosen: dict[str, Chosen] = {}
        self._owners: dict[str, str] = {}  # for each embedding, the record that it was made from
        self._parts: defaultdict[tuple[str, str], list[_Part]] = defaultdict(list)
        self._referrers: list[Record] = []  # the records that may refer to others
        self._trimmed: list[Edit] = []  # of records that lose only their matching extracts
        self._in_version_control: list[str] = []

    def add(self, record: Record, *, is_selected: bool = True) -> None:
        """Consider a record. One that is not selected is chosen only as a part or an embedding."""
        if self._format.ids_are_paths and is_tool_file(record.id):
            if not self._term:  # a selection by itself never erases a tool's own file
                return
            if is_version_control(record.id):  # deleting one would break the repository
                if is_selected and self._term.find(record, self._format):
                    self._in_version_control.append(record.id)
                return
        if may_refer_to_others(record.id, self._format):
            self._referrers.append(record)
        memories = self._site.memories(record)
        if owner := self._site.derived_from(record):
            self._owners[record.id] = owner
        for memory in memories:
            if memory.piece:
                parts = self._parts[memory.origin, memory.piece.whole]
                parts.append(_Part(record, memory, is_selected))
        if is_selected and (reason := self._reason_to_take(record)):
            if trimmed := self._without_matching_extracts(record):
                self._trimmed.append(Edit(record.version, trimmed))
            else:
                self._chosen[record.id] = self._describe(record, reason)

    def lacks_parts(self) -> bool:
        """Whether a chosen memory has parts that have not been added yet."""
        return any(
            len({part.memory.piece for part in parts}) < piece.total
            for parts in self._parts.values()
            if (piece := parts[0].memory.piece) and self._is_chosen(parts)
        )

    def choice(self, ids: Iterable[str], layout: Layout) -> Choice:
        """Return what to erase. `ids` are those of all the store's records, selected or not."""
        for parts in filter(self._is_chosen, self._parts.values()):
            memory = _joined(parts)
            texts = (memory.text, memory.earlier.text if memory.earlier else "")
            whole = [each for text in texts for each in hashes_of_text(text)]
            for record, _, _ in parts:
                reason = self._chosen[record.id].reason if record.id in self._chosen else PART
                self._chosen[record.id] = self._describe(record, reason, whole)
        embeddings = [each for each, owner in self._owners.items() if owner in self._chosen]
        for each in embeddings:
            self._chosen.pop(each, None)
        edits = [edit for record in self._referrers if (edit := self._edit(record))]
        for edit in edits:
            self._chosen.pop(edit.record.id, None)
        staying = (each for each in ids if each not in self._chosen)
        return Choice(
            list(self._chosen.values()),
            embeddings,
            [*edits, *self._trimmed],
            self._emptied_folders(layout.get("folders", ()), staying),
            self._in_version_control,
        )

    def _reason_to_take(self, record: Record) -> str | None:
        if not self._term:
            return SELECTED
        hit = self._term.find(record, self._format)
        return hit and f"a match in its {hit.field}"

    def _without_matching_extracts(self, record: Record) -> Record | None:
        """Return the record without them, if nothing else in it matches."""
        if not (self._term and self._format.without_extracts):
            return None
        trimmed = self._format.without_extracts(record, self._term.is_in)
        return None if self._reason_to_take(trimmed) else trimmed

    def _is_chosen(self, parts: list[_Part]) -> bool:
        """Whether any of a memory's parts is chosen, or the term lies across two of them."""
        return any(part.record.id in self._chosen for part in parts) or bool(
            self._term
            and any(part.is_selected for part in parts)
            and self._term.is_in(_joined(parts).text)
        )

    def _edit(self, record: Record) -> Edit | None:
        """Return the record's edit, if it needs one. An index that would still match is erased."""
        edited = without_references(record, self._chosen, self._format)
        if edited is None or (record.id in self._chosen and self._reason_to_take(edited)):
            return None
        return Edit(record.version, edited)

    def _emptied_folders(self, folders: Iterable[str], staying: Iterable[str]) -> list[str]:
        """Return the folders whose path holds the term, and that keep no file. Deepest first."""
        emptied = {each for each in folders if self._term and self._term.is_in(each)}
        if emptied:
            emptied -= folders_above(staying)
        return sorted((each for each in emptied if not is_version_control(each)), reverse=True)

    def _describe(self, record: Record, reason: str, more: Iterable[bytes] = ()) -> Chosen:
        label, memories = self._format.label(record), self._site.memories(record)
        return Chosen(
            record.id,
            record.version,
            label.name,
            label.time,
            len(bytes_of(record.fields)) if self._format.ids_are_paths else record.size(),
            len(memories),
            reason,
            frozenset((*self._hashes(record), *more)),
            any(self._term and self._term.is_in(memory.text) for memory in memories),
        )

    def _hashes(self, record: Record) -> set[bytes]:
        """Return the hashes to keep out later. Among several memories, only the matches count."""
        texts = [memory.text for memory in self._site.memories(record)]
        only = None
        if self._term and len(texts) > 1 and any(map(self._term.is_in, texts)):
            only = self._term.is_in
        hashes = hashes_of_record(record, self._site, only=only)
        return hashes.union(map(hash_of_parts, filter(only, texts)))


def _joined(parts: list[_Part]) -> Memory:
    """Return as much of the memory as these parts hold."""
    by_number = {part.memory.piece.number: part.memory for part in parts if part.memory.piece}
    return splitting.join([by_number[number] for number in sorted(by_number)])
