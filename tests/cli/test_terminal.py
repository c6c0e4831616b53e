"""What long lines look like on a narrow terminal, and that a script gets them whole."""

import os

import click
import pytest

from memadmin.base.errors import MemadminError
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
