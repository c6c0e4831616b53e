"""Compares the identities of stores, which may name only one user's part of a database."""

import re

from memadmin.kinds.registry import HUB
from memadmin.kinds.store import Source

_PART = re.compile(r" \((?:user|only user|namespace) .*\)\Z", re.DOTALL)


def whole_store(store: Source) -> str:
    """Return the identity of the whole store, or for an archive that of what was backed up."""
    return without_part(store.origin)


def includes(store: Source, identity: str) -> bool:
    """Whether the identity is this store's, or that of a part of it."""
    return store.identity in (identity, without_part(identity))


def without_part(identity: str) -> str:
    return _PART.sub("", identity)


def is_in_a_hub(identity: str) -> bool:
    return identity.startswith(f"{HUB.name}:")


def name_in_its_hub(identity: str) -> str:
    return identity.rpartition("#")[2]
