"""What `store backup` is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from memadmin.archive.packing import Packing
from memadmin.base.allow import Allowed
from memadmin.kinds.registry import Address


@dataclass(frozen=True)
class BackupRequest:
    store: Address
    destination: Path  # a file, a folder or `names.PIPE`
    is_folder: bool
    packing: Packing
    profile: str | None = None
    since: Path | None = None  # a file, a folder or `names.PIPE`
    allow_mixed: bool = False  # allows a seal that differs from that of the folder's archives
    follow_links: bool = False
    max_shrink: float | None = None  # per cent
    user_id: str | None = None
    allowed: Allowed = frozenset()
