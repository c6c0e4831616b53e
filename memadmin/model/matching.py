"""Finds a search term in records, however the text is spelt or encoded."""

import base64
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from memadmin.base import textinput
from memadmin.base.times import parse_time
from memadmin.model.format import Format
from memadmin.model.record import Record

if TYPE_CHECKING:
    import regex

HIDDEN_TERM = "[match]"
NAME = "name"  # in place of a field's name, when the match is in the record's path, key or id

# These fields are not searched. A search for a number would find a time or a vector by chance, and
# a search for "task" would find every record of that type.
_NOT_TEXT = frozenset(
    (
        *("modified", "createdAt", "updatedAt", "created_at", "updated_at", "expires_at"),
        *("last_accessed_at", "last_confirmed_at", "embedding", "vectors", "vector_times"),
        *("bm25", "type"),
    )
)
_MEM0_HASH = ("payload", "hash")
_MEM0_ENTITY_TYPES = ("entity_type", "entityType")  # such as TOPIC
# The keys of a JSON object are searched, since one may be a name. These are not, because nearly
# every row has them.
_USUAL_KEYS = frozenset(
    (
        *("base64", "content", "data", "hash", "text_lemmatized", "role", "created_at"),
        *("updated_at", "user_id", "agent_id", "run_id", "actor_id"),
        *("createdAt", "updatedAt", "textLemmatized", "userId", "agentId", "runId"),
        *("linked_memory_ids", "linkedMemoryIds", *_MEM0_ENTITY_TYPES),
    )
)
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')
_MOST_ESCAPINGS = 3  # JSON that is quoted inside JSON is escaped once more each time
_EXCERPT_MARGIN = 50  # characters on each side of a match

# A short term such as "Ada" or "5551" turns up by chance in random ids, which are hexadecimal.
_COULD_BE_CHANCE = re.compile(r"[0-9a-f -]{1,7}")
_RANDOM_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|(?<![0-9a-z])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{12,}(?![0-9a-z])"  # a hash
)

# Chinese, Japanese, Thai and their like put no space between words, and Korean puts none between a
# name and its particle. So there a word may begin and end anywhere.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Tibetan}\p{lb=SA}\p{lb=CJ}"
_IN_A_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\p{{Variation_Selector}}]]"
_WORD_START = rf"(?:(?<!{_IN_A_WORD})|(?!{_IN_A_WORD})|(?<=%[0-9a-f]{{2}}))"  # as after %20
_WORD_END = rf"(?:(?<!{_IN_A_WORD})|(?!{_IN_A_WORD}|\\u[0-9a-f]{{4}}))"  # an escape may be a letter
_WORD = rf"{_IN_A_WORD}+|[{_UNSPACED}]"

# Normalising sorts each run of combining marks, in quadratic time. Unicode's "stream-safe" remedy
# is to break the run after 30. The last two characters become marks when they are normalised.
_MANY_MARKS = r"[\p{M}\uff9e\uff9f]{30}(?=[\p{M}\uff9e\uff9f])"
_GRAPHEME_JOINER = "\u034f"

Form = Literal["as given", "in other letter case", "joined by - or _", "in other characters"]


class Spelling(NamedTuple):
    """Which of a term's phrases matched, and how. It quotes no text, so a plan may show it."""

    number: int  # from 1
    form: Form


class Hit(NamedTuple):
    """Where a record holds the term."""

    field: str
    text: str  # the whole of that field, decoded


class Term:
    """Phrases to look for, of which any one makes a match.

    Letter case, Unicode normal form and the kind of whitespace are ignored.
    """

    def __init__(self, *phrases: str, whole_words: bool = False) -> None:
        self._given = [" ".join(each.split()) for each in phrases]
        self.phrases = tuple(" ".join(fold(each).split()) for each in phrases)
        if not (self.phrases and all(self.phrases)):
            raise ValueError("a search term cannot be blank")
        self.whole_words = whole_words
        longest_first = sorted(set(self.phrases), key=lambda each: (-len(each), each))
        any_phrase = "|".join(map(_pattern_for, longest_first))
        self._anywhere = re.compile(any_phrase)
        start, end = (_WORD_START, _WORD_END) if whole_words else ("", "")
        self._pattern = _compiled(f"{start}(?:{any_phrase}){end}")
        self._skips_random_ids = any(map(_COULD_BE_CHANCE.fullmatch, self.phrases))

    @cached_property
    def inside_words(self) -> "Term":
        """Return the term that also matches inside longer words."""
        return Term(*self._given) if self.whole_words else self

    def is_in(self, text: str) -> bool:
        return self._form_that_matches(text) is not None

    def find(self, record: Record, format: Format) -> Hit | None:
        """Look in every field that can hold text, and then in the record's name."""
        # Agent Memory's summary comes last, since it is the service's words and not the memory's.
        for field, value in sorted(record.fields.items(), key=lambda each: each[0] == "summary"):
            if field not in _NOT_TEXT:
                for text in _texts_in(field, value):
                    if form := self._form_that_matches(text):
                        return Hit("text" if field == "base64" else field, form)
        # The id is a quick first test. It can hold more than the name, such as a table's name.
        if self.is_in(record.id) and (form := self._form_that_matches(format.label(record).name)):
            return Hit(NAME, form)
        return None

    def find_in_text(self, text: str) -> Hit | None:
        form = self._form_that_matches(text)
        return Hit("text", form) if form else None

    def spelling(self, hit: Hit) -> Spelling:
        """Say how the first match is written."""
        match = next(self._matches(hit.text))[0]
        is_it = (re.fullmatch(_pattern_for(each), match) for each in self.phrases)
        place = next(place for place, found in enumerate(is_it) if found)
        start, end = next(self._spans(hit.text))
        written, given = " ".join(hit.text[start:end].split()), self._given[place]
        form: Form = "in other characters"
        if written == given:
            form = "as given"
        elif written.lower() == given.lower():
            form = "in other letter case"
        elif " ".join(match.split()) != self.phrases[place]:
            form = "joined by - or _"
        return Spelling(place + 1, form)

    def excerpt(self, hit: Hit) -> str:
        """Return the first match with the words around it, on one line."""
        start, end = next(self._spans(hit.text))
        start, end = max(start - _EXCERPT_MARGIN, 0), end + _EXCERPT_MARGIN
        words = " ".join(hit.text[start:end].lstrip("\ufeff").split())
        goes_on = end < len(hit.text)
        return ("..." if start else "") + words + ("..." if goes_on else "")

    def hide(self, text: str) -> str:
        """Replace each match, so that a name or a message can be shown without the term."""
        if self.whole_words:
            return self.inside_words.hide(text)
        text = self._form_that_matches(text) or text
        edges = [0, *(edge for span in self._spans(text) for edge in span), len(text)]
        return HIDDEN_TERM.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def _form_that_matches(self, text: str) -> str | None:
        """Return the text, with its escapes undone if that is what it takes to match."""
        return next((form for form in _forms_of(text) if any(self._matches(form))), None)

    def _matches(self, text: str) -> Iterator["regex.Match[str]"]:
        """Yield the matches in the folded text, except those of a short phrase in a random id."""
        folded = fold(text)
        if not self._anywhere.search(folded):  # this is many times quicker
            return
        ids = _RANDOM_ID.finditer(folded) if self._skips_random_ids else ()
        edges = [edge for each in ids for edge in each.span()]
        for match in self._pattern.finditer(folded):
            is_in_an_id = bisect_right(edges, match.start()) % 2
            if not (is_in_an_id and _COULD_BE_CHANCE.fullmatch(match[0])):
                yield match

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield where each match starts and ends in the text, whose length folding may change."""

        def folded_length(end: int) -> int:
            return len(fold(text[:end]))

        places = range(len(text) + 1)
        for match in self._matches(text):
            if text.isascii():
                yield match.span()
            else:
                start = bisect_right(places, match.start(), key=folded_length) - 1
                end = bisect_left(places, match.end(), key=folded_length)
                while end < len(text) and unicodedata.combining(text[end]):
                    end += 1
                yield start, end


def _forms_of(text: str) -> Iterator[str]:
    """Yield the text as it is, and then with each layer of encoding undone."""
    yield text
    if "\0" in text:  # UTF-16 without a byte-order mark can pass for UTF-8 with many NULs
        yield (text := text.replace("\0", ""))
    for _ in range(_MOST_ESCAPINGS if "\\" in text else 0):
        text, changes = _JSON_ESCAPES.subn(lambda run: json.loads(f'"{run[0]}"'), text)
        if not changes:
            return
        yield text


def fold(text: str) -> str:
    """Return the form in which texts are compared. Accents still count: "Jose" is not "José"."""
    if text.isascii():
        return text.lower()
    text = _compiled(_MANY_MARKS).sub(lambda run: run[0] + _GRAPHEME_JOINER, text)
    folded = unicodedata.normalize("NFKD", text).casefold()
    folded = folded.replace("i\u0307", "i")  # the Turkish capital I with a dot
    return unicodedata.normalize("NFKC", folded).replace("\u2019", "'")  # a curly apostrophe


def words_of(text: str) -> list[str]:
    """Return the folded words. In a script without spaces, each character counts as one."""
    return _compiled(_WORD).findall(fold(text))


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex  # it is slow to load, and a copy needs it only after an erasure

    return regex.compile(pattern, regex.V1)


def _pattern_for(phrase: str) -> str:
    """Match the phrase as it is, or as a file name or a key spells it: `ada-lovelace.md`.

    Two numbers are not joined in that way, or "12 25" would match every date of that day.
    """
    pieces = re.split(r"(?<=\w)(\W+)(?=\w)", phrase)  # words, with the gaps between them
    patterns = [r"\s+".join(map(re.escape, piece.split(" "))) for piece in pieces]
    for gap in range(1, len(pieces), 2):
        if not (pieces[gap - 1][-1].isdigit() and pieces[gap + 1][0].isdigit()):
            # In many scripts a word can end in a combining mark, which a file name keeps.
            marks = "".join(each for each in pieces[gap] if unicodedata.category(each)[0] == "M")
            if marks != pieces[gap]:
                patterns[gap] = f"(?:{patterns[gap]}|{marks}[-_])"
    return "".join(patterns)


def _texts_in(field: str, value: object, *, nested: bool = False) -> Iterator[str]:
    """Yield every string in a field's value, the keys of its objects included."""
    if isinstance(value, str):
        if field == "base64":
            with suppress(ValueError):  # someone's own field of that name
                yield from textinput.decode_every_way(base64.b64decode(value, validate=True))
                return
        yield value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key not in _USUAL_KEYS:
                yield key
            is_time = key in _NOT_TEXT and parse_time(inner)
            if not is_time and (field, key) != _MEM0_HASH and key not in _MEM0_ENTITY_TYPES:
                yield from _texts_in(key, inner, nested=True)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts_in(field, inner, nested=True)
    elif nested and type(value) is int:  # such as a customer's number in metadata
        yield str(value)
