"""Splits a text that is too long for one record, and joins its parts again."""

from collections.abc import Sequence
from dataclasses import replace

from memadmin.model import marks
from memadmin.model.memory import Memory, Piece
from memadmin.model.names import short_hash

# Where to cut, the best first, and how many bytes of each stay with the part before the cut.
_BREAKS = ((b"\n#", 1), (b"\n\n", 2), (b"\n\r\n", 3), (b"\n", 1), (b". ", 2), (b" ", 1))


def split(memory: Memory, most_bytes: int) -> list[Memory]:
    """Return the memory in parts of at most that many bytes, or alone if it fits."""
    data = memory.text.encode()
    if len(data) <= most_bytes:
        return [memory]
    texts, start = [], 0
    while start < len(data):
        end = _end_of_part(data, start, start + most_bytes)
        texts.append(data[start:end].decode())
        start = end
    whole = short_hash(memory.text)
    return [
        replace(memory, text=text, piece=Piece(number, len(texts), whole))
        for number, text in enumerate(texts, start=1)
    ]


def join(parts: Sequence[Memory]) -> Memory:
    """Return the memory that these parts, all of them and in order, were split from."""
    first, text = parts[0], "".join(part.text for part in parts)
    earlier = marks.from_file(first.path, text).earlier if first.path else None
    return replace(first, text=text, piece=None, earlier=earlier)


def _end_of_part(data: bytes, start: int, limit: int) -> int:
    if limit >= len(data):
        return len(data)
    for separator, kept in _BREAKS:  # only in the last three quarters, so that no part is tiny
        if (found := data.rfind(separator, start + (limit - start) // 4, limit)) >= 0:
            return found + kept
    while data[limit] & 0xC0 == 0x80:  # the middle of a character
        limit -= 1
    return limit
