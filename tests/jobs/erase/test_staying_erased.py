"""What was erased does not come back from an old copy."""

import json
import os
import signal
from itertools import count
from pathlib import Path

import pytest

from memadmin.archive import rewrite
from memadmin.kinds.memedge.store import MemedgeStore
from memadmin.kinds.shared.files.reader import FolderReader
from memadmin.model.erased_texts import hash_of_parts, hashes_of_text
from memadmin.transfer.journal import erasures
from tests.support.erasing import OTHER, SECRET, TERM, erase, folder, traces
from tests.support.service import MIGRATE, QUICK, SOURCE, TARGET
from tests.support.stores import fill, sample, sqlite, texts_of, tree

pytestmark = pytest.mark.usefixtures("cheap_seals")

PROFILE = "agent-memory:memory/p"
MOVE = ("--execute", "--json", *QUICK)
LONG = "".join(f"# Part {n}\n\n{'Quince jam. ' * 2000}\n" for n in range(3))


def test_the_hashes_stay_as_the_journals_of_users_have_them():
    assert [each.hex() for each in hashes_of_text("\ufeff a\r\nb\n")] == [
        "1778c3f89433d0448f4108857338186a"
    ]
    assert hash_of_parts("a").hex() == "869880c50646cec79247e36e6ae375f6"


def test_a_restore_leaves_erased_memories_out_unless_told_otherwise(memadmin):
    notes = folder(
        "notes", {f"{TERM}.md": SECRET, "b.md": OTHER, "c.bin": b"\xff" + SECRET.encode()}
    )
    memadmin("store", "backup", notes, "../old.jsonl").expect(0)
    erase(memadmin, notes, "--match", TERM)
    restore = ("store", "restore", "../old.jsonl", notes)
    assert "left out 2 records" in memadmin(*restore).expect(0).err
    done = memadmin(*restore, *MOVE).expect(0).json
    assert (done["copied"], sorted(done["erased"])) == (0, [f"{TERM}.md", "c.bin"])
    assert traces(TERM) == []

    memadmin(*restore, "--include-erased", "--save-plan", "plan.json").expect(0)
    assert "--include-erased" in memadmin("plan", "show", "plan.json").expect(0).out
    memadmin("plan", "apply", "plan.json", "--execute").expect(0)
    assert len(tree("notes")) == 3


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        *((kind, "copy") for kind in ("agent-memory", "monok", "opencode")),
        *((kind, "sync") for kind in ("agent-memory", "monok", "opencode", "memedge")),
        *((kind, "sync") for kind in ("claude-code", "openclaw", "mcp-memory", "langgraph")),
    ],
)
def test_a_text_erased_from_a_copy_stays_out_of_it(memadmin, new_store, kind, command):
    row = 'INSERT INTO archival_memory VALUES (?, ?, 1, \'{"topic": "home"}\', NULL)'
    fill(memadmin, source := "memedge:source.sqlite", [OTHER])
    sqlite("source.sqlite", row, "a", SECRET)
    move = ("store", command, source, target := new_store(kind, "t"), *MOVE)
    memadmin(*move).expect(0)
    assert erase(memadmin, target, "--match", "Quince")["count"] == 1
    assert memadmin(*move).expect(0).json["erased"] == ["archival_memory/a"]
    memadmin("store", "search", TERM, target).expect(1)
    memadmin(*move, "--include-erased", *["--recreate"] * (command == "sync")).expect(0)
    memadmin("store", "search", TERM, target).expect(0)


@pytest.mark.parametrize("kind", ["agent-memory", "memedge", "claude-code", "mcp-memory"])
def test_a_text_erased_from_the_original_does_not_return_from_a_copy(memadmin, new_store, kind):
    notes, copy = folder("notes", {"a.md": SECRET, "b.md": OTHER}), new_store(kind, "c")
    memadmin("store", "sync", notes, copy, *MOVE).expect(0)
    erase(memadmin, notes, "--include", "a.md")
    assert memadmin("store", "sync", copy, "memory-tool:new", *MOVE).expect(0).json["erased"]
    assert set(tree("new")) == {"b.md"}


def test_an_earlier_wording_does_not_return_to_a_profile(memadmin, service):
    staying = ["Zoltanville is far", "Writes C"]
    service.seed("p", ["[fact:home] Zoltan lives in Porto", *staying])
    service.seed("other", ["Zoltan is my cat"])
    memadmin("store", "backup", "agent-memory:memory", "old.jsonl").expect(0)
    service.remember("p", "[fact:home] Zoltan lives in Faro")
    erase(memadmin, PROFILE, "--match", TERM, "--match", "C++")
    service.seed("p", ["Another Zoltan has joined"])
    memadmin("store", "backup", PROFILE, "new.jsonl").expect(0)

    def restored(archive, profile):
        target = f"memory-tool:{archive}-{profile}"
        memadmin("store", "restore", archive, target, "--profile", profile, *MOVE).expect(0)
        return texts_of(target)

    assert restored("old.jsonl", "p") == sorted(staying)
    assert restored("old.jsonl", "other") == ["Zoltan is my cat"]
    assert "Another Zoltan has joined" in restored("new.jsonl", "p")


@pytest.mark.parametrize("now", [f"- {SECRET}\n- {OTHER}\n", f"- {OTHER}\n"])
def test_a_note_is_restored_although_an_old_version_of_it_was_erased_whole(memadmin, now):
    notes = folder("notes", {"a.md": f"- {SECRET}\n", "b.md": "Keeps bees."})
    memadmin("store", "backup", notes, "named.jsonl").expect(0)
    folder("notes", {"a.md": f"- {TERM} sails.\n- {OTHER}\n"})
    memadmin("store", "backup", notes, "../off-site.jsonl").expect(0)
    folder("notes", {"a.md": now})
    erase(memadmin, notes, "archive:named.jsonl", "--match", TERM)
    memadmin("store", "restore", "../off-site.jsonl", "memory-tool:new", *MOVE).expect(0)
    assert texts_of("memory-tool:new") == [f"- {OTHER}\n", "Keeps bees."]


def test_what_stays_of_an_entity_is_still_restored_and_synced(memadmin):
    entity = {"type": "entity", "name": "Bob", "entityType": "person"}
    Path("g.jsonl").write_text(json.dumps(entity | {"observations": [SECRET, OTHER]}))
    erase(memadmin, "mcp-memory:g.jsonl", "--match", TERM)
    memadmin("store", "backup", "mcp-memory:g.jsonl", "b.jsonl").expect(0)
    memadmin("store", "restore", "b.jsonl", "mcp-memory:new.jsonl", *MOVE).expect(0)
    memadmin("store", "sync", "mcp-memory:g.jsonl", "memory-tool:notes", *MOVE).expect(0)
    assert texts_of("mcp-memory:new.jsonl") == texts_of("memory-tool:notes") == [OTHER]


def test_a_source_with_nothing_but_erased_memories_writes_nothing(memadmin):
    old = folder("old", {"a.md": SECRET})
    erase(memadmin, folder("notes", {"a.md": SECRET}), "--match", TERM)
    done = memadmin("store", "copy", old, "memory-tool:notes", *MOVE).expect(3)
    assert (done.json["erased"], tree("notes")) == (["a.md"], {})


def test_an_old_archive_gives_back_no_index_line_and_no_embedding(memadmin):
    folder("c", {"MEMORY.md": f"- [a](a.md) - {TERM}\n- [b](b.md)\n", "a.md": SECRET, "b.md": "b"})
    path = sample("memedge.sqlite")
    sqlite(path, "INSERT INTO archival_memory VALUES ('a', ?, 1, NULL, NULL)", SECRET)
    sqlite(path, "INSERT INTO archival_embeddings VALUES ('a', '[0.987654]', 1)")
    for kind, name in (("claude-code", "c"), ("memedge", path)):
        memadmin("store", "backup", f"{kind}:{name}", f"../{kind}.jsonl").expect(0)
        erase(memadmin, f"{kind}:{name}", "--match", TERM)
        for target in (f"{kind}:{name}", f"{kind}:new-{name}"):
            memadmin("store", "restore", f"../{kind}.jsonl", target, *MOVE).expect(0)
    assert traces(TERM, "0.987654") == []
    assert tree("new-c") == tree("c")


def test_of_a_file_with_many_memories_only_the_match_is_barred(memadmin):
    items = [{"id": 1, "item": SECRET}, {"id": 2, "item": OTHER}]
    folder("m", {"files/pending_items.json": json.dumps({"items": items})})
    memadmin("store", "sync", "monok:m", "memedge:copy.sqlite", *MOVE).expect(0)
    erase(memadmin, "monok:m", "--match", TERM)
    memadmin("store", "sync", "memedge:copy.sqlite", "memory-tool:new", *MOVE).expect(0)
    assert [OTHER in text for text in texts_of("memory-tool:new")] == [True]


@pytest.mark.parametrize("chosen_by", ["a part's text", "a part's id", "text across two parts"])
def test_a_memory_in_parts_goes_whole(memadmin, service, chosen_by):
    notes = folder("notes", {"long.md": LONG + SECRET, "b.md": OTHER})
    memadmin("store", "sync", notes, PROFILE, *MOVE).expect(0)
    memadmin("store", "backup", PROFILE, "old.jsonl").expect(0)
    parts = [each["id"] for each in service.memories("p") if "Quince" in each["content"]]
    options = {
        "a part's text": ("--match", TERM),
        "a part's id": ("--include", parts[0]),
        "text across two parts": ("--match", "jam. # Part 1"),
    }
    for text in (TERM, "jam. # Part 1"):
        found = memadmin("store", "search", text, PROFILE, "archive:old.jsonl", "--json")
        assert found.expect(0).json["count"] == 2
    assert erase(memadmin, PROFILE, *options[chosen_by])["erased"] == len(parts) == 3
    assert memadmin("store", "sync", notes, PROFILE, *MOVE).expect(0).json["erased"] == ["long.md"]
    memadmin("store", "restore", "old.jsonl", PROFILE, "--merge", *MOVE).expect(0)
    assert not any(TERM in each for each in service.contents("p"))
    # Where one entry matched, the sync has copied the rest of the file again.
    assert len(service.contents("p")) == (4 if chosen_by == "a part's text" else 1)


def test_the_parts_of_a_text_that_was_erased_elsewhere_stay_out(memadmin, service):
    notes = folder("notes", {"long.md": LONG + SECRET, "b.md": OTHER})
    memadmin("store", "sync", notes, PROFILE, *MOVE).expect(0)
    erase(memadmin, notes, "--match", TERM)
    assert len(memadmin("store", "sync", PROFILE, "memory-tool:new", *MOVE).json["erased"]) == 3


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_an_unchanged_rerun_reads_nothing_even_after_an_erasure(memadmin, service, command):
    service.seed("p", [SECRET, OTHER, "Third."])
    move = ("store", command, PROFILE, "agent-memory:memory/q", *MOVE)
    memadmin(*move).expect(0)
    for number, text in enumerate([SECRET, "Third."], start=1):
        erase(memadmin, "agent-memory:memory/q", "--match", text)
        service.calm()
        assert len(memadmin(*move).expect(0).json["erased"]) == number
        assert service.count("read", "/p/") == service.count("write") == 0


def test_a_file_that_is_edited_to_an_erased_text_is_checked_again(memadmin):
    erase(memadmin, folder("notes", {"a.md": SECRET}), "--match", TERM)
    sync = ("store", "sync", folder("source", {"a.md": OTHER, "b.md": "b"}), "memory-tool:notes")
    memadmin(*sync, *MOVE).expect(0)
    folder("source", {"a.md": SECRET})
    assert memadmin(*sync, *MOVE).expect(0).json["erased"] == ["a.md"]
    assert texts_of("memory-tool:notes") == [OTHER, "b"]


@pytest.mark.parametrize("was_copied", [True, False])
def test_a_migration_does_not_write_an_erased_memory(memadmin, service, was_copied):
    service.seed(SOURCE, [SECRET, OTHER])
    if was_copied:
        memadmin(*MIGRATE).expect(0)
    else:
        service.seed(TARGET, [SECRET])
    erase(memadmin, f"agent-memory:memory/{TARGET}", "--match", TERM)
    assert "left out 1 record" in memadmin(*MIGRATE, *["--reopen"] * was_copied).expect(0).err
    memadmin(*MIGRATE).expect(0)
    assert service.contents(TARGET) == [OTHER]
    retire = ("migrate", "retire", *MIGRATE[2 : MIGRATE.index("--execute")], "--json")
    memadmin(*retire).expect(0)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_the_same_command_finishes_after_a_kill_at_any_step(memadmin, monkeypatch, tmp_path):
    steps = [
        (erasures, "begin_erasure"),
        (FolderReader, "delete"),
        (MemedgeStore, "delete"),
        (MemedgeStore, "_wipe_deleted"),
        (rewrite.files, "close_durably"),
        (rewrite.files, "sync_dir"),
    ]
    places = ("claude-code:c", "memedge:m.sqlite", "archive:backups")
    command = ("store", "erase", *places, "--match", TERM, "--execute", "--confirm-count", 5)

    def die_at(step):
        calls = count()

        def dying(original):
            def call(*arguments, **options):
                if next(calls) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return original(*arguments, **options)

            return call

        for owner, name in steps:
            setattr(owner, name, dying(getattr(owner, name)))

    for step in count():
        (work := tmp_path / str(step) / "work" / "backups").mkdir(parents=True)
        monkeypatch.chdir(work.parent)
        monkeypatch.setenv("MEMADMIN_STATE_DIR", str(work.parents[1] / "state"))
        folder("c", {"MEMORY.md": "- [a](a.md) - Quince\n", "a.md": SECRET, "b.md": TERM})
        sqlite(
            sample("memedge.sqlite").rename("m.sqlite"),
            f"UPDATE memory_blocks SET content = '{TERM}' WHERE id = 'human'",
        )
        memadmin("store", "backup", places[0], "backups/a.jsonl").expect(0)
        Path("../old.jsonl").write_bytes(Path("backups/a.jsonl").read_bytes())
        if not (child := os.fork()):
            try:
                die_at(step)
                memadmin(*command)
            finally:
                os._exit(0)
        was_killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        memadmin(*command).expect(0)
        memadmin("store", "restore", "../old.jsonl", places[0], *MOVE).expect(0)
        assert traces(TERM, "Quince") == []
        assert list(tree("backups")) == ["a.jsonl"]
        if not was_killed:
            break
    assert step > len(steps)


@pytest.mark.parametrize("target", ["memory-tool:copies", "mcp-memory:graph.jsonl"])
def test_the_name_of_a_copy_that_a_sync_deleted_leaves_the_journal(memadmin, service, target):
    source = f"agent-memory:memory/{SOURCE}"
    secret, _ = service.seed(SOURCE, [SECRET, OTHER])
    memadmin("store", "sync", source, target, *MOVE).expect(0)
    service.delete(SOURCE, secret)
    memadmin("store", "sync", source, target, "--delete", *MOVE).expect(0)
    assert traces(TERM) != []
    erase(memadmin, source, target, "--match", TERM)
    assert traces(TERM) == []


@pytest.mark.parametrize("first", ["copy", "sync"])
@pytest.mark.parametrize("kind", ["memory-tool", "agent-memory", "mem0"])
def test_a_sync_carries_an_erasure_over_to_the_copies(memadmin, new_store, kind, first):
    source, target = new_store(kind, "one"), new_store(kind, "two")
    fill(memadmin, source, [SECRET, OTHER])
    memadmin("store", first, source, target, *MOVE).expect(0)
    erase(memadmin, source, "--match", TERM)
    memadmin("store", "sync", source, target, "--delete", *MOVE).expect(0)
    assert texts_of(target) == [OTHER]


@pytest.mark.parametrize("kind", ["mcp-memory", "memedge", "agent-memory", "langgraph"])
def test_an_erased_line_does_not_return_in_another_machines_edit(
    memadmin, new_store, monkeypatch, kind
):
    middle, here, there = new_store(kind, "middle"), "memory-tool:here", "memory-tool:there"

    def on(store):
        monkeypatch.setenv("MEMADMIN_STATE_DIR", f"../state/{store.partition(':')[2]}")
        return store

    def sync(store, on_conflict):
        options = ("--two-way", "--delete", "--on-conflict", on_conflict, *MOVE)
        return memadmin("store", "sync", on(store), middle, *options)

    folder("here", {"a.md": f"- {SECRET}\n- {OTHER}\n", "b.md": "Keeps bees."})
    sync(here, "both").expect(0)
    sync(there, "both").expect(0)
    erase(memadmin, on(here), middle, "--match", TERM)
    sync(here, "both").expect(0)
    folder("there", {"a.md": f"- {SECRET}\n- {OTHER}\n- Sails.\n"})
    sync(there, "source").expect(0)
    assert "still has them: erase there too" in " ".join(sync(here, "both").expect(0).err.split())
    memadmin("store", "search", TERM, here).expect(1)
    assert "Sails" in Path("here/a.md").read_text()

    erase(memadmin, on(there), middle, "--match", TERM)
    sync(there, "both").expect(0)
    sync(here, "both").expect(0)
    assert texts_of(here) == [f"- {OTHER}\n- Sails.\n", "Keeps bees."]


@pytest.mark.parametrize("what", [("--match", TERM), ("--include", f"{TERM}.md")])
def test_a_record_that_an_erasure_kept_is_restored_although_it_has_the_same_text(memadmin, what):
    notes = folder("notes", {f"{TERM}.md": "Vegetarian", "b.md": OTHER})
    memadmin("store", "backup", notes, "../backups/").expect(0)
    folder("notes", {"eve.md": "Vegetarian"})
    memadmin("store", "backup", notes, "../both.jsonl").expect(0)
    erase(memadmin, notes, "archive:../backups", *what)
    folder("notes", {"eve.md": "Spoiled"})
    done = memadmin("store", "restore", "../both.jsonl", notes, "--exact", "--execute").expect(0)
    assert sorted(texts_of(notes)) == [OTHER, "Vegetarian"]
    assert Path("notes/eve.md").read_text() == "Vegetarian"
    assert f"equal to the archive, except for what was erased: {TERM}.md." in done.out


@pytest.mark.parametrize("kind", ["memory-tool", "claude-code", "mcp-memory", "agent-memory"])
def test_a_sync_that_carries_an_erasure_over_saves_none_of_it(memadmin, new_store, kind):
    files = {"a.md": SECRET, "b.md": f"- {OTHER}\n- {TERM} sails.\n", "c.md": "Bees", "d.md": "D"}
    notes = folder("notes", files)
    sync = ("store", "sync", notes, new_store(kind, "replica"), "--delete", *MOVE)
    memadmin(*sync).expect(0)
    erase(memadmin, notes, "--match", TERM)
    Path("notes/c.md").unlink()
    [saved] = memadmin(*sync).expect(0).json["safetyCopies"]
    assert "Bees" in Path(saved["file"]).read_text()
    assert traces(TERM) == []


@pytest.mark.parametrize("erased_in", ["one", "other"])
@pytest.mark.parametrize("ways", ["--two-way", "there and back", "back and there"])
@pytest.mark.parametrize("kind", ["memory-tool", "claude-code"])
def test_a_line_erased_in_one_of_two_synced_stores_leaves_both_and_the_rest_stays(
    memadmin, kind, ways, erased_in
):
    folder("one", {"a.md": f"- {SECRET}\n- {OTHER}\n", "b.md": "Keeps bees."})
    stores = f"{kind}:one", f"{kind}:other"
    there, back = stores, stores[::-1]
    runs = {"there and back": (there, back), "back and there": (back, there)}

    memadmin("store", "sync", *stores, "--two-way", *MOVE).expect(0)
    erase(memadmin, f"{kind}:{erased_in}", "--match", TERM)
    for run in 2 * runs.get(ways, ((*stores, ways),)):
        memadmin("store", "sync", *run, "--delete", *MOVE).expect(0)
    for name in ("one", "other"):
        assert Path(name, "a.md").read_text() == f"- {OTHER}\n"
