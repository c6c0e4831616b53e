"""Pairs the profiles of two namespaces by name."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from memadmin.base.errors import Refused, UsageError
from memadmin.base.profiles import check_name
from memadmin.base.words import count, some
from memadmin.jobs.owners import stores_of_user
from memadmin.jobs.profile_identity import profile_identity, profile_name
from memadmin.jobs.session import Session
from memadmin.kinds.registry import Address, noun_for
from memadmin.kinds.store import Source, Store
from memadmin.machine.group import Machine
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.jobs import find_jobs
from memadmin.transfer.plan.looking import same_store

Other = TypeVar("Other", bound=Source)


class Pair(NamedTuple, Generic[Other]):
    name: str  # of the profile
    source: Source
    target: Other


def pair_profiles(
    source: Address, target: Address, profile: str | None, user_id: str | None, session: Session
) -> list[Pair[Store]]:
    """Pair each profile of a namespace or an archive with the target's profile of that name."""
    opener = session.opener
    targets = opener.group(target)
    require_alike(source, target)
    sources = []
    if source.is_namespace or source.is_archive:
        sources = opener.sources(source, profile=profile)()
        if not sources:
            raise no_profiles(source)
    if not (sources and all(each.profile for each in sources)):
        raise not_a_namespace(target)
    sources = stores_of_user(sources, user_id, session)
    targets.require_exists()  # one error, and not one for each profile
    by_name = {checked_name(str(each.profile), target): each for each in sources}
    if source.is_archive and isinstance(targets, Machine):
        return [Pair(n, by_name[n], targets.store(n, may_keep=True)) for n in sorted(by_name)]
    return [Pair(name, by_name[name], targets.store(name)) for name in sorted(by_name)]


def require_alike(one: Address, other: Address) -> None:
    """Check that two addresses name different groups, whose stores can be paired by name."""
    if one.absolute() == other.absolute():
        raise same_store(str(one), str(other))
    if one.is_namespace and other.is_namespace and one.holds_any_kind != other.holds_any_kind:
        raise UsageError(
            f"the stores of {one} cannot be paired with those of {other}",
            code="bad-address",
            hint="Name one store on each side. `machine:` and a hub go only with each other.",
        )


def checked_name(name: str, group: Address) -> str:
    """`machine:` and a hub check a name when they open its store."""
    return name if group.holds_any_kind else check_name(name, "profile")


def warn_of_departed_profiles(
    source: Address,
    target: Address,
    pairs: Sequence[Pair[Store]],
    journal: Journal,
    session: Session,
) -> None:
    """Name the profiles that were synced before, and that the source namespace no longer has."""
    if source.holds_any_kind:
        return
    present = {pair.source.identity for pair in pairs}
    departed = [
        name
        for job, was, now in find_jobs(
            journal, "copy", source_prefix=f"{source}/", target_prefix=f"{target}/"
        )
        if was not in present
        and now == profile_identity(target.place, name := profile_name(was))
        and job.agreements.exist()
    ]
    if departed:
        session.warn(
            f"the source no longer has {count(len(departed), 'profile')} from an earlier sync: "
            f"{some(sorted(departed))}. A sync never empties a profile, so the copies stay. To "
            "delete them, run `memadmin store undo` on that profile, with --delete-last-copies."
        )


def one_store(address: Address, profile: str | None) -> Address:
    """Return the address of one store. In a namespace, that is the profile that --profile names."""
    if not address.is_namespace:
        return address
    if profile is None:
        raise not_a_namespace(address)
    return address.member(profile)


def not_a_namespace(namespace: Address) -> UsageError:
    if namespace.holds_any_kind:
        return UsageError(
            f"{namespace} is the address of many stores, and the other side is one store",
            code="bad-address",
            hint=f"Name one of them, as in {namespace.member('NAME')}. "
            f"`memadmin store inspect {namespace}` lists them.",
        )
    return UsageError(
        f"{namespace} is not the address of one store but of a whole namespace, and the other side "
        "is one store",
        code="bad-address",
        hint=f"Name one profile, as in {namespace}/PROFILE. A whole namespace goes only with "
        "another namespace, or with an archive of one.",
    )


def no_profiles(address: Address) -> Refused:
    return Refused(
        f"{address} has no {noun_for(address)}s", code="empty-source", hint="Check the address."
    )
