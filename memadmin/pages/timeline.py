"""Places times along the width of a chart."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_NARROWEST = 0.8  # per cent, so that an hour still shows among years
_MOST_TICKS = 5  # as many as a phone has room for
_LEAST_SHOWN = timedelta(days=21)
_MOST_AHEAD = timedelta(days=400)


class Span(NamedTuple):
    """In per cent of the width."""

    left: float
    width: float


@dataclass(frozen=True)
class Timeline:
    start: datetime
    end: datetime

    @classmethod
    def around(cls, moments: Collection[datetime], *, now: datetime) -> "Timeline":
        """Take in the moments, except those so far ahead that they would squeeze the rest."""
        start = min([*moments, now - _LEAST_SHOWN])
        end = max([*(each for each in moments if each <= now + _MOST_AHEAD), now + _LEAST_SHOWN])
        margin = (end - start) / 25
        return cls(start - margin, end + margin)

    def shows(self, moment: datetime) -> bool:
        return self.start <= moment <= self.end

    def place(self, moment: datetime) -> float:
        """Return the per cent of the width. A moment beyond an edge is at that edge."""
        return round(100 * min(max((moment - self.start) / (self.end - self.start), 0), 1), 2)

    def span(self, start: datetime, end: datetime) -> Span:
        left = self.place(start)
        return Span(left, max(round(self.place(end) - left, 2), _NARROWEST))

    def ticks(self) -> list[datetime]:
        """Return evenly spaced firsts of months, away from the edges."""
        firsts = [
            datetime(year, month, 1, tzinfo=UTC)
            for year in range(self.start.year, self.end.year + 1)
            for month in range(1, 13)
        ]
        inside = [each for each in firsts if 7 < self.place(each) < 93]
        return inside[:: len(inside) // _MOST_TICKS + 1]
