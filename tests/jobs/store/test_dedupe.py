import os
import shlex
from pathlib import Path

import pytest
from rich.cells import cell_len

from memadmin.jobs.store import dedupe as job
from memadmin.model import vectors
from tests.support.embedder import vector_of
from tests.support.folders import held, put
from tests.support.kinds import KINDS
from tests.support.machines import Machine, remember, texts
from tests.support.stores import fill, postgres, sample, sqlite, sqlite_dump, texts_of, tree
from tests.support.vector_stores import mem0_id, mem0_row, put_rows, rows_of, write_notes

TOKEN = "ghp_" + "a1" * 18


def dedupe(memadmin, address, *more):
    return memadmin("store", "dedupe", address, "--json", *more)


def go_back(memadmin, result):
    for copy in result.json["safetyCopies"]:
        memadmin(*shlex.split(copy["restoreCommand"])[1:], "--settle", "0").expect(0)


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "mcp-memory"])
def test_every_kind_is_planned_deduped_and_brought_back(memadmin, new_store, kind):
    address = new_store(kind, "store")
    fill(memadmin, address, ["Leaves at 6", "Leaves  at\n6", "Leaves at 9"])
    before = texts_of(address)
    plan = dedupe(memadmin, address).expect(0).json
    assert (plan["toRemove"], plan["removed"], len(plan["nearDuplicates"])) == (1, 0, 1)
    assert texts_of(address) == before
    done = dedupe(memadmin, address, "--execute").expect(0)
    assert (done.json["duplicates"], done.json["removed"]) == (plan["duplicates"], 1)
    assert sorted(" ".join(each.split()) for each in texts_of(address)) == before[1:]
    go_back(memadmin, done)
    assert texts_of(address) == before


def test_a_graph_loses_only_repeated_lines(memadmin):
    entity = '{"type":"entity","name":"%s","entityType":"person","observations":["Likes tea"]}'
    knows = '{"type":"relation","from":"Ada","to":"Bo","relationType":"knows"}'
    lines = [entity % "Ada", entity % "Bo", knows]
    Path("graph.jsonl").write_text("\n".join([*lines, entity % "Ada", entity % "Ada", knows]))
    before = texts_of("mcp-memory:graph.jsonl")
    done = dedupe(memadmin, "mcp-memory:graph.jsonl", "--execute").expect(0)
    assert Path("graph.jsonl").read_text().splitlines() == lines
    go_back(memadmin, done)
    assert texts_of("mcp-memory:graph.jsonl") == before


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("openclaw", ["MEMORY.md", "USER.md", "memory/2025-01-01.md", "memory/2025-01-02.md"]),
        ("monok", ["files/user_profile.md", "files/a.md", "history/a.txt", "history/b.txt"]),
    ],
)
def test_a_file_that_its_program_finds_by_name_stays(memadmin, kind, names):
    write_notes(dict.fromkeys(names, "Likes tea"))
    done = dedupe(memadmin, f"{kind}:notes", "--execute").expect(0).json
    assert done["toRemove"] == 0
    assert {pair["sameText"] for pair in done["nearDuplicates"]} == {True}


def test_rows_of_a_table_about_two_people_stay(memadmin):
    Path("facts.csv").write_text("who,text\nAda,Vegetarian\nBo,Vegetarian\nAda,Vegetarian\n")
    assert dedupe(memadmin, "table:facts.csv", "--execute").expect(0).json["removed"] == 1
    assert len(texts_of("table:facts.csv")) == 2


def test_rows_with_keys_of_their_own_stay(memadmin, new_store):
    address = new_store("opencode", "STORE")
    fill(memadmin, address, ["first"])
    rows = "('editor', 'vim'), ('pager', 'vim'), (NULL, 'tabs'), (NULL, 'tabs')"
    postgres(os.environ["STORE"], f"INSERT INTO agent_memories (key, content) VALUES {rows}")
    dedupe(memadmin, address, "--execute").expect(0)
    assert texts_of(address) == ["first", "tabs", "vim", "vim"]


def test_the_index_lists_the_one_that_stays(memadmin):
    index = "# Notes\n- [Tea](tea-again.md) - the owner's line\n- [Other](other.md)\n"
    write_notes({"MEMORY.md": index, "tea.md": "Tea", "tea-again.md": "Tea\n", "other.md": "x"})
    before = tree("notes")
    done = dedupe(memadmin, "claude-code:notes", "--include", "tea*", "--execute").expect(0)
    assert done.json["mended"] == ["MEMORY.md"]
    after = Path("notes/MEMORY.md").read_text()
    assert after.startswith("# Notes\n- [Other](other.md)\n- [tea](tea.md)")
    assert memadmin("store", "inspect", "claude-code:notes", "--json").json["findings"] == []
    go_back(memadmin, done)
    assert tree("notes") == before


def test_an_embedding_goes_with_its_memory_and_comes_back(memadmin):
    path = sample("memedge.sqlite")
    [(embedded,)] = sqlite(path, "SELECT min(entry_id) FROM archival_embeddings")
    sqlite(path, "UPDATE archival_memory SET content = 'Tea', metadata = '{}'")
    sqlite(
        path, """UPDATE archival_memory SET metadata = '{"a":1,"b":2}' WHERE id != ?""", embedded
    )
    before = sqlite_dump(path)
    done = dedupe(memadmin, f"memedge:{path}", "--execute").expect(0)
    assert done.json["removed"] == 2
    assert not sqlite(path, "SELECT 1 FROM archival_embeddings WHERE entry_id = ?", embedded)
    go_back(memadmin, done)
    assert sqlite_dump(path) == before


def test_mem0_keeps_entities_and_other_peoples_and_agents_memories(memadmin):
    fill(memadmin, "mem0:q#mem0/ines", ["first"])
    entity, vector = mem0_id(99), vectors.from_numbers(vector_of("tea"))
    with_entity = {
        "entities": {entity: {"data": "tea", "user_id": "ines", "linked_memory_ids": []}},
        "vectors": {"": vector, entity: vector},
    }
    put_rows(
        "mem0:q",
        mem0_row(1, "Likes tea", source="chat", topic="food"),
        mem0_row(2, "Likes tea", fields=with_entity, source="mail"),
        mem0_row(3, "Likes tea", agent_id="chef"),
        *(mem0_row(number, "Likes tea", "omar") for number in (4, 5)),
    )
    done = dedupe(memadmin, "mem0:q", "--user-id", "ines", "--execute").expect(0).json
    [(gone,)] = [each["remove"] for each in done["duplicates"]]
    assert (gone["id"], gone["loses"]) == (mem0_id(2), ["source"])
    rows = rows_of("mem0:q")
    assert [number for number in range(1, 6) if mem0_id(number) in rows] == [1, 3, 4, 5]
    assert list(rows[mem0_id(1)].fields["entities"]) == [entity]


def test_a_near_duplicate_goes_only_when_it_is_named(memadmin):
    write_notes({"6.md": "Leaves at 6", "6b.md": "Leaves at 6", "9.md": "Leaves at 9", "x": "Tea"})
    before, command = tree("notes"), ("memory-tool:notes", "--execute", "--remove")
    assert dedupe(memadmin, *command, "x").expect(3).code == "not-found"
    assert dedupe(memadmin, *command, "6.md", "--remove", "9.md").expect(3).code == "last-version"
    assert tree("notes") == before
    done = dedupe(memadmin, *command, "6.md").expect(0)
    assert tree("notes").keys() == {"9.md", "x"}
    go_back(memadmin, done)
    assert tree("notes") == before


def test_an_entry_of_a_list_is_not_removed_with_its_file(memadmin):
    items = '{"items": [{"item": "Order seeds"}, {"item": "Order seeds"}]}'
    write_notes({"files/pending_items.json": items})
    assert dedupe(memadmin, "monok:notes", "--execute").expect(0).json["toRemove"] == 0
    named = dedupe(memadmin, "monok:notes", "--remove", "files/pending_items.json#2", "--execute")
    assert named.expect(3).code == "cannot-remove"


def test_near_duplicates_stand_side_by_side_where_they_differ(memadmin):
    start = f"Key {TOKEN} \x1b[31m " + "all the same words " * 20
    write_notes({"a.md": start + "leaves at 6 電車", "b.md": start + "leaves at 9 電車"})
    write_notes({"c.md": f"\x1b[31m{TOKEN}", "d.md": f"\x1b[31m{TOKEN} "})
    out = memadmin("store", "dedupe", "memory-tool:notes").expect(0).out
    assert any("6 電車" in line and "9 電車" in line for line in out.splitlines())
    assert max(cell_len(line) for line in out.splitlines() if " | " in line) <= 80
    assert "\x1b" not in out
    assert "ghp_" not in out + dedupe(memadmin, "memory-tool:notes").out


def test_an_archive_is_only_shown(memadmin):
    put("notes", "a=1 b=1")
    memadmin("store", "backup", "memory-tool:notes", "notes.jsonl").expect(0)
    assert dedupe(memadmin, "archive:notes.jsonl").expect(0).json["toRemove"] == 1
    assert dedupe(memadmin, "archive:notes.jsonl", "--execute").expect(3).code == "read-only"


def test_a_typo_is_no_success(memadmin, service):
    put("notes", "a=1 b=1")
    assert dedupe(memadmin, "memory-tool:note", "--execute").expect(1).code == "not-a-store"
    assert dedupe(memadmin, "memory-tool:notes", "--include", "x").expect(3).code == (
        "nothing-selected"
    )
    assert dedupe(memadmin, "agent-memory:memory/typo").expect(3).code == "empty-source"


@pytest.mark.parametrize(
    ("step", "edited", "status"), [("_with_chosen", "a", 5), ("record_removed", "b", 4)]
)
def test_an_edit_during_the_run_loses_nothing(memadmin, monkeypatch, step, edited, status):
    put("notes", "a=1 b=1")
    real = getattr(job, step)

    def after_an_edit(*arguments):
        Path(f"notes/{edited}.md").write_text("22")
        return real(*arguments)

    monkeypatch.setattr(job, step, after_an_edit)
    dedupe(memadmin, "memory-tool:notes", "--execute").expect(status)
    assert texts_of("memory-tool:notes") == ["1", "22"]


def test_each_profile_is_deduped_by_itself(memadmin, service):
    service.seed("a", ["same", "same", "other"])
    service.seed("b", ["same", ("other", "s1"), ("other", "s2")])
    done = dedupe(memadmin, "agent-memory:memory", "--execute").expect(0).json
    assert [each["removed"] for each in done["profiles"]] == [1, 0]
    assert texts_of("agent-memory:memory/a") == ["other", "same"]


@pytest.mark.parametrize("delete", [(), ("--delete",)])
@pytest.mark.parametrize("deduped", [["A"], ["B"], ["A", "B"], ["B", "A"]], ids="".join)
def test_a_later_sync_neither_brings_a_duplicate_back_nor_loses_the_last(memadmin, deduped, delete):
    """Each store has its own original, and the copy of the other's."""
    stores = {"A": "memory-tool:notes", "B": f"memedge:{sample('memedge.sqlite')}"}
    sqlite("memedge.sqlite", "INSERT INTO archival_memory VALUES ('t', 'Tea', 1, '{}', NULL)")
    put("notes", "tea=Tea")
    sync = ("store", "sync", *stores.values(), "--two-way", "--private", "skip", "--execute")
    memadmin(*sync).expect(0)
    for name in deduped:
        assert dedupe(memadmin, stores[name], "--execute").expect(0).json["removed"] == 1
    memadmin(*sync, *delete).expect(0)
    left = {name: texts_of(stores[name]).count("Tea") for name in stores}
    assert left == {name: 1 if delete or name in deduped else 2 for name in stores}


def test_a_one_way_sync_does_not_write_a_removed_copy_again(memadmin):
    put("notes", "a=1 b=1 c=2")
    sync = ("store", "sync", "memory-tool:notes", "memory-tool:copy", "--execute")
    memadmin(*sync).expect(0)
    dedupe(memadmin, "memory-tool:copy", "--execute").expect(0)
    memadmin(*sync).expect(0)
    assert held("copy") == "a=1 c=2"


def test_a_machine_is_listed_and_deduped_and_syncs_on(memadmin, monkeypatch, tmp_path):
    laptop = Machine(tmp_path / "laptop", memadmin, monkeypatch)
    folders = laptop.clone("studio"), laptop.clone("shop", remote=None)
    laptop.list_projects("studio", "shop")
    for folder in folders:
        for name, text in {"tea": "Likes tea", "kiln": "Cone 6"}.items():
            remember(folder, name, text)
    remember(folders[0], "tea-again", "Likes tea")
    laptop.sync().expect(0)
    assert laptop("list", "machine:", "--include", "tea*", "--json").expect(0).json["count"] == 3
    [found] = laptop("inspect", "machine:", "--json").expect(0).json["findings"]
    assert found["ids"] == ["claude-code@github.com/ada/studio: tea-again.md"]
    done = laptop("dedupe", "machine:", "--execute", "--json").expect(0)
    laptop.sync().expect(0)
    assert texts(folders[0]) == texts(folders[1])
    assert laptop("dedupe", f"hub:{laptop.hub}", "--json").json["totals"]["toRemove"] == 0
    go_back(memadmin, done)
    assert "tea-again.md" in texts(folders[0])
    laptop.sync("--on-conflict", "source").expect(0)
    in_hub = laptop("dedupe", f"hub:{laptop.hub}", "--execute", "--json").expect(0)
    assert in_hub.json["totals"]["removed"] == 1
    laptop.sync().expect(0)
    assert texts(folders[0]) == texts(folders[1])
