"""`store find`: the stores in the usual places on this machine. It only reads."""

from memadmin.kinds.kind import Found
from memadmin.kinds.registry import KINDS


def find_stores() -> list[Found]:
    """Return every store that is not empty, including those that cannot be read."""
    return [found for kind in KINDS.values() if kind.find for found in kind.find()]
