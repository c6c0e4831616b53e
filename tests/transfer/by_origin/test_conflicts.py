"""Which way a memory goes, for each way in which its two sides can have changed."""

import itertools

import pytest

from memadmin.model.record import Label
from memadmin.transfer.by_origin.conflicts import Now, change_of, decide, settle
from memadmin.transfer.plan.agreement import Agreement, Held, Side

AGREED = Side("x", Label("x"), (Held("x", b"2"),), content=b"two", replaced=(b"1",))
ABSENT, WON = AGREED._replace(standing="absent"), AGREED._replace(standing="won")

# Each change, as the side of the agreement and the side as it is now.
SIDES = {
    "same": (AGREED, Now({b"2"})),
    "edited": (AGREED, Now({b"3"}, b"three")),
    "won": (WON, Now({b"2"})),
    "returned": (AGREED, Now({b"1"}, b"one")),
    "doubled": (AGREED, Now({b"2", b"3"}, is_doubled=True)),
    "deleted": (AGREED, Now()),
    "new": (ABSENT, Now({b"3"})),
    "absent": (ABSENT, Now()),
}

# The source is the row and the target the column. > and < write that way, -> and <- delete, =
# rests, 0 forgets, and ! is a conflict.
TABLE = """
          same  edited  won  returned  doubled  deleted  new  absent
same      =     <       <    !         !        <-       !    >
edited    >     !       !    !         !        !        !    >
won       >     !       !    !         !        >        !    >
returned  !     !       !    !         !        !        !    >
doubled   !     !       !    !         !        !        !    !
deleted   ->    !       <    !         !        0        !    0
new       !     !       !    !         !        !        !    >
absent    <     <       <    <         !        0        <    0
"""
SIGNS = {
    "=": ("rest", None),
    "0": ("forget", None),
    "!": ("conflict", None),
    ">": ("write", "target"),
    "<": ("write", "source"),
    "->": ("delete", "target"),
    "<-": ("delete", "source"),
}


def action(source, target, **more):
    (one, one_now), (other, other_now) = SIDES[source], SIDES[target]
    return decide(Agreement(one, other), one_now, other_now, **more)


def test_every_pair_of_changes():
    columns, *rows = (line.split() for line in TABLE.strip().splitlines())
    expected = {
        (source, target): SIGNS[sign]
        for source, *signs in rows
        for target, sign in zip(columns, signs, strict=True)
    }
    assert {pair: action(*pair)[:2] for pair in itertools.product(SIDES, SIDES)} == expected


@pytest.mark.parametrize("change", SIDES)
def test_each_change_is_recognised(change):
    assert change_of(*SIDES[change]) == change


@pytest.mark.parametrize(
    ("source", "target", "verb"),
    [
        ("edited", "edited", "agree"),
        ("returned", "returned", "agree"),
        ("doubled", "same", "conflict"),
    ],
)
def test_two_sides_that_hold_the_same_version_agree(source, target, verb):
    assert action(source, target, alike=True).verb == verb


@pytest.mark.parametrize("now", [Now({b"2"}, b"read in another way"), Now({b"touched"}, b"two")])
def test_a_side_is_the_same_if_its_records_are_or_its_memory_is(now):
    assert change_of(AGREED, now) == "same"


def test_with_no_agreement_a_memory_goes_to_the_side_that_lacks_it():
    assert decide(None, Now({b"1"}), Now())[:2] == ("write", "target")
    assert str(decide(None, Now({b"1"}), Now({b"2"})).cause).startswith("both stores have it")


@pytest.mark.parametrize(
    ("choice", "source", "target", "comes_to"),
    [
        ("both", "edited", "edited", "both"),
        ("both", "edited", "deleted", "source"),
        ("both", "deleted", "edited", "target"),
        ("both", "doubled", "absent", "both"),
        ("both", "new", "doubled", None),
        ("source", "doubled", "same", None),
        ("target", "doubled", "same", "target"),
        (None, "edited", "edited", None),
    ],
)
def test_what_the_operators_choice_comes_to(choice, source, target, comes_to):
    assert settle(choice, SIDES[source][1], SIDES[target][1]) == comes_to
