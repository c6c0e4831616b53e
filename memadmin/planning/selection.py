"""Decides which records the selection options pick."""

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from memadmin.formats.base import Label

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class Selection:
    """Each field is the command-line option of that name. A record must pass every one given."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    session: tuple[str, ...] = ()
    after: datetime | None = None
    before: datetime | None = None

    @property
    def is_everything(self) -> bool:
        return not (self.include or self.exclude or self.session or self.after or self.before)

    def picks(self, label: Label) -> bool:
        return (
            self.picks_name(label.name)
            and self._picks_session(label.session or "")
            and self._picks_time(label.time)
        )

    def picks_name(self, name: str) -> bool:
        if self.include and not self._included.match_file(name):
            return False
        return not (self.exclude and self._excluded.match_file(name))

    def _picks_session(self, session: str) -> bool:
        return not self.session or any(fnmatchcase(session, each) for each in self.session)

    def _picks_time(self, time: datetime | None) -> bool:
        """A record with no time is neither after nor before anything."""
        if self.after and not (time and time >= self.after):
            return False
        return not self.before or bool(time and time < self.before)

    @cached_property
    def _included(self) -> "GitIgnoreSpec":
        return _patterns(self.include)

    @cached_property
    def _excluded(self) -> "GitIgnoreSpec":
        return _patterns(self.exclude)


def _patterns(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # most commands never need it

    return GitIgnoreSpec.from_lines(lines)
