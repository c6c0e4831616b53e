"""What a command asks of a filter, and the reasons for which that excludes a record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from memadmin.kinds.store import Listed
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.transfer.plan.policy import OnSecret


@dataclass(frozen=True)
class ErasedPart:
    """What was erased of one source's records."""

    ids: set[str] = field(default_factory=set)  # of those erased whole, and of their embeddings
    trimmed: dict[str, Record] = field(default_factory=dict)  # without their erased entries
    doubtful: set[str] = field(default_factory=set)  # those of either that may be another person's
    # Those of `ids` that hold an erased entry among others, which may be new. Each is a copy that
    # cannot lose only some entries, such as one that travels with its vector.
    mixed: set[str] = field(default_factory=set)
    # The other such copies. Each has the very text that its original had before the erasure.
    untrimmed: set[str] = field(default_factory=set)


class Excluded(StrEnum):
    """Why a record is excluded."""

    TOOL_FILE = "a tool or system file"
    ENV_FILE = "a file for secrets, which only --secrets warn copies"
    ERASED = "erased with `store erase`"
    SECRET = "it holds a secret"
    EMBEDDING = "the embedding of a text that holds a secret"


class Erasures(Protocol):
    """Knows which of one source's records hold a memory that was erased."""

    @property
    def are_any(self) -> bool:
        """Whether anything was ever erased, from any store."""

    def among(self, listing: Sequence[Listed]) -> ErasedPart: ...

    def of_the_way_back(self) -> "Erasures":
        """Return the same for a run from this one's target to its source."""

    def note(self, record: Record) -> None:
        """Take note of a record that was just read, so that `among` need not read it again."""


@dataclass(frozen=True)
class Filter:
    selection: Selection
    without_tool_files: bool = False
    secrets: OnSecret | None = None  # None does not look for them
    must_match: bool = True  # whether to refuse a selection that matches nothing
    erasures: Erasures | None = None  # None lets erased memories through
    without_env_files: bool = False
    keeps_reads: bool = False  # whether to keep records, so that reading one again sends nothing
    must_be_one_person: bool = False  # whether to refuse a --user-id that seems to name a group
    must_be_whole: bool = False  # whether the command cannot skip or redact a record
