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


def refusal_if_run_elsewhere(state: State, *, was_precopied: bool) -> Refused | None:
    """Refuse to add to a target that shows signs of a run which this journal does not know."""
    theirs = {link.fingerprint for link in _copied_by_someone_else(state)}
    if not (theirs or was_precopied):
        return None
    missing = remaining(state).missing
    if theirs and missing:
        return _refusal(
            f"the target already holds {count(len(theirs), 'memory')} of the source that this "
            f"machine's journal did not copy, and lacks {len(missing):,}",
            missing,
        )
    # Nobody opens the target between a precopy and its final pass, so nobody deletes from it.
    gone = {link.fingerprint for link in state.target.with_status("gone") if link.role == "copy"}
    if deleted := [each for each in missing if state.source.items[each].fingerprint in gone]:
        lost = f"since the precopy, the target has lost {count(len(deleted), 'memory')}"
        return _refusal(lost, deleted)
    return None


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
