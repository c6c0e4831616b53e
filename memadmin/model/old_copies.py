"""Recognises the unmarked copies between kinds of store, which predate version 1 of the marks.

Such an *old copy* bears no mark. Its text is the memory's, followed by a `label: value` line for
each detail. Its id ends in a hash of that text, as in `imported/editor-0123456789abcdef.md`, unless
the store assigns ids. Journals hold hashes of these texts too, for the memories that were erased.
So the texts must never change. memadmin reads such copies, and never writes one.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.base.javascript import stringify, well_formed
from memadmin.model.memory import Memory
from memadmin.model.record import Record, digest

_ID = re.compile(r"imported\W{0,8}_?[a-z0-9-]{1,200}-([0-9a-f]{16})\b")


class OldText(NamedTuple):
    """The text of an old copy."""

    name: str  # of its original, as the journal has it
    text: str

    @property
    def key(self) -> str:
        """The hash in the old copy's id."""
        return digest(stringify([self.name, self.text])).hex()[:16]


@dataclass(frozen=True)
class OldCopies:
    """The form of one kind of store's old copies. A kind that never had any has no such part."""

    texts_of: Callable[[Record], Iterable[OldText]]  # for the old copies of one of its records
    record_of: Callable[[str], Record] | None = None  # an old copy in it, if no id shows one


def old_text(name: str, body: str, details: Mapping[str, object] | None = None) -> list[OldText]:
    """Return the text of a memory's old copy, or nothing if it was too empty to get one."""
    if not body.lstrip("\ufeff").strip():
        return []
    lines = [
        f"{label}: {value if isinstance(value, str) else stringify(value).decode()}"
        for label, value in (details or {}).items()
        if value not in (None, "", "{}", [], {})
    ]
    return [OldText(name, well_formed("\n".join([body, "", *lines]) if lines else body))]


def key_in(record_id: str) -> str | None:
    """Return the hash in an old copy's id, or None if the id is not an old copy's."""
    match = _ID.search(record_id)
    return match[1] if match else None


def share_out(texts: Iterable[OldText], memories: Sequence[Memory]) -> dict[str, list[OldText]]:
    """Given one record's old texts and its memories, return each memory's texts by its origin."""
    if len(memories) == 1:
        return {memories[0].origin: list(texts)}
    waiting, shared = list(texts), {}
    for memory in memories:
        for place, old in enumerate(waiting):
            if old.text.startswith(f"{memory.text}\n\n"):
                shared[memory.origin] = [waiting.pop(place)]
                break
    return shared


class OldCopiesInStore:
    """Finds those old copies in a store that their ids show to be such."""

    def __init__(self) -> None:
        self._by_key: dict[str, str] = {}
        self._by_text: dict[bytes, str] = {}
        self._texts: dict[str, bytes] = {}

    def add(self, record_id: str, memories: Iterable[Memory]) -> None:
        if key := key_in(record_id):
            self._by_key[key] = record_id
            for memory in memories:
                self._texts[record_id] = text = _hash(memory.text)
                self._by_text[text] = record_id

    def find(self, old: OldText) -> str | None:
        """Return the copy's id. The key finds an edited copy, and the text a renamed original's."""
        return self._by_key.get(old.key) or self._by_text.get(_hash(old.text))

    def is_intact(self, record_id: str, old: OldText) -> bool:
        return self._texts.get(record_id) == _hash(old.text)


def _hash(text: str) -> bytes:
    return digest(text.encode("utf-8", "surrogatepass"))
