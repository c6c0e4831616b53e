"""Memories that are lists, such as an index's lines, and how two edits of one are merged.

The journal holds no text, so the version that both edits began from is known only by a fingerprint
of each entry. The usual three-way merge would also make a conflict of two entries added at the end.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from memadmin.model.memory import Memory
from memadmin.model.record import digest

Fingerprint = Callable[[bytes], bytes]


class Lists(NamedTuple):
    """Says which memories of a kind of store are lists."""

    is_list: Callable[[Memory], bool]
    separator: str
    # Whether two lists of one name are one list, even if they have never been synced.
    unites_strangers: bool = False

    def entries(self, text: str, fingerprint: Fingerprint) -> tuple[bytes, ...]:
        return tuple(_key(entry, fingerprint) for entry in self._split(text))

    def merge(
        self, base: Sequence[bytes], ours: str, theirs: str, fingerprint: Fingerprint
    ) -> "Merged":
        """Apply both sides' changes to the `base` entries. Where both add, theirs come first."""
        edits = [_Edit(base, self._split(text), fingerprint) for text in (theirs, ours)]
        # Counting keeps an entry from being doubled if both sides have added or moved it.
        left = edits[0].counts | edits[1].counts
        for key, times in Counter(base).items():
            now = [edit.counts[key] for edit in edits]
            left[key] = max(sum(now) - times, min(now))
        merged = []
        for key, entry in _in_order(base, edits):
            left[key] -= 1
            if left[key] >= 0:
                merged.append(entry)
        clashes = any(
            not (one <= other or other <= one)
            for position, one in edits[0].reworded.items()
            if (other := edits[1].reworded.get(position))
        )
        return Merged(self._join(merged, like=theirs or ours), clashes)

    def _join(self, entries: Sequence[str], *, like: str) -> str:
        separator = self.separator
        if separator == "\n":
            entries = [entry.removesuffix("\r") for entry in entries]
            separator = "\r\n" if "\r\n" in like else separator
        text = separator.join(entries).rstrip("\r\n")
        return text and text + like.removeprefix(like.rstrip("\r\n"))

    def _split(self, text: str) -> list[str]:
        return text.rstrip("\r\n").split(self.separator) if text.strip() else []


class Merged(NamedTuple):
    text: str
    clashes: bool  # both sides reworded one entry, each in its own way. The text has both wordings


class _Edit:
    """How one side's entries differ from the base. Positions are those in the base."""

    def __init__(self, base: Sequence[bytes], entries: Sequence[str], fingerprint: Fingerprint):
        keys = [_key(entry, fingerprint) for entry in entries]
        self.counts = Counter(keys)
        self.kept: dict[int, str] = {}
        self.added: dict[int, list[tuple[bytes, str]]] = {}  # before that position
        self.reworded: dict[int, frozenset[bytes]] = {}  # what has taken the entry's place
        matcher = SequenceMatcher(None, base, keys, autojunk=False)
        for tag, start, end, first, last in matcher.get_opcodes():
            if tag == "equal":
                self.kept.update(zip(range(start, end), entries[first:last], strict=True))
            elif first < last:
                self.added[start] = list(zip(keys[first:last], entries[first:last], strict=True))
                self.reworded |= dict.fromkeys(range(start, end), frozenset(keys[first:last]))


def _in_order(base: Sequence[bytes], edits: Sequence[_Edit]) -> Iterator[tuple[bytes, str]]:
    """Yield each entry that a side has added, or that both have kept."""
    for position in range(len(base) + 1):
        for edit in edits:
            yield from edit.added.get(position, ())
        if all(position in edit.kept for edit in edits):
            yield base[position], edits[0].kept[position]


def _key(entry: str, fingerprint: Fingerprint) -> bytes:
    return fingerprint(digest(entry.strip("\r\n\ufeff").encode("utf-8", "surrogatepass")))
