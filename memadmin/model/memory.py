"""A memory: what a record says, in a form that belongs to no kind of store.

A *mark* is what memadmin adds to a copy so that it can recognise the copy later with no journal:
front matter, metadata or a first line that names the memory's origin.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from memadmin.model.owner import Owner

NOT_TEXT = "not UTF-8 text"  # why a store of texts cannot take a memory

# The text of a Markdown link, as in `[Personal](personal.md)`, is not a privacy marker. To be safe,
# what follows must look like a path or a URL. So `[PRIVATE](salary)` and `[PRIVATE](until June)`
# are still markers.
_PRIVACY_MARKER = re.compile(
    r"\[(private|confidential|do not share|personal)\]"
    r"""(?!\((<[^<>\n]*>|[^\s()./#]*[./#][^\s()]*)( +"[^"\n]*")?\))""",
    re.IGNORECASE,
)


class Piece(NamedTuple):
    """Says which part of a longer text this is. Joining the parts in order gives the text."""

    number: int  # from 1
    total: int
    whole: str  # a short hash of the whole text, which tells two versions' parts apart


class Earlier(NamedTuple):
    """What a file was before memadmin made it a file with front matter."""

    origin: str
    text: str  # without the front matter


@dataclass(frozen=True, slots=True)
class Memory:
    """A memory in a form that belongs to no kind of store.

    Its origin says which memory it is. An edit does not change that, and a copy has the origin of
    its original. For a file it is the path. For anything else it is `KIND-OF-STORE:ID`.
    """

    origin: str
    name: str  # one that a person recognises
    text: str = field(repr=False)  # exactly, with no mark and no details added
    path: str | None = None  # set if it is a file, or was one. It is relative, and checked
    raw: bytes | None = field(default=None, repr=False)  # a file's bytes, if they are not UTF-8
    earlier: Earlier | None = field(default=None, repr=False)
    marked: bool = False  # whether the record that it was read from bears memadmin's mark
    # Whether its path has a meaning in the store that it was read from, as MEMORY.md has. The same
    # path means something else to another program.
    is_programs_own: bool = False
    piece: Piece | None = None
    kind: str | None = None  # such as profile, identity, preference, fact or transcript
    tags: tuple[str, ...] = ()
    scope: str | None = None  # where it applies, such as one repository
    session: str | None = None
    time: datetime | None = None
    importance: int | None = None  # from 0 to 10
    confidence: float | None = None  # from 0 to 1
    expires: datetime | None = None
    details: tuple[tuple[str, str], ...] = ()  # the source's other labelled values
    # Whose it is, if its store keeps several people's. A mark does not say.
    owner: Owner | None = field(default=None, compare=False)
    rest: str | None = field(default=None, repr=False)  # of its record: see `originals`

    @property
    def first_origin(self) -> str:
        """Its origin. For a file that memadmin made from a record, that record's."""
        return self.earlier.origin if self.earlier else self.origin

    @property
    def owners_origin(self) -> str:
        """Its origin, told apart from that of other people's copies of the same original."""
        return f"{self.origin} ({self.owner})" if self.marked and self.owner else self.origin

    @property
    def first_text(self) -> str:
        """Its text. For a file that memadmin made from a record, without the front matter."""
        return self.earlier.text if self.earlier else self.text

    @property
    def is_text(self) -> bool:
        """False for a file such as a picture. A file in UTF-16 is text."""
        return bool(self.text or not self.raw)

    @property
    def is_private(self) -> bool:
        about = (self.name, self.kind, self.scope, *self.tags, *(v for _, v in self.details))
        return any(has_privacy_marker(text) for text in (self.text, *about) if text)

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


class LeftOut(NamedTuple):
    """Something that is not a memory, such as an index."""

    name: str
    reason: str


class Vacant(LeftOut):
    """An empty place that a copy may fill, such as an empty block."""


class Unfit(NamedTuple):
    """A memory that cannot be carried over."""

    name: str
    reason: str


def has_privacy_marker(text: str) -> bool:
    return bool(_PRIVACY_MARKER.search(text))
