"""The entries of a record that holds many memories, so that an erasure can take only some."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.model import front_matter
from memadmin.model.memory import Memory
from memadmin.model.record import Record

_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
_HEADING = re.compile(r"(#{1,6})(?:\s|\Z)")
_ITEM = re.compile(r"(?:[-*+•]|[0-9]{1,9}[.)])\s")
_FENCE = re.compile(r"```+(?=[^`]*\Z)|~~~+")
_FULL_LINE = 60  # characters. A shorter line was not wrapped
_ENDS_A_SENTENCE = re.compile(r"[.!?|。][\"')\]*_”]*\Z")
_BELOW_HEADINGS = 7


class Entry(NamedTuple):
    text: str
    details: Sequence[str] = ()  # its other values, such as tags
    origin: str | None = None  # set if the entry is a `Memory` of its own


class Entries(ABC):
    """The optional part of a format that takes its records apart."""

    @abstractmethod
    def of(self, record: Record) -> Sequence[Entry]:
        """Return the record's entries, or none if it can only be erased whole."""

    @abstractmethod
    def without(self, record: Record, positions: Set[int]) -> "Trimmed | None":
        """Take those entries out, and what belongs to them. Return None if nothing would stay."""


class Trimmed(NamedTuple):
    record: Record  # what stays
    removed: int  # entries
    total: int


@dataclass
class _Block:
    lines: list[str]  # with their ends, and with the blank lines that follow
    depth: int  # the deeper blocks that follow belong to it
    is_item: bool

    @property
    def is_heading(self) -> bool:
        return self.depth < _BELOW_HEADINGS


class Outline:
    """A note as entries: its headings, list items, lines of prose and blocks of code.

    A section belongs to its heading, and whatever is indented belongs to the entry above it. A
    Markdown parser would not do, since it makes one paragraph of many facts on a line each.
    """

    def __init__(self, text: str) -> None:
        lines = _LINE.findall(text)
        first = next((n for n, line in enumerate(lines) if line.strip()), len(lines))
        self._start = "".join(lines[:first])
        self._blocks = list(_blocks_of(lines[first:]))

    def entries(self) -> list[Entry]:
        return [Entry("".join(block.lines).strip()) for block in self._blocks]

    def without(self, positions: Set[int]) -> "Outline | None":
        """Return the rest exactly as it was, or None if that is no more than headings."""
        staying: list[_Block] = []
        removing: _Block | None = None
        for position, block in enumerate(self._blocks):
            if not (removing and block.depth > removing.depth):
                removing = block if position in positions else None
            if not removing:
                staying.append(_Block([*block.lines], block.depth, block.is_item))
            elif staying and staying[-1].lines[-1].strip():  # keep the gap before the next block
                staying[-1].lines += _blank_lines_after(block)
        if all(block.is_heading for block in staying):
            return None
        return Outline(self._start + "".join(line for block in staying for line in block.lines))

    def __len__(self) -> int:
        return len(self._blocks)

    def text(self) -> str:
        return self._start + "".join(line for block in self._blocks for line in block.lines)


def body_of_copy(memories: Sequence[Memory]) -> str:
    """If a record is a copy, return the text that has its original's entries. Otherwise ""."""
    if len(memories) == 1 and memories[0].marked:
        return front_matter.split(memories[0].first_text)[1].lstrip("\ufeff")
    return ""


def _blocks_of(lines: Sequence[str]) -> Iterator[_Block]:
    block: _Block | None = None
    fence = ""  # that of the block of code that is open
    for line in lines:
        words = line.strip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if block and (fence or not words or _continues(block, words, indent)):
            block.lines.append(line)
            fence = "" if words.startswith(fence) else fence
            continue
        if block:
            yield block
        fence = opening[0] if (opening := _FENCE.match(words)) else ""
        heading = _HEADING.match(line)
        depth = len(heading[1]) if heading else _BELOW_HEADINGS + indent
        block = _Block([line], depth, is_item=bool(_ITEM.match(words)))
    if block:
        yield block


def _continues(block: _Block, words: str, indent: int) -> bool:
    """Whether a line is the rest of the line above it, which was wrapped."""
    above = block.lines[-1].strip()
    if block.is_heading or not above or any(p.match(words) for p in (_ITEM, _HEADING, _FENCE)):
        return False
    if block.is_item and _BELOW_HEADINGS + indent > block.depth:
        return True
    return len(above) >= _FULL_LINE and not _ENDS_A_SENTENCE.search(above[-8:])


def _blank_lines_after(block: _Block) -> list[str]:
    last = max(number for number, line in enumerate(block.lines) if line.strip())
    return block.lines[last + 1 :]
