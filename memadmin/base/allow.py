"""The refusals that `--allow CODE` lifts. Each one's value is also its error code."""

from enum import StrEnum

from memadmin.base.errors import Refused


class Allow(StrEnum):
    UNCHECKED_WORKER = "unchecked-worker"
    OVERWRITE_REGISTRY = "overwrite-registry"

    REGISTRY_DISAGREES = "registry-disagrees"
    UNRECORDED_COPIES = "unrecorded-copies"

    EMPTY_ARCHIVE = "empty-archive"
    SHRUNK = "shrunk"
    LOST_STORE = "lost-store"
    RING = "ring"

    MIXED_OWNERS = "mixed-owners"
    ANOTHER_OWNER = "another-owner"
    AGENT_PATHS = "agent-paths"

    UNCHECKED_VECTORS = "unchecked-vectors"
    EDITED_COPIES = "edited-copies"

    def refusal(self, message: str, *, hint: str, to: str) -> Refused:
        """Return this refusal. Its hint ends with "To …, add --allow CODE."."""
        return Refused(message, code=self.value, hint=f"{hint} To {to}, add --allow {self}.")


Allowed = frozenset[Allow]

# Those that a copy, a sync and a restore all have.
FOR_PRIVACY = (Allow.MIXED_OWNERS, Allow.ANOTHER_OWNER, Allow.AGENT_PATHS)
