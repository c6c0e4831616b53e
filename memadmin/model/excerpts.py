"""The few words by which a person recognises a memory. They never hold a secret."""

import re

from memadmin.model import front_matter, secrets
from memadmin.model.memory import Memory

_LONGEST = 200  # characters
_LEAD = 30  # characters before the first that differs
_HEADING_MARK = re.compile(r"\A#{1,6} ")


def fields_and_body(memory: Memory) -> tuple[dict[str, object], str]:
    """Return the front matter that its author wrote, and the text after any front matter."""
    if memory.path is None or memory.earlier:
        return {}, memory.first_text
    fields, body = front_matter.split(memory.text)
    return (fields, body) if body.strip() else ({}, memory.text)


def on_one_line(text: str) -> str:
    """Return the text with one space wherever it had any white space."""
    return " ".join(text.removeprefix("\ufeff").split())


def opening_words(text: str) -> str:
    return _shortened(_HEADING_MARK.sub("", on_one_line(secrets.redact_text(text))))


def _shortened(words: str) -> str:
    return words if len(words) <= _LONGEST else words[: _LONGEST - 1] + "…"


def opening_of(memory: Memory) -> str:
    return opening_words(fields_and_body(memory)[1])


def where_they_differ(one: Memory, other: Memory) -> tuple[str, str]:
    """Return the words of each from a little before their first difference."""
    a, b = (on_one_line(secrets.redact_text(fields_and_body(each)[1])) for each in (one, other))
    pairs = enumerate(zip(a, b, strict=False))
    shared = next((at for at, (x, y) in pairs if x != y), min(len(a), len(b)))
    if a == b or shared <= 2 * _LEAD:
        return _shortened(a), _shortened(b)
    start = a.find(" ", shared - _LEAD, shared) + 1 or shared - _LEAD
    return _shortened(f"…{a[start:]}"), _shortened(f"…{b[start:]}")
