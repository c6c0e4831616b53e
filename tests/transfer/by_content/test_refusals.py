"""Which copies are refused before the first write, and what the operator is told to do."""

import pytest

from memadmin.base.errors import Refused
from memadmin.model.traits import Traits
from memadmin.transfer.by_content import refusals
from memadmin.transfer.plan.model import Item, Link, Note
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.source_state import SourceState
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.target_state import TargetState

EMPTY, MERGE = {"items": ""}, {"merge": True}


def refusal(
    items="a",
    notes="",
    target="",
    has_layout=False,
    assigns_ids=False,
    objection=False,
    **policy,
):
    """`notes` are kinds of note. `target` has a `role:status` for each record the source lacks."""
    source = SourceState(
        "the-source",
        Traits(assigns_ids=assigns_ids),
        items={name: Item(name, "1", None) for name in items.split()},
        notes=[Note(kind, f"{kind}-name", "why") for kind in notes.split()],
        has_layout=has_layout,
    )
    state = State(CopyPolicy(**policy), source, TargetState("the-target", Traits()))
    for number, (role, status) in enumerate(each.split(":") for each in target.split()):
        state.target.keep(Link(f"id-{number}", "1", b"other", role=role, status=status))
    if objection:
        state.target_objections = [Refused("no such table", code="objection", hint="Create it.")]
    unrelated = [link.target_id for link in state.target.with_status("active")]
    return refusals.refusal(state, state.policy, unrelated)


# name: the situation, the code of each refusal
CODES = {
    "an ordinary copy": ({}, ""),
    "notes that need no decision": ({"notes": "expired renamed leftOut"}, ""),
    "unfit": ({"notes": "unfit"}, "unfit-records"),
    "unfit, and skipped": ({"notes": "unfit", "skip_unfit": True}, ""),
    "private": ({"notes": "private"}, "private-records"),
    "private, and included": ({"notes": "private", "private": "include"}, ""),
    "private, and skipped": ({"notes": "private", "private": "skip"}, ""),
    "a target in use": ({"target": "found:active"}, "unrelated-data"),
    "a target in use, in a merge": ({"target": "found:active"} | MERGE, ""),
    "an empty source": (EMPTY | MERGE, "empty-source"),
    "an empty source with folders or tables": (EMPTY | {"has_layout": True}, ""),
    "an empty source does not suggest a merge": (
        EMPTY | {"target": "found:active"}, "empty-source",
    ),
    "empty until the operator decides": (EMPTY | {"notes": "unfit"}, "unfit-records"),
    "every reason at once": (
        {"notes": "private unfit", "objection": True, "target": "found:active"},
        "unfit-records private-records objection unrelated-data",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("situation", "codes"), CODES.values(), ids=CODES)
def test_what_is_refused(situation, codes):
    error = refusal(**situation)
    assert [each["code"] for each in (error.details["refusals"] if error else ())] == codes.split()


@pytest.mark.parametrize(
    ("situation", "says", "does_not_say"),
    [
        ({"notes": "unfit expired"}, "unfit-name (why)", "expired-name"),
        ({"notes": "private expired"}, "private-name", "expired-name"),
        (EMPTY, "the-source is empty", "profile list"),
        (EMPTY | {"assigns_ids": True}, "profile list", "may be the last"),
        (EMPTY | {"notes": "expired"}, "would be left out", "is empty"),
        (EMPTY | {"target": "copy:active"}, "may be the last", "Check the address"),
        (EMPTY | {"target": "copy:hidden"}, "may be the last", "Check the address"),
        (EMPTY | {"target": "copy:gone found:active"}, "Check the address", "may be the last"),
        ({"target": "found:active"}, "add --merge", "An earlier run"),
        ({"target": "found:active copy:active copy:active"}, "copied 2 of them", "add --merge"),
    ],
)
def test_a_refusal_fits_its_cause(situation, says, does_not_say):
    error = refusal(**situation)
    assert says in f"{error.message} {error.hint}"
    assert does_not_say not in f"{error.message} {error.hint}"
