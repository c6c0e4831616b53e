from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.support.kinds import KINDS
from tests.support.stores import fill, sample, texts_of
from tests.support.vector_stores import mem0_id, mem0_row, put_rows, write_notes

TOKEN = "ghp_" + "a1" * 18


def listed(memadmin, address, *more):
    return memadmin("store", "list", address, "--json", *more).expect(0).json["memories"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_and_its_archive_are_listed_by_names_that_show_takes(memadmin, new_store, kind):
    address = new_store(kind, "store")
    fill(memadmin, address, ["Tea at\nfour", "Café"])
    memadmin("store", "backup", address, "all.jsonl").expect(0)
    for each in (address, "archive:all.jsonl"):
        found = {memory["opening"]: memory for memory in listed(memadmin, each, "--deep")}
        assert {words: found[words]["size"] for words in found} == {"Tea at four": 11, "Café": 5}
    assert "Café" in memadmin("store", "show", address, found["Café"]["name"]).expect(0).out


def test_the_words_begin_past_the_front_matter_and_hold_no_secret(memadmin):
    write_notes(
        {
            "a.md": "\ufeff---\r\nname: a\r\n---\r\n\r\n# Deploys\r\nNever on Fridays",
            "b.md": "x" * 180 + f" {TOKEN}",
            f"{TOKEN}.md": "red \x1b[31m\x07",
            ".git/HEAD": "ref",
        }
    )
    assert listed(memadmin, "memory-tool:notes", "--include", "a.md")[0]["opening"] == (
        "Deploys Never on Fridays"
    )
    for more in ((), ("--json",)):
        out = memadmin("store", "list", "memory-tool:notes", *more).expect(0).out
        assert "ghp_" not in out
        assert "\x1b" not in out
        assert "[redacted GitHub" in out
    assert len(listed(memadmin, "memory-tool:notes")) == 3


def test_a_terminal_gets_whole_names_and_as_many_words_as_fit(memadmin):
    long_name = "projects/" + "n" * 50 + ".md"
    write_notes({f"{n}.md": "茶を飲む " * 30 for n in range(5)} | {long_name: "word " * 40})
    screen = memadmin.on_terminal("store", "list", "memory-tool:notes", columns=80).expect(0).out
    table = screen[screen.index("NAME") : screen.index("6 memories")].splitlines()[1:]
    assert max(map(cell_len, table)) <= 80
    assert sum(line.endswith("…") for line in table) == 6
    assert long_name in screen


def test_agent_memory_costs_only_listings(memadmin, service):
    first, _ = service.seed("team", [("Tea at four", "s1"), "Coffee at nine"])
    [memory] = listed(memadmin, "agent-memory:memory/team", "--session", "s1")
    assert (memory["id"], memory["size"], len(service.calls)) == (first, None, 1)
    assert "Tea at four" in memory["opening"]
    service.seed("other", ["Milk"])
    found = listed(memadmin, "agent-memory:memory")
    assert [each["profile"] for each in found] == ["other", "team", "team"]
    assert "other:\n" in memadmin("store", "list", "agent-memory:memory").expect(0).out
    assert len(listed(memadmin, "agent-memory:memory", "--session", "s1")) == 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["agent-memory:memory/team", "--session", "typo"], "nothing-selected"),
        (["agent-memory:memory/typo"], "empty-source"),
        (["agent-memory:memory/team", "--user-id", "ada"], "no-owners"),
    ],
)
def test_a_typo_is_not_an_empty_list(memadmin, service, arguments, code):
    service.seed("team", ["one"])
    assert memadmin("store", "list", *arguments, "--json").expect(3).code == code


def test_a_typo_is_said_to_match_in_none_of_many_stores(memadmin, service):
    for profile in ("a", "b", "c"):
        service.seed(profile, ["one"])
    refused = memadmin("store", "list", "agent-memory:memory", "--include", "nope").expect(3)
    assert "nothing matches in the 2 other stores either" in refused.err


def test_owners_are_shown_and_selected(memadmin):
    fill(memadmin, "mem0:q#mem0/ines", ["first"])
    put_rows("mem0:q", mem0_row(1, "Tea", "omar"))
    assert [each["owner"] for each in listed(memadmin, "mem0:q")] == ["ines", "omar"]
    assert "OWNER" in memadmin("store", "list", "mem0:q").out
    assert [each["id"] for each in listed(memadmin, "mem0:q", "--user-id", "omar")] == [mem0_id(1)]
    memadmin("store", "list", "mem0:q", "--user-id", "oma").expect(3)


def test_rows_without_times_keep_their_order_and_no_column_repeats_their_names(memadmin):
    Path("a.csv").write_text("text,name,user\nOne,ada/z,ada\nTwo,ada/a,ada\nThree,bo/m,bo\n")
    header, *lines = memadmin("store", "list", "table:a.csv").out.splitlines()
    assert header.split() == ["NAME", "DATE", "SIZE", "BEGINS"]
    assert [line.split()[-1] for line in lines] == ["One", "Two", "Three"]


def test_a_text_in_several_records_is_one_memory(memadmin, service):
    write_notes({"long.md": "word " * 10_000})
    memadmin("store", "sync", "memory-tool:notes", "agent-memory:memory/a", "--execute").expect(0)
    assert [each["size"] for each in listed(memadmin, "agent-memory:memory/a", "--deep")] == [
        50_000
    ]


def test_each_of_a_records_memories_has_a_line_and_can_be_shown(memadmin):
    address = f"monok:{sample('monok/1')}"
    found = listed(memadmin, address)
    assert len(found) == len(texts_of(address))
    entry = next(each for each in found if each["name"].endswith("#2"))
    shown = memadmin("store", "show", address, entry["name"]).expect(0).out
    assert shown.startswith(entry["opening"])
