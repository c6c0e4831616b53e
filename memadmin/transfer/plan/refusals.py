"""The reasons for which a copy is refused before it writes anything."""

from collections.abc import Iterator, Sequence

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.model.format import PLACE_TAKEN
from memadmin.model.traits import Traits
from memadmin.transfer.plan.state import State

CHECK_THE_ADDRESS = "Check the address."


def refuse_if_unsafe(state: State, unrelated: Sequence[str]) -> None:
    """Raise every reason at once, so that one rerun is enough."""
    found = [*undecided_records(state), *state.target_objections]
    if state.source.is_empty and not found:
        found.append(_nothing_to_copy(state))
    if unrelated and not state.policy.merge and not state.source.is_empty:
        found.append(_target_in_use(state, unrelated))
    if found:
        raise Refused.of_all(found, details={"refusals": [each.to_json() for each in found]})


def empty_source(identity: str, traits: Traits) -> Refused:
    hint = CHECK_THE_ADDRESS
    if traits.assigns_ids:
        hint += " `memadmin profile list` shows a namespace's profiles."
    message = f"the source {identity} is empty or does not exist"
    return Refused(message, code="empty-source", hint=hint)


def undecided_records(state: State) -> Iterator[Refused]:
    """Yield a refusal for each kind of record that needs a decision from the operator."""
    source, policy = state.source, state.policy
    unfit = [f"{note.name} ({note.reason})" for note in source.notes if note.kind == "unfit"]
    if unfit and not policy.skip_unfit:
        hint = "Add --skip-unfit to leave them out."
        if policy.merge and any(note.reason == PLACE_TAKEN for note in source.notes):
            hint += " To replace the target's version, " + (
                "add --overwrite --backup FILE."
                if policy.restoring
                else "use `store sync --on-conflict source --backup FILE`."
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
    if source.partly_covered and not policy.merge:
        yield Refused(
            "the target holds memories that the source lacks in "
            + some(sorted(source.partly_covered)),
            code="unrelated-data",
            hint="Keep them with --merge.",
        )


def _nothing_to_copy(state: State) -> Refused:
    if state.source.notes or state.source.held_back:
        message = "every record of the source would be left out"
        return Refused(message, code="empty-source", hint="The plan gives the reason for each.")
    refusal = empty_source(state.source.identity, state.source.traits)
    if any(link.role == "copy" for link in state.target.with_status("active", "hidden")):
        refusal.hint = (
            "The target has copies of what the source once held, and they may be the last ones. "
            "If you want them gone, delete them by hand: `memadmin journal show` has their ids."
        )
    return refusal


def _target_in_use(state: State, unrelated: Sequence[str]) -> Refused:
    hint = "If it is the right target and already in use, add --merge."
    if earlier := sum(state.target.links[target_id].role == "copy" for target_id in unrelated):
        hint = (
            f"An earlier run copied {earlier:,} of them, before the source changed. "
            "Remove them yourself, or keep them with --merge."
        )
    differing = [each for each in unrelated if each in state.source.records]
    lacking = [each for each in unrelated if each not in state.source.records]
    findings = []
    if lacking:
        findings.append(
            f"the target holds {count(len(lacking), 'record')} with content that the source "
            f"lacks: {some(lacking)}"
        )
    if differing and state.policy.restoring:
        hint = "To put the archive's version back, add --overwrite --backup FILE. " + hint
    if differing:
        findings.append(
            f"both stores have {count(len(differing), 'record')} under the same name, but with "
            f"different content: {some(differing)}"
        )
    return Refused("; ".join(findings), code="unrelated-data", hint=hint)
