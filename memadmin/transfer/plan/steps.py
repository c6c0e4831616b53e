"""The pieces of I/O that the planner can ask for. `perform.py` carries them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memadmin.transfer.plan.model import Create, Delete, PutBack


@dataclass(frozen=True)
class ListSource:
    """List the source, and take from the journal the fingerprints of unchanged records."""


@dataclass(frozen=True)
class ConvertSource:
    """Work out what each source record becomes in the target, and what the target cannot take."""


@dataclass(frozen=True)
class ReadSource:
    """Read these items, to learn their fingerprints."""

    ids: Sequence[str]


@dataclass(frozen=True)
class FindHeldBackCopies:
    """Find the target's copies of the records that the source's listing held back."""


@dataclass(frozen=True)
class FindRedactedForms:
    """Work out the fingerprints that --secrets redact would give the source's records."""


@dataclass(frozen=True)
class CheckSource:
    """List the source again, to see whether it changed during the run."""

    read_everything: bool


@dataclass(frozen=True)
class ListTarget:
    """List the target completely."""


@dataclass(frozen=True)
class ReadTarget:
    """Read these listed records, to learn their fingerprints."""

    versions: Mapping[str, str]  # by id


@dataclass(frozen=True)
class Probe:
    """Ask for these unlisted records by id, to tell the hidden from the late and the deleted."""

    ids: Sequence[str]
    tries: int | None  # None keeps trying until the time-out


@dataclass(frozen=True)
class CheckWrites:
    """Ask the target whether it can take on the source's layout, and this many writes."""

    number: int
    any_rebuilt: bool = False  # whether some are made anew from their text, even within one kind


@dataclass(frozen=True)
class PrepareTarget:
    """Create the target if it is missing, with the source's folders or tables."""


@dataclass(frozen=True)
class RemoveDrafts:
    """Remove what a killed run had begun to write in the target."""


@dataclass(frozen=True)
class Copy:
    """Write these items of the source, several at once where the target allows it."""

    ids: Sequence[str]


@dataclass(frozen=True)
class Rewrite:
    """Write these hidden memories again, one at a time, so that they land in this order."""

    actions: Sequence[Create | PutBack]


@dataclass(frozen=True)
class DeleteCopies:
    actions: Sequence[Delete]


@dataclass(frozen=True)
class Wait:
    seconds: float
    reason: str


Step = (
    ListSource
    | ConvertSource
    | ReadSource
    | FindHeldBackCopies
    | FindRedactedForms
    | CheckSource
    | ListTarget
    | ReadTarget
    | Probe
    | CheckWrites
    | PrepareTarget
    | RemoveDrafts
    | Copy
    | Rewrite
    | DeleteCopies
    | Wait
)
