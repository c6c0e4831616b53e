"""Pairs the profiles of two namespaces by name, and does one piece of work for each pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from memadmin.base.errors import MemadminError, Refused, UsageError, explain
from memadmin.base.profiles import check_name
from memadmin.base.words import count, some
from memadmin.jobs.migrate.ownership import profile_identity, profile_name
from memadmin.jobs.session import Session
from memadmin.jobs.side_by_side import OutageWatch, side_by_side
from memadmin.kinds.registry import Address
from memadmin.kinds.store import Source, Store
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.jobs import find_jobs
from memadmin.transfer.plan.looking import same_store

# A profile that is refused with one of these codes has nothing to work on, which is no failure.
_REASONS_TO_SKIP = ("empty-source", "nothing-selected")

Done = TypeVar("Done")
Other = TypeVar("Other", bound=Source)


class Pair(NamedTuple, Generic[Other]):
    profile: str
    source: Source
    target: Other


@dataclass(frozen=True)
class ProfileRun(Generic[Done]):
    profile: str
    done: Done | None  # None if the work raised its error
    error: MemadminError | None

    @property
    def was_skipped(self) -> bool:
        return self.error is not None and self.error.code in _REASONS_TO_SKIP

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error and not self.was_skipped else 0


def pair_profiles(
    source: Address, target: Address, profile: str | None, session: Session
) -> list[Pair[Store]]:
    """Pair each profile of a namespace or an archive with the target's profile of that name."""
    opener, namespace = session.opener, check_name(target.place, "namespace")
    if source == target:
        raise same_store(str(source), str(target))
    sources = []
    if source.is_namespace or source.is_archive:
        sources = opener.sources(source, profile=profile)()
        if not sources:
            raise no_profiles(source)
    if not (sources and all(each.profile for each in sources)):
        raise not_a_namespace(target)
    opener.cloudflare.require_namespace(namespace)  # one error, and not one for each profile
    by_name = {check_name(str(each.profile), "profile"): each for each in sources}
    return [Pair(name, by_name[name], opener.profile(namespace, name)) for name in sorted(by_name)]


def warn_of_departed_profiles(
    source: Address,
    target: Address,
    pairs: Sequence[Pair[Store]],
    journal: Journal,
    session: Session,
) -> None:
    """Name the profiles that were synced before, and that the source namespace no longer has."""
    present = {pair.source.identity for pair in pairs}
    departed = [
        name
        for job, was, now in find_jobs(
            journal, "copy", source_prefix=f"{source}/", target_prefix=f"{target}/"
        )
        if was not in present
        and now == profile_identity(target.place, name := profile_name(was))
        and job.synced.exist()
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
    return Address(address.kind, f"{address.place}/{profile}")


def not_a_namespace(namespace: Address) -> UsageError:
    return UsageError(
        f"{namespace} is not the address of one store but of a whole namespace, and the other side "
        "is one store",
        code="bad-address",
        hint=f"Name one profile, as in {namespace}/PROFILE. A whole namespace goes only with "
        "another namespace, or with an archive of one.",
    )


def no_profiles(address: Address) -> Refused:
    return Refused(f"{address} has no profiles", code="empty-source", hint="Check the address.")


def run_profiles(
    pairs: Sequence[Pair[Other]],
    work: Callable[[Source, Other], Done],
    session: Session,
    *,
    error_of: Callable[[Done], MemadminError | None] = lambda _: None,
) -> list[ProfileRun[Done]]:
    """Do the work for each pair, side by side. One failed profile does not stop the others.

    The work may raise its error, or return a result in which `error_of` finds it.
    """
    halt = session.pool.halt
    outage_watch = OutageWatch(halt)

    def run(pair: Pair[Other]) -> ProfileRun[Done]:
        done = None
        try:
            halt.check()
            done = work(pair.source, pair.target)
            error = error_of(done)
        except Exception as raised:
            error = explain(raised)
        outage_watch.profile_ended(error)
        return ProfileRun(pair.profile, done, error)

    with halt.gracefully():
        return side_by_side(run, pairs, session)


def overall_error(runs: Sequence[ProfileRun[Done]]) -> MemadminError | None:
    """Return an error with the highest exit status of any profile, or None if all went well."""
    failed = [run for run in runs if run.exit_status]
    if not failed and not all(run.was_skipped for run in runs):
        return None
    if not failed:  # prefer "nothing-selected" to "empty-source", since it says more
        reason = max((run.error for run in runs if run.error), key=lambda error: error.code)
        message = f"none of the {count(len(runs), 'profile')} has anything to work on"
        return Refused(f"{message}: {reason.message}", code=reason.code, hint=reason.hint)
    worst = max(failed, key=lambda run: run.exit_status)
    assert worst.error is not None
    error = MemadminError(
        f"{len(failed):,} of {count(len(runs), 'profile')} did not succeed: "
        f"{some([run.profile for run in failed])}. For {worst.profile}: {worst.error.message}",
        code=worst.error.code,
        hint=worst.error.hint,
    )
    error.exit_status = worst.exit_status
    return error
