"""Refuses a copy, a sync or a restore that would give memories to the wrong person."""

from collections import defaultdict
from collections.abc import Iterator, Set

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.jobs.owners import is_profile_of
from memadmin.jobs.session import Session
from memadmin.jobs.store.filtering import filtered
from memadmin.kinds.registry import format_of
from memadmin.kinds.store import Source
from memadmin.model.owner import Owner, are_several_people
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.journal.job import Job
from memadmin.transfer.plan.policy import CopyPolicy, TransferPolicy


def require_right_owners(
    source: FilteredSource, target: Source, job: Job, policy: TransferPolicy, session: Session
) -> None:
    """Raise the first refusal that --allow does not lift, and warn of those that it does."""
    for refusal in filter(None, _refusals(source, target, job, policy, session)):
        if refusal.code not in policy.allowed:
            raise refusal.adding("nothing was written")
        session.warn(f"by --allow {refusal.code}, {refusal.message}.")


def _refusals(
    source: FilteredSource, target: Source, job: Job, policy: TransferPolicy, session: Session
) -> Iterator[Refused | None]:
    if target.format.owner and not target.site.partition:  # each memory keeps its owner there
        yield _export_among_others(source, target, policy)
        yield _places_of_others(source, target, session)
        return
    routes = _routes(source, target, policy, session)
    earlier = _earlier_owners(source, target, job) if routes else set()
    for to, owners in routes.items():
        refusal = _refusal(owners, to, earlier, target.identity)
        yield refusal or _doubt_about_a_profile(owners, to, session)


def _export_among_others(
    source: FilteredSource, target: Source, policy: TransferPolicy
) -> Refused | None:
    """A file that answers one person's request for their data must hold nobody else's."""
    user_id = source.rules.selection.user_id
    is_a_copy = isinstance(policy, CopyPolicy) and not policy.restoring
    if not (user_id and is_a_copy and target.format.is_for_handing_out):
        return None
    if not (others := list(source.others_in(target, [each.id for each in target.list()]))):
        return None
    return Allow.MIXED_OWNERS.refusal(
        f"the memories of {user_id} go into {target.identity}, which already has "
        f"{count(len(others), 'record')} of someone else",
        hint="Give each person a new file.",
        to="mix them",
    )


def _places_of_others(source: FilteredSource, target: Source, session: Session) -> Refused | None:
    """A table has one row for each origin, and two people's files can have the same path."""
    owner = source.whole.owner
    if not owner or source.whole.format.owner or not target.format.is_for_handing_out:
        return None
    taken = {
        memory.origin: theirs
        for row in session.pool.read_all(target, target.list())
        if (theirs := target.owner_of(row)) and theirs.differs_from(owner)
        for memory in target.site.memories(row)
    }
    if not taken:
        return None
    selected = filtered(source.whole, Filter(source.rules.selection, must_match=False), session)
    clashes = {
        record.id: taken[memory.origin]
        for record in session.pool.read_all(selected, selected.list())
        for memory in selected.site.memories(record)
        if memory.origin in taken
    }
    if not clashes:
        return None
    return Allow.ANOTHER_OWNER.refusal(
        f"{some(sorted(clashes))} of {owner} would take the place of what {target.identity} has "
        f"for {some(sorted(set(map(str, clashes.values()))))}",
        hint="Give each person a table of their own.",
        to="go ahead because both are the same person",
    )


def may_change_owners(target: Source, policy: TransferPolicy) -> bool:
    """Whether --allow lets rows go to the user or namespace that the target's address names."""
    codes = {Allow.MIXED_OWNERS, Allow.ANOTHER_OWNER}
    return bool(target.site.partition and codes & policy.allowed)


def _routes(
    source: FilteredSource, target: Source, policy: TransferPolicy, session: Session
) -> dict[Owner | None, set[Owner]]:
    """Return the owners of the memories, by whose they would be in the target."""
    whole, selection = source.whole, source.rules.selection
    is_same_kind = whole.format is target.format
    to = _named_owner(target, is_same_kind=is_same_kind)
    if not whole.format.owner:
        owner = _named_owner(whole, is_same_kind=is_same_kind)
        return {to: {owner}} if owner and selection.picks_owner(owner) else {}
    # A copy within a kind takes each row as it is, so --skip-unfit leaves other people's behind.
    leaves_others = is_same_kind and policy.skip_unfit and not isinstance(policy, SyncPolicy)
    routes = defaultdict(set)
    selected = filtered(whole, Filter(selection, must_match=False), session)
    for record in session.pool.read_all(selected, selected.list()):
        if not (owner := whole.owner_of(record)):
            continue
        if is_same_kind and (moved := target.site.moved_from(whole.site, record)):
            routes[target.owner_of(moved)].add(owner)
        elif not leaves_others or may_change_owners(target, policy):
            # All the namespaces that --user-id picks are one person's.
            routes[to].add(Owner(selection.user_id, owner.form) if selection.user_id else owner)
    return routes


def _named_owner(store: Source, *, is_same_kind: bool) -> Owner | None:
    """Return the store's owner, if that name can be compared with the other store's."""
    owner = store.owner if store.owner_is_certain else None
    return owner if owner and (is_same_kind or not owner.is_default_user) else None


def _earlier_owners(source: Source, target: Source, job: Job) -> set[Owner]:
    """Return whose memories the journal shows in a target that names no owner."""
    if target.owner or target.format.owner:
        return set()
    owners = {each.source.label.owner for each in job.agreements.load()}
    for other, identity in job.others_with_same_target():
        format = format_of(identity)
        if format and any(e.role == "copy" and e.status != "gone" for e in other.links().values()):
            if format.owner:
                owners.update(each.source.label.owner for each in other.agreements.load())
            elif format.store_owner and format is source.format:
                owners.add(format.store_owner(identity))
    return {each for each in owners if each}


def _refusal(
    owners: Set[Owner], to: Owner | None, earlier: Set[Owner], target: str
) -> Refused | None:
    names = some(sorted(map(str, owners)))
    if are_several_people(owners):
        return Allow.MIXED_OWNERS.refusal(
            f"the memories of several people ({names}) go into one store, {target}",
            hint="Take one person's with --user-id.",
            to="mix them",
        )
    if to and any(owner.differs_from(to) for owner in owners):
        return Allow.ANOTHER_OWNER.refusal(
            f"the memories of {names} go to {to}",
            hint="Check both addresses.",
            to="go ahead because both are the same person",
        )
    if others := [each for each in earlier if any(map(each.differs_from, owners))]:
        return Allow.MIXED_OWNERS.refusal(
            f"the memories of {names} go into {target}, which already has those of "
            + some(sorted(map(str, others))),
            hint="Give each person a store of their own.",
            to="mix them, or if both are the same person",
        )
    return None


def _doubt_about_a_profile(
    owners: Set[Owner], to: Owner | None, session: Session
) -> Refused | None:
    """A profile's name is a hash, so it can show whose it is, but never whose it is not."""
    for owner in sorted(owners):
        if not to or (owner.form == "profile") == (to.form == "profile"):
            continue
        profile, person = (owner, to) if owner.form == "profile" else (to, owner)
        is_theirs = any(is_profile_of(profile, each, session) for each in person.possible_ids)
        if not (is_theirs or person.is_default_user):
            return Allow.ANOTHER_OWNER.refusal(
                f"the memories of {owner} go to {to}, and nothing shows that both are one person",
                hint="Check both addresses. `memadmin profile name` gives a user's profile.",
                to="go ahead because both are the same person",
            )
    return None
