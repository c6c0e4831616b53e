"""Tables as people and programs save them, and as memadmin writes them."""

import csv
import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.base import csv_text, files
from memadmin.base.profiles import current_name
from memadmin.kinds.table import sheets
from memadmin.kinds.table.store import TableStore
from tests.support.crashes import Killed, die
from tests.support.folders import counts, put
from tests.support.stores import fill, memories_of, placed, texts_of
from tests.support.vector_stores import mem0_row, put_rows, write_notes

FACTS = ["Likes tea, green", "Zoë keeps bees"]
GET_ALL = {
    "results": [
        {
            "id": "6f1c",
            "memory": "Likes tea, green",
            "hash": "0a1b",
            "metadata": {"source": "chat"},
            "categories": ["food"],
            "created_at": "2025-03-01T01:15:00-08:00",
            "updated_at": None,
            "user_id": 7,
            "run_id": "monday",
        },
        {"id": "77aa", "memory": "Zoë keeps bees", "metadata": None, "user_id": "zoe"},
    ],
    "relations": [],
}


def table(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return f"table:{name}"


def cells_of(name, delimiter=","):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"Likes tea, green"\n2,Zoë keeps bees\n'),
        ("a.CSV", "\ufeffsep=;\r\n Memory ;Id\r\nLikes tea, green;1\r\n;\r\nZoë keeps bees ;2"),
        ("a.csv", "What I know,\n\nFact\nLikes tea, green\nFact\nZoë keeps bees\n"),
        ("a.csv", "n;CONTENT\n1;Likes tea, green\n2;Zoë keeps bees\n3, text;\n"),
        ("a.txt", "n\ttext\r\n1\tLikes tea, green\r\n2\tZoë keeps bees\r\n".encode("utf-16")),
        ("a.jsonl", '{"Content": "Likes tea, green"}\r\n\r\n{"Content": "Zoë keeps bees"}'),
        ("a.json", json.dumps(FACTS)),
        ("a.json", json.dumps(GET_ALL)),
    ],
)
def test_a_table_is_read_however_it_was_saved_and_can_be_added_to(memadmin, name, content):
    address = table(name, content)
    assert texts_of(address) == FACTS
    before = memories_of(address)
    fill(memadmin, address, ["new; with, both"])
    assert memories_of(address)[:2] == before
    assert texts_of(address) == [*FACTS, "new; with, both"]


def test_mem0s_export_gives_users_times_and_metadata():
    first, second = memories_of(table("all.json", json.dumps(GET_ALL)))
    assert (first.origin, first.owner.name, second.owner.name) == ("table:6f1c", "7", "zoe")
    assert (first.time.isoformat(), first.session) == ("2025-03-01T09:15:00+00:00", "monday")
    assert (first.tags, dict(first.details)) == (("food",), {"source": "chat", "user_id": "7"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "Text,Memory,id\nsecret,b,1\n", "could hold the memories: Text, Memory"),
        ("a.jsonl", '{"text": "secret"}\n{"content": "b"}', "the memories: text, content"),
        ("a.csv", "a secret\nanother\n", "no column named text"),
        ("a.json", '[{"type": "entity", "name": "secret"}]', "no column named text"),
        ("a.csv", "text,note,note\nsecret,b,c\n", "two columns of one name"),
        (
            "a.csv",
            "id,text\n1,a\n2,secret, and more\n",
            "more cells than the header in the row at line 3",
        ),
        ("a.csv", 'id,text\n1,"secret\n2,b\n', "unclosed quote in the row at line 2"),
        ("a.jsonl", '{"text": "a"}\n{"text": "secret', "not valid JSON at line 2"),
        ("a.json", '{"text": "secret"}', "not a list of rows"),
        ("a.csv", b"PK\x03\x04secret", "spreadsheet's own file"),
        ("a.csv", "text\nsecret é".encode("cp1252"), "not valid UTF-8 at line 2"),
        ("a.xlsx", "text\nsecret", "not named as a table is"),
        ("a.csv", "text" + ",secret" * 1000, "limit of 1,000 columns"),
        ("a.csv", "text\n" + "secret\n" * 4, "limit of 3 rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(memadmin, monkeypatch, name, content, cause):
    monkeypatch.setattr(sheets, "MOST_ROWS", 3)
    address = table(name, content)
    before = Path(name).read_bytes()
    put("notes", "a=one")
    result = memadmin("store", "sync", "memory-tool:notes", address, "--merge", "--execute")
    assert result.status
    assert cause in " ".join(result.err.split())
    assert "secret" not in result.err
    assert Path(name).read_bytes() == before


AWKWARD = [
    "=",
    "+",
    "-",
    "@",
    "'",
    '"',
    ";",
    ",",
    "\t",
    " ",
    "\n",
    "\r",
    "\0",
    "\x1a",
    "\uff1d",
    "a",
]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.sets(st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6).map("".join), min_size=1))
def test_no_cell_is_a_formula_and_every_text_comes_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    store = TableStore(path, may_create=True)
    list(store.write([placed(store, text) for text in texts]))
    records = store.read([each.id for each in store.list()])
    assert {store.site.memories(each)[0].text for each in records} == texts
    for cell in (part for row in cells_of(path) for each in row for part in each.split(";")):
        assert not cell.lstrip().startswith(("=", "+", "-", "@", "\uff1d"))


@pytest.mark.parametrize("cell", ["=1", "'=1", "a;''-1", "'a", '="007"', "' @"])
def test_the_guard_against_formulas_is_undone_exactly(cell):
    assert csv_text.unguarded(csv_text.without_text_formula(csv_text.guarded(cell))) == cell


@pytest.mark.parametrize(("one", "other"), list(permutations(("csv", "jsonl", "json"), 2)))
def test_rows_go_between_forms_as_they_are(memadmin, one, other):
    source = table("all.json", json.dumps(GET_ALL))
    memadmin("store", "copy", source, f"table:one.{one}", "--execute").expect(0)
    memadmin("store", "copy", f"table:one.{one}", f"table:two.{other}", "--execute").expect(0)
    assert [replace(each, rest=None) for each in memories_of(f"table:two.{other}")] == [
        replace(each, rest=None) for each in memories_of(source)
    ]


def test_rows_that_are_synced_through_another_kind_are_the_rows_again(memadmin):
    source = table("all.json", json.dumps(GET_ALL))
    memadmin("store", "sync", source, "memory-tool:n", "--user-id", "7", "--execute").expect(0)
    memadmin("store", "sync", "memory-tool:n", "table:back.json", "--execute").expect(0)
    row = {"text": FACTS[0], "tags": ["food"], "session": "monday"} | GET_ALL["results"][0]
    for renamed_or_empty in ("memory", "categories", "run_id", "updated_at"):
        del row[renamed_or_empty]
    assert json.loads(Path("back.json").read_text()) == [row]


def test_one_persons_memories_are_exported_with_their_owner(memadmin):
    put_rows("mem0:q", mem0_row(1, "=Has asthma", "ada"), mem0_row(2, "Owes Ada", "tomo"))
    memadmin("store", "copy", "mem0:q", "table:ada.csv", "--user-id", "ada", "--execute").expect(0)
    header, row = cells_of("ada.csv")
    assert (header[:2], row[:2]) == (["text", "user_id"], ["'=Has asthma", "ada"])
    assert Path("ada.csv").stat().st_mode & 0o777 == 0o600

    memadmin("store", "copy", "mem0:q", "table:all.csv", "--execute").expect(0)
    theirs = ("table:all.csv", "memory-tool:tomo", "--user-id", "tomo", "--execute")
    memadmin("store", "copy", *theirs).expect(0)
    assert texts_of("memory-tool:tomo") == ["Owes Ada"]


def test_an_export_does_not_join_another_persons(memadmin):
    put_rows("mem0:q", mem0_row(1, "Has asthma", "ada"), mem0_row(2, "Likes tea", "tomo"))
    export = ("store", "copy", "mem0:q", "table:out.csv", "--execute", "--json", "--user-id")
    for _ in range(2):
        memadmin(*export, "ada").expect(0)
    assert memadmin(*export, "tomo").expect(3).code == "mixed-owners"
    assert texts_of("table:out.csv") == ["Has asthma"]
    memadmin(*export, "tomo", "--allow", "mixed-owners").expect(0)


def test_rows_from_one_persons_store_say_whose_they_are(memadmin):
    for user in ("7", "8"):
        write_notes({f"{user}/files/{user}.md": f"Of {user}"})
        source = f"monok:notes/{user}"
        memadmin("store", "copy", source, "table:all.csv", "--merge", "--execute").expect(0)
    listed = memadmin("store", "list", "table:all.csv", "--json").json["memories"]
    assert [(e["owner"], e["opening"]) for e in listed] == [("7", "Of 7"), ("8", "Of 8")]
    mixed = memadmin("store", "copy", "table:all.csv", "memory-tool:one", "--json")
    assert mixed.expect(3).code == "mixed-owners"


@pytest.mark.parametrize("text", ["Likes tea", "Likes coffee"])
@pytest.mark.parametrize("command", ["copy", "sync", "sync --on-conflict source"])
def test_a_file_does_not_take_the_row_of_another_persons(memadmin, command, text):
    write_notes({"7/files/a.md": "Likes tea", "8/files/a.md": text, "8/files/b.md": "Cycles"})
    memadmin("store", "copy", "monok:notes/7", "table:all.csv", "--execute").expect(0)
    before = cells_of("all.csv")
    second = ("store", *command.split(), "monok:notes/8", "table:all.csv", "--merge", "--execute")
    refused = memadmin(*second).expect(3)
    assert "files/a.md of user 8 would take the place" in refused.err
    assert "--on-conflict" not in refused.err
    assert cells_of("all.csv") == before
    memadmin(*second, "--exclude", "a.md").expect(0)


def test_rows_from_a_users_profile_say_whose_they_are(memadmin, service):
    service.seed(profile := current_name("ada"), ["Likes tea"])
    memadmin("store", "copy", f"agent-memory:memory/{profile}", "table:a.csv", "--execute").expect(
        0
    )
    assert "Likes tea" in memadmin("store", "list", "table:a.csv", "--user-id", "ada").out


def test_a_list_of_facts_stays_in_sync_as_it_is_sorted_and_edited(memadmin):
    def sync(rows):
        source = table("facts.csv", rows)
        run = memadmin("store", "sync", source, "memory-tool:n", "--delete", "--execute", "--json")
        return counts(run.expect(0))

    assert sync("Fact\nKeeps bees\nLikes tea\nFerry at six") == "created 3"
    assert sync("Fact\nLikes tea\nFerry at six\nKeeps bees") == "unchanged 3"
    assert sync("Fact\nLikes tea\nFerry at nine\nKeeps bees") == "created 1, deleted 1, unchanged 2"
    assert texts_of("memory-tool:n") == ["Ferry at nine", "Keeps bees", "Likes tea"]


def test_a_change_keeps_the_title_the_other_cells_and_the_mode(memadmin):
    address = table("a.csv", "My facts\nid;Memory;Score\n1;Ada owes me;1\n1;Likes tea;-5\n")
    Path("a.csv").chmod(0o644)
    memadmin(
        "store", "erase", address, "--match", "Ada", "--execute", "--confirm-count", "1"
    ).expect(0)
    assert cells_of("a.csv", ";")[:2] == [["My facts"], ["id", "Memory", "Score"]]
    assert [(each.origin, each.details) for each in memories_of(address)] == [
        ("table:1#2", (("Score", "-5"),))
    ]
    assert Path("a.csv").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize(
    "then", ["sync memory-tool:n table:a.csv", "erase table:a.csv --match jam"]
)
def test_the_draft_of_a_killed_run_goes_at_the_next_write_or_erasure(memadmin, monkeypatch, then):
    put("n", "a=tea")
    memadmin("store", "sync", "memory-tool:n", "table:a.csv", "--execute").expect(0)
    put("n", "a=tea b=Zoltan")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die)
        patch.setattr(Path, "unlink", lambda *_, **__: None)  # a kill leaves no time to tidy up
        with pytest.raises(Killed):
            memadmin("store", "sync", "memory-tool:n", "table:a.csv", "--execute")
    assert list(Path().glob(files.DRAFT_GLOB))
    (of_another_file := Path(files.draft_name())).touch()
    confirming = ("--confirm-count", "0") if then.startswith("erase") else ()
    memadmin("store", *then.split(), *confirming, "--execute").expect(0)
    assert list(Path().glob(files.DRAFT_GLOB)) == [of_another_file]


def test_a_date_is_read_unless_it_could_mean_two_days(memadmin):
    address = table("a.csv", "id;text;Date\n1;a;01.03.2025\n2;b;March 1, 2025\n3;c;01/03/2025")
    assert [each.time and each.time.month for each in memories_of(address)] == [3, 3, None]
    assert memories_of(address)[2].details == (("created_at", "01/03/2025"),)
    assert "unclear-date" in memadmin("store", "inspect", address, "--json").out


def test_what_another_program_saves_meanwhile_is_kept(memadmin):
    table("a.csv", "text\nold\n")
    store = TableStore(Path("a.csv"), may_create=True)
    ids = [each.id for each in store.list()]
    with pytest.raises(Exception, match="another program changed"):
        list(store.delete(ids, only_if=lambda _: table("a.csv", "text\nold\nnew\n")))
    assert texts_of("table:a.csv") == ["new", "old"]


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_each_persons_copy_of_one_file_gets_a_row(memadmin, command):
    for user, text in {"ada": "same", "bob": "same", "cy": "other"}.items():
        notes = write_notes({"MEMORY.md": text}, user)
        memadmin("store", "sync", notes, f"langgraph:all.db#{user}", "--execute").expect(0)
    for options in (("--user-id", "cy"), (), ()):
        memadmin("store", command, "langgraph:all.db", "table:t.csv", *options, "--execute").expect(
            0
        )
    assert texts_of("table:t.csv") == ["other", "same", "same"]
