from dataclasses import replace
from datetime import UTC, datetime
from itertools import permutations

import pytest

from memadmin.model import duplicates, marks
from memadmin.model.memory import Memory
from memadmin.model.owner import Owner

EARLY, LATE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2030, 1, 1, tzinfo=UTC)


def row(name, text="Tea at four", *, owner=None, context=None, is_sound=True, **fields):
    return of(Memory(name, name, text, **fields), owner=owner, context=context, is_sound=is_sound)


def note(name, front_matter="", body="Tea at four"):
    return of(marks.from_file(name, f"---\n{front_matter}\n---\n{body}" if front_matter else body))


def of(memory, **facts):
    usual = {"owner": None, "context": None, "is_sound": True, "can_be_removed": True}
    name = memory.name
    return duplicates.candidate(memory, id=name, name=name, record_ids=(name,), **usual | facts)


# The memories, and those that go.
CASES = {
    "spacing": ([row("a"), row("b", "\ufeff Tea\u00a0 at\r\n\tfour\n")], "b"),
    "accents stored apart": ([row("a", "Caf\u00e9"), row("b", "Cafe\u0301")], "b"),
    "letter case": ([row("a"), row("b", "tea at four")], ""),
    "a space within a word": ([row("a", "now here"), row("b", "nowhere")], ""),
    "two owners": ([row("a", owner=Owner("ada")), row("b", owner=Owner("Ada")), row("c")], ""),
    "two contexts": ([row("a", context="ada"), row("b", context="bo")], ""),
    "two scopes": ([row("a", scope="repo"), row("b")], ""),
    "sessions": ([row(n, session=s) for n, s in zip("abcd", [None, *"122"], strict=True)], "ad"),
    "the private one stays": ([row("a"), row("b", tags=("[PRIVATE]",))], "a"),
    "the lasting one stays": ([row("a", expires=LATE, tags=("x",)), row("b")], "a"),
    "neither covers the other": ([row("a", expires=LATE, session="1"), row("b")], ""),
    "the one with a vector stays": ([row("a", is_sound=False, tags=("x",)), row("b")], "a"),
    "the one with details stays": ([row("a"), row("b", details=(("from", "chat"),))], "a"),
    "the more important stays": ([row("a", importance=2), row("b", importance=5)], "a"),
    "an original stays": ([row("a", marked=True), row("b")], "a"),
    "the first made stays": ([row("a", time=LATE), row("b", time=EARLY)], "a"),
    "a file's name is no matter": ([note("a", "name: a"), note("b", "name: b")], "b"),
    "the file with front matter stays": ([note("a"), note("b", "description: Ada")], "a"),
    "front matter differs": ([note("a", "description: Ada"), note("b", "description: Bo")], ""),
    "nested front matter differs": ([note(n, f"metadata:\n  type: {n}") for n in "ab"], ""),
    "only front matter": ([note("a", "name: Ada", ""), note("b", "name: Bo", "")], ""),
    "an entry of a list": (
        [row("a"), of(Memory("b", "b", "Tea at four"), can_be_removed=False)],
        "",
    ),
}


@pytest.mark.parametrize(("candidates", "expected"), CASES.values(), ids=CASES)
def test_which_go_in_any_order(candidates, expected):
    for order in permutations(candidates):
        found = duplicates.exact_duplicates(order)
        assert sorted(each.name for _, spare in found for each in spare) == list(expected)


def test_a_memory_with_no_words_is_no_duplicate():
    assert row("a", " \n") is None


def test_the_same_text_that_stays_is_shown_as_near_and_says_why():
    candidates = [row("a", session="1"), row("b", session="2"), row("c", session="2")]
    candidates.append(replace(row("d"), owner=Owner("bo")))
    [pair] = duplicates.near_duplicates(candidates, duplicates.exact_duplicates(candidates))
    assert (pair.first.name, pair.second.name, pair.have_the_same_text) == ("a", "b", True)
    assert duplicates.what_differs(pair.first, pair.second) == "another session"
