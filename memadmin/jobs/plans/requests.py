"""Turns a request into the parts of a saved plan and back, and checks a plan before it runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memadmin.base.errors import Refused
from memadmin.config.network import Network
from memadmin.jobs.opener import Opener
from memadmin.jobs.plans.file import (
    Addresses,
    Cloudflare,
    Command,
    Embedding,
    PlannedJob,
    SavedPlan,
)
from memadmin.jobs.store.copy_request import CopyRequest, TwoStores, UndoRequest
from memadmin.kinds.registry import parse_address
from memadmin.model import secrets
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.model import Note
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.saved_plans import Enforcing, Recording, other_destination
from memadmin.transfer.undo.policy import UndoPolicy

if TYPE_CHECKING:  # a migration has no use for all that this would load
    from memadmin.jobs.store.copy import StoreCopy


def cloudflare_for(request: TwoStores) -> Cloudflare | None:
    uses_the_api = request.source.kind.uses_account or request.target.kind.uses_account
    return Cloudflare.current() if uses_the_api else None


def addresses_of(request: TwoStores, opener: Opener) -> Addresses:
    """Return addresses that mean the same from any working folder, and after a new backup."""
    source = opener.pinned(request.source)
    return Addresses(str(source.absolute()), str(request.target.absolute()), request.profile)


def planned_copy(done: "StoreCopy", addresses: Addresses, recording: Recording) -> PlannedJob:
    return PlannedJob(
        done.source,
        done.target,
        addresses,
        recording.snapshot,
        unrelated=len(done.result.unrelated),
        notes=[Note(each.kind, *map(secrets.redact_text, each[1:])) for each in done.notes],
        lost_fields=done.lost_fields,
    )


def plan_of_copies(request: CopyRequest, jobs: Sequence[PlannedJob], network: Network) -> SavedPlan:
    """Return the saved plan of a sync, a copy or a restore."""
    command: Command = "store sync"
    if isinstance(request.policy, CopyPolicy):
        command = "store restore" if request.policy.restoring else "store copy"
    return SavedPlan(
        command,
        request.policy,
        jobs,
        cloudflare_for(request),
        embedding=Embedding.of(network),
        selection=request.selection,
    )


def request_for(
    addresses: Addresses, policy: CopyPolicy | SyncPolicy, selection: Selection
) -> CopyRequest:
    source, target = parse_address(addresses.source), parse_address(addresses.target)
    return CopyRequest(source, target, addresses.profile, policy, selection)


def undo_request_for(addresses: Addresses, policy: UndoPolicy) -> UndoRequest:
    source, target = parse_address(addresses.source), parse_address(addresses.target)
    return UndoRequest(source, target, addresses.profile, policy)


def require_confirmation(plan: SavedPlan, digest: str | None, *, execute: bool) -> None:
    if digest is not None and digest.strip().lower() != plan.digest:
        raise Refused(
            "--confirm-plan is not the digest of this file; nothing was changed",
            code="stale-plan",
            hint="This is not the plan that was approved. Review it with `memadmin plan show`.",
        )
    if execute and digest is None and plan.retirement:
        raise Refused(
            "--confirm-plan is missing, and this plan deletes profiles; nothing was deleted",
            code="not-confirmed",
            hint="Review the plan with `memadmin plan show`. Then give its digest.",
        )
    if execute and digest is None and plan.needs_attestation and not plan.attested:
        raise Refused(
            "--confirm-plan is missing, and nobody has attested yet that each owner alone wrote "
            "the memories that go to them; nothing was changed",
            code="not-confirmed",
            hint="Review the plan with `memadmin plan show`. Then add --confirm-plan with its "
            "digest, which attests it.",
        )


def require_same_account(plan: SavedPlan) -> None:
    if (then := plan.cloudflare) and (now := Cloudflare.current()) != then:
        raise other_destination(
            f"account {then.account_id} at {then.api_base_url}",
            f"account {now.account_id} at {now.api_base_url}",
        )


def enforcing(plan: SavedPlan, job: PlannedJob, *, allow_new: bool) -> Enforcing:
    two_way = isinstance(plan.policy, SyncPolicy) and plan.policy.two_way
    identities = job.source, job.target
    return Enforcing(job.snapshot, identities, plan.digest, allow_new, job.is_final, two_way)
