"""Decides which records the selection options pick."""

import re
import shlex
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from memadmin.base import times
from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.model.owner import Owner
from memadmin.model.record import Label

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
    user_id: str | None = None

    @property
    def is_everything(self) -> bool:
        return self.is_by_name_only and not (self.include or self.exclude)

    @property
    def is_by_name_only(self) -> bool:
        return not (self.session or self.after or self.before or self.user_id)

    @property
    def is_narrowed(self) -> bool:
        """Whether it may pass over a record for its name, time or session."""
        return self.for_any_owner not in (Selection(), Selection(include=("*",)))

    @property
    def for_any_owner(self) -> "Selection":
        return replace(self, user_id=None)

    def __str__(self) -> str:
        """Return the options as they could be typed."""
        patterns = {"--include": self.include, "--exclude": self.exclude, "--session": self.session}
        words = [
            word for option in patterns for each in patterns[option] for word in (option, each)
        ]
        for option, moment in (("--after", self.after), ("--before", self.before)):
            words += [option, times.iso(moment)] if moment else []
        return shlex.join(["--user-id", self.user_id, *words] if self.user_id else words)

    def to_json(self) -> dict[str, object]:
        return {
            "include": self.include,
            "exclude": self.exclude,
            "session": self.session,
            "after": self.after and self.after.isoformat(),
            "before": self.before and self.before.isoformat(),
            **({"userId": self.user_id} if self.user_id else {}),
        }

    def picks(self, label: Label) -> bool:
        return (
            self.picks_owner(label.owner)
            and self.picks_name(label.name)
            and self._picks_session(label.session or "")
            and self._picks_time(label.time)
        )

    def picks_owner(self, owner: Owner | None) -> bool:
        return not self.user_id or bool(owner and owner.is_user(self.user_id))

    def picks_name(self, name: str) -> bool:
        name = _composed(name)
        if self.include and not self._included.match_file(name):
            return False
        return not (self.exclude and self._excluded.match_file(name))

    def _picks_session(self, session: str) -> bool:
        return not self.session or any(fnmatchcase(session, each) for each in self.session)

    def _picks_time(self, time: datetime | None) -> bool:
        """Whether a time passes --after and --before. A record with no time passes neither."""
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

    return GitIgnoreSpec.from_lines(_composed(line).removeprefix("./") for line in lines)


def _composed(text: str) -> str:
    """Join each accent to its letter, as a keyboard types them. macOS may store them apart."""
    return unicodedata.normalize("NFC", text)


def pattern_for(name: str) -> str:
    """Return the pattern that picks this name, and not the same name in another folder."""
    return "/" + re.sub(r"([\\*?\[]| \Z)", r"\\\1", name)


def fault_in_pattern(pattern: str) -> str | None:
    """Say why a pattern could never match. A mistaken --exclude would otherwise go unnoticed."""
    if not pattern.strip():
        return "the pattern is empty"
    if pattern.startswith("#"):
        return "a pattern that begins with # is a comment. Write \\# to match that character"
    try:
        _patterns((pattern,))
    except (ValueError, re.error):
        return "that is not a pattern that .gitignore allows"
    return None


def nothing_selected(selection: Selection, store: str, names: Collection[str]) -> Refused:
    """Return the refusal of a selection that matches none of the records with these names."""
    hint = f"Their names are {some(names, most=3)}."
    if selection.session:
        hint += " `memadmin store inspect` lists the sessions."
    if selection.after or selection.before:
        hint += " Times are in UTC, and a record with no time matches no --after or --before."
    return Refused(
        f"{selection} matches nothing in {store}, which has {count(len(names), 'record')}",
        code="nothing-selected",
        hint=hint,
    )
