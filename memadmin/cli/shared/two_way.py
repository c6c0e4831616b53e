"""Syncs two stores or two namespaces both ways, for `store sync` and `plan apply`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.cli.shared import copy_output, output, sync_output
from memadmin.cli.shared.finish import Outcome
from memadmin.cli.shared.namespace_copying import require_a_folder_for_backup
from memadmin.cli.shared.namespace_output import (
    Column,
    profiles_to_json,
    show_profiles,
    with_failures,
)
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.safety_output import with_safety_copies
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import counted, destination_of, environment
from memadmin.config.network import Network
from memadmin.jobs.for_each import Run, overall_error
from memadmin.jobs.plans import requests
from memadmin.jobs.plans import two_way as saved_plans
from memadmin.jobs.plans.file import SavedPlan
from memadmin.jobs.plans.namespaces import require_all_passed
from memadmin.jobs.session import open_journal
from memadmin.jobs.store import machines
from memadmin.jobs.store.copy import StoreCopy
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.jobs.store.two_way import SavedPlans, TwoWaySync, pairs_to_sync, sync_pair, sync_pairs
from memadmin.kinds.registry import noun_for
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import SyncResult

_NAMED_CREATIONS = 20  # a first sync can have thousands
COLUMNS: Sequence[Column[TwoWaySync]] = (
    Column("created", "Create", lambda done: sum(len(each.created) for each in done.results)),
    Column("updated", "Update", lambda done: sum(len(each.updated) for each in done.results)),
    Column("deleted", "Delete", lambda done: sum(len(each.deleted) for each in done.results)),
    Column("unchanged", "Unchanged", lambda done: done.unchanged),
)


def sync_both_ways(
    request: CopyRequest,
    network: Network,
    outputs: Outputs,
    *,
    approved: SavedPlan | None = None,
    allow_new: bool = False,
) -> Outcome:
    policy = request.policy
    assert isinstance(policy, SyncPolicy)
    is_namespace = request.source.is_namespace and request.target.is_namespace
    if is_namespace:
        require_a_folder_for_backup(policy.backup)
    outputs.check_files(backup=policy.backup)
    heading = {
        "mode": copy_output.mode(policy),
        **destination_of(request.source, request.target),
        **({"savedPlanDigest": approved.digest} if approved else {}),
    }
    with session(network) as opened:
        if is_namespace:
            machines.begin(request, opened)
        pairs = pairs_to_sync(request, opened)
        recordings = saved_plans.recordings_for(pairs) if outputs.save_plan else {}
        hooks: SavedPlans = recordings
        if approved:
            hooks = saved_plans.enforcing_for(approved, pairs, allow_new=allow_new)
        if is_namespace:
            if approved:  # write only if every profile is as the plan saw it
                only_plans = replace(request, policy=replace(policy, execute=False))
                require_all_passed(sync_pairs(pairs, only_plans, opened, hooks))
            runs = sync_pairs(pairs, request, opened, hooks)
            synced = [run.done for run in runs if run.done]
            outcome = with_failures(_of_namespaces(runs, request, policy, heading), opened)
        else:
            with open_journal(to_change=policy.execute) as journal:
                synced = [sync_pair(pairs[0], request, opened, journal, hooks)]
            outcome = _of_one_pair(synced[0], policy, heading)
    outcome = with_safety_copies(outcome, opened, executed=policy.execute)
    if not recordings or outcome.error:
        return outcome
    jobs = saved_plans.planned_jobs(
        synced, requests.addresses_of(request, opened.opener), recordings
    )
    plan = requests.plan_of_copies(request, jobs, network)
    return replace(outcome, plan=replace(plan, warnings=opened.warnings))


def _of_one_pair(done: TwoWaySync, policy: SyncPolicy, heading: Mapping[str, object]) -> Outcome:
    return Outcome(
        {**heading, **done.to_json()},
        lambda: _show(done, policy),
        lambda: show_ending([done], policy),
        done.error,
    )


def _of_namespaces(
    runs: Sequence[Run[TwoWaySync]],
    request: CopyRequest,
    policy: SyncPolicy,
    heading: Mapping[str, object],
) -> Outcome:
    def show() -> None:
        destination = output.destination(destination_of(request.source, request.target))
        output.facts([*destination, ("Source", request.source), ("Target", request.target)])
        show_profiles(runs, COLUMNS, in_brief, noun_for(request.source))

    stores = {"twoWay": True, "source": str(request.source), "target": str(request.target)}
    return Outcome(
        {**heading, **stores, **profiles_to_json(runs, COLUMNS, TwoWaySync.to_json)},
        show,
        lambda: show_ending([run.done for run in runs if run.done and not run.error], policy),
        overall_error(runs, noun_for(request.source)),
    )


def _show(done: TwoWaySync, policy: SyncPolicy) -> None:
    has_run = policy.execute and not isinstance(done.error, Refused)
    stores = ("Source", done.to_target.source), ("Target", done.to_target.target)
    output.facts([environment(), *stores])
    if not (policy.execute and isinstance(done.error, Refused)):
        for role, way, result in zip(
            ("target", "source"), (done.to_target, done.to_source), done.results, strict=True
        ):
            output.say()
            _show_direction(role, way, result, policy, has_run=has_run)
        output.say()
        output.facts([("Unchanged", f"{done.unchanged:,}")])
    sync_output.show_conflicts(done.conflicts, has_run=has_run)


def _show_direction(
    role: str, way: StoreCopy, result: SyncResult, policy: SyncPolicy, *, has_run: bool
) -> None:
    verbs = (
        ("created", "updated", "deleted") if has_run else ("to create", "to update", "to delete")
    )
    names = result.created, result.updated, result.deleted
    counts = [f"{len(each):,} {verb}" for each, verb in zip(names, verbs, strict=True) if each]
    output.say(f"In the {role}: {', '.join(counts) or 'no change'}")
    sync_output.show_each("create", result.created[:_NAMED_CREATIONS])
    if (more := len(result.created) - _NAMED_CREATIONS) > 0:
        output.say(f"  and {more:,} more")
    sync_output.show_each("update", [each for each in result.updated if each not in result.merged])
    sync_output.show_each("merge", result.merged)
    sync_output.show_each("delete", result.deleted)
    sync_output.show_each("update", [e for e in result.indexes if e not in (*names[0], *names[1])])
    output.facts(
        [
            ("Deleted in the other store, and kept here", counted(result.gone_from_source)),
            ("Hidden by a newer memory", counted(result.superseded)),
            (
                "Changes waiting",
                f"{result.unfinished:,}" if has_run and result.unfinished else None,
            ),
            ("Fields not copied", ", ".join(way.lost_fields) or None),
        ]
    )
    copy_output.show_notes(way, policy.private)
    for remark in result.remarks:
        output.say(remark)


def in_brief(done: TwoWaySync) -> str:
    """Say in one line how one pair went, naming every update, deletion and conflict."""
    there, back = done.results
    lists = {
        "update in the target": there.updated,
        "delete in the target": there.deleted,
        "update in the source": back.updated,
        "delete in the source": back.deleted,
        **sync_output.conflicts_in_brief(done.conflicts),
        "does not fit": [
            note.name for way in (done.to_target, done.to_source) for note in way.notes_of("unfit")
        ],
        "symbolic links, not synced": done.links_left_out,
    }
    changes = [f"{label}: {', '.join(sorted({*names}))}" for label, names in lists.items() if names]
    return "; ".join([there.outcome or "planned", *changes])


def show_ending(synced: Sequence[TwoWaySync], policy: SyncPolicy) -> None:
    results = [result for done in synced for result in done.results]
    gone = [name for result in results for name in result.gone_from_source]
    if policy.execute:
        differing = [*gone, *(name for result in results for name in result.superseded)]
        but = f", except for {some(differing)}" if differing else ""
        sides = "stores" if len(synced) == 1 else "sides"
        output.say(f"Verified: the two {sides} are in step{but}.", colour="green")
    elif any(each.created or each.updated or each.deleted or each.indexes for each in results):
        output.say("This is a plan: nothing was changed. Add --execute to sync.")
    else:
        output.say("This is a plan, and it found nothing to carry over.")
    if any(not conflict.winner for done in synced for conflict in done.conflicts):
        output.say("A conflict holds up only that memory. To settle it, add --on-conflict.")
    if gone and not policy.delete:
        output.say("To carry deletions over too, add --delete.")
    if len(synced) == 1:
        sync_output.show_advice(*results)
