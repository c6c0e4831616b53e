"""The hashes by which an erased memory is recognised later, in a store of any kind.

A copy holds a memory's text alone, or under front matter, or in parts, or as `old_copies` tells. So
a record has one hash for each of those forms. It counts as erased if any one of them is in the
journal. Changing how they are made would forget erasures.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from memadmin.base.javascript import stringify, well_formed
from memadmin.model.entries import Entry
from memadmin.model.format import Site
from memadmin.model.matching import words_of
from memadmin.model.names import short_hash
from memadmin.model.old_copies import OldText
from memadmin.model.record import Record, digest

_MOST_WORDS = 5  # by which a phrase is recognised

# What a hash stands for. The last two concern only archives from before the erasure.
# memory: a memory that was erased whole.
# entry: an entry that was taken out of its record.
# untrimmed: the text of that record while it had the entry. A copy that has no entries stays out.
# origin: every wording of a memory that was erased.
# phrase: a record that lost entries, or a profile that lost memories, or the words that they held.
Meaning = Literal["memory", "entry", "untrimmed", "origin", "phrase"]


class Reminder(NamedTuple):
    """What the journal keeps of something that was erased."""

    hash: bytes
    meaning: Meaning


def hashes_of_record(record: Record, site: Site) -> set[bytes]:
    hashes = {site.format.content_hash(record.id, record.fields)}  # for a record that has no text
    texts = {old.text for old in site.old_texts(record)}
    for memory in site.memories(record):
        if memory.raw:
            hashes.add(digest(b"bytes:" + memory.raw))
        if memory.piece:  # the text of one part may well be in other memories too
            hashes.add(_hash_of_whole(memory.piece.whole))
        else:
            texts.add(memory.text)
        if memory.earlier:
            texts.add(memory.earlier.text)
    return hashes.union(*map(hashes_of_text, texts))


def hashes_of_text(text: str) -> Iterator[bytes]:
    """A byte-order mark, the kind of line end and the space around the text make no difference."""
    if plain := well_formed(text).lstrip("\ufeff").replace("\r\n", "\n").strip():
        yield digest(b"text:" + plain.encode())


def hash_of_entry(text: str) -> bytes:
    return digest(b"entry:" + b"".join(hashes_of_text(text)))


def hash_of_origin(store: str, origin: str) -> bytes:
    """An origin such as `notes.md` says which memory it is only within one store."""
    return digest(b"origin:" + stringify([store, origin]))


def hashes_of_listed(entry: Entry, old_texts: Mapping[str, Sequence[OldText]]) -> Iterator[bytes]:
    """For an entry that is a memory of its own, yield the hashes of its copies."""
    for text in (entry.text, *(old.text for old in old_texts.get(entry.origin or "", ()))):
        yield from hashes_of_text(text)


def hash_of_phrase(place: str, phrase: str) -> bytes:
    """`place` is the id of the record that lost the phrase, or the identity of the store."""
    return _hash_of_words(place, words_of(phrase)[:_MOST_WORDS])


def is_told_by_its_words(phrase: str) -> bool:
    """Whether its hash stands for it alone. That of `C++` is also that of `C`."""
    return (phrase[0] + phrase[-1]).isalnum() and len(words_of(phrase)) <= _MOST_WORDS


def hash_of_store(store: str) -> bytes:
    """Return the sign that a whole store has lost some phrase."""
    return hash_of_origin(store, "")


def hashes_of_phrases(place: str, text: str) -> Iterator[bytes]:
    """Yield the hash of every phrase in the text."""
    words = words_of(text)
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
            yield _hash_of_words(place, words[start:end])


def _hash_of_words(place: str, words: Sequence[str]) -> bytes:
    return digest(b"phrase:" + stringify([place, words]))


def hash_of_parts(text: str) -> bytes:
    """Return the hash that each part would have, if some store holds this text in parts.

    It rests on a short hash, which two of many texts may share. So it is recorded for an erased
    text, but is never looked up for a record that is not a part.
    """
    return _hash_of_whole(short_hash(text))


def _hash_of_whole(name_of_whole: str) -> bytes:
    """Each part of a split text names the whole text by its short hash."""
    return digest(b"parts:" + name_of_whole.encode())
