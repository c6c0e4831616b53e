"""Prints the result of a sync."""

from collections.abc import Sequence

from memadmin.base.words import count, some
from memadmin.cli.shared import output
from memadmin.cli.shared.store_output import counted
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import Conflict, SyncResult
from memadmin.transfer.plan.result import Result


def show_counts(sync: SyncResult, policy: SyncPolicy) -> None:
    """Print the counts, and name every update, deletion and conflict."""
    if not sync.saw_target:
        return
    if policy.execute and not sync.began_writing:  # it was refused, so it has done nothing
        output.facts([("Changes waiting", f"{sync.unfinished:,}" if sync.unfinished else None)])
        show_conflicts(sync.conflicts, has_run=False)
        return
    has_run = sync.began_writing
    create, update, delete = (
        ("Created", "Updated", "Deleted") if has_run else ("To create", "To update", "To delete")
    )
    adopted = (
        f" (of which this run recognised {sync.adopted:,} in the target)" if sync.adopted else ""
    )
    output.facts(
        [
            (create, f"{len(sync.created):,}"),
            (update, f"{len(sync.updated):,}"),
            (delete, f"{len(sync.deleted):,}" if policy.delete else None),
            ("Unchanged", f"{sync.unchanged - len(sync.changed_in_target):,}{adopted}"),
            ("Changes waiting", f"{sync.unfinished:,}" if sync.unfinished else None),
            ("Changed in the target, and kept", counted(sync.changed_in_target)),
            ("Gone from the source, copy kept", counted(sync.gone_from_source)),
            ("Hidden by a newer memory", counted(sync.superseded)),
            ("Index files changed" if has_run else "Index files to change", counted(sync.indexes)),
        ]
    )
    show_each("update", sync.updated)
    show_each("delete", sync.deleted)
    show_conflicts(sync.conflicts, has_run=has_run)


def show_conflicts(conflicts: Sequence[Conflict], *, has_run: bool) -> None:
    for conflict in conflicts:
        line = f"  conflict {conflict.name}: {conflict.cause}."
        if conflict.winner and has_run:
            line = f"  settled {conflict.name}: {_kept(conflict, 'was')}."
        elif conflict.winner:
            line += f" With this run, {_kept(conflict, 'would be')}."
        else:
            for role, ids in ("source", conflict.source_ids), ("target", conflict.target_ids):
                if ids and list(ids) != [conflict.name]:
                    line += f" Its id in the {role} is {some(ids)}."
        for part in output.hanging_lines(line, indent=4):
            output.caution(part)


def _kept(conflict: Conflict, was: str) -> str:
    if conflict.winner != "both":
        return f"the {conflict.winner}'s version {was} kept"
    if not conflict.kept_as:
        return f"each version {was} kept"
    return f"the other version {was} kept too, as {some(conflict.kept_as)}"


def show_ending(sync: SyncResult, policy: SyncPolicy) -> None:
    """Print the outcome, what the agent now sees, and what the operator still has to do."""
    if not sync.outcome:
        has_work = sync.created or sync.updated or sync.deleted or sync.indexes
        output.say(
            "This is a plan: nothing was changed. Add --execute to sync."
            if has_work
            else "This is a plan, and there is nothing to do."
        )
    else:
        output.say(_verdict(sync), colour="green")
    if sync.gone_from_source and not policy.delete:
        output.say("To delete the copies of memories that have left the source, add --delete.")
    if sync.outcome:
        show_advice(sync)
    elif sync.advice and sync.created:
        output.say("After you run it:")
        for sentence in sync.advice:
            output.say(f"  {sentence}")


def _verdict(sync: SyncResult) -> str:
    kept = [conflict.name for conflict in sync.conflicts if conflict.winner != "source"]
    differing = [
        *sync.changed_in_target,
        *kept,
        *sync.merged,
        *sync.gone_from_source,
        *sync.superseded,
    ]
    if not differing:
        return "Verified: the target is in step with the source."
    return f"Verified: the target is in step with the source, except for {some(differing)}."


def show_advice(*results: Result) -> None:
    """Say how the agent gets what this run wrote. A run that wrote nothing has no news."""
    for sentence in dict.fromkeys(e for result in results if result.wrote for e in result.advice):
        output.say(sentence)


def what_it_did(sync: SyncResult) -> str:
    return (
        f"this run created {len(sync.created):,}, updated {len(sync.updated):,} and deleted "
        f"{count(len(sync.deleted), 'memory')}"
    )


def in_brief(sync: SyncResult) -> list[str]:
    """Return the notes for one profile's row in a table. They name every update and deletion."""
    lists = {
        "update": sync.updated,
        "delete": sync.deleted,
        **conflicts_in_brief(sync.conflicts),
        "changed in the target": sync.changed_in_target,
        "gone from the source": sync.gone_from_source,
    }
    return [f"{label}: {', '.join(names)}" for label, names in lists.items() if names]


def conflicts_in_brief(conflicts: Sequence[Conflict]) -> dict[str, list[str]]:
    """Return names by their label. A settled conflict must not read as one that needs a choice."""
    return {
        "conflicts": [each.name for each in conflicts if not each.winner],
        "settled": [each.name for each in conflicts if each.winner],
        "other version kept as": [name for each in conflicts for name in each.kept_as],
    }


def show_each(verb: str, names: Sequence[str]) -> None:
    for name in names:
        output.say(f"  {verb} {name}", colour="yellow")
