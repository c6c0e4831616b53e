"""The checks that a finished copy or sync must pass, to exit 0."""

from collections.abc import Mapping, Sequence

from memadmin.base.errors import MemadminError, NotVerified
from memadmin.base.words import count, some
from memadmin.transfer.plan.model import Changes, Note, name_of_item
from memadmin.transfer.plan.policy import TransferPolicy
from memadmin.transfer.plan.result import Outcome, Result, TargetFaults, in_words, some_items

_ACCEPT = "If the owner agrees, run this again with --accept-superseded."
_IF_ALTERED = (
    "Compare those copies with the source. With --prune, memadmin sends the memories again and "
    "then deletes the altered copies."
)


def require_same_source(result: Result, *, hint: str) -> None:
    if result.source_changes != Changes():
        raise NotVerified(
            f"the source changed: {in_words(result.source_changes)}",
            code="source-changed",
            hint=hint,
        )


def require_matching_target(result: Result, *, hint: str) -> None:
    if result.target_faults != TargetFaults():
        raise NotVerified(
            f"the target does not match: {in_words(result.target_faults)}",
            code="target-mismatch",
            hint=hint,
        )


def outcome_of(result: Result, *, accept_superseded: bool) -> Outcome:
    """The last check: return the outcome, or raise if a memory is hidden that should not be."""
    require_newest_on_top([*result.own_hidden, *result.wrongly_hidden])
    if not (result.superseded or result.own_superseded):
        return "verified"
    if accept_superseded:
        return "accepted-superseded"
    if result.own_superseded:
        raise NotVerified(
            "some of the target's own memories are hidden by a newer one of its own on the same "
            f"topic: {some(result.own_superseded)}",
            code="superseded",
            hint=f"They can still be read by id. {_ACCEPT}",
        )
    raise NotVerified(
        f"a newer memory on the same topic hides {count(len(result.superseded), 'memory')}: "
        + some(result.superseded),
        code="superseded",
        hint=f"An agent does not see a hidden copy. The source still has the original. {_ACCEPT}",
    )


def require_nothing_withheld(notes: Sequence[Note], policy: TransferPolicy) -> None:
    """Everything else was copied, so this check comes after the others."""
    if secret := [note.name for note in notes if note.kind == "withheld"]:
        raise NotVerified(
            f"left out {count(len(secret), 'memory')} with a secret: {some(secret)}",
            code="secrets-withheld",
            hint="Everything else is done. Remove the secrets from the source, or choose --secrets "
            "redact, skip or warn.",
        )
    if not policy.private and (private := [each.name for each in notes if each.kind == "private"]):
        raise NotVerified(
            f"left out {count(len(private), 'memory')} with a privacy marker: {some(private)}",
            code="private-records",
            hint="Everything else is done. Choose --private include or --private skip.",
        )


def require_stored_as_sent(altered: Sequence[str], rejected: Mapping[str, str]) -> None:
    if altered:
        raise NotVerified(
            f"the target holds altered text, not what was sent: {some_items(altered)}",
            code="altered",
            hint=_IF_ALTERED,
        )
    if rejected:
        raise MemadminError(
            f"the target rejected {count(len(rejected), 'record')}: "
            + some([f"{name_of_item(name)} ({why})" for name, why in rejected.items()]),
            code="rejected",
            hint="Nothing was overwritten. If something else changed the target meanwhile, simply "
            "run this again. Otherwise first put right the cause that is named.",
        )


def require_newest_on_top(wrongly_hidden: Sequence[str]) -> None:
    """Fail if an older memory may hide a newer one. --accept-superseded does not allow that."""
    if wrongly_hidden:
        raise NotVerified(
            f"an older memory may still hide {some(wrongly_hidden)}, although memadmin wrote them "
            "again",
            code="wrongly-hidden",
            hint="Make sure that nothing else writes to the target, then run this again.",
        )
