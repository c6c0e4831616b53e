"""Notices a migration that went on elsewhere, so that its owner may have deleted memories since.

An unfinished migration looks the same as a finished one whose owner has deleted some copies, so
only the operator can say which it is.
"""

from collections.abc import Iterator, Sequence

from memadmin.base.errors import Refused
from memadmin.base.times import parse_time
from memadmin.base.words import count, some
from memadmin.transfer.plan.changes import remaining
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.state import State


def refusal_if_run_elsewhere(
    state: State, last_outcome: str | None, last_undo: int
) -> Refused | None:
    """Refuse to add to a target that shows signs of a run which this journal does not know."""
    theirs = {link.fingerprint for link in _copied_by_someone_else(state)}
    # If the last run reported a missing copy, running it again is how that is mended.
    deleted_copies = set() if last_outcome == "target-mismatch" else _lost(state, last_undo)
    if not (theirs or deleted_copies):
        return None
    missing = remaining(state).missing
    if theirs and missing:
        return _refusal(
            f"the target already holds {count(len(theirs), 'memory')} of the source that this "
            f"machine's journal did not copy, and lacks {len(missing):,}",
            missing,
        )
    # Nobody opens the target before the migration is verified, so that has happened elsewhere.
    if deleted := [e for e in missing if state.source.items[e].fingerprint in deleted_copies]:
        lost = f"since the last run, the target has lost {count(len(deleted), 'memory')}"
        return _refusal(lost, deleted)
    return None


def _lost(state: State, last_undo: int) -> set[bytes]:
    """Return the fingerprints of this job's copies that are gone, other than by an undo."""
    gone = (link for link in state.target.with_status("gone") if link.role == "copy")
    return {link.fingerprint for link in gone if (link.written_by_run or 0) > last_undo}


def _copied_by_someone_else(state: State) -> Iterator[Link]:
    """Leave out what was there before this job's last write: the operator has accepted that."""
    in_source, last_write_at = state.source.fingerprints(), state.target.history.last_write_at
    for link in state.target.with_status("active"):
        if link.role == "found" and link.fingerprint in in_source:
            made = parse_time(link.version)
            if last_write_at is None or made is None or made.timestamp() > last_write_at:
                yield link


def _refusal(finding: str, source_ids: Sequence[str]) -> Refused:
    return Refused(
        f"{finding}, which the owner may have deleted: {some(source_ids)}; nothing was written",
        code="migrated-elsewhere",
        hint="If this migration was finished on another machine, there is nothing to do. If it was "
        "not, or you want those memories back, add --reopen.",
    )
