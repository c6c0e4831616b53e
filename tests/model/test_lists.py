"""How two edits of one list are merged."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memadmin.model.lists import Lists

LINES = Lists(lambda _: True, "\n")

# name: the base, ours, theirs, the merged list. Each word is a line, and _ is an empty one.
MERGES = {
    "both add": ("a", "a x", "a y", "a y x"),
    "both add the same": ("a", "a x", "a x", "a x"),
    "both add the same, in different places": ("a b", "x a b", "a b x", "x a b"),
    "one rewords, one adds": ("a b", "a B", "a b y", "a B y"),
    "each rewords another": ("a b", "A b", "a B", "A B"),
    "both reword alike": ("a b", "A b x", "A b", "A b x"),
    "one deletes, one adds": ("a b", "a", "a b y", "a y"),
    "one deletes what the other rewords": ("a b", "a", "a B", "a B"),
    "one moves what the other deletes": ("a b c", "b c a", "b c", "b c"),
    "one moves, one adds": ("a b c", "b c a", "a b c y", "b c y a"),
    "empty lines stay": ("a _ b", "a _ b _ x", "y _ a _ b", "y _ a _ b _ x"),
    "no base": ("", "a x", "a y", "a y x"),
    "all deleted": ("a", "", "a", ""),
}


def merge(*lists, ending="\n"):
    base, ours, theirs = (
        "".join(f"{w.strip('_')}{ending}" for w in each.split()) for each in lists
    )
    return LINES.merge(LINES.entries(base, bytes), ours, theirs, bytes)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("case", MERGES)
def test_what_is_merged(case, ending):
    *lists, expected = MERGES[case]
    text = "".join(f"{word.strip('_')}{ending}" for word in expected.split())
    assert merge(*lists, ending=ending) == (text, False)


def test_two_wordings_of_one_line_clash_and_neither_is_lost():
    assert merge("a b", "a x", "a y") == ("a\ny\nx\n", True)


@given(st.lists(st.lists(st.sampled_from("abcdef"), unique=True), min_size=3, max_size=3))
def test_a_line_stays_once_unless_a_side_deleted_it(lists):
    base, ours, theirs = map(set, lists)
    merged = merge(*map(" ".join, lists)).text.split()
    assert sorted(merged) == sorted((ours | theirs) - (base - (ours & theirs)))
