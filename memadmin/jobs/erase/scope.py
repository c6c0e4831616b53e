"""What an erasure is asked to take, and from where."""

from dataclasses import astuple, dataclass

from memadmin.base.allow import Allowed
from memadmin.base.javascript import stringify
from memadmin.kinds.registry import Address
from memadmin.model.matching import Term
from memadmin.model.record import digest
from memadmin.model.selection import Selection


@dataclass(frozen=True)
class Scope:
    stores: tuple[Address, ...]
    term: Term | None
    selection: Selection
    profile: str | None
    allowed: Allowed = frozenset()

    def matches(self, text: str) -> bool:
        return bool(self.term and self.term.is_in(text))

    def hide(self, text: str) -> str:
        return self.term.hide(text) if self.term else text

    def hash(self) -> bytes:
        """Hash the command. Times are left out, since `--before 30d` moves with the clock."""
        patterns = [each for each in astuple(self.selection) if isinstance(each, tuple)]
        words = self.term and " \n ".join(self.term.phrases).split(" ")
        parts = [words, patterns, self.profile, sorted(map(str, self.stores))]
        user = [self.selection.user_id] if self.selection.user_id else []
        return digest(stringify([*parts, *user]))
