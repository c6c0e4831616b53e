"""Front matter as programs write it, as people type it, and past its limits."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.model import front_matter, marks

FEEDBACK = {"type": "feedback"}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("\ufeff---\r\ntype: no\r\n---\r\nx", {"type": "no"}),
        ("---\rtype: no\r---\rx", {"type": "no"}),
        ("\n---\u00a0\ntype: no\n--- \nx", {"type": "no"}),
        ("---\na: !!python/object/apply:print [x]\n---\nx", {"a": ["x"]}),
        ("---\na: &same [1.10]\nb: *same\n---\nx", {"a": ["1.10"], "b": ["1.10"]}),
    ],
)
def test_valid_yaml_gives_plain_data(text, fields):
    assert front_matter.split(text) == (fields, "x")


@pytest.mark.parametrize(
    "description",
    [
        "Release rule: never on Fridays",
        "Ends with a colon:",
        "[WIP] the new plan",
        "@ada prefers tea",
        "`make test` comes first",
        "*Never* deploy on Fridays",
        '"Tea" means green tea',
        "- a dash first",
        "{{title}}",
        "% of the budget",
        "\x1b[31mred\x1b[0m",
        "a NUL\0",
    ],
)
def test_a_description_that_is_not_yaml_is_taken_as_typed(description):
    text = f"---\nname: 'a'\ndescription: {description}\nmetadata:\n  type: feedback\n---\nx"
    fields = {"name": "a", "description": description, "metadata": FEEDBACK}
    assert front_matter.split(text) == (fields, "x")


@pytest.mark.parametrize(
    ("block", "others"),
    [
        ("type:feedback", {}),
        ("type:\u00a0feedback\u00a0", {}),
        ("type\uff1afeedback", {}),
        ("  a: b\ntype: feedback", {"a": "b"}),
        ("# a: b\na: 'Ada's'\r\n\r\ntype: feedback # of four", {"a": "Ada's"}),
        ("a: one: two\n  three\nand four\ntype: feedback", {"a": "one: two three and four"}),
        ("a: |\n  one: two\nb: c: d\ntype: feedback", {"a": "one: two", "b": "c: d"}),
        ("tags: [#a, 'b']\ntype: feedback", {"tags": ["#a", "b"]}),
        ("tags:\n- @a\n- b\ntype: feedback", {"tags": ["@a", "b"]}),
        ("metadata:\n\ta: b\n\tc: d: e\ntype: feedback", {"metadata": {"a": "b", "c": "d: e"}}),
    ],
)
def test_a_slip_spoils_no_other_field(block, others):
    assert front_matter.split(f"---\n{block}\n---\nx") == (FEEDBACK | others, "x")


def doubling(times):
    return "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))


NONE = {
    "prose": "---\nJust a line\nand: this\n---\n",
    "a list": "---\n- a\n---\n",
    "never closed": "---\na: b\n",
    "too long": f"---\na: {'x' * front_matter.LONGEST_BLOCK}\n---\n",
    "too deep": f"---\na: {'[' * 40}{']' * 40}\n---\n",
    "too deep through aliases": "---\na0: &a0 []\n"
    + "".join(f"a{n + 1}: &a{n + 1} {'[' * 20}*a{n}{']' * 20}\n" for n in range(100))
    + "---\n",
    "a long alias": f"---\na: &a {'x' * 1000}\ntags: [{'*a,' * 1000}]\n---\n",
    "doubling": f"---\n{doubling(60)}---\n",
    "doubling after a slip": f"---\nb: c: d\n{doubling(60)}---\n",
}


@pytest.mark.parametrize("case", NONE)
def test_all_else_is_text_with_no_front_matter(case):
    assert front_matter.split(NONE[case]) == ({}, NONE[case])


values = st.recursive(
    st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5
)


@settings(max_examples=60)
@given(st.dictionaries(st.text(), values, min_size=1, max_size=4), st.text())
def test_what_was_joined_splits_again(fields, text):
    assert front_matter.split(front_matter.join(fields, text)) == (fields, text)


PIECES = [*"ab:-[]{},'\"#|>?!\t\0 \n", ": ", "\na: ", "\n  b: ", "\n- ", "&x ", "*x"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_block_keeps_its_type_and_valid_yaml_is_read_as_yaml(typed):
    block = f"type: feedback\ndescription: {typed}\n"
    fields, _ = front_matter.split(f"---\n{block}---\n")
    try:
        expected = yaml.load(block, Loader=yaml.CBaseLoader)
    except yaml.YAMLError:
        assert fields["type"] == "feedback"
    else:
        assert fields == expected


NOTE = "---\nname: deploy\ndescription: Rule: never on Fridays\ntype: feedback\n---\n\nShip.\n"


def sync(memadmin, source, target):
    options = ("--execute", "--merge", "--verify", "full", "--json")  # so each note is read again
    return memadmin("store", "sync", source, target, *options).expect(0).json


def test_a_colon_keeps_the_type_and_gives_a_clean_index_line(memadmin):
    Path("a").mkdir()
    Path("a/deploy.md").write_text(NOTE)
    sync(memadmin, "memory-tool:a", "claude-code:b")
    line = "- [deploy](deploy.md) — Rule: never on Fridays (via memadmin)\n"
    assert Path("b/MEMORY.md").read_text() == line
    assert marks.from_file("deploy.md", NOTE).kind == "feedback"


@pytest.mark.parametrize("typed", ["Feedback", "feedback.", "\uff46eedback", "feedback\u00a0"])
def test_a_type_has_one_spelling(typed):
    assert marks.from_file("a.md", f"---\ntype: {typed}\n---\n").kind == "feedback"


def test_a_note_that_was_synced_with_its_front_matter_unread_has_not_changed(memadmin, monkeypatch):
    Path("a").mkdir()
    Path("a/deploy.md").write_text(NOTE)
    with monkeypatch.context() as released:
        released.setattr(front_matter, "_read_as_typed", lambda *_, **__: {})
        sync(memadmin, "memory-tool:a", "claude-code:b")
    Path("b/deploy.md").write_text(edited := NOTE + "By noon.\n")
    assert sync(memadmin, "memory-tool:a", "claude-code:b")["updated"] == 0
    sync(memadmin, "claude-code:b", "memory-tool:a")
    assert Path("a/deploy.md").read_text() == edited
