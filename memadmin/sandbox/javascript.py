"""How the Worker's JavaScript treats text.

The client has the same rules in `base/javascript.py`. These are written separately, and in another
way, so that a mistake in either shows up as a disagreement.
"""

import json
import unicodedata

_OTHER_WHITESPACE = "\t\n\v\f\r\u2028\u2029\ufeff"  # besides Unicode's space separators


def trim(text: str) -> str:
    spaces = (c for c in set(text) if c in _OTHER_WHITESPACE or unicodedata.category(c) == "Zs")
    return text.strip("".join(spaces))


def length(text: str) -> int:
    """A character above U+FFFF counts twice."""
    return len(text) if text.isascii() else sum(1 + (ord(c) > 0xFFFF) for c in text)


def well_formed(text: str) -> str:
    """Replace each lone surrogate with U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def stringify(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # which escapes lone surrogates, as JSON does
