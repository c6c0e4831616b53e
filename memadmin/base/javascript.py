"""JavaScript's text functions, for the cases where Python's differ from the Worker's."""

import json
import re

WHITESPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_COMPACT = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def length(text: str) -> int:
    """`text.length`: UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def stringify(value: object) -> bytes:
    """`JSON.stringify` in UTF-8: no spaces, and only lone surrogates escaped."""
    return _COMPACT.encode(value).encode("utf-8", "backslashreplace")


def well_formed(text: str) -> str:
    """`text.toWellFormed()`: lone surrogates, which UTF-8 cannot hold, become U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)
