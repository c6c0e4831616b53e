"""Notices a migration that ran on another machine, whose owner may have deleted memories since."""

from memadmin.base.errors import Refused
from memadmin.base.times import parse_time
from memadmin.base.words import count, some
from memadmin.transfer.plan.changes import remaining
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.state import State


def refusal_if_run_elsewhere(state: State) -> Refused | None:
    """Refuse to add to a target that got some of the source from a run that the journal lacks.

    An unfinished run and a finished one whose owner has deleted some copies look the same.
    """
    in_source, last_write_at = state.source.fingerprints(), state.target.history.last_write_at
    copies = {
        link.fingerprint
        for link in state.target.with_status("active")
        if link.role == "found" and link.fingerprint in in_source and _is_newer(link, last_write_at)
    }
    if not copies or not (missing := remaining(state).missing):
        return None
    return Refused(
        f"the target already holds {count(len(copies), 'memory')} of the source that this "
        f"machine's journal did not copy, and lacks {len(missing):,}, which the owner may have "
        f"deleted: {some(missing)}; nothing was written",
        code="migrated-elsewhere",
        hint="If this migration was finished on another machine, there is nothing to do. If it was "
        "not, or you want those memories back, add --reopen.",
    )


def _is_newer(link: Link, last_write_at: float | None) -> bool:
    """What was there before this job's last write is what the operator has already accepted."""
    made = parse_time(link.version)
    return last_write_at is None or made is None or made.timestamp() > last_write_at
