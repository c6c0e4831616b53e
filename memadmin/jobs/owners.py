"""Finds the stores of the person whom --user-id names."""

from collections.abc import Callable, Sequence

from memadmin.base.profiles import current_name
from memadmin.base.words import Caution, count, some
from memadmin.jobs.registry_entries import has_registry, read_entries
from memadmin.jobs.session import Session
from memadmin.kinds.store import Source
from memadmin.migration.registry import RegistryEntry
from memadmin.model.owner import Owner, no_owners, no_such_user, only_user
from memadmin.model.selection import Selection
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.filtered.source import FilteredSource, ReadMany


def stores_of_user(stores: Sequence[Source], user_id: str | None, session: Session) -> list[Source]:
    """Return those of one address's stores that may hold the user's memories, or refuse if none."""
    if not (user_id and stores):
        return list(stores)
    theirs = [each for each in stores if each.format.owner or is_users(each, user_id, session)]
    if not theirs:
        where = stores[0].identity if len(stores) == 1 else f"these {len(stores):,} stores"
        owners = [each.owner for each in stores if each.owner]
        raise no_such_user(user_id, where, owners) if owners else no_owners(where)
    others = [each for each in stores if each not in theirs]
    if nameless := [each for each in others if not each.owner]:
        session.warn(
            f"--user-id passes over {count(len(nameless), 'store')} with no owner: "
            f"{some([each.profile or each.identity for each in nameless])}."
        )
    if any(each.owner and each.owner.form == "profile" for each in others):
        session.warn(
            "--user-id cannot find a profile that has an application, or a scope that the registry "
            "does not give this user. Name such a profile with --profile instead."
        )
    return theirs


def parts_of_user(
    stores: Sequence[Source],
    user_id: str | None,
    session: Session,
    *,
    must_be_one_person: bool = False,
) -> list[Source]:
    """Return the stores of one address, with nothing in them but the user's records."""
    rules = Filter(Selection(user_id=user_id), must_be_one_person=must_be_one_person)
    return [
        _UsersPart(each, rules, reader(session)) if user_id and each.format.owner else each
        for each in stores_of_user(stores, user_id, session)
    ]


class _UsersPart(FilteredSource):
    """A backup of this has its own origin, so it never passes for one of the whole store."""

    @property
    def origin(self) -> str:
        return only_user(self.whole.origin, str(self.rules.selection.user_id))


def reader(session: Session) -> ReadMany:
    return lambda store, ids: session.pool.watch(session.pool.read(store, ids), len(ids))


def is_users(store: Source, user_id: str, session: Session) -> bool:
    """Whether the whole store is this user's."""
    owner = store.owner
    if owner is None or store.format.owner:
        return False
    if owner.form == "profile":
        return is_profile_of(owner, user_id, session)
    return owner.is_user(user_id)


def is_profile_of(profile: Owner, user_id: str, session: Session) -> bool:
    return profile.is_user(user_id) or profile.name in _scoped_profiles(user_id, session)


def _scoped_profiles(user_id: str, session: Session) -> set[str]:
    """A profile's name is a hash of its user and scope, and only the registry knows the scopes."""
    entries = session.opener.shared(_registry_entries, session.opener.notify)
    return {current_name(user_id, each.scope) for each in entries if each.owner == user_id}


def _registry_entries(notify: Callable[[str], None]) -> list[RegistryEntry]:
    return read_entries(None, None) if has_registry(lambda text: notify(Caution(text))) else []
