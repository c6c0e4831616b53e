"""Decides what an erasure removes from one store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from memadmin.jobs.store.identities import whole_store
from memadmin.kinds.shared.files.format import bytes_of
from memadmin.kinds.store import Source
from memadmin.model import erased_texts, splitting
from memadmin.model.entries import Entry, Outline, Trimmed, body_of_copy
from memadmin.model.erased_texts import Reminder
from memadmin.model.matching import Spelling, Term
from memadmin.model.memory import Memory
from memadmin.model.owner import Owner
from memadmin.model.record import Layout, Record
from memadmin.model.remains import after_erasure, folders_above, may_refer_to_others
from memadmin.model.tool_files import is_tool_file, is_version_control


class Reason(NamedTuple):
    """Why a record is erased."""

    code: Literal["selected", "match", "part"]
    field: str | None = None  # the first field that matches

    def __str__(self) -> str:
        if self.code == "match":
            return f"a match in its {self.field}"
        return "part of a memory that is erased" if self.code == "part" else "selected"


class Text(NamedTuple):
    """Stands for one owner's text, whichever record holds it."""

    owner: Owner | None
    hash: bytes


@dataclass(frozen=True, slots=True)
class Chosen:
    """A record that is to be erased, or to lose some of its entries. It has no erased text."""

    id: str
    version: str
    name: str
    time: datetime | None
    owner: Owner | None
    size: int  # of what goes, in bytes
    memories: int  # how many it holds
    reason: Reason
    spelling: Spelling | None  # of its first match
    content_hash: bytes
    text: Text | None  # if it holds one memory
    reminders: frozenset[Reminder]  # by which its copies are recognised later
    trimmed: Trimmed | None = None  # set if only some entries go
    # Set for a copy of which only some entries match. It goes whole, since a copy cannot be edited,
    # and a sync copies the rest again from the original, which has this origin.
    to_copy_again_from: str | None = None

    def known_by_name_only(self) -> "Chosen":
        """Return it without the reminders that another record with the same text would match."""
        own = (e for e in self.reminders if e.meaning == "origin" or e.hash == self.content_hash)
        return replace(self, reminders=frozenset(own))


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
    inside_words: int = 0  # how many records stay, since they have the term only in longer words

    @property
    def deleted(self) -> list[Chosen]:
        return [each for each in self.records if not each.trimmed]

    @property
    def all_edits(self) -> list[Edit]:
        trimmed = (Edit(e.version, e.trimmed.record) for e in self.records if e.trimmed)
        return [*self.edits, *trimmed]

    @property
    def is_empty(self) -> bool:
        return not (self.records or self.embeddings or self.edits or self.folders)

    def sparing(self, staying: Set[Text]) -> "Choice":
        """Do not remember a text as erased if it stays in another record."""
        records = [e.known_by_name_only() if e.text in staying else e for e in self.records]
        return replace(self, records=records)


class _Part(NamedTuple):
    record: Record
    memory: Memory
    is_selected: bool


class Chooser:
    """Chooses the records to erase. Add a store's records one at a time, then call `choice`.

    To save memory, it keeps only the text of indexes, summaries, memories that are in parts, and
    what stays of the records that lose entries.
    """

    def __init__(self, term: Term | None, store: Source) -> None:
        """Without a term, every selected record is chosen."""
        self._term = term
        self._store = store
        self._format = store.format
        self._site = store.site
        self._whole_store = whole_store(store)
        self._chosen: dict[str, Chosen] = {}
        self._parents: dict[str, str] = {}  # for each embedding, the record that it was made from
        self._parts: defaultdict[tuple[str, str], list[_Part]] = defaultdict(list)
        self._referrers: list[Record] = []  # the records that may refer to others
        self._without_extracts: list[Edit] = []
        self._in_version_control: list[str] = []
        self._inside_words = 0
        self.staying_texts: set[Text] = set()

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
        if parent := self._site.derived_from(record):
            self._parents[record.id] = parent
        memories = self._site.memories(record)
        for memory in memories:
            if memory.piece:
                parts = self._parts[memory.origin, memory.piece.whole]
                parts.append(_Part(record, memory, is_selected))
        if is_selected:
            self._consider(record)
        if record.id not in self._chosen and (text := self._text_of(record, memories)):
            self.staying_texts.add(text)

    def _text_of(self, record: Record, memories: Sequence[Memory]) -> Text | None:
        if len(memories) != 1 or memories[0].piece:
            return None
        hashes = erased_texts.hashes_of_text(memories[0].first_text)
        return next((Text(self._store.owner_of(record), each) for each in hashes), None)

    def _consider(self, record: Record) -> None:
        if self._term and not self._term.inside_words.find(record, self._format):
            return
        if not (reason := self._reason_to_take(record)):
            self._inside_words += 1
        elif edited := self._without_matching_extracts(record):
            self._without_extracts.append(Edit(record.version, edited))
        else:
            self._choose(record, reason, self._without_matching_entries(record))

    @property
    def has_chosen_any(self) -> bool:
        return bool(self._chosen)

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
            for record, _, _ in parts:
                chosen = self._chosen.get(record.id)
                reason = chosen.reason if chosen else Reason("part")
                self._choose(record, reason, joined=_joined(parts))
        embeddings = [each for each, parent in self._parents.items() if parent in self._chosen]
        for each in embeddings:
            self._chosen.pop(each, None)
        deleted = self._deleted_ids()
        trimmed = {e.id: e.trimmed.record for e in self._chosen.values() if e.trimmed}
        edits = [edit for each in self._referrers if (edit := self._edit(each, deleted, trimmed))]
        deleted = self._deleted_ids()
        return Choice(
            list(self._chosen.values()),
            embeddings,
            [*edits, *self._without_extracts],
            self._emptied_folders(layout.get("folders", ()), set(ids) - deleted),
            self._in_version_control,
            self._inside_words,
        ).sparing(self.staying_texts)

    def _deleted_ids(self) -> set[str]:
        return {each.id for each in self._chosen.values() if not each.trimmed}

    def _reason_to_take(self, record: Record) -> Reason | None:
        if not self._term:
            return Reason("selected")
        hit = self._term.find(record, self._format)
        return hit and Reason("match", hit.field)

    def _without_matching_extracts(self, record: Record) -> Record | None:
        """Return the record without them, if nothing else in it matches."""
        if not (self._term and self._format.without_extracts):
            return None
        trimmed = self._format.without_extracts(record, self._term.is_in)
        return None if self._reason_to_take(trimmed) else trimmed

    def _without_matching_entries(self, record: Record) -> Trimmed | None:
        """Return the record without them, if something stays and that does not match."""
        if not (self._format.entries and (matching := self._matching_entries(record))):
            return None
        trimmed = self._format.entries.without(record, matching.keys())
        return None if trimmed is None or self._reason_to_take(trimmed.record) else trimmed

    def _matching_entries(self, record: Record) -> dict[int, Entry]:
        if not (self._term and self._format.entries):
            return {}
        entries = enumerate(self._format.entries.of(record))
        return {n: e for n, e in entries if any(map(self._term.is_in, (e.text, *e.details)))}

    def _is_chosen(self, parts: list[_Part]) -> bool:
        """Whether any of a memory's parts is chosen, or the term lies across two of them."""
        return any(part.record.id in self._chosen for part in parts) or bool(
            self._term
            and any(part.is_selected for part in parts)
            and self._term.is_in(_joined(parts).text)
        )

    def _edit(
        self, record: Record, deleted: Set[str], trimmed: Mapping[str, Record]
    ) -> Edit | None:
        """Take out what it says of erased records and entries. An index may then match no more."""
        edited = after_erasure(record, deleted, trimmed, self._site)
        if edited is None:
            return None
        if record.id in self._chosen and (reason := self._reason_to_take(edited)):
            self._choose(record, reason, self._without_matching_entries(edited))
            return None
        self._chosen.pop(record.id, None)
        return Edit(record.version, edited)

    def _emptied_folders(self, folders: Iterable[str], staying: Iterable[str]) -> list[str]:
        """Return the folders whose path holds the term, and that keep no file. Deepest first."""
        emptied = {each for each in folders if self._term and self._term.is_in(each)}
        if emptied:
            emptied -= folders_above(staying)
        return sorted((each for each in emptied if not is_version_control(each)), reverse=True)

    def _choose(
        self,
        record: Record,
        reason: Reason,
        trimmed: Trimmed | None = None,
        joined: Memory | None = None,
    ) -> None:
        """For a part, `joined` is the whole memory."""
        term, label = self._term, self._format.label(record)
        memories, hit = self._site.memories(record), term and term.find(record, self._format)
        wholes = [joined] if joined else memories
        of_original = [] if trimmed else self._matching_entries_of_original(wholes)
        if trimmed:
            reminders = self._of_entries(record, staying=trimmed.record)
        else:
            reminders = self._of_whole(record, wholes, of_original)
        self._chosen[record.id] = Chosen(
            record.id,
            record.version,
            label.name,
            label.time,
            self._store.owner_of(record),
            max(self._size(record) - (self._size(trimmed.record) if trimmed else 0), 0),
            len(memories),
            reason,
            term.spelling(hit) if term and hit else None,
            self._store.content_hash(record),
            None if trimmed else self._text_of(record, memories),
            frozenset(reminders),
            trimmed,
            to_copy_again_from=wholes[0].origin if of_original else None,
        )

    def _size(self, record: Record) -> int:
        return len(bytes_of(record.fields)) if self._format.ids_are_paths else record.size()

    def _matching_entries_of_original(self, memories: Sequence[Memory]) -> list[Entry]:
        """For a copy of a file or an entity, return the entries that its original would lose."""
        if not (self._term and (body := body_of_copy(memories))):
            return []
        copy, outline = memories[0], Outline(body)
        matching = {n: e for n, e in enumerate(outline.entries()) if self._term.is_in(e.text)}
        if not (rest := outline.without(matching.keys())):
            return []
        staying = (copy.name, copy.first_origin, copy.first_text.removesuffix(body), rest.text())
        return [] if any(map(self._term.is_in, staying)) else list(matching.values())

    def _of_whole(
        self, record: Record, memories: Sequence[Memory], of_original: Sequence[Entry]
    ) -> Iterator[Reminder]:
        hashes = self._hashes_of_copies(record)
        for memory in memories:
            hashes.update(*map(erased_texts.hashes_of_text, (memory.text, memory.first_text)))
            yield Reminder(self._hash_of_origin(memory.origin), "origin")
        yield from (Reminder(each, "untrimmed" if of_original else "memory") for each in hashes)
        # Even if nothing else was left here, another version may have these entries among others.
        entries = [*self._matching_entries(record).values(), *self._matching_in_copy(memories)]
        yield from (Reminder(erased_texts.hash_of_entry(e.text), "entry") for e in entries)

    def _matching_in_copy(self, memories: Sequence[Memory]) -> list[Entry]:
        if not (self._term and (body := body_of_copy(memories))):
            return []
        return [each for each in Outline(body).entries() if self._term.is_in(each.text)]

    def _of_entries(self, record: Record, *, staying: Record) -> Iterator[Reminder]:
        assert self._term
        entries = self._matching_entries(record).values()
        old_texts = self._site.old_texts_by_origin(record)
        for entry in entries:
            yield Reminder(erased_texts.hash_of_entry(entry.text), "entry")
            if entry.origin:
                yield Reminder(self._hash_of_origin(entry.origin), "origin")
                of_copies = erased_texts.hashes_of_listed(entry, old_texts)
                yield from (Reminder(each, "memory") for each in of_copies)
        if len(self._site.memories(record)) == 1:  # otherwise the other memories have copies too
            hashes = self._hashes_of_copies(record) - self._hashes_of_copies(staying)
            yield from (Reminder(each, "untrimmed") for each in hashes)
        yield Reminder(self._hash_of_origin(record.id), "phrase")
        for phrase in self._term.phrases:
            yield Reminder(erased_texts.hash_of_phrase(record.id, phrase), "phrase")

    def _hashes_of_copies(self, record: Record) -> set[bytes]:
        in_parts = (erased_texts.hash_of_parts(each.text) for each in self._site.memories(record))
        return erased_texts.hashes_of_record(record, self._site).union(in_parts)

    def _hash_of_origin(self, origin: str) -> bytes:
        return erased_texts.hash_of_origin(self._whole_store, origin)


def _joined(parts: list[_Part]) -> Memory:
    """Return as much of the memory as these parts hold."""
    by_number = {part.memory.piece.number: part.memory for part in parts if part.memory.piece}
    return splitting.join([by_number[number] for number in sorted(by_number)])
