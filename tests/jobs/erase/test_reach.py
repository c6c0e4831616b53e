"""An erasure takes all that memadmin can locate, and nothing more."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.base.profiles import current_name
from memadmin.sandbox.database import Profile
from tests.support import archives
from tests.support.commands import DATA
from tests.support.erasing import OTHER, SECRET, TERM, erase, folder, traces
from tests.support.service import QUICK
from tests.support.stores import sample, sqlite, texts_of, tree
from tests.support.vector_stores import mem0_row, put_rows

MOVE = ("--execute", "--json", *QUICK)
FACTS = "# Facts\n- likes tea\n- rides a bike\n"
WITH_SECRET = FACTS.replace("- rides", f"- {SECRET}\n- rides")


def test_a_list_of_names_takes_whole_words_and_says_which_matched(memadmin):
    notes = folder("notes", {"1.md": "ADA is ill", "2.md": "In Canada", "bob-stone.md": "Owes"})
    Path("names").write_text("Ada\n\nBob Stone\n")
    command = ("store", "erase", notes, "--match-file", "names")
    plan = memadmin(*command).expect(0).out
    assert "its text, term 1, in other letter case" in plan
    assert "its name, term 2, joined by - or _" in plan
    assert "Left alone: 1 record" in plan
    assert memadmin(*command, "--inside-words", "--json").json["count"] == 3
    erase(memadmin, *command[2:])
    assert list(tree("notes")) == ["2.md"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_loses_only_the_entry_however_it_was_saved(memadmin, encoding, line_end):
    def saved(text):
        return f"---\nname: caf\u00e9\n---\n{text}".replace("\n", line_end).encode(encoding)

    folder("w", {"MEMORY.md": saved(WITH_SECRET)})
    memadmin("store", "backup", "openclaw:w", "backup.jsonl").expect(0)
    done = erase(memadmin, "openclaw:w", "archive:backup.jsonl", "--match", TERM)
    assert (done["erased"], done["records"][0]["entries"]["erased"]) == (2, 1)
    memadmin("store", "restore", "backup.jsonl", "openclaw:new", "--include-erased", *MOVE).expect(
        0
    )
    assert tree("w") == tree("new") == {"MEMORY.md": saved(FACTS)}


def markdown(texts):
    folder("s", {"MEMORY.md": "".join(f"- {each}\n" for each in texts)})
    return "openclaw:s"


def graph(texts):
    entity = {"type": "entity", "name": "Bob", "entityType": "person", "observations": texts}
    Path("s").write_text(json.dumps(entity))
    return "mcp-memory:s"


def tagged(texts):
    entries = [{"id": n, "tags": [e.split()[0]], "summary": e} for n, e in enumerate(texts)]
    tags = {each["tags"][0]: [each["id"]] for each in entries}
    folder("s", {"files/memory_tags.json": json.dumps({"tags": tags, "entries": entries})})
    return "monok:s"


def block(texts):
    if not Path("s").exists():
        sample("memedge.sqlite").rename("s")
    sqlite("s", "UPDATE memory_blocks SET content = ? WHERE id = 'human'", "\n".join(texts))
    return "memedge:s"


@pytest.mark.parametrize("make", [markdown, graph, tagged, block])
def test_no_wording_of_an_erased_entry_returns_and_the_others_do(memadmin, make):
    for name, texts in [("older", [f"{TERM} lives in York."]), ("old", [SECRET])]:
        store = make([OTHER, *texts, "Rides a bike."])
        memadmin("store", "backup", store, f"../{name}.jsonl").expect(0)
    erase(memadmin, store, "--match", TERM)
    for name in ("older", "old"):
        Path(name).mkdir()
        target = store.replace(":s", f":{name}/s")
        assert (
            memadmin("store", "restore", f"../{name}.jsonl", target, *MOVE).expect(0).json["erased"]
        )
        assert texts_of(target) == texts_of(store)
    assert OTHER in "".join(texts_of(store))
    assert "Rides a bike." in "".join(texts_of(store))
    assert traces(TERM, "York", "Quince") == []


@pytest.mark.parametrize("names_the_original", [True, False])
@pytest.mark.parametrize("kind", ["memory-tool", "agent-memory", "mcp-memory"])
def test_a_sync_goes_on_with_what_stays_of_a_file(memadmin, new_store, kind, names_the_original):
    notes, copy = folder("notes", {"facts.md": WITH_SECRET, "b.md": "b"}), new_store(kind, "copy")
    sync = ("store", "sync", notes, copy, "--two-way", "--delete", *MOVE)
    memadmin(*sync).expect(0)
    memadmin("store", "backup", notes, "old.jsonl").expect(0)
    erase(memadmin, copy, *[notes] * names_the_original, "--match", TERM)
    for _ in range(2):
        memadmin(*sync).expect(0)
    memadmin("store", "restore", "old.jsonl", "memory-tool:new", *MOVE).expect(0)
    assert sorted(texts_of(copy)) == sorted(texts_of("memory-tool:new")) == [FACTS, "b"]
    assert "rides a bike" in Path("notes/facts.md").read_text()


def test_a_sync_goes_on_when_the_only_file_has_lost_an_entry_on_both_sides(memadmin):
    stores = (folder("notes", {"facts.md": WITH_SECRET}), "memory-tool:copy")
    memadmin("store", "sync", *stores, *MOVE).expect(0)
    erase(memadmin, *stores, "--match", TERM)
    memadmin("store", "sync", *stores, *MOVE).expect(0)


def test_an_earlier_wording_stays_out_but_a_new_memory_at_that_path_does_not(memadmin):
    notes = folder("notes", {"a.md": "She lives in York.", "b.md": OTHER})
    memadmin("store", "backup", notes, "older.jsonl").expect(0)
    memadmin("store", "backup", folder("others", {"a.md": "Another's."}), "others.jsonl").expect(0)
    erase(memadmin, folder("notes", {"a.md": SECRET}), "--match", TERM)
    memadmin("store", "backup", folder("notes", {"a.md": "New."}), "newer.jsonl").expect(0)
    for name, texts in [("older", [OTHER]), ("others", ["Another's."]), ("newer", ["New.", OTHER])]:
        memadmin("store", "restore", f"{name}.jsonl", f"memory-tool:r-{name}", *MOVE).expect(0)
        assert texts_of(f"memory-tool:r-{name}") == texts


@pytest.mark.parametrize("known_from", ["the journal", "an archive"])
def test_a_hidden_copy_is_erased_by_its_id(memadmin, service, known_from):
    profile, places = "agent-memory:memory/p", []
    if known_from == "the journal":
        service.seed("source", [f"[fact:home] {SECRET}"])
        memadmin("store", "copy", "agent-memory:memory/source", profile, *MOVE).expect(0)
    else:
        service.seed("p", [f"[fact:home] {SECRET}"])
        memadmin("store", "backup", profile, "old.jsonl").expect(0)
        places = ["archive:old.jsonl"]
    (hidden,) = (each["id"] for each in service.memories("p"))
    service.remember("p", "[fact:home] Has moved.")
    done = erase(memadmin, profile, *places, "--match", TERM, "--timeout", 1)
    assert (done["records"][0]["id"], done["records"][0]["hidden"]) == (hidden, True)
    assert service.sandbox.database.get(Profile("memory", "p"), hidden) is None
    assert service.contents("p") == ["[fact:home] Has moved."]


def test_the_safety_copies_of_the_named_stores_are_erased(memadmin, tmp_path):
    notes = folder("notes", {"a.md": SECRET, "b.md": OTHER})
    for name in ("one", "two"):
        memadmin("store", "sync", notes, f"memory-tool:{name}", *MOVE).expect(0)
    folder("notes", {"a.md": "Changed.", "b.md": "Changed too."})
    for name in ("one", "two"):
        memadmin("store", "sync", notes, f"memory-tool:{name}", *MOVE).expect(0)
    done = erase(memadmin, "memory-tool:one", "--match", TERM)
    assert "1 safety copy of other stores" in " ".join(done["outOfReach"])
    saved = sorted((tmp_path / "state/safety-copies").glob("*.jsonl"))
    assert [archives.texts(each) for each in saved] == [[OTHER], [SECRET, OTHER]]


@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize("then", ["erase it there", "delete that store"])
def test_a_name_that_the_journal_must_keep_is_no_success(memadmin, command, then):
    notes, copy = folder("notes", {f"{TERM}.md": "Born in May.", "b.md": "b"}), "memory-tool:copy"
    memadmin("store", command, notes, copy, *MOVE).expect(0)
    first = memadmin("store", "erase", notes, "--match", TERM, *MOVE[:2], "--confirm-count", 1)
    assert first.expect(4).json["alsoIn"] == [f"memory-tool:{Path('copy').resolve()}"]
    if then == "delete that store":
        shutil.rmtree("copy")
    erase(memadmin, copy if then == "erase it there" else notes, "--match", TERM)
    assert traces(TERM) == []


def test_one_users_erasure_leaves_anothers_equal_text(memadmin, service):
    for user in ("u1", "u10"):
        service.seed(current_name(user), [SECRET, f"Of {user}."])
    service.seed("legacy", [SECRET])
    put_rows("mem0:q", mem0_row(1, SECRET, "u1"), mem0_row(2, SECRET, "u10"))
    stores = {"cloud": "agent-memory:memory", "mem0": "mem0:q"}
    Path("backups").mkdir()
    for name, store in stores.items():
        memadmin("store", "backup", store, f"backups/{name}.jsonl").expect(0)
    shutil.copytree("backups", "off-site")

    done = erase(memadmin, *stores.values(), "archive:backups", "--user-id", "u1")

    assert done["erased"] == 6
    assert "passed over 2 stores" in " ".join(done["outOfReach"])
    assert service.contents(current_name("u1")) == []
    memadmin("store", "restore", "off-site/mem0.jsonl", "mem0:new", *MOVE).expect(0)
    memadmin("store", "search", TERM, "mem0:new", "--user-id", "u10").expect(0)
    assert texts_of("mem0:new") == texts_of("mem0:q") == [SECRET]
    service.sandbox.database.add_namespace("drill")
    profile = ("--profile", current_name("u10"))
    drill = f"agent-memory:drill/{current_name('u10')}"
    memadmin("store", "restore", "off-site/cloud.jsonl", drill, *profile, *MOVE).expect(0)
    assert sorted(texts_of(drill)) == ["Of u10.", SECRET]
    typo = memadmin("store", "erase", *stores.values(), "--user-id", "u2", "--json")
    assert typo.expect(3).code == "nothing-selected"
    personal = memadmin("store", "erase", folder("n", {"a": "a"}), "--user-id", "u1", "--json")
    assert personal.expect(3).code == "no-owners"


@pytest.mark.parametrize("erased_by", ["a journal of version 2", "a store with no owner's name"])
def test_an_erasure_with_no_owner_keeps_a_text_out_and_says_so(memadmin, tmp_path, erased_by):
    if erased_by == "a journal of version 2":
        state = shutil.copytree(DATA / "released" / "journal-v2-erasures", tmp_path / "state")
        with closing(sqlite3.connect(state / "journal.sqlite")) as db:
            db.executescript((state / "journal.sql").read_text())
    else:
        erase(memadmin, folder("ada", {"a.md": SECRET}), "--match", TERM)
    copy = ("store", "copy", folder("bob", {"x.md": SECRET, "b.md": OTHER}), "memory-tool:new")
    assert "will exit 4" in memadmin(*copy).expect(0).err
    assert memadmin(*copy, *MOVE).expect(4).code == "erased-for-unknown-owner"
    assert texts_of("memory-tool:new") == [OTHER]
    memadmin(*copy, *MOVE, "--include-erased").expect(0)
    assert len(tree("new")) == 2


@pytest.mark.parametrize("kind", ["mcp-memory", "memedge", "langgraph"])
def test_a_copy_with_an_edit_that_its_original_lacks_is_not_erased_whole(
    memadmin, new_store, monkeypatch, kind
):
    middle = new_store(kind, "middle")

    def sync(name):
        monkeypatch.setenv("MEMADMIN_STATE_DIR", f"../state/{name}")
        memadmin("store", "sync", f"memory-tool:{name}", middle, "--two-way", "--execute").expect(0)

    notes = folder("here", {"a.md": f"- {SECRET}\n- {OTHER}\n", "b.md": "Keeps bees."})
    sync("here")
    sync("there")
    folder("there", {"a.md": f"- {SECRET}\n- {OTHER}\n- Sails.\n"})
    sync("there")
    monkeypatch.setenv("MEMADMIN_STATE_DIR", "../state/here")
    plan = ("store", "erase", notes, middle, "--match", TERM, "--json")
    assert memadmin(*plan).expect(3).code == "edited-copies"
    memadmin(*plan, "--allow", "edited-copies").expect(0)
    sync("here")
    erase(memadmin, notes, middle, "--match", TERM)
    assert Path("here/a.md").read_text() == f"- {OTHER}\n- Sails.\n"


def test_the_safety_copy_of_a_damaged_file_keeps_an_erasure_from_succeeding(memadmin):
    Path("rows.json").write_text(json.dumps([{"text": SECRET, "user_id": "z"}, {"text": OTHER}]))
    memadmin("store", "backup", "table:rows.json", "../old.jsonl").expect(0)
    Path("rows.json").write_text(Path("rows.json").read_text()[:-5])
    restore = ("store", "restore", "../old.jsonl", "table:rows.json", "--exact", "--execute")
    [saved] = memadmin(*restore, "--json").expect(0).json["safetyCopies"]
    command = ("store", "erase", "table:rows.json", "--user-id", "z", "--execute")
    assert saved["file"] in memadmin(*command, "--confirm-count", 1).expect(4).err
    Path(saved["file"]).unlink()
    memadmin(*command, "--confirm-count", 1).expect(0)
    assert traces(TERM) == []
