"""What the journal remembers about one memory of two stores that are synced. It holds no text.

There is one agreement for each memory, whichever way the pair is synced. A run sees it with its own
source as `source`, and a run in the other direction sees it `reversed`.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from memadmin.model.record import Label

Role = Literal["source", "target"]

# agreed: the side held these records when the two stores last agreed.
# won: it won a conflict, so it counts as changed until the other side has its version.
# newer: the same, because a restore has refilled the other side with an older version.
# deleted: its owner has deleted the memory, and the other side has kept it.
# absent: it has never had the memory, or has lost it through no wish of its owner's.
# restored: a restore has refilled it with a memory that the pair had not, or no longer, agreed on.
#   If the other side is absent, the next sync first asks the hub whether it was deleted since.
Standing = Literal["agreed", "won", "newer", "deleted", "absent", "restored"]
AHEAD = ("won", "newer")

_REPLACED_VERSIONS_KEPT = 20


class Held(NamedTuple):
    """A record that holds a memory or a part of one, or that will once it is written."""

    id: str  # empty until it is written, if the store assigns ids
    fingerprint: bytes
    version: str = ""  # while it stays the same, the record is not read again


class Side(NamedTuple):
    """The memory in one of the two stores.

    Until a run has read the store as its source, `origin` and `label` are the other side's.
    """

    origin: str
    label: Label  # so that a selection can be applied after the memory has left the store
    records: Sequence[Held]
    content: bytes | None = None  # the memory's own fingerprint, once it has been read
    standing: Standing = "agreed"
    is_copy: bool = False  # as opposed to an original, which the store's own program wrote
    is_shared: bool = False  # its record holds other memories too, so a sync never changes that
    replaced: tuple[bytes, ...] = ()  # the fingerprint of a record of each earlier version

    def after(self, earlier: "Side | None") -> "Side":
        """Return this side as the successor of an earlier one, whose version it remembers."""
        if earlier is None:
            return self
        is_same_memory = self.content is not None and self.content == earlier.content
        last = () if is_same_memory else tuple(each.fingerprint for each in earlier.records[:1])
        now = fingerprints_of(self.records)
        replaced = tuple(each for each in earlier.replaced + last if each not in now)
        return self._replace(replaced=replaced[-_REPLACED_VERSIONS_KEPT:])


class UnderWay(NamedTuple):
    """A change that a run has begun. However far it got, the next run knows what is memadmin's."""

    run: int
    towards: Role
    before: "Agreement | None"  # what held until then, if anything did
    is_deletion: bool = False
    leftovers: Sequence[Held] = ()  # the memory's other records, which go once it is written
    waits_for: Sequence[Held] = ()  # if given, the change is made once these are written


class Agreement(NamedTuple):
    source: Side
    target: Side
    # For a memory that is a list: a fingerprint of each entry that both sides had.
    entries: tuple[bytes, ...] | None = None
    under_way: UnderWay | None = None  # if set, the sides are as they will be after that change
    number: int | None = None  # of its row in the journal

    @property
    def copies(self) -> Sequence[Held]:
        """The target's records that are this memory's alone."""
        target = self.target
        return () if target.is_shared or target.standing == "absent" else target.records

    @property
    def is_at_rest(self) -> bool:
        """Whether nothing is left to do about it, for as long as neither store changes."""
        return self.source.standing == self.target.standing == "agreed" and not self.under_way

    @property
    def target_has_the_original(self) -> bool:
        return self.source.is_copy and not self.target.is_copy

    def reversed(self) -> "Agreement":
        if under_way := self.under_way:
            under_way = under_way._replace(
                towards=other_than(under_way.towards),
                before=under_way.before and under_way.before.reversed(),
            )
        return Agreement(self.target, self.source, self.entries, under_way, self.number)

    def forgetting_replaced_versions(self) -> "Agreement":
        """Return it such that the source's return to an earlier version is an ordinary edit."""
        return self._replace(source=self.source._replace(replaced=()))

    def with_standing(self, role: Role, standing: Standing) -> "Agreement":
        if role == "source":
            return self._replace(source=self.source._replace(standing=standing))
        return self._replace(target=self.target._replace(standing=standing))


def other_than(role: Role) -> Role:
    return "target" if role == "source" else "source"


def fingerprints_of(records: Iterable[Held]) -> frozenset[bytes]:
    return frozenset(record.fingerprint for record in records)
