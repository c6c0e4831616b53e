"""The operator's choices for a sync."""

from dataclasses import dataclass
from typing import Literal

from memadmin.transfer.plan.policy import TransferPolicy


@dataclass(frozen=True)
class SyncPolicy(TransferPolicy):
    delete: bool = False
    max_delete: int | None = None
    on_conflict: Literal["source", "target"] | None = None
    recreate: bool = False
    only_creates: bool = False  # no option: the command is a copy or a restore. See `copy_only`
    precopy: bool = False  # only those two commands have this option
