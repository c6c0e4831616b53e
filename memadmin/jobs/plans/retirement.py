"""The part of a saved plan that says which legacy profiles `migrate retire` deletes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memadmin.base.words import some
from memadmin.transfer.plan.result import in_words
from memadmin.transfer.plan.source_state import compare


@dataclass(frozen=True)
class PlannedDeletion:
    """What the reviewer learns of one profile."""

    owners: Sequence[str]
    memories: Mapping[str, str]  # each one's version, by id
    hidden_copies: Sequence[str]  # the ids of the memories whose copy is hidden in its target
    missing_copies: Sequence[str]  # and of those whose copy has been deleted there

    def drift(self, now: "PlannedDeletion") -> Iterator[str]:
        """Say what the deletion would now cost that the reviewer did not see."""
        if changes := in_words(compare(self.memories, now.memories)):
            yield f"the memories have changed: {changes}"
        if list(now.owners) != list(self.owners):
            yield f"the owners are now {some(now.owners)}"
        if hidden := sorted({*now.hidden_copies} - {*self.hidden_copies}):
            yield f"a newer memory now hides the copy of {some(hidden)}"
        if missing := sorted({*now.missing_copies} - {*self.missing_copies}):
            yield f"the target has lost the copy of {some(missing)}"


@dataclass(frozen=True)
class PlannedRetirement:
    backup: str  # an absolute path
    seal: bool
    profiles: Mapping[str, PlannedDeletion]  # by name

    def to_json(self) -> dict[str, object]:
        profiles = {
            name: {
                "owners": each.owners,
                "memories": each.memories,
                "hiddenCopies": each.hidden_copies,
                "missingCopies": each.missing_copies,
            }
            for name, each in self.profiles.items()
        }
        return {"backup": self.backup, "seal": self.seal, "profiles": profiles}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "PlannedRetirement":
        """`fields` is JSON that the schema has checked."""
        profiles = {
            name: PlannedDeletion(
                each["owners"], each["memories"], each["hiddenCopies"], each["missingCopies"]
            )
            for name, each in fields["profiles"].items()
        }
        return cls(fields["backup"], fields["seal"], profiles)
