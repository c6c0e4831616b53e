"""The operator's choices for a migration, a copy or a restore."""

from dataclasses import dataclass

from memadmin.transfer.plan.policy import TransferPolicy


@dataclass(frozen=True)
class CopyPolicy(TransferPolicy):
    precopy: bool = False
    prune: bool = False
    reopen: bool = False
    restoring: bool = False  # no option: the command is `store restore`
