"""What the formats of Mem0 and LangGraph share: rows of JSON that are found by their vectors.

A record's `vectors` field gives each vector by its name. It is outside the content hash, because
the store computes vectors as it writes. A record that `places` made has no such field yet.

A *partition* is the part of a store that an address names: a Mem0 user, or a LangGraph namespace
with those below it.
"""

import json
import re
import uuid
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from memadmin.base.javascript import well_formed
from memadmin.model import marks, originals, vectors
from memadmin.model.format import Format, Site
from memadmin.model.memory import NOT_TEXT, Memory, Unfit
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Fields, Layout, Record, digest

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_ID_NAMESPACE = uuid.UUID("6f0c1b3e-52d4-4f6b-9a57-0d8e3c7a41b9")  # ids depend on this value
_NUL_SYMBOL = "\u2400"
_SORTED = json.JSONEncoder(sort_keys=True)


class VectorFormat(Format):
    program: str
    partition_word: str  # what the program calls a partition
    partition_example: str  # how an address names one
    vectors_are_optional = False  # whether a store can do without them, by having no index
    has_expiry = True
    has_vectors = True
    keeps_originals = True  # an application may fetch a row by its id

    def __init__(self) -> None:
        self.moved = self._moved
        self.as_original = self._as_it_was
        self.old_copies = OldCopies(self._old_texts)

    @abstractmethod
    def is_in(self, record: Record, partition: str) -> bool:
        """Whether the row belongs to the partition."""

    @abstractmethod
    def partitions_overlap(self, one: str, other: str) -> bool:
        """Whether a row can be in both partitions."""

    @abstractmethod
    def embedded_text(self, record: Record, vector_name: str) -> str | None:
        """Return the text that the program embeds for that vector, or None if that is not known."""

    @abstractmethod
    def texts_to_embed(self, record: Record, usual_names: Sequence[str]) -> dict[str, str]:
        """Return the text for each vector that the record should have, by the vector's name.

        `usual_names` are those of the vectors that the program writes in the target.
        """

    @abstractmethod
    def as_written(
        self, copies: Sequence[Record], examples: Sequence[Record], now: datetime
    ) -> Iterator[Record]:
        """Give rows that `places` made a time, if they lack one, and the shape of the examples.

        Those are rows that the program wrote. Neither change alters a copy's content hash.
        """

    @abstractmethod
    def is_copy(self, record: Record) -> bool:
        """Whether the row has memadmin's mark."""

    @abstractmethod
    def wider_than(self, partition: str) -> str | None:
        """Return the partition that holds this one and its neighbours, or None for the store."""

    @abstractmethod
    def has_index(self, layout: Layout) -> bool:
        """Whether such a store searches by vectors, so that each row needs one."""

    @abstractmethod
    def _row(self, row_id: str, memory: Memory, text: str, mark: marks.Mark, at: Site) -> Record:
        """Return a copy: one row, with the mark under the key `memadmin` of its JSON."""

    @abstractmethod
    def _row_of(self, original: originals.Original) -> Record | None:
        """Return the row from which a memory came, without its vectors. It may not be valid."""

    def partition_in(self, identity: str) -> str | None:
        """Return the partition that ends a store's identity, as in `mem0:DIR#mem0 (user ines)`."""
        _, found, rest = identity.rpartition(f" ({self.partition_word} ")
        return rest.removesuffix(")") if found and rest.endswith(")") else None

    def partition_of(self, record: Record) -> str:
        return self.groups(record)[self.partition_word]

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.origin, NOT_TEXT)
            return
        mark = marks.mark_of(memory, without=("time",))
        text = well_formed(memory.text)
        if "\0" in text:  # PostgreSQL refuses it, so a symbol stands in and the mark says where
            mark["nul"] = [place for place, character in enumerate(text) if character == "\0"]
            text = text.replace("\0", _NUL_SYMBOL)
        row_id = uuid.uuid5(_ID_NAMESPACE, json.dumps([at.partition, memory.origin]))
        yield [self._row(str(row_id), memory, text, mark, at)]

    def _as_it_was(self, original: originals.Original, at: Site) -> Record | None:
        """A row keeps its owner, so under another one it is a copy."""
        row = self._row_of(original)
        if not (row and self.is_valid(row.id, {"vectors": {}, "vector_times": {}} | row.fields)):
            return None
        is_storable = "\\u0000" not in _SORTED.encode(row.fields) and not self.is_copy(row)
        return row if is_storable and at.partition and self.is_in(row, at.partition) else None

    def _moved(self, record: Record, source: Site, target: Site) -> Record | None:
        return record if not target.partition or self.is_in(record, target.partition) else None

    def _old_texts(self, record: Record) -> Iterator[OldText]:
        for memory in Site(self).memories(record):
            yield from old_text(record.id, memory.text, dict(memory.details))


def original_of(row: Mapping[str, object], text: object) -> Memory | None:
    """Return the memory that a row is a copy of, or None if the row has no acceptable mark."""
    mark = row.get(marks.KEY)
    if not (isinstance(mark, dict) and isinstance(text, str) and text):
        return None
    text = well_formed(text)
    if isinstance(places := mark.get("nul"), list):
        wanted = {place for place in places if isinstance(place, int)}
        text = "".join("\0" if c == _NUL_SYMBOL and i in wanted else c for i, c in enumerate(text))
    return marks.from_mark(mark, text)


def take_tags(values: Fields) -> tuple[str, ...]:
    """Return a row's tags, and remove them from `values` if they were read exactly."""
    tags = marks.tags_of(values.get("tags"))
    if list(tags) == values.get("tags"):
        del values["tags"]
    return tags


def json_hash(value: object) -> bytes:
    """Return a hash that is the same after PostgreSQL has sorted the keys and rewritten numbers."""
    text = _SORTED.encode(value)
    if "e+" in text or "-0.0" in text:  # jsonb gives 1e+22 back as a whole number, and -0.0 as 0.0
        text = _SORTED.encode(json.loads(text, parse_float=_as_jsonb_gives))
    return digest(text.encode())


def _as_jsonb_gives(number: str) -> float:
    return int(Decimal(number)) if "e+" in number else float(number) + 0.0


def are_sound_vectors(value: object) -> bool:
    return isinstance(value, dict) and all(map(vectors.is_vector, value.values()))


def are_sound_dimensions(value: object) -> bool:
    return value is None or (type(value) is int and 0 < value <= vectors.MOST_DIMENSIONS)
