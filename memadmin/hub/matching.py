"""Matches the files that a carrier has brought with what the logs say. It does no I/O."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from memadmin.hub.history import File, History, Version, has_gone_through, key_of
from memadmin.model.carriers import original_of_conflict_copy

OnDisk = Mapping[str, str]  # the hash of each file, by its name


class Matched(NamedTuple):
    copies: Mapping[str, OnDisk]  # by key: a logged file, and the carrier's conflict copies of it
    unknown: Sequence[str]  # the files for whose content no log vouches


class FileChanges(NamedTuple):
    write: OnDisk
    delete: Sequence[str]


def match(history: History, on_disk: OnDisk) -> Matched:
    copies: dict[str, dict[str, str]] = {}
    unknown = []
    for name, content_hash in on_disk.items():
        for key in _keys_it_may_have(name, history):
            if key in history and history[key].knows(content_hash):
                copies.setdefault(key, {})[name] = content_hash
                break
        else:
            unknown.append(name)
    return Matched(copies, sorted(unknown))


def _keys_it_may_have(name: str, history: History) -> Iterator[str]:
    yield (key := key_of(name))
    if original := original_of_conflict_copy(name):
        yield key_of(original)
    elif key not in history:  # iCloud's "note 2.md", or OneDrive's "note-LAPTOP.md"
        stem, extension = posixpath.splitext(name)
        for ending in re.finditer(r"(?= [0-9]+\Z|-[A-Z][^/]*\Z)", stem):
            yield key_of(stem[: ending.start()] + extension)


def rivals_in(file: File, *, writer: str, ignoring: Set[str] = frozenset()) -> list[Version]:
    """Return a version for each content that the file has now. More than one is a conflict.

    The first is the one that this machine goes on working with: the one with its latest write.
    An edit always outweighs a deletion.
    """
    live = [each for each in file.versions if each.content and each.hash not in ignoring]
    if len(live) < 2:
        return live
    live = [
        e
        for e in live
        if not any(has_gone_through(other, e) for other in live if other.hash != e.hash)
    ] or live
    by_hash: dict[str, Version] = {}
    for version in sorted(live, key=lambda each: (-each.clock.get(writer, 0), each.hash)):
        by_hash.setdefault(version.hash, version)
    return list(by_hash.values())


def changes_for(name: str | None, wanted: Sequence[str], copies: OnDisk) -> FileChanges:
    """Return what leaves one copy of each wanted content, one of them under the file's own name.

    The carrier's conflict copies stay where they are while the conflict lasts.
    """
    own = next((each for each in copies if name and key_of(each) == key_of(name)), name)
    if own is None or not wanted:
        return FileChanges({}, list(copies))
    in_own_place = copies[own] if copies.get(own) in wanted else wanted[0]
    places = {own: in_own_place}
    for content_hash in (each for each in wanted if each != in_own_place):
        holders = sorted(e for e, held in copies.items() if held == content_hash and e != own)
        places[holders[0] if holders else _conflict_copy(own, content_hash)] = content_hash
    write = {place: wanted for place, wanted in places.items() if copies.get(place) != wanted}
    return FileChanges(write, [each for each in copies if each not in places])


def _conflict_copy(name: str, content_hash: str) -> str:
    stem, extension = posixpath.splitext(name)
    return f"{stem} (conflicted copy {int(content_hash[:6], 16)}){extension}"
