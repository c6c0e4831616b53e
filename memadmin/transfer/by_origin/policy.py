"""The operator's choices for a sync."""

from dataclasses import dataclass

from memadmin.transfer.by_origin.conflicts import OnConflict
from memadmin.transfer.plan.policy import TransferPolicy


@dataclass(frozen=True)
class SyncPolicy(TransferPolicy):
    delete: bool = False
    max_delete: int | None = None
    on_conflict: OnConflict | None = None
    recreate: bool = False
    two_way: bool = False
    # These two are no options. A two-way sync sets them for its runs.
    source_may_be_empty: bool = False
    plans_the_way_back: bool = False
    only_creates: bool = False  # no option: the command is a copy or a restore. See `copy_only`
    precopy: bool = False  # only those two commands have this option

    @property
    def keeps_both_in_both_stores(self) -> bool:
        return self.two_way and self.on_conflict == "both"
