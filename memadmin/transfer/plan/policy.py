"""The operator's choices that several planners share. Sync and undo add their own.

A field is the command-line option of the same name, unless its comment says otherwise.
"""

from dataclasses import dataclass
from typing import Literal

from memadmin.base.allow import Allowed

OnSecret = Literal["withhold", "warn", "refuse", "skip", "redact"]


@dataclass(frozen=True)
class RunPolicy:
    """All that the runner needs to know."""

    execute: bool = False
    verify: Literal["listing", "full"] = "listing"
    settle: float = 10  # the seconds that an unanswered write may take to land
    allowed: Allowed = frozenset()  # the codes of --allow
    backup: str | None = None  # an absolute path. A folder's may end in a slash


@dataclass(frozen=True)
class TransferPolicy(RunPolicy):
    """The choices that a copy and a sync both have."""

    merge: bool = False
    accept_superseded: bool = False
    private: Literal["include", "skip"] | None = None
    secrets: OnSecret = "warn"  # `store copy` and `store sync` have another default
    # No option: whether to look for private memories and .env files within one kind of store too.
    # A restore and a migration do not, since they must bring back everything.
    screens_one_kind: bool = False
    skip_unfit: bool = False
    include_expired: bool = False
    include_erased: bool = False
    overwrite: bool = False

    @property
    def refuses_private(self) -> bool:
        """Whether a private memory refuses a run within one kind of store."""
        return self.screens_one_kind and not self.private


@dataclass(frozen=True)
class CopyPolicy(TransferPolicy):
    """For a migration, a copy or a restore. An undo reads the source as such a run would."""

    precopy: bool = False
    prune: bool = False
    reopen: bool = False
    exact: bool = False
    restoring: bool = False  # no option: the command is `store restore`


def is_exact(policy: TransferPolicy) -> bool:
    """Whether the run is `restore --exact`, which takes no option that leaves something out."""
    return isinstance(policy, CopyPolicy) and policy.exact
