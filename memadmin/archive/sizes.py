"""How much each store in an archive holds, and what has shrunk between two archives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memadmin.archive.reader import Archive
from memadmin.model.format import Site
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

LARGE_FALL = 50  # per cent
# A profile with fewer records halves too easily for that to count as a large fall.
_SMALL_PROFILE = 10


@dataclass
class Size:
    """Tool files do not count, or a repository's own files could hide the loss of every note."""

    records: int = 0
    characters: int = 0  # of the memories' text

    def add(self, record: Record, site: Site) -> None:
        if not (site.format.ids_are_paths and is_tool_file(record.id)):
            self.records += 1
            self.characters += sum(len(memory.text) for memory in site.memories(record))


Sizes = Mapping[str | None, Size]  # by profile. A store that is no profile is under None


class Fall(NamedTuple):
    profile: str | None  # None for the archive as a whole
    measure: Literal["records", "characters"]
    before: int
    after: int

    @property
    def percent(self) -> float:
        return (self.before - self.after) * 100 / self.before

    def in_words(self, part: str) -> str:
        """`part` is the word for what the archive has several of, such as "profile"."""
        what = "the number of records" if self.measure == "records" else "the amount of text"
        where = f" in the {part} {self.profile}" if self.profile else ""
        unit = " characters" if self.measure == "characters" else ""
        figures = f"from {self.before:,} to {self.after:,}{unit}"
        return f"{what}{where} fell by {self.percent:.3g}%, {figures}"


def sizes_of(archive: Archive) -> Sizes:
    sizes: dict[str | None, Size] = {}
    for section in archive.sections:
        size, site = sizes.setdefault(section.profile, Size()), section.site
        for record_id in section.index:
            size.add(section.read(record_id), site)
    return sizes


def falls(before: Sizes, after: Sizes, *, over: float) -> list[Fall]:
    """Return what has fallen by more than `over` per cent: the whole, and each of several profiles.

    Each has at most one fall. If it lost both records and text, that is the fall in its records.
    """
    found = [_first_fall(None, _total(before), _total(after), over)]
    if len(before.keys() | after.keys()) > 1:
        found += [
            _first_fall(profile, size, after.get(profile, Size()), over)
            for profile, size in before.items()
            if profile
        ]
    return [fall for fall in found if fall]


def is_large_fall(before: Sizes, after: Sizes) -> bool:
    return any(
        not (fall.profile and fall.after and before[fall.profile].records < _SMALL_PROFILE)
        for fall in falls(before, after, over=LARGE_FALL)
    )


def _total(sizes: Sizes) -> Size:
    each = sizes.values()
    return Size(sum(size.records for size in each), sum(size.characters for size in each))


def _first_fall(profile: str | None, before: Size, after: Size, over: float) -> Fall | None:
    both = (
        Fall(profile, "records", before.records, after.records),
        Fall(profile, "characters", before.characters, after.characters),
    )
    return next((fall for fall in both if fall.before and fall.percent > over), None)
