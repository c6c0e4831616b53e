"""How a saved plan takes part in a run: it is either being recorded, or being enforced."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

from memadmin.base.errors import Refused
from memadmin.kinds.store import Source
from memadmin.model import secrets
from memadmin.transfer.approval import (
    Drift,
    EarlierProgress,
    Snapshot,
    drift,
    two_way_drift,
)
from memadmin.transfer.plan.model import Action
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports
from memadmin.transfer.workers import Pool


class SavedPlanHook(Protocol):
    @property
    def digest(self) -> str | None:
        """The digest of the plan that the run carries out, for the journal."""

    def observed(self, state: State, ports: Ports, actions: Sequence[Action]) -> None:
        """Called when both sides have been observed, and nothing has been changed yet."""


@dataclass
class Recording:
    snapshot: Snapshot = field(default_factory=Snapshot)
    digest: None = None

    def observed(self, state: State, ports: Ports, actions: Sequence[Action]) -> None:
        self.snapshot = _take_snapshot(state, ports, actions).renamed(secrets.stand_in)


@dataclass(frozen=True)
class Enforcing:
    approved: Snapshot
    identities: tuple[str, str]  # of the source and the target
    digest: str
    allow_new: bool
    is_final: bool  # the plan says that there is nothing to do, since it was verified earlier
    is_two_way: bool = False
    follows_own_changes: bool = False  # it carries back what the other direction has just done

    def observed(self, state: State, ports: Ports, actions: Sequence[Action]) -> None:
        for then, here in zip(self.identities, (ports.source, ports.target), strict=True):
            if then != here.identity:
                raise other_destination(then, here.identity)
        if self.is_final:  # a migration that is still final is never observed
            raise no_longer_final()
        earlier = EarlierProgress(*ports.job.progress_of_plan(self.digest))
        now = _take_snapshot(state, ports, actions)
        real_names = {secrets.stand_in(each): each for each in now.names()}
        approved = self.approved.renamed(lambda name: real_names.get(name, name))
        if self.is_two_way:
            differences = two_way_drift(
                approved,
                now,
                state,
                earlier,
                allow_new=self.allow_new,
                follows_own_changes=self.follows_own_changes,
            )
        else:
            differences = drift(approved, now, state, earlier, allow_new=self.allow_new)
        if differences:
            raise PlanDrifted(differences)
        state.approved_deletions = approved.deletions()


class PlanDrifted(Refused):
    code = "plan-drift"

    def __init__(self, differences: Sequence[Drift]) -> None:
        self.differences = differences
        words, causes = [each.words for each in differences], {each.cause for each in differences}
        hint = "Save a new plan and have it approved."
        if causes == {"source grew"}:
            hint += " Or add --allow-new, to copy the new records too."
        elif causes == {"target or journal"}:
            hint = (
                "If the plan was saved or begun with another state folder, set MEMADMIN_STATE_DIR "
                "to that one. Otherwise, save a new plan and have it approved."
            )
        super().__init__(
            f"the stores are not as they were when the plan was saved: {'; '.join(words)}; "
            "nothing was changed",
            hint=hint,
            details={"drift": words},
        )


def no_longer_final() -> Refused:
    return PlanDrifted([Drift("the journal no longer shows this migration as verified")])


def other_destination(then: str, now: str) -> Refused:
    return Refused(
        f"the plan is for {then}, but your settings point to {now}; nothing was changed",
        code="plan-drift",
        hint="Check the variables and --env, or save a plan for this destination.",
    )


def _take_snapshot(state: State, ports: Ports, actions: Sequence[Action]) -> Snapshot:
    listed = (*state.source.records.values(), *state.source.withheld.values())
    source = {record.id: record.version for record in listed}
    target = {link.target_id: link.version for link in state.target.with_status("active")}
    return Snapshot(
        source if ports.source.traits.assigns_ids else _content_hashes(ports.source, ports.pool),
        target if ports.target.traits.assigns_ids else _content_hashes(ports.target, ports.pool),
        actions,
    )


def _content_hashes(store: Source, pool: Pool) -> Mapping[str, str]:
    """Return the hash of each record's content, which is the same on any machine."""
    hashes = {listed.id: listed.content_hash for listed in store.list()}
    unread = [record_id for record_id, content_hash in hashes.items() if not content_hash]
    with closing(pool.read(store, unread)) as records:
        hashes |= {record.id: store.content_hash(record) for record in records}
    return {
        record_id: content_hash.hex() for record_id, content_hash in hashes.items() if content_hash
    }
