"""`store restore --exact` also deletes the *surplus*: the records that the archive lacks.

The surplus goes first, since it could hide a restored memory, or be in the way of one.
"""

from collections.abc import Iterator

from memadmin.base.words import some
from memadmin.kinds.store import Store
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.plan import looking, pruning, sequence
from memadmin.transfer.plan.changes import unrelated_records
from memadmin.transfer.plan.model import Delete
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.steps import DeleteCopies, Step


def find_surplus(state: State) -> Iterator[Step]:
    """Name the surplus in the goal."""
    if not state.target.was_seen:  # as for an archive of nothing
        yield from looking.first_look(state)
    fingerprints, links = state.source.fingerprints(), state.target.links
    repeats = [link.target_id for same in pruning.doubles(state, fingerprints) for link in same[1:]]
    surplus = [*unrelated_records(state, fingerprints), *repeats]
    state.goal.stale = {target_id: links[target_id].fingerprint for target_id in surplus}
    if folders := _surplus_folders(state):
        remark = f"Folders that the archive lacks go too, once they are empty: {some(folders)}."
        state.remarks = [*state.remarks, remark]


def delete_surplus(state: State, target: Store) -> Iterator[Step]:
    yield from sequence.rounds(state, _next_deletions)
    if target.erasing and target.erasing.remove_folders:
        target.erasing.remove_folders(_surplus_folders(state))


def _next_deletions(state: State) -> DeleteCopies | None:
    left = (Delete(each, "stale") for each in pruning.stale(state, state.source.fingerprints()))
    deletes = sequence.deletions_to_try(state, left)
    return DeleteCopies(deletes) if deletes else None


def _surplus_folders(state: State) -> list[str]:
    """Return them with each folder's subfolders before it. A tool's own folder stays."""
    in_target, in_archive = (
        set(side.overview.layout.get("folders", ())) for side in (state.target, state.source)
    )
    return sorted((each for each in in_target - in_archive if not is_tool_file(each)), reverse=True)
