"""Finds out whether a legacy profile can be deleted without losing a memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.jobs.plans.retirement import PlannedDeletion
from memadmin.jobs.profile_identity import profile_identity, profile_name
from memadmin.jobs.session import Session
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.kinds.agent_memory.store import AgentMemoryStore
from memadmin.kinds.store import (
    ANY_ORDER,
    Source,
)
from memadmin.migration import sessions
from memadmin.migration.claims import AFTER_RETIREMENT, Migration
from memadmin.transfer.journal.claims import LegacyJob, legacy_jobs
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.plan.model import Item, Link
from memadmin.transfer.plan.result import in_words
from memadmin.transfer.plan.source_state import compare, listing_digest

_TRIES_FOR_AN_UNLISTED_COPY = 3


@dataclass(frozen=True)
class Candidate:
    """A legacy profile, and whether it can be deleted."""

    profile: str
    items: Mapping[str, Item] = field(default_factory=dict)  # its memories, as they were verified
    owners: Sequence[str] = ()  # several, if it was split
    is_gone: bool = False  # an earlier run has deleted it
    hidden: Sequence[str] = ()  # source ids whose copy is hidden in its target
    deleted: Sequence[str] = ()  # source ids whose copy has been deleted from its target
    refusal: Refused | None = None

    def planned(self) -> PlannedDeletion:
        versions = {item.id: item.version for item in self.items.values()}
        return PlannedDeletion(self.owners, versions, self.hidden, self.deleted)


def examine(
    migrations: Sequence[Migration],
    namespace: str,
    journal: Journal,
    session: Session,
    *,
    accept_superseded: bool,
) -> Candidate:
    """Examine the profile that is the source of all these migrations."""
    profile = migrations[0].source
    source = Namespace(namespace, session.opener).store(profile)
    final = [job for job in legacy_jobs(journal, source.identity) if job.is_final]
    if refusal := _refusal_if_not_verified(migrations, final, namespace):
        return Candidate(profile, refusal=refusal)

    listing = {listed.id: listed.version for listed in source.list()}
    if not listing and any(job.retirement for job in final):
        return Candidate(profile, is_gone=True)
    if any(job.retirement == "done" for job in final):
        message, hint = f"{profile} was retired, but holds memories again", AFTER_RETIREMENT
        return Candidate(profile, refusal=Refused(message, code="source-changed", hint=hint))
    items_by_job = [(job, list(job.job.items())) for job in final]
    items = {item.id: item for _, of_job in items_by_job for item in of_job}
    if refusal := refusal_if_changed(profile, items, listing) or _refusal_if_read_again(
        profile, items_by_job, listing
    ):
        return Candidate(profile, items, refusal=refusal)

    hidden: list[str] = []
    deleted: list[str] = []
    emptied_for: list[str] = []  # owners
    for job, of_job in items_by_job:
        target = Namespace(namespace, session.opener).store(profile_name(job.target))
        hidden_there, deleted_there = _unlisted_copies(job, of_job, source, target)
        hidden += hidden_there
        deleted += deleted_there
        if len(deleted_there) == len(of_job):
            emptied_for.append(str(job.owner))
    if emptied_for:
        refusal = Refused(
            f"every copy from {profile} has been deleted from the profile of {some(emptied_for)}",
            code="no-copies",
            hint="Find out who deleted them. Migrate it again with --reopen, or leave the profile "
            "as it is.",
        )
    elif hidden and not accept_superseded:
        refusal = Refused(
            f"{profile} has {count(len(hidden), 'memory')} whose copy is hidden by a newer memory: "
            + some(hidden),
            code="superseded",
            hint="If the owner no longer needs them, add --accept-superseded.",
        )
    owners = sorted({str(job.owner) for job in final})
    return Candidate(profile, items, owners, hidden=hidden, deleted=deleted, refusal=refusal)


def _refusal_if_not_verified(
    migrations: Sequence[Migration], final: Sequence[LegacyJob], namespace: str
) -> Refused | None:
    """Return a refusal unless each migration was verified, with the sessions that it names."""
    profile, by_target = migrations[0].source, {job.target: job for job in final}
    jobs = [(each, by_target.get(profile_identity(namespace, each.target))) for each in migrations]
    if unverified := [each.claim.owner for each, job in jobs if not job]:
        return Refused(
            f"the journal has no verified migration of {profile} to {some(unverified)}",
            code="not-verified",
            hint="Finish the migration first, with this state folder.",
        )
    for each, job in jobs:
        if job and each.claim.sessions not in ((), job.sessions):
            return Refused(
                f"the migration of {profile} to {job.owner} took "
                f"{sessions.in_words(job.sessions) or 'every session'}, but you gave "
                + sessions.in_words(each.claim.sessions),
                code="other-sessions",
                hint="If that migration was right, give the sessions that it took. If not, undo "
                "it with `memadmin migrate undo`, and migrate the right sessions.",
            )
    return None


def refusal_if_changed(
    profile: str, items: Mapping[str, Item], listing: Mapping[str, str]
) -> Refused | None:
    """Return the refusal if the profile does not list exactly the memories that were verified."""
    changes = compare({item.id: item.version for item in items.values()}, listing)
    if changes.removed or changes.changed:
        return Refused(
            f"{profile} has changed since it was verified: {in_words(changes)}",
            code="source-changed",
            hint="Find what still uses it, then migrate it again with --reopen.",
        )
    if changes.added:
        return Refused(
            f"{profile} holds {count(len(changes.added), 'memory')} that no verified migration "
            f"copied: {some(changes.added)}",
            code="not-migrated",
            hint="They are new, or in sessions that nobody has claimed. Migrate them too, or leave "
            "the profile as it is.",
        )
    return None


def _refusal_if_read_again(
    profile: str,
    items_by_job: Sequence[tuple[LegacyJob, Sequence[Item]]],
    listing: Mapping[str, str],
) -> Refused | None:
    """Return a refusal if the journal's list of a job's memories changed after it was verified.

    That happens when a run with --reopen reads the source's new memories, and is then refused
    before it copies them.
    """
    for job, items in items_by_job:
        ids = {item.id for item in items}
        in_order = ((each, version, None) for each, version in listing.items() if each in ids)
        if listing_digest(in_order) != job.final_listing:
            return Refused(
                f"{profile} has changed since it was verified",
                code="source-changed",
                hint="Migrate it again with --reopen.",
            )
    return None


def _unlisted_copies(
    job: LegacyJob, items: Sequence[Item], source: Source, target: AgentMemoryStore
) -> tuple[list[str], list[str]]:
    """Return the ids of the items whose copy is hidden, and of those whose copy was deleted."""
    listed = {each.id for each in target.list(ANY_ORDER)}
    copies: dict[bytes | None, list[Link]] = {}
    for link in job.job.links().values():
        copies.setdefault(link.fingerprint, []).append(link)
    hidden, deleted = [], []
    for item in items:
        ids = [link.target_id for link in copies.get(item.fingerprint, ())]
        if not listed.isdisjoint(ids):
            continue
        # A failing service gives the same answer as a deleted copy does. So first read a memory
        # that is known to exist, which waits until the service works.
        list(source.read([item.id]))
        if any(target.recall(each, tries=_TRIES_FOR_AN_UNLISTED_COPY) for each in ids):
            hidden.append(item.id)
        else:
            deleted.append(item.id)
    return hidden, deleted
