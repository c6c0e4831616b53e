"""Finds the journal's job for a source and a target, and locks the target."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from memadmin.kinds.store import (
    ANY_ORDER,
    Source,
    Store,
)
from memadmin.transfer.journal.database import Journal, as_text
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.jobs import find_jobs, open_job, rename_job


@contextmanager
def locked_job(journal: Journal, source: Source, target: Store) -> Iterator[Job]:
    """Open the journal's job for these two stores, and lock the target against other runs."""
    with (
        locked_pair(journal, source.identity, target.identity),
        _locked_target(journal, source, target) as job,
    ):
        yield job


@contextmanager
def locked_both_ways(journal: Journal, one: Store, other: Store) -> Iterator[tuple[Job, Job]]:
    """Open the job from `one` to `other`, and the job back."""
    with (
        locked_pair(journal, one.identity, other.identity),
        _locked_target(journal, one, other) as there,
        _locked_target(journal, other, one) as back,
    ):
        yield there, back


def locked_pair(journal: Journal, one: str, other: str) -> AbstractContextManager[None]:
    """The two directions share their agreements, so only one of them may run at a time."""
    return journal.exclusive(" with ".join(sorted([one, other])))


@contextmanager
def _locked_target(journal: Journal, source: Source, target: Source) -> Iterator[Job]:
    with ExitStack() as stack:
        stack.enter_context(journal.exclusive(target.identity))
        for one, other in (source, target), (target, source):
            if earlier := _job_under_earlier_credential(journal, one, other):
                job, earlier_target = earlier
                if earlier_target != as_text(other.identity):  # a run may still be using that one
                    stack.enter_context(journal.exclusive(earlier_target))
                rename_job(journal, job, source=one.identity, target=other.identity)
        identities = {"source": source.identity, "target": target.identity}
        job = stack.enter_context(open_job(journal, "copy", **identities))
        job.secret_names.list_ids = lambda: _ids_that_may_hold_a_secret(source, target)
        yield job


def _ids_that_may_hold_a_secret(*stores: Source) -> list[str]:
    options = ANY_ORDER._replace(allows_large_tool_files=True)
    named_by_people = (store for store in stores if not store.traits.assigns_ids)
    return [listed.id for store in named_by_people for listed in store.list(options)]


def _job_under_earlier_credential(
    journal: Journal, source: Source, target: Source
) -> tuple[Job, str] | None:
    """Return the job that these stores had before a credential was rotated, if there is one.

    The result also has the target's identity at that time. The Worker does not say which profile a
    credential opens, so the identity of a `worker:` store names the credential, and changes when
    that is rotated. But the service gives each memory a unique id. So if the store lists an id that
    a job has recorded, it is that job's profile.
    """
    if not (source.identity_prefix or target.identity_prefix):
        return None
    candidates = find_jobs(
        journal,
        "copy",
        source_prefix=source.identity_prefix or source.identity,
        target_prefix=target.identity_prefix or target.identity,
    )
    now = as_text(source.identity), as_text(target.identity)
    if len(candidates) > 1:  # a stored journal may have an empty job under the new credential
        for job, *identities in candidates:
            if tuple(identities) == now and not job.has_run():
                job.drop_if_never_run(keep_reads=False)
        candidates = [each for each in candidates if each[0].has_run()]
    if any((source_then, target_then) == now for _, source_then, target_then in candidates):
        return None
    source_ids = _ids_if_identity_can_change(source) if candidates else set()
    target_ids = _ids_if_identity_can_change(target) if candidates else set()
    for job, source_then, target_then in candidates:
        same_source = source_then == now[0] or not source_ids.isdisjoint(_source_ids(job))
        if same_source and (target_then == now[1] or not target_ids.isdisjoint(job.links())):
            return job, target_then
    return None


def _source_ids(job: Job) -> Iterator[str]:
    yield from (item.id for item in job.items())
    yield from (record.id for each in job.agreements.load() for record in each.source.records)


def _ids_if_identity_can_change(store: Source) -> set[str]:
    return {listed.id for listed in store.list(ANY_ORDER)} if store.identity_prefix else set()
