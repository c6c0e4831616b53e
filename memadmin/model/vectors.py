"""Embedding vectors as records hold them: little-endian 32-bit floats, in base64."""

import binascii
import math
import struct
from collections.abc import Sequence

MOST_DIMENSIONS = 65_536
# The least cosine between two vectors of one text. One model gives about 0.99 on other hardware or
# when quantised, and unrelated models give about 0.
_SAME_MODEL = 0.95


def from_bytes(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def to_bytes(vector: str) -> bytes:
    return binascii.a2b_base64(vector, strict_mode=True)


def from_numbers(numbers: Sequence[float]) -> str:
    """Raise ValueError unless they are numbers that fit in 32 bits."""
    try:
        return from_bytes(struct.pack(f"<{len(numbers)}f", *numbers))
    except (struct.error, OverflowError, TypeError):
        raise ValueError from None


def to_numbers(vector: str) -> tuple[float, ...]:
    data = to_bytes(vector)
    return struct.unpack(f"<{len(data) // 4}f", data)


def dimensions(vector: str) -> int:
    return len(vector) * 3 // 16  # base64's padding is less than one number


def is_vector(value: object) -> bool:
    try:
        size = len(to_bytes(value)) if isinstance(value, str) else 0
    except ValueError:
        return False
    return size > 0 and size % 4 == 0


def is_usable(vector: str) -> bool:
    """Whether a search can find it. A vector of zeros, or with NaN in it, is near to nothing."""
    return 0 < math.hypot(*to_numbers(vector)) < math.inf


def are_alike(one: str, other: str) -> bool:
    """Whether one model could have made both vectors from one text. Both must be usable."""
    if one == other:
        return True
    a, b = to_numbers(one), to_numbers(other)
    if len(a) != len(b):
        return False
    product = sum(x * y for x, y in zip(a, b, strict=True))
    return product / math.hypot(*a) / math.hypot(*b) >= _SAME_MODEL
