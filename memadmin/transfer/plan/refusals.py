"""The reasons for which both a copy and a sync are refused before they write anything."""

from collections.abc import Iterator

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.model.traits import Traits
from memadmin.transfer.plan.model import PlaceTaken
from memadmin.transfer.plan.policy import TransferPolicy, is_exact
from memadmin.transfer.plan.state import State


def empty_source(identity: str, traits: Traits) -> Refused:
    hint = "Check the address."
    if traits.assigns_ids:
        hint += " `memadmin profile list` shows a namespace's profiles."
    message = f"the source {identity} is empty or does not exist"
    return Refused(message, code="empty-source", hint=hint)


def undecided_records(
    state: State, policy: TransferPolicy, *, restoring: bool
) -> Iterator[Refused]:
    """Yield a refusal for each kind of record that needs a decision from the operator."""
    source = state.source
    unfit = [f"{note.name} ({note.reason})" for note in source.notes if note.kind == "unfit"]
    if unfit and not policy.skip_unfit:
        hint = "Add --skip-unfit to leave them out."
        if is_exact(policy):
            hint = (
                "Make room for them in the target, and run this again. --exact deletes no "
                "symbolic link or tool file, so move away any that is in their place."
            )
        elif policy.merge and any(isinstance(note, PlaceTaken) for note in source.notes):
            hint += " To replace the target's version, " + (
                "add --overwrite." if restoring else "use `store sync --on-conflict source`."
            )
        yield Refused(
            f"{count(len(unfit), 'record')} cannot fit the target: {some(unfit)}",
            code="unfit-records",
            hint=hint,
        )
    private = [note.name for note in source.notes if note.kind == "private"]
    if private and not policy.private:
        yield Refused(
            f"the source has {count(len(private), 'record')} with a privacy marker: "
            + some(private),
            code="private-records",
            hint="Add --private include to copy private records, or --private skip to leave them "
            "out.",
        )
