"""The hashes by which an erased memory is recognised later, in a store of any kind.

A copy holds a memory's text alone, or under front matter, or in parts, or as `old_copies` tells. So
a record has one hash for each of those forms. It counts as erased if any one of them is in the
journal. Changing how they are made would forget erasures.
"""

from collections.abc import Callable, Iterator

from memadmin.base.javascript import well_formed
from memadmin.model.format import Site
from memadmin.model.names import short_hash
from memadmin.model.record import Record, digest


def hashes_of_record(
    record: Record,
    site: Site,
    *,
    only: Callable[[str], bool] | None = None,
) -> set[bytes]:
    """With `only`, the record's texts that fail that test are left out."""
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
    return hashes.union(*map(hashes_of_text, filter(only, texts)))


def hashes_of_text(text: str) -> Iterator[bytes]:
    """A byte-order mark, the kind of line end and the space around the text make no difference."""
    if plain := well_formed(text).lstrip("\ufeff").replace("\r\n", "\n").strip():
        yield digest(b"text:" + plain.encode())


def hash_of_parts(text: str) -> bytes:
    """Return the hash that each part would have, if some store holds this text in parts.

    It rests on a short hash, which two of many texts may share. So it is recorded for an erased
    text, but is never looked up for a record that is not a part.
    """
    return _hash_of_whole(short_hash(text))


def _hash_of_whole(name_of_whole: str) -> bytes:
    """Each part of a split text names the whole text by its short hash."""
    return digest(b"parts:" + name_of_whole.encode())
