"""What a sync or a copy does first if one of its two stores is in a hub."""

from collections.abc import Iterator, Mapping

from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.hub.conflicts import Choice
from memadmin.hub.store import HubStore
from memadmin.kinds.store import Source
from memadmin.model.record import Record
from memadmin.transfer.by_origin.conflicts import Cause, OnConflict
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import Conflict
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.pairs import ring_through
from memadmin.transfer.plan.agreement import Agreement, Held, Side
from memadmin.transfer.plan.policy import TransferPolicy

# What --on-conflict means to a hub, by the side that the hub is on.
_IN_THE_TARGET: Mapping[OnConflict | None, Choice] = {
    "both": "both",
    "source": "ours",
    "target": "theirs",
}
_IN_THE_SOURCE: Mapping[OnConflict | None, Choice] = {
    "both": "both",
    "source": "theirs",
    "target": "ours",
}


def catch_up(
    source: Source, target: Source, job: Job, journal: Journal, policy: TransferPolicy
) -> list[Conflict]:
    """Take in what a carrier has brought, and return the conflicts between machines' writes.

    Only a two-way sync goes on past one that is not settled. `job` goes from source to target.
    """
    sync = policy if isinstance(policy, SyncPolicy) else SyncPolicy(on_conflict="both")
    conflicts = [
        *_catch_up(source, target, sync, _IN_THE_SOURCE, policy.execute, is_written=sync.two_way),
        *_catch_up(target, source, sync, _IN_THE_TARGET, policy.execute, is_written=True),
    ]
    if not sync.two_way and (names := [each.name for each in conflicts if not each.winner]):
        raise Refused(
            f"two machines wrote {some(names)} at the same time; nothing was changed",
            code="conflicts",
            hint="Keep both versions with --on-conflict both.",
        )
    if isinstance(policy, SyncPolicy) and not policy.recreate:
        for hub, other in (source, target), (target, source):
            if isinstance(hub, HubStore) and hub.format is other.format:
                _agree_on_what_the_hub_has_had(hub, other, job, journal)
    if isinstance(source, HubStore) or isinstance(target, HubStore):
        _ask_about_the_restored(source, target, job, recreate=sync.recreate)
    return conflicts


def _ask_about_the_restored(source: Source, target: Source, job: Job, *, recreate: bool) -> None:
    """A restored record that the hub has had is agreed, so its deletion since then holds."""
    if not job.agreements.any_may_be_restored():
        return
    loaded = {str(each.number): each for each in job.agreements.load()}
    changes: dict[str, Agreement | None] = {}
    for store, hub, role in (source, target, "source"), (target, source, "target"):
        sides: dict[str, Side] = {
            key: getattr(each, role)
            for key, each in loaded.items()
            if not (each.source.records and each.target.records)  # else the journal knows already
        }
        keys = {side.origin: key for key, side in sides.items() if side.standing == "restored"}
        changes |= dict.fromkeys(keys.values())
        if keys and isinstance(hub, HubStore) and not recreate:
            for record in store.read([each.id for each in store.list() if each.id in keys]):
                if hub.has_had(record):
                    changes[keys[record.id]] = _agreed_on(record, store, job)
    job.agreements.save(changes, loaded)


def _agree_on_what_the_hub_has_had(
    hub: HubStore, other: Source, job: Job, journal: Journal
) -> None:
    """Before a pair's first sync, take the hub's logs in place of the journal that it lacks.

    A machine that was restored from a backup has memories that were edited or deleted since. They
    would count as new, and so come back on every machine.
    """
    if not hub.exists or job.has_run() or job.agreements.exist():
        return
    if ring_through(journal, job):
        return  # the sync is about to be refused, unless it finds agreements
    records = other.read([listed.id for listed in other.list()])
    shared = list(filter(hub.has_had, records))
    in_hub_now = {each.id: each.version for each in hub.read([each.id for each in shared])}
    if all(in_hub_now.get(each.id) == each.version for each in shared):
        return  # the sync recognises those by itself
    job.agreements.save({each.id: _agreed_on(each, other, job) for each in shared}, {})


def _agreed_on(record: Record, store: Source, job: Job) -> Agreement:
    held = Held(record.id, job.fingerprint(store.content_hash(record)))
    side = Side(record.id, store.format.label(record), (held,))
    return Agreement(side, side)


def _catch_up(
    store: Source,
    other: Source,
    policy: SyncPolicy,
    choices: Mapping[OnConflict | None, Choice],
    execute: bool,
    *,
    is_written: bool,
) -> Iterator[Conflict]:
    if not isinstance(store, HubStore):
        return
    found = store.catch_up(
        other,
        choices.get(policy.on_conflict),
        may_change=execute and is_written,
        gives_up=policy.recreate,
    )
    if execute and not is_written:
        store.keep_notes()
    for record_id, choice, kept_as in found:
        winner = policy.on_conflict if choice else None
        yield Conflict(
            record_id, Cause("edited", "edited"), [record_id], [record_id], winner, kept_as
        )
