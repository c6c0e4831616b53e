"""Syncing two stores in both directions, with edits on either side."""

import os
import random
from pathlib import Path

import pytest

from tests.support.erasing import folder
from tests.support.folders import counts, held, put
from tests.support.stores import load_opencode_sample, postgres, sample, sqlite, texts_of

QUICK = ("--execute", "--settle", "0", "--rate-limit", "off", "--json")


def sync(memadmin, source, target, *options):
    return memadmin("store", "sync", source, target, *QUICK, *options)


def test_changes_on_one_side_at_a_time_always_arrive(memadmin):
    """Whichever direction runs first, one run in each direction makes the folders equal."""
    chance, backups = random.Random(1), iter(range(1000))
    notes = {"keep": "0"}
    Path("A").mkdir(), Path("B").mkdir()
    for round in range(30):
        name = chance.choice("xy")
        if name in notes and chance.random() < 0.3:
            del notes[name]
        else:
            notes[name] = str(round)
        wanted = " ".join(f"{name}={text}" for name, text in sorted(notes.items()))
        put("A" if round == 0 else chance.choice("AB"), wanted)
        for source, target in ["AB", "BA"] if round == 0 else chance.sample(["AB", "BA"], 2):
            stores = f"memory-tool:{source}", f"memory-tool:{target}"
            sync(memadmin, *stores, "--delete", "--backup", f"{next(backups)}.jsonl").expect(0)
        assert (held("A"), held("B")) == (wanted, wanted), round


@pytest.mark.parametrize("kind", ["memedge", "opencode"])
def test_an_edited_copy_changes_only_the_text_of_its_original(memadmin, new_store, kind):
    original = new_store(kind, "ORIGINAL")
    if kind == "memedge":
        sample("memedge.sqlite").rename("ORIGINAL.sqlite")
        query = "SELECT * FROM memory_blocks WHERE id = 'human'"
        row, file = (lambda: sqlite("ORIGINAL.sqlite", query)), Path("notes/profile/human.md")
    else:
        load_opencode_sample(os.environ["ORIGINAL"])
        query = "SELECT * FROM agent_memories WHERE key = 'name'"
        row, file = (lambda: postgres(os.environ["ORIGINAL"], query)), Path("notes/profile/name.md")
    private = ("--private", "include")
    sync(memadmin, original, "memory-tool:notes", *private).expect(0)
    [before], records = row(), len(texts_of(original))

    file.write_text(file.read_text() + " Corrected.")
    assert sync(memadmin, "memory-tool:notes", original, *private).expect(0).json["updated"] == 1

    [after] = row()
    [(old, new)] = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
    assert (new, len(texts_of(original))) == (f"{old} Corrected.", records)
    again = sync(memadmin, original, "memory-tool:notes", *private).expect(0).json
    assert (again["created"], again["updated"], again["changedInTarget"]) == (0, 0, [])


def test_an_original_that_cannot_be_edited_is_saved_and_replaced(memadmin, service):
    profile = "agent-memory:memory/team"
    service.seed("team", [("likes tea", "desk")])
    sync(memadmin, profile, "memory-tool:notes").expect(0)
    [file] = Path("notes").rglob("*.md")
    file.write_text(file.read_text().replace("\nlikes tea", "\nlikes coffee"))

    sync(memadmin, "memory-tool:notes", profile, "--backup", "saved.jsonl").expect(0)
    assert texts_of("archive:saved.jsonl") == ["likes tea"]
    [memory] = service.memories("team")
    assert (memory["content"], memory["sessionId"]) == ("likes coffee", "desk")
    assert (
        counts(sync(memadmin, profile, "memory-tool:notes", "--delete").expect(0)) == "unchanged 1"
    )
    assert file.exists()


def test_an_edited_entry_of_a_list_is_a_conflict_and_is_not_doubled(memadmin):
    monok = f"monok:{sample('monok')}/1"
    sync(memadmin, monok, "memory-tool:notes", "--private", "include").expect(0)
    file = next(Path("notes/task").iterdir())
    file.write_text(file.read_text() + " Done.")
    assert sync(memadmin, "memory-tool:notes", monok, "--private", "include").code == "conflicts"


def test_between_two_memedge_files_the_way_back_has_nothing_to_do(memadmin):
    stores = f"memedge:{sample('memedge.sqlite')}", "memedge:new.sqlite"
    created = sync(memadmin, *stores, "--private=include").expect(0).json["created"]
    back = sync(memadmin, *reversed(stores), "--private=include")
    assert counts(back.expect(0)) == f"unchanged {created}"


def test_what_copy_put_in_a_profile_is_not_doubled_on_its_way_back(memadmin, service):
    stores = "memory-tool:notes", "agent-memory:memory/team"
    put("notes", "a=one b=two")
    memadmin("store", "copy", *stores, *QUICK).expect(0)
    assert counts(sync(memadmin, *reversed(stores)).expect(0)) == "unchanged 2"
    sync(memadmin, *stores).expect(0)
    assert memadmin("store", "copy", *stores, *QUICK, "--json").expect(0).json["toCopy"] == 0


def test_a_name_that_was_deleted_on_both_sides_can_be_used_again(memadmin):
    stores = "memory-tool:A", "memory-tool:B"
    put("A", "keep=0 x=1")
    sync(memadmin, *stores).expect(0)
    sync(memadmin, *reversed(stores)).expect(0)
    put("A", "keep=0")
    sync(memadmin, *stores, "--delete").expect(0)
    put("B", "keep=0 x=2")
    sync(memadmin, *reversed(stores)).expect(0)
    assert held("A") == "keep=0 x=2"


def test_a_conflict_gives_the_id_that_shows_the_copy(memadmin):
    stores = folder("notes", {"editor.md": "vim"}), "memedge:m.sqlite"
    sync(memadmin, *stores).expect(0)
    Path("notes/editor.md").write_text("helix")
    sqlite("m.sqlite", "UPDATE archival_memory SET content = replace(content, 'vim', 'emacs')")
    printed = " ".join(memadmin("store", "sync", *stores).expect(3).out.split())
    target_id = printed.partition("Its id in the target is ")[2].partition(".")[0]
    assert "emacs" in memadmin("store", "show", stores[1], target_id).expect(0).out


def test_the_journal_says_what_a_sync_wrote_even_after_an_undo(memadmin):
    stores = folder("notes", {"editor.md": "vim"}), "memedge:m.sqlite"
    sync(memadmin, *stores).expect(0)
    memadmin("store", "undo", *stores, "--execute").expect(0)
    assert "sync undone 1 record" in " ".join(memadmin("journal", "list").expect(0).out.split())
    assert "1 stored and later deleted" in memadmin("journal", "show").expect(0).out


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_an_undo_leaves_a_shared_copy_to_its_other_source(memadmin, command):
    one, other = (folder(name, {"same.md": "same", f"{name}.md": name}) for name in ("a", "b"))
    for source in (one, other):
        memadmin("store", command, source, "memory-tool:both", "--merge", *QUICK).expect(0)
    warning = memadmin("store", "undo", one, "memory-tool:both", *QUICK).expect(0).err
    assert "/b shares: same.md." in " ".join(warning.split())
    assert texts_of("memory-tool:both") == ["b", "same"]
    memadmin("store", "undo", other, "memory-tool:both", *QUICK).expect(0)
    assert texts_of("memory-tool:both") == []


def test_a_shared_copy_stays_while_either_source_has_it(memadmin):
    one, other = (folder(name, {"same.md": "same", f"{name}.md": name}) for name in ("a", "b"))
    deleting = ("memory-tool:both", "--merge", "--delete")
    for source in (one, other):
        sync(memadmin, source, *deleting).expect(0)
    Path("a/same.md").write_text("edited")
    assert sync(memadmin, one, *deleting).expect(3).code == "conflicts"
    for source, is_left in (one, True), (other, False):
        Path(source.partition(":")[2], "same.md").unlink()
        sync(memadmin, source, *deleting).expect(0)
        assert Path("both/same.md").exists() == is_left


def test_an_undo_does_not_warn_of_a_shared_copy_that_it_keeps(memadmin):
    one, other = (folder(name, {"same.md": "same", f"{name}.md": name}) for name in ("a", "b"))
    for source in (one, other):
        sync(memadmin, source, "memory-tool:both", "--merge").expect(0)
    Path("both/same.md").write_text("edited")
    assert "shares" not in memadmin("store", "undo", one, "memory-tool:both", *QUICK).expect(0).err


@pytest.mark.parametrize("stores", ["AB", "BA"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("[PRIVATE]sick", ("--private", "skip")),
        ("AKIA" + "QWERTYUIOPASDFGH", ()),
        ("AKIA" + "QWERTYUIOPASDFGH", ("--secrets", "skip")),
    ],
)
def test_both_versions_are_kept_only_once_both_may_travel(memadmin, stores, text, options):
    both = (*(f"memory-tool:{each}" for each in stores), "--two-way", "--on-conflict", "both")
    put("A", "keep=0 x=1"), put("B", "keep=0 x=1")
    sync(memadmin, *both).expect(0)
    put("A", f"keep=0 x={text}"), put("B", "keep=2 x=more")
    for _ in range(2):
        [conflict] = sync(memadmin, *both, *options).expect(4).json["conflicts"]
        assert (conflict["winner"], conflict["keptAs"]) == (None, [])
        assert (held("A"), held("B")) == (f"keep=2 x={text}", "keep=2 x=more")

    put("A", "keep=2 x=well")
    sync(memadmin, *both, *options).expect(0)
    assert held("A") == held("B")
    assert sorted(each.read_text() for each in Path("A").glob("x*")) == ["more", "well"]
