"""The reasons for which a copy is refused before it writes anything."""

from collections.abc import Sequence

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.refusals import empty_source, undecided_records
from memadmin.transfer.plan.state import State


def refusal(
    state: State, policy: CopyPolicy, unrelated: Sequence[str], *, if_empty: str | None = None
) -> Refused | None:
    """Give every reason at once, so that one rerun is enough.

    `if_empty` is the hint for an empty source, if the operator did not give that as an address.
    """
    found = [
        *undecided_records(state, policy, restoring=policy.restoring),
        *state.target_objections,
    ]
    if state.source.is_empty and not (found or policy.exact):
        found.append(_nothing_to_copy(state, if_empty))
    if unrelated and not policy.merge and not state.source.is_empty:
        found.append(_target_in_use(state, policy, unrelated))
    if not found:
        return None
    return Refused.of_all(found, details={"refusals": [each.to_json() for each in found]})


def _nothing_to_copy(state: State, hint: str | None) -> Refused:
    if state.source.notes or state.source.held_back:
        message = "every record of the source would be left out"
        return Refused(message, code="empty-source", hint="The plan gives the reason for each.")
    empty = empty_source(state.source.identity, state.source.traits)
    empty.hint = hint or empty.hint
    if any(link.role == "copy" for link in state.target.with_status("active", "hidden")):
        empty.hint = (
            "The target has copies of what the source once held, and they may be the last ones. "
            "If you want them gone, delete them by hand: `memadmin journal show` has their ids."
        )
    return empty


def _target_in_use(state: State, policy: CopyPolicy, unrelated: Sequence[str]) -> Refused:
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
    if differing and policy.restoring:
        hint = "To put the archive's version back, add --overwrite. " + hint
    if policy.restoring:
        hint += " To make it equal to the archive, add --exact."
    if differing:
        findings.append(
            f"both stores have {count(len(differing), 'record')} under the same name, but with "
            f"different content: {some(differing)}"
        )
    return Refused("; ".join(findings), code="unrelated-data", hint=hint)
