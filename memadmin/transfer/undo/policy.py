"""The operator's choices for an undo."""

from dataclasses import dataclass

from memadmin.transfer.plan.policy import RunPolicy


@dataclass(frozen=True)
class UndoPolicy(RunPolicy):
    delete_last_copies: bool = False
    user_id: str | None = None
