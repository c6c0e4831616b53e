"""What comes before a sync, copy or restore of all the stores of `machine:` or of a hub."""

import os
from collections.abc import Sequence

from memadmin.base import files
from memadmin.base.allow import Allow
from memadmin.base.errors import MemadminError, NotVerified, Refused, explain
from memadmin.base.words import count, some
from memadmin.config import variables
from memadmin.hub.group import Hub
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store import moved_stores
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.jobs.store.two_way import StorePair, sync_pair
from memadmin.machine.group import Arrival, Machine
from memadmin.transfer.by_origin.policy import SyncPolicy

# The hooks of two sessions that end together both start a run. The second waits for the first.
WAIT_SECONDS = 120


def begin(request: CopyRequest, session: Session) -> None:
    policy, opener = request.policy, session.opener
    sync = policy if isinstance(policy, SyncPolicy) else SyncPolicy()
    source, target = (
        opener.group(each) if each.is_namespace else None
        for each in (request.source, request.target)
    )
    machine = next((each for each in (source, target) if isinstance(each, Machine)), None)
    if machine and policy.execute:
        lock = files.make_private_dir(variables.state_dir() / "locks") / "machine"
        opener.enter_context(files.locked(lock, what="this machine's stores", wait=WAIT_SECONDS))
    for hub in (each for each in (source, target) if isinstance(each, Hub)):
        if not sync.recreate:
            hub.require_not_lost()
        if machine:
            machine.pair_with_a_hub(hub.names())
            _require_outside(hub, machine)
    if machine and (machine is target or sync.two_way):
        _move_in(machine, request, session)
    elif machine and isinstance(target, Hub):
        _fail_for_what_has_not_moved_in(machine, request, session)
    if machine and policy.execute:
        moved_stores.follow_moves_by_hand(machine)
        opener.callback(machine.keep_names)


def note_what_is_kept(names: Sequence[str], request: CopyRequest, session: Session) -> None:
    """After a restore, say which of its stores have no place on this machine yet."""
    machine = session.opener.group(request.target)
    if not (request.source.is_archive and isinstance(machine, Machine)):
        return
    if kept := [name for name in names if machine.is_kept(machine.store(name))]:
        session.warn(
            f"this machine has no place yet for {count(len(kept), 'store')}: {some(kept)}. "
            f"Such memory is kept in {machine.keeping_folder}. Once you have cloned its project "
            "or set up its program, the next restore or sync moves it into place."
        )


def _require_outside(hub: Hub, machine: Machine) -> None:
    for name in machine.names():
        if machine.store(name).holds(hub.path):
            raise Refused(
                f"the hub {hub.path} lies inside the store {name}; nothing was changed",
                code="nested-stores",
                hint="Put the hub somewhere else.",
            )


def _move_in(machine: Machine, request: CopyRequest, session: Session) -> None:
    """Move kept memory to its place, if that is on this machine now."""
    note = session.pool.observer.note
    arrived = [each for each in machine.arrived() if request.profile in (None, each.name)]
    for kept in arrived:
        what = f"memory that was kept for {kept.moved_from or kept.name}"
        try:
            arrival = machine.arrival(kept)
            if not request.policy.execute:
                note(f"The {what} will move to {arrival.place.path}.")
                continue
            if not kept.moved_from:
                _merge(arrival, request, session, harmless=["empty-source"])
            elif os.path.lexists(str(arrival.place.path)):  # else its folder moves as it is
                _merge(arrival, request, session, harmless=["empty-source", "links-left-out"])
            machine.drop_kept(kept)
            if kept.moved_from:
                moved_stores.hand_over(arrival.kept.identity, arrival.place.identity)
            note(f"Moved the {what} to {arrival.place.path}.")
        except (MemadminError, OSError) as error:
            session.opener.failures[kept.name] = explain(error)
    if arrived and request.policy.execute:
        machine.look_again()


def _fail_for_what_has_not_moved_in(
    machine: Machine, request: CopyRequest, session: Session
) -> None:
    """A source is never changed, and a hub has no name for what is kept beside its place."""
    for kept in machine.kept_beside_their_places():
        if request.profile in (None, kept.name):
            session.opener.failures[kept.name] = NotVerified(
                f"some of its memory is still in {kept.path}, and was left out",
                code="not-moved-in",
                hint="A sync with --two-way moves that into place. Or move the notes by hand.",
            )


def _merge(
    arrival: Arrival, request: CopyRequest, session: Session, *, harmless: Sequence[str]
) -> None:
    """Lose nothing of either store. The journal is a scratch copy, since one of them is to go."""
    policy = SyncPolicy(
        execute=True,
        two_way=True,
        on_conflict="both",
        private="include",
        secrets="warn",
        include_expired=True,
        allowed=frozenset([Allow.RING]),
    )
    both_ways = CopyRequest(request.source, request.target, None, policy)
    with open_journal(to_change=False) as journal:
        pair = StorePair("", arrival.kept, arrival.place)
        error = sync_pair(pair, both_ways, session, journal, {}).error
    if error and error.code not in harmless:
        raise error
