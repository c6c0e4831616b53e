"""Prints the result of a copy, a restore or a migration."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memadmin.base.errors import MemadminError, Refused
from memadmin.base.words import count, some
from memadmin.cli.shared import output, sync_output
from memadmin.cli.shared.store_output import environment, named, show_left_out
from memadmin.model.memory import LeftOut
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import SyncResult
from memadmin.transfer.plan.policy import CopyPolicy, TransferPolicy, is_exact
from memadmin.transfer.plan.result import Result

if TYPE_CHECKING:  # a migration has no use for all that this would load
    from memadmin.jobs.store.copy import StoreCopy

_ENDINGS = {
    "verified": "Verified: the target holds everything copied, and the source is unchanged.",
    "precopied": "Precopied, not verified. Pause traffic, then run this without --precopy.",
    "accepted-superseded": "Done. Newer memories hide some of the copies, as you accepted.",
    None: "This is a plan: nothing was written. Add --execute to copy.",
}
_SYNC_ENDINGS = {
    "verified": "Verified: each profile that was synced is in step with its source.",
    None: "This is a plan: nothing was changed. Add --execute to sync.",
}
_NOTHING_TO_COPY = (
    "This is a plan, and it found no record to copy. To verify the target, add --execute."
)
_PRIVATE_LABELS = {
    "include": "Marked private, and included",
    "skip": "Marked private, and left out",
    None: "Marked private, and waiting for your decision",
}
_VERIFIED_EARLIER = (
    "Already verified by an earlier run, and the source has not changed since. This run did not "
    "look at the target."
)


def mode(policy: TransferPolicy) -> str:
    if not policy.execute:
        return "plan-only"
    return "sync" if isinstance(policy, SyncPolicy) else "copy-only"


def show_stores_and_notes(done: "StoreCopy", private: str | None) -> None:
    """Print the two stores, and then each record that is not simply copied."""
    if done.result.began_writing:
        created = "created"
    else:
        created = "does not exist yet" if done.result.error else "will be created"
    output.facts(
        [
            environment(),
            ("From", done.source),
            ("To", done.target + f" ({created})" * done.creates_target),
            ("Fields not copied", ", ".join(done.lost_fields) or None),
        ]
    )
    show_notes(done, private)
    output.say()


def show_notes(done: "StoreCopy", private: str | None) -> None:
    for note in done.notes_of("unfit"):
        output.caution(f"Does not fit: {note.name}: {note.reason}")
    for note in done.notes_of("withheld"):
        output.caution(f"Left out: {note.name}: {note.reason}")
    for note in done.notes_of("renamed"):
        output.say_wrapped(f"Renamed: {note.name}: {note.reason}")
    if marked := done.notes_of("private"):
        output.say_wrapped(f"{_PRIVATE_LABELS[private]}: {named([note.name for note in marked])}")
    if expired := done.notes_of("expired"):
        output.say_wrapped(f"Expired, and left out: {named([note.name for note in expired])}")
    if done.filtered.not_selected:
        output.say(f"Not selected: {count(done.filtered.not_selected, 'record')}")
    if redacted := done.filtered.redacted:
        output.say_wrapped(f"Secrets are redacted in: {named(redacted)}")
    show_left_out([LeftOut(note.name, note.reason) for note in done.notes_of("leftOut")])


def show_counts(result: Result, policy: TransferPolicy, *, unclaimed: int = 0) -> None:
    if isinstance(result, SyncResult) and isinstance(policy, SyncPolicy):
        sync_output.show_counts(result, policy)
    elif result.source_count or is_exact(policy):
        left_behind = ("In other sessions, left behind", f"{unclaimed:,}" if unclaimed else None)
        output.facts([*_counts(result, policy), left_behind])
        for target_id in result.to_overwrite or result.overwritten:
            output.say(f"  overwrite {target_id}", colour="yellow")
        for target_id in _deletions(result) if is_exact(policy) else ():
            output.say(f"  delete {target_id}", colour="yellow")
    for remark in result.remarks:
        output.say(remark)


def error_of(result: Result, policy: TransferPolicy) -> MemadminError | None:
    """Return the run's error, if it has one, with how far the run got."""
    if (error := result.error) and not isinstance(error, Refused):
        # The counts of a sync's plan say what it would do, and not what it did.
        ran = result if isinstance(result, SyncResult) and policy.execute else None
        return error.adding(sync_output.what_it_did(ran) if ran else what_it_did(result))
    return error


def show_ending(result: Result, policy: TransferPolicy, *, erased: Sequence[str] = ()) -> None:
    if isinstance(result, SyncResult) and isinstance(policy, SyncPolicy):
        sync_output.show_ending(result, policy)
    elif result.outcome and not (result.saw_target or result.source_count):
        output.say("Already verified by an earlier run, and the source has been retired since.")
    elif result.outcome and not result.saw_target:
        output.say(_VERIFIED_EARLIER, colour="green")
    elif _plans_no_change(result):
        output.say(_NOTHING_TO_COPY)
    elif result.outcome == "verified" and is_exact(policy):
        but = f", except for what was erased: {some(erased)}" if erased else ""
        output.say(f"Verified: the store is equal to the archive{but}.", colour="green")
    else:
        output.say(_ENDINGS[result.outcome], colour=result.outcome and "green")
        if result.outcome:
            sync_output.show_advice(result)


def _deletions(result: Result) -> Sequence[str]:
    """Return what an exact restore has deleted, or what its plan would delete."""
    return result.pruned if result.began_writing else result.target_faults.stale


def _plans_no_change(result: Result) -> bool:
    faults = result.target_faults
    changes = (
        result.to_copy,
        result.to_overwrite,
        result.wrongly_hidden,
        result.own_hidden,
        faults.stale,
        faults.doubled,
    )
    return result.saw_target and not result.outcome and not any(changes)


def in_brief(done: "StoreCopy", policy: TransferPolicy) -> str:
    """Say in one line how the copy of one profile went, naming what it deleted."""
    synced = done.result if isinstance(done.result, SyncResult) else None
    counts = {} if synced else dict(_counts(done.result, policy))
    shown_as_columns = ("In the source", "Already there", "To copy", "Copied")
    remarks = {label: counts[label] for label in counts if label not in shown_as_columns}
    remarks["Redacted"] = named(done.filtered.redacted)
    remarks["Left out for a secret"] = named([note.name for note in done.notes_of("withheld")])
    remarks["Left out"] = named([note.name for note in done.notes_of("leftOut")])
    words = [f"{label.lower()}: {value}" for label, value in remarks.items() if value]
    changes = sync_output.in_brief(synced) if synced else ()
    return "; ".join([done.result.outcome or "planned", *changes, *words])


def show_ending_of_all(results: Sequence[Result], policy: TransferPolicy) -> None:
    """Print the last line for a namespace. It says "verified" only if every profile is."""
    outcome = min((result.outcome for result in results), key=lambda each: each == "verified")
    endings = _ENDINGS | _SYNC_ENDINGS if isinstance(policy, SyncPolicy) else _ENDINGS
    if not isinstance(policy, SyncPolicy) and all(map(_plans_no_change, results)):
        output.say(_NOTHING_TO_COPY)
    else:
        output.say(endings[outcome], colour=outcome and "green")


def what_it_did(result: Result) -> str:
    """Say how far a failed run got."""
    if not result.wrote:
        return "this run wrote nothing"
    done = f"this run copied {count(result.copied, 'record')}"
    if result.pruned:
        done += f" and deleted {len(result.pruned):,}"
    if result.unanswered:
        done += f", and {count(result.unanswered, 'write')} that got no answer may have landed too"
    return done


def _counts(result: Result, policy: TransferPolicy) -> list[tuple[str, object]]:
    """Return the rows of the result. The target's counts are None unless this run listed it."""
    seen, faults = result.saw_target, result.target_faults
    stale_label = "Stale, needs --prune"
    if isinstance(policy, CopyPolicy) and policy.prune:
        stale_label = "Stale, and not deleted" if policy.execute else "Stale, to delete"
    deletions = [
        (stale_label, named(faults.stale)),
        ("Duplicates", named(faults.doubled)),
        ("Deleted by --prune", named(result.pruned)),
    ]
    if is_exact(policy):
        number = f"{len(_deletions(result)):,}" if _deletions(result) else None
        deletions = [("Deleted" if result.began_writing else "To delete", number)]
    distinct = f" ({result.unique_count:,} distinct)" * (result.unique_count != result.source_count)
    return [
        ("In the source", f"{result.source_count:,}{distinct}"),
        ("Already there", f"{result.already_present:,}" if seen else None),
        (
            "To copy",
            f"{result.to_copy:,}" if seen and (result.to_copy or not result.outcome) else None,
        ),
        ("Copied", f"{result.copied:,}" if result.began_writing else None),
        ("Written again, to unhide", result.rewritten or None),
        ("Hidden by a newer memory", named(result.superseded)),
        ("Owner's, hidden by a newer one", named(result.own_superseded)),
        ("Copies to unhide", named(result.wrongly_hidden)),
        ("Owner's memories to unhide", named(result.own_hidden)),
        *deletions,
        ("Deleted by someone else", named(faults.removed)),
        ("Only in the target", len(result.unrelated) or None),
    ]
