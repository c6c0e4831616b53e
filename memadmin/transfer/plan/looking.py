"""How a run finds out what the target holds.

For a folder or a database, one listing is enough. Agent Memory takes more, for two reasons:

- A write that got no answer may still land, and sending it again would store it twice. So the run
  first waits for such writes, and then looks for them.
- A record that the listing lacks may be hidden, late or deleted. Only reading it by its id tells
  which.

Each function here yields steps. The runner carries out a step and updates the state before the
function continues.
"""

from collections.abc import Iterator

from memadmin.base.errors import Refused, Temporary
from memadmin.base.words import count, some
from memadmin.transfer.plan import supersession
from memadmin.transfer.plan.model import LATEST_LANDING_SECONDS, Link
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.steps import ListTarget, Probe, ReadTarget, Step, Wait
from memadmin.transfer.plan.target_state import Listing


def first_look(state: State) -> Iterator[Step]:
    """Look at the target before anything is written."""
    target = state.target
    is_new_job = not target.links and target.history.last_write_at is None
    if is_new_job and not target.traits.safe_to_resend:
        yield from _list(state)
        if not (target.links or target.listing.unread):
            _end_round(state)
            return
        _require_another_store(state)
        reason = (
            "The target has memories that are not in the journal, and more may still be arriving"
        )
        yield from wait(state, reason)
    yield from look(state, check_hidden=state.policy.verify == "full")


def look(state: State, *, check_hidden: bool = False) -> Iterator[Step]:
    """Bring the links up to date, and end the round. This waits at most one settle time.

    With `check_hidden`, it also makes sure that the records hidden earlier are still there.
    """
    target = state.target
    awaited = 0 if target.traits.safe_to_resend else len(target.history.awaited)
    if awaited:
        yield from wait(state, f"{count(awaited, 'write')} went unanswered")
    yield from _list_read_and_probe(state, check_hidden=check_hidden)
    if _listing_may_be_behind(state):
        if not awaited:
            yield from wait(state, "The target's listing may not show the latest changes yet")
        yield from _list_read_and_probe(state, check_hidden=check_hidden)
    _explain_unlisted(state)
    _end_round(state)


def read_everything_again(state: State) -> Iterator[Step]:
    """Read each listed record, in case one was edited without a change of its version."""
    target = state.target
    target.listing = Listing(
        unread={link.target_id: link.version for link in target.with_status("active")}
    )
    yield ReadTarget(dict(target.listing.unread))
    for target_id in target.listing.unread:
        state.mark_gone(target.links[target_id])


def wait(state: State, reason: str) -> Iterator[Step]:
    if state.policy.execute and state.policy.settle:
        yield Wait(state.policy.settle, reason)


def same_store(source: str, target: str) -> Refused:
    names = source if source == target else f"{source} and {target}"
    return Refused(
        f"the source and the target are the same store, {names}; nothing was written",
        code="same-store",
        hint="Choose another target.",
    )


def _require_another_store(state: State) -> None:
    """Refuse two addresses of one profile. Both then list a record with the same id."""
    if not state.source.traits.assigns_ids:
        return
    listed = {link.target_id: link.version for link in state.target.links.values()}
    listed |= state.target.listing.unread
    if any(listed.get(record.id) == record.version for record in state.source.records.values()):
        raise same_store(state.source.identity, state.target.identity)


def _list(state: State) -> Iterator[Step]:
    target = state.target
    listing = target.listing = Listing()
    yield ListTarget()
    # Only now, since listing a large store takes much memory too.
    lacking = target.links.keys() - listing.linked
    listing.unlisted = {each for each in lacking if target.links[each].status == "active"}
    listing.linked.clear()


def _list_read_and_probe(state: State, *, check_hidden: bool) -> Iterator[Step]:
    target = state.target
    yield from _list(state)
    if target.listing.unread:
        yield ReadTarget(dict(target.listing.unread))
        # What is still unread was deleted between the listing and the read.
        target.listing.unlisted |= {
            link.target_id
            for target_id in target.listing.unread
            if (link := target.links.get(target_id)) and link.status == "active"
        }
    if target.traits.hides_older:
        yield from _probe(state, check_hidden=check_hidden)


def _probe(state: State, *, check_hidden: bool) -> Iterator[Step]:
    """Read each unlisted record by its id, and mark those that are clearly hidden."""
    target, listing = state.target, state.target.listing
    hidden = {link.target_id for link in target.with_status("hidden", "replaced")}
    listing.unlisted |= hidden if check_hidden else _hidden_in_doubt(state)
    if not listing.unlisted:
        return
    yield Probe(sorted(listing.unlisted), tries=1)
    deleted_here = state.progress.delete_attempts
    someone_deleted = any(link.target_id not in deleted_here for link in _unreadable(state))
    # Whoever deleted a record may have deleted hidden ones too, as with a session or a profile.
    if someone_deleted and (others := hidden - listing.unlisted):
        listing.unlisted |= others
        yield Probe(sorted(others), tries=1)
    if unreadable := _unreadable(state):
        yield from _probe_again(state, unreadable)
    for target_id, version in listing.found_by_id.items():
        link = target.links[target_id]
        # Hiding a record changes its version to the time at which its successor was made.
        if version != link.version or link.status != "active":
            _mark_hidden(state, link, at=version)


def _hidden_in_doubt(state: State) -> set[str]:
    """Return the ids of the hidden records that may be gone, where that matters now."""
    hidden = list(state.target.with_status("hidden"))
    in_doubt = {
        link.target_id
        for link in hidden
        if link.target_id in state.progress.delete_attempts
        or link.hidden_at is None  # a journal of version 1 did not record that
    }
    if any(link.role != "copy" for link in hidden):  # it may have to be put back
        own = supersession.own_memories(state).values()
        in_doubt |= {link.target_id for link in own if link.status == "hidden"}
    return in_doubt


def _probe_again(state: State, unreadable: list[Link]) -> Iterator[Step]:
    """Read these records again, to be sure that they are deleted.

    A failing service gives the same answer as it does for a deleted record. So first check that the
    service can read a record that is certainly there.
    """
    target = state.target
    listed = [
        link
        for link in target.with_status("active")
        if link.target_id not in target.listing.unlisted
    ]
    if listed:  # this read is repeated until the service answers, or else ends the run
        yield ReadTarget({listed[0].target_id: listed[0].version})
    # A copy can be made again. One of the target's own memories cannot, so if a write of this job
    # may have hidden it, keep asking for it until the time-out.
    listed_fingerprints = {link.fingerprint for link in listed}
    irreplaceable = {
        link.target_id
        for link in unreadable
        if link.role != "copy"
        and link.fingerprint not in listed_fingerprints
        and (link.status == "hidden" or (link.status == "active" and target.history.wrote_in_round))
    }
    if others := [link.target_id for link in unreadable if link.target_id not in irreplaceable]:
        yield Probe(others, tries=2)
    if irreplaceable:
        yield Probe(sorted(irreplaceable), tries=None)


def _unreadable(state: State) -> list[Link]:
    listing = state.target.listing
    ids = sorted(listing.unlisted - listing.found_by_id.keys())
    return [state.target.links[target_id] for target_id in ids]


def _unlisted_but_unchanged(state: State) -> list[Link]:
    """Return the unlisted records that can be read, and whose version is as it was."""
    listing = state.target.listing
    ids = sorted(listing.unlisted & listing.found_by_id.keys())
    return [state.target.links[target_id] for target_id in ids]


def _listing_may_be_behind(state: State) -> bool:
    target = state.target
    if not target.traits.listing_may_lag:
        return False
    if _unlisted_but_unchanged(state) or target.listing.still_listed:
        return True
    return bool(_unreadable(state)) and _wrote_within(state, state.policy.settle)


def _wrote_within(state: State, seconds: float) -> bool:
    last_write_at = state.target.history.last_write_at
    return last_write_at is not None and state.now < last_write_at + seconds


def _explain_unlisted(state: State) -> None:
    """Decide whether each record that the last listing still lacks is hidden or deleted."""
    unchanged = _unlisted_but_unchanged(state)
    if late := _missing_from_late_listing(state, unchanged):
        raise _listing_lags(f"still lacks {some(late)}, which nothing has hidden")
    if deleted := state.target.listing.still_listed:
        raise _listing_lags(f"still shows {some(deleted)}, which this run deleted")
    unreadable = _unreadable(state)
    own = supersession.own_memories(state) if unreadable and state.expects_other_memories else {}
    for link in unreadable:
        if link.status == "hidden" and own.get(link.fingerprint) is link:
            state.progress.vanished.append(link)  # it cannot be put back now, so say so once
        state.mark_gone(link)
    for link in unchanged:
        _mark_hidden(state, link, at=link.version)


def _missing_from_late_listing(state: State, unchanged: list[Link]) -> list[str]:
    """Return the ids among `unchanged` that cannot be hidden, so the listing must be behind.

    Hiding a record changes its version, unless the record that hides it was made in the same
    instant. So an unchanged record may be hidden if such a record is known, or if there may be one
    that no listing has shown.
    """
    if not unchanged:
        return []
    target, history = state.target, state.target.history
    others = [
        link for link in target.links.values() if link.target_id not in target.listing.unlisted
    ]
    instants = {link.version for link in others}
    successor_may_be_unseen = (
        history.awaited
        or history.lost
        or any(link.role == "found" and link.round == history.round for link in others)
        or not _wrote_within(state, LATEST_LANDING_SECONDS)
    )

    def may_be_hidden(link: Link) -> bool:
        was_listed_before = link.round < history.round
        explained = was_listed_before or link.version in instants or successor_may_be_unseen
        return link.can_hide and bool(explained)

    return [link.target_id for link in unchanged if not may_be_hidden(link)]


def _listing_lags(fault: str) -> Temporary:
    return Temporary(
        f"the target's listing {fault}",
        code="listing-lags",
        hint="Run this again, with a longer --settle or in ten minutes.",
    )


def _mark_hidden(state: State, link: Link, *, at: str) -> None:
    if link.hidden_at != at:
        link.hidden_at = at
        state.target.set_status(link, "replaced" if link.status == "replaced" else "hidden")
    state.target.listing.unlisted.discard(link.target_id)


def _end_round(state: State) -> None:
    target, history = state.target, state.target.history
    for attempt in history.awaited.values():
        target.end_write(attempt, "lost", None)
    history.lost |= history.awaited
    history.awaited = {}
    for link in supersession.replaced_by_someone_else(state):
        target.set_status(link, "replaced")
    if target.traits.hides_older:  # no other target needs its rounds told apart
        history.round += 1
    history.wrote_in_round = False
    target.was_seen = True
