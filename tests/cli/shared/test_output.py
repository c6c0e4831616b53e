"""What long lines look like on a narrow terminal, and that a script gets them whole."""

import os
from contextlib import redirect_stdout
from io import StringIO
from unittest import mock

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memadmin.base.errors import MemadminError, Refused
from memadmin.cli.shared import output
from tests.support.service import notes

ID = "0a1b2c3d-" * 5
ERROR = MemadminError(
    f"the target already has the memory {ID} in it",
    code="any",
    hint="First of all, run `memadmin migrate undo --execute` there.",
)


@pytest.fixture
def narrow(monkeypatch):
    monkeypatch.setattr(output, "_columns", lambda _: 44)


def test_an_error_is_wrapped_between_words_and_never_in_an_id_or_command(narrow, capsys):
    output.failure(ERROR, as_json=False)
    assert capsys.readouterr().err.splitlines() == [
        "error: the target already has the memory",
        f"       {ID}",
        "       in it",
        "hint: First of all, run",
        "      `memadmin migrate undo --execute`",
        "      there.",
    ]


def test_a_script_gets_each_message_and_row_on_one_line(capsys):
    output.failure(ERROR, as_json=False)
    output.facts([("Label", "word " * 40)])
    output.say("word " * 40 + "end.")
    assert [len(each.splitlines()) for each in capsys.readouterr()] == [2, 2]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (("Rows", "3 ready"), ["Rows  3 ready"]),
        (("Note", "word " * 8 + "end"), ["Note  " + "word " * 6 + "word", "      word end"]),
        (("Id", ID), [f"Id  {ID}"]),
        (("Digest", ID[:40]), ["Digest", f"    {ID[:40]}"]),
        (("x" * 30, "the reason is long"), ["x" * 30, "    the reason is long"]),
    ],
)
def test_a_tables_last_column_is_wrapped_or_moved_below(narrow, capsys, row, expected):
    output.table([row])
    assert capsys.readouterr().out.splitlines() == expected


def test_a_row_that_is_too_wide_goes_on_below_and_stays_under_its_header(narrow, capsys):
    output.table(
        [(ID[:40], 12, "1 kB", "ok"), ("b", 3, "", "")], header=("NAME", "N", "SIZE", "IS")
    )
    assert capsys.readouterr().out.splitlines() == [
        *("NAME", "    N   SIZE  IS"),
        *(ID[:40], "    12  1 kB  ok"),
        *("b", "    3"),
    ]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8))
def test_a_table_fits_the_terminal_and_keeps_every_cell(widths):
    cells = [letter * width for letter, width in zip("abcdefgh", widths, strict=False)]
    with mock.patch.object(output, "_columns", return_value=44), redirect_stdout(StringIO()) as out:
        output.table([cells])
    assert out.getvalue().split() == cells
    assert max(map(len, out.getvalue().splitlines())) <= 44


def several_refusals():
    hints = {"a": "Add --merge.", "b": "Add --delete.", "c": "Add --merge."}
    return Refused.of_all([Refused(name, hint=hint) for name, hint in hints.items()], details={})


def test_refusals_with_one_hint_stand_together_above_it(capsys):
    output.failure(several_refusals(), as_json=False)
    assert capsys.readouterr().err.splitlines() == [
        *("error: a", "error: c", "hint: Add --merge."),
        *("error: b; nothing was written", "hint: Add --delete."),
    ]


def test_what_is_taken_out_of_an_error_is_taken_out_of_its_parts(capsys):
    error = several_refusals()
    error.reword(lambda text: text.replace("--merge", "[hidden]"))
    output.failure(error, as_json=False)
    assert capsys.readouterr().err.count("hint: Add [hidden].\n") == 1
    error.message = "something else"
    output.failure(error, as_json=False)
    assert capsys.readouterr().err == "error: something else\nhint: Add [hidden]. Add --delete.\n"


def test_a_real_terminals_width_is_used_but_a_memory_is_not_rewrapped(memadmin, tmp_path):
    text = "word " * 30 + "end."
    (tmp_path / "a.md").write_text(text)
    store = f"memory-tool:{tmp_path}"
    assert memadmin.on_terminal("store", "show", store, "a.md", columns=80).out.strip() == text
    refused = memadmin.on_terminal("store", "inspect", "nonsense", columns=80).out.splitlines()
    assert len(refused) > 2
    assert max(len(click.unstyle(line)) for line in refused) <= 80


@pytest.mark.parametrize(
    ("stores", "expected"),
    [
        (["a (account 1 at h)", "b (account 1 at h)", "c"], (["a", "b", "c"], "1 at h")),
        (["a (account 1 at h)", "b (account 2 at h)"], None),
        (["a (account 1 at h)", "b (account 1 at sandbox)"], None),
        (["memory-tool:notes"], None),
    ],
)
def test_the_account_is_taken_off_only_if_there_is_just_one(stores, expected):
    assert output.without_accounts(stores) == (expected or (stores, None))


@pytest.mark.parametrize(
    "command",
    [
        "store backup agent-memory:memory again.jsonl",
        "store inspect archive:all.jsonl",
        "store search note agent-memory:memory archive:all.jsonl",
        "store erase agent-memory:memory --match note",
        "store diff agent-memory:memory/one agent-memory:memory/two",
        "store copy agent-memory:memory/one agent-memory:memory/new",
        "journal list",
        "journal show",
    ],
)
def test_the_account_is_named_once(memadmin, service, command):
    service.seed("one", notes(1))
    memadmin("store", "copy", *(f"agent-memory:memory/{n}" for n in ("one", "two")), "--execute")
    memadmin("store", "backup", "agent-memory:memory", "all.jsonl").expect(0)
    printed = memadmin(*command.split()).expect(0).out
    assert printed.count(os.environ["CLOUDFLARE_ACCOUNT_ID"]) == 1
