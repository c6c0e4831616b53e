"""Decides which memories of one store are duplicates, and which of them to keep.

Two memories are duplicates if they have one owner, say the same apart from spacing, and apply in
the same place. All other memories of one owner that are alike are only near-duplicates.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from memadmin.model.excerpts import fields_and_body, on_one_line
from memadmin.model.memory import Memory
from memadmin.model.owner import Owner
from memadmin.model.record import digest
from memadmin.model.similarity import Sample, near_pairs

# Front matter that says only what a file is called, or when and where it was saved.
_BOOKKEEPING = ("name", "created", "modified", "updated", "originSessionId", "node_type")


class Worth(NamedTuple):
    """What would go with a memory. Of two duplicates, the one with the greater worth stays."""

    lasts_until: float
    is_sound: bool  # its program can find and use it
    essentials: int
    extras: int  # its tags, details and embeddings
    importance: int
    is_original: bool  # a copy goes with an undo, or when its original does


@dataclass(frozen=True, slots=True)
class Candidate:
    """What is compared of one memory."""

    id: str  # as `store inspect` names it
    name: str  # as `store list` does
    record_ids: tuple[str, ...]
    owner: Owner | None
    origin: str
    can_be_removed: bool  # not if it is an index, or its record has other memories too
    text_hash: bytes
    sample: Sample
    context: tuple[str | None, ...]  # a duplicate has the same
    essentials: tuple[tuple[str, str], ...]  # labelled values that the one that stays must have too
    worth: Worth
    time: float  # when it was made, or infinity


class Duplicates(NamedTuple):
    kept: Candidate
    spare: list[Candidate]


class NearDuplicates(NamedTuple):
    first: Candidate
    second: Candidate
    alike: int  # per cent

    @property
    def have_the_same_text(self) -> bool:
        """Then they differ in something else, such as their session."""
        return self.first.text_hash == self.second.text_hash


def candidate(
    memory: Memory,
    *,
    id: str,
    name: str,
    record_ids: tuple[str, ...],
    owner: Owner | None,
    context: str | None,
    can_be_removed: bool,
    is_sound: bool,
) -> Candidate | None:
    """Return None for a memory with no words. For `context`, see `Format.context_of`."""
    fields, body = fields_and_body(memory)
    if not (line := unicodedata.normalize("NFC", on_one_line(body))):
        return None
    essentials = tuple(sorted(_essentials(memory, fields)))
    worth = Worth(
        memory.expires.timestamp() if memory.expires else inf,
        is_sound,
        len(essentials),
        len(memory.tags) + len(memory.details),
        memory.importance or 0,
        not memory.marked,
    )
    return Candidate(
        id,
        name,
        record_ids,
        owner,
        memory.first_origin,
        can_be_removed,
        digest(line.encode("utf-8", "surrogatepass")),
        Sample.of(line),
        (context if can_be_removed else id, memory.scope),
        essentials,
        worth,
        # A file's time is that of its last save, and differs between the machines that share it.
        memory.time.timestamp() if memory.time and not memory.path else inf,
    )


def _essentials(memory: Memory, front_matter: dict[str, object]) -> Iterator[tuple[str, str]]:
    if memory.session:
        yield "session", memory.session
    if memory.is_private:
        yield "privacy", "private"
    metadata = front_matter.get("metadata")
    for label, value in (front_matter | (metadata if isinstance(metadata, dict) else {})).items():
        if value and label not in _BOOKKEEPING and value is not metadata:
            yield label, on_one_line(str(value))


def exact_duplicates(
    candidates: Iterable[Candidate],
    *,
    was_removed_elsewhere: Callable[[Candidate], bool] = lambda _: False,
) -> list[Duplicates]:
    """Return each set of duplicates. The choice never depends on the order of the candidates.

    If two synced stores each removed the one that the other kept, the next sync would delete both.
    """

    def best_first(each: Candidate) -> tuple[object, ...]:
        worth = [-number for number in each.worth]
        names = [(len(name), name) for name in (each.origin, each.id)]  # a.md before a copy.md
        return was_removed_elsewhere(each), worth, each.time, names

    same: defaultdict[object, list[Candidate]] = defaultdict(list)
    for each in candidates:
        same[each.owner, each.context, each.text_hash].append(each)
    groups = (sorted(group, key=best_first) for group in same.values() if len(group) > 1)
    return [found for group in groups for found in _share_out(group) if found.spare]


def _share_out(best_first: Sequence[Candidate]) -> Iterable[Duplicates]:
    """Give each to a better one that lasts as long and has all its essentials, or else keep it."""
    by_essentials: dict[object, Duplicates] = {}
    found: list[Duplicates] = []
    for each in best_first:
        for home in (by_essentials.get(each.essentials), *found[:1]):
            if home and _can_stand_for(home.kept, each):
                home.spare.append(each)
                break
        else:
            found.append(Duplicates(each, []))
            by_essentials[each.essentials] = found[-1]
    return found


def _can_stand_for(kept: Candidate, spare: Candidate) -> bool:
    lasts_as_long = kept.worth.lasts_until >= spare.worth.lasts_until
    return lasts_as_long and set(kept.essentials) >= set(spare.essentials)


def near_duplicates(
    candidates: Iterable[Candidate], exact: Iterable[Duplicates]
) -> list[NearDuplicates]:
    """Return the pairs that are alike among the memories that stay, the nearest first."""
    spare = {each.id for group in exact for each in group.spare}
    by_owner: defaultdict[Owner | None, list[Candidate]] = defaultdict(list)
    for each in candidates:
        if each.id not in spare:
            by_owner[each.owner].append(each)
    pairs = (
        NearDuplicates(theirs[first], theirs[second], alike)
        for theirs in by_owner.values()
        for first, second, alike in near_pairs([each.sample for each in theirs])
    )
    return sorted(pairs, key=lambda pair: (-pair.alike, not pair.have_the_same_text))


def what_differs(one: Candidate, other: Candidate) -> str:
    """Say why two memories with the same text are not duplicates."""
    if one.context != other.context:
        return "another purpose or place"
    labels = {label for label, _ in set(one.essentials) ^ set(other.essentials)}
    return f"another {', '.join(sorted(labels))}"


def losses(spare: Memory, kept: Memory) -> list[str]:
    """Name what only the spare one has."""
    lost = {
        "tags": not set(spare.tags) <= set(kept.tags),
        "kind": spare.kind not in (None, kept.kind),
        "importance": (spare.importance or 0) > (kept.importance or 0),
    }
    details = (label for label, value in spare.details if (label, value) not in kept.details)
    return [*(label for label in lost if lost[label]), *details]
