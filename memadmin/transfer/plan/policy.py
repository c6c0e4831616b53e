"""The operator's choices for one copy."""

from dataclasses import dataclass
from typing import Literal

OnSecret = Literal["warn", "refuse", "skip", "redact"]


@dataclass(frozen=True)
class Policy:
    """Each field but `restoring` and `syncing` is the command-line option of the same name."""

    execute: bool = False
    precopy: bool = False
    merge: bool = False
    prune: bool = False
    reopen: bool = False
    accept_superseded: bool = False
    verify: Literal["listing", "full"] = "listing"
    settle: float = 10  # the seconds that an unanswered write may take to land
    private: Literal["include", "skip"] | None = None
    secrets: OnSecret = "warn"
    skip_unfit: bool = False
    include_expired: bool = False
    include_erased: bool = False
    delete_last_copies: bool = False
    overwrite: bool = False
    backup: str | None = None  # an absolute path
    delete: bool = False
    max_delete: int | None = None
    on_conflict: Literal["source", "target"] | None = None
    recreate: bool = False
    syncing: bool = False
    restoring: bool = False  # a restore brings back expired records that can keep their expiry
