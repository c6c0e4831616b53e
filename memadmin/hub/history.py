"""What the logs of a hub say about one store's files. It does no I/O.

Logs can be joined in any order, and any number of times, with the same result. So it does not
matter when one arrives, or whether an old one comes back.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from memadmin.model.record import digest

EARLIER_CONTENTS_KEPT = 12

Clock = Mapping[str, int]  # for each machine, how many of its writes a version has taken in


class Content(NamedTuple):
    hash: str
    entries: str = ""  # if it is a list: a short hash of each entry, for merging two edits of it


class Version(NamedTuple):
    content: Content | None  # None for a deletion
    clock: Clock
    writer: str = ""  # empty if it is the outcome of a conflict, which any machine may work out
    earlier: tuple[Content, ...] = ()  # what it has replaced, the latest first

    @property
    def hash(self) -> str:
        return self.content.hash if self.content else ""

    @property
    def lineage(self) -> tuple[Content, ...]:
        return (self.content, *self.earlier) if self.content else self.earlier

    def replaces(self, other: "Version") -> bool:
        return self.clock != other.clock and all(
            self.clock.get(machine, 0) >= writes for machine, writes in other.clock.items()
        )


class File(NamedTuple):
    name: str | None  # None once it is deleted, so that an erased name does not stay
    versions: tuple[Version, ...]  # none of them replaces another

    def knows(self, content_hash: str) -> bool:
        return any(each.hash == content_hash for v in self.versions for each in v.lineage)


History = Mapping[str, File]  # by `key_of` the name


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """macOS and Linux spell an accent in different ways."""
    return hash_of(normalize("NFC", name).encode("utf-8", "surrogatepass"))


def hash_of(data: bytes) -> str:
    return digest(data).hex()


def joined(*histories: History) -> dict[str, File]:
    whole: dict[str, File] = {}
    for history in histories:
        for key, file in history.items():
            if (known := whole.setdefault(key, file)) != file:
                whole[key] = file_of(known.name or file.name, [*known.versions, *file.versions])
    return whole


def file_of(name: str | None, versions: Sequence[Version]) -> File:
    latest = {
        (version.hash, *sorted(version.clock.items())): version
        for version in sorted(versions, key=lambda each: each.lineage)
        if not any(other.replaces(version) for other in versions)
    }
    kept = tuple(latest[each] for each in sorted(latest))
    return File(name if any(each.content for each in kept) else None, kept)


def successor(
    content: Content | None, replaced: Sequence[Version], *, beside: Sequence[Version], writer: str
) -> Version:
    """Return the version that a machine writes. It stays a rival of those `beside` it."""
    writes = max((each.clock.get(writer, 0) for each in (*replaced, *beside)), default=0)
    return Version(content, _latest(replaced) | {writer: writes + 1}, writer, _earlier(replaced))


def outcome(content: Content, rivals: Sequence[Version], *, writer: str) -> Version:
    """Return the version that ends a conflict. Machines that end it alike make the same one."""
    version = Version(content, _latest(rivals), earlier=_earlier(rivals))
    if all(map(version.replaces, rivals)):
        return version
    return successor(content, rivals, beside=(), writer=writer)


def has_gone_through(version: Version, other: Version) -> bool:
    """Whether two machines made the same edits, and the writer of `version` then made more."""
    steps, later_steps = other.lineage, version.earlier
    return any(
        later_steps[start:] == steps[: len(later_steps) - start]
        for start in range(len(later_steps))
    )


def common_ancestor(one: Sequence[Content], other: Sequence[Content]) -> Content | None:
    return next((each for each in one if each in other), None)


def _latest(versions: Iterable[Version]) -> dict[str, int]:
    clock: dict[str, int] = {}
    for machine, writes in (pair for version in versions for pair in version.clock.items()):
        clock[machine] = max(writes, clock.get(machine, 0))
    return clock


def _earlier(replaced: Sequence[Version]) -> tuple[Content, ...]:
    """Join the lineages. What several of them share comes once, after what each has of its own."""
    if len(replaced) == 1:
        return replaced[0].lineage[:EARLIER_CONTENTS_KEPT]
    aged = (pair for version in replaced for pair in enumerate(version.lineage))
    oldest_first = dict.fromkeys(content for _, content in sorted(aged, reverse=True))
    return tuple(reversed(oldest_first))[:EARLIER_CONTENTS_KEPT]
