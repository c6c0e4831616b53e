"""Finds a search term in records, however the text is spelt or encoded."""

import base64
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memadmin.base.times import parse_time
from memadmin.formats.base import Format, Record

HIDDEN_TERM = "[match]"
NAME = "name"  # stands for a record's path, key or id, where others name one of its fields

# These fields of a record hold nobody's words. A search for a number would find a time or a vector
# by chance, and one for "task" would find every record of that type.
_NOT_TEXT = frozenset(
    (
        *("modified", "createdAt", "updatedAt", "created_at", "updated_at", "expires_at"),
        *("last_accessed_at", "last_confirmed_at", "embedding", "vectors", "vector_times"),
        *("bm25", "type"),
    )
)
_MEM0_HASH = ("payload", "hash")
# A key in a JSON value is searched, since it may be a name. But nearly every row has these.
_USUAL_KEYS = frozenset(
    (
        *("base64", "content", "data", "hash", "text_lemmatized", "role", "created_at"),
        *("updated_at", "user_id", "agent_id", "run_id", "actor_id"),
    )
)
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_MOST_ESCAPINGS = 3  # JSON that is quoted inside JSON is escaped once more each time
_EXCERPT_MARGIN = 50  # characters on each side of a match


class Hit(NamedTuple):
    """Where a record holds the term."""

    field: str
    text: str  # the whole of that field, decoded


class Term:
    """Text to look for. Letter case, Unicode normal form and the kind of whitespace are ignored."""

    def __init__(self, text: str) -> None:
        self.words = tuple(fold(text).split())
        if not self.words:
            raise ValueError("a search term cannot be blank")
        self._pattern = re.compile(r"\s+".join(map(re.escape, self.words)))

    def is_in(self, text: str) -> bool:
        return self._form_that_matches(text) is not None

    def is_in_name(self, name: str) -> bool:
        """A name that memadmin makes from a text has hyphens between the words."""
        return self.is_in(name) or self.is_in(name.replace("-", " "))

    def find(self, record: Record, format: Format) -> Hit | None:
        """Look in every field that can hold text, and then in the record's name."""
        for field, value in record.fields.items():
            if field not in _NOT_TEXT:
                for text in _texts_in(field, value):
                    if form := self._form_that_matches(text):
                        return Hit("text" if field == "base64" else field, form)
        # An id holds the name, and is quicker to get. But it may hold more, such as a table's name.
        if self.is_in(record.id) and (form := self._form_that_matches(format.label(record).name)):
            return Hit(NAME, form)
        return None

    def excerpt(self, hit: Hit) -> str:
        """Return the first match with the words around it, on one line."""
        start, end = next(self._spans(hit.text))
        start, end = max(start - _EXCERPT_MARGIN, 0), end + _EXCERPT_MARGIN
        words = " ".join(hit.text[start:end].lstrip("\ufeff").split())
        return ("..." if start else "") + words + ("..." if end < len(hit.text) else "")

    def hide(self, text: str) -> str:
        """Replace each match, so that a name or a message can be shown without the term."""
        text = self._form_that_matches(text) or text
        for start, end in reversed(list(self._spans(text))):
            text = text[:start] + HIDDEN_TERM + text[end:]
        return text

    def _form_that_matches(self, text: str) -> str | None:
        """Return the text, with its escapes undone if that is what it takes to match."""
        if "\0" in text:  # UTF-16 without a byte-order mark can pass for UTF-8 with many NULs
            text = text.replace("\0", "")
        if self._pattern.search(fold(text)):
            return text
        if "\\" in text:
            for _ in range(_MOST_ESCAPINGS):
                text, changes = _JSON_ESCAPES.subn(lambda run: json.loads(f'"{run[0]}"'), text)
                if not changes:
                    break
                if self._pattern.search(fold(text)):
                    return text
        return None

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield where each match starts and ends in the text, whose length folding may change."""

        def folded_length(end: int) -> int:
            return len(fold(text[:end]))

        places = range(len(text) + 1)
        for match in self._pattern.finditer(fold(text)):
            if text.isascii():
                yield match.span()
            else:
                start = bisect_right(places, match.start(), key=folded_length) - 1
                end = bisect_left(places, match.end(), key=folded_length)
                while end < len(text) and unicodedata.combining(text[end]):
                    end += 1
                yield start, end


def fold(text: str) -> str:
    """Return the form in which texts are compared. Accents still count: "Jose" is not "José"."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKD", text).casefold()
    folded = folded.replace("i\u0307", "i")  # the Turkish capital I with a dot
    return unicodedata.normalize("NFKC", folded).replace("\u2019", "'")  # a curly apostrophe


def _texts_in(field: str, value: object, *, nested: bool = False) -> Iterator[str]:
    """Yield every string in a field's value, the keys of its objects included."""
    if isinstance(value, str):
        if field == "base64":
            with suppress(ValueError):  # someone's own field of that name
                yield from _decodings(base64.b64decode(value, validate=True))
                return
        yield value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key not in _USUAL_KEYS:
                yield key
            is_time = key in _NOT_TEXT and parse_time(inner)
            if not is_time and (field, key) != _MEM0_HASH:
                yield from _texts_in(key, inner, nested=True)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts_in(field, inner, nested=True)
    elif nested and type(value) is int:  # such as a customer's number in metadata
        yield str(value)


def _decodings(data: bytes) -> Iterator[str]:
    """Nothing says how such bytes are encoded, and an erasure must not miss them."""
    for encoding in dict.fromkeys((json.detect_encoding(data), "utf-8", "cp1252")):
        yield data.decode(encoding, "replace")
