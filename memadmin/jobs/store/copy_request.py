"""A request to sync, copy, restore or undo, and how its two stores are opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memadmin.base.errors import BadArchive, Refused
from memadmin.jobs.opener import only_store
from memadmin.jobs.owners import stores_of_user
from memadmin.jobs.session import Session
from memadmin.jobs.store.namespaces import no_profiles, one_store
from memadmin.kinds.registry import Address
from memadmin.kinds.store import Source, Store
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.looking import same_store
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.undo.policy import UndoPolicy


@dataclass(frozen=True)
class TwoStores:
    source: Address
    target: Address
    profile: str | None  # to pick from an archive of a namespace


@dataclass(frozen=True)
class UndoRequest(TwoStores):
    policy: UndoPolicy


@dataclass(frozen=True)
class CopyRequest(TwoStores):
    policy: CopyPolicy | SyncPolicy
    selection: Selection = field(default_factory=Selection)


def open_stores(
    request: TwoStores, session: Session, *, deletes: bool, user_id: str | None
) -> tuple[Source, Store]:
    with refusing_a_bad_archive():
        if user_id:  # it can pick the profile, as --profile does
            stores = session.opener.sources(request.source, profile=request.profile)()
            if not stores:
                raise no_profiles(request.source)
            source = only_store(stores_of_user(stores, user_id, session))
        else:
            address = one_store(request.source, request.profile)
            source = session.opener.source(address, profile=request.profile)
    target = session.opener.target(request.target, deletes=deletes)
    require_separate_stores(source, target)
    return source, target


@contextmanager
def refusing_a_bad_archive() -> Iterator[None]:
    """Report a damaged source archive as a refusal, since nothing has been written yet."""
    try:
        yield
    except BadArchive as error:
        message = f"{error.message}; nothing was written"
        raise Refused(message, code=error.code, hint=error.hint) from None


def require_separate_stores(source: Source, target: Store) -> None:
    if source.vectors and (overlaps := source.vectors.overlaps(target)) is not None:
        if overlaps:
            raise same_store(source.identity, target.identity)
        return
    one, other = source.path, target.path
    if source.identity == target.identity or (
        one and other and one.exists() and other.exists() and one.samefile(other)
    ):
        raise same_store(source.identity, target.identity)
    if one and other and (one.is_relative_to(other) or other.is_relative_to(one)):
        raise Refused(
            f"the stores {one} and {other} overlap: one lies inside the other; nothing was written",
            code="nested-stores",
            hint="Choose a target outside the source.",
        )
