"""Messages that depend on the situation, and that would mislead in another one."""

from pathlib import Path

from tests.support.erasing import folder


def test_each_refusal_is_followed_by_its_own_hint(memadmin):
    stores = folder("a", {"x.md": "[PRIVATE] one"}), "memedge:m.sqlite"
    Path("a/image.png").write_bytes(b"\xff\0")
    refused = memadmin("store", "sync", *stores, "--json").expect(3)
    unfit, private = refused.json["refusals"]
    assert refused.err.splitlines() == [
        f"error: {unfit['message']}",
        f"hint: {unfit['hint']}",
        f"error: {private['message']}; nothing was changed",
        f"hint: {private['hint']}",
    ]
    assert refused.json["error"] == {
        "code": unfit["code"],
        "message": f"{unfit['message']}; {private['message']}; nothing was changed",
        "hint": f"{unfit['hint']} {private['hint']}",
    }


def test_a_sync_that_changes_nothing_repeats_no_advice(memadmin):
    sync = ("store", "sync", folder("a", {"x.md": "one"}), "memedge:m.sqlite", "--execute")
    assert "restart" in memadmin(*sync).expect(0).out
    assert memadmin(*sync).expect(0).out.endswith("in step with the source.\n")


def test_diff_shows_a_changed_file_once(memadmin):
    a, b = folder("a", {"x.md": "one", "y.md": "y"}), folder("b", {"x.md": "two"})
    shown = " ".join(memadmin("store", "diff", a, b).expect(1).out.split())
    assert "In both, but different 1 (x.md) Only in A 1 (y.md) Only in B 0" in shown


def test_a_plan_or_an_undo_with_nothing_to_do_says_so(memadmin):
    stores = folder("a", {"x.md": "one"}), "memory-tool:b"
    assert "Add --execute to copy" in memadmin("store", "copy", *stores).expect(0).out
    memadmin("store", "copy", *stores, "--execute").expect(0)
    assert "no record to copy" in memadmin("store", "copy", *stores).expect(0).out
    assert "Undone" in memadmin("store", "undo", *stores, "--execute").expect(0).out
    assert "Nothing to delete" in memadmin("store", "undo", *stores, "--execute").expect(0).out


def test_erase_names_a_linked_store_and_speaks_of_free_space_only_for_a_database(memadmin):
    notes = folder("a", {"x.md": "one"})
    memadmin("store", "copy", notes, "memedge:m.sqlite", "--execute").expect(0)
    plan = memadmin("store", "erase", notes, "--match", "Ada").expect(0).out
    assert "m.sqlite, which you did not name" in plan
    assert "free space" not in plan
    assert "free space" in memadmin("store", "erase", "memedge:m.sqlite", "--match", "Ada").out


def test_a_match_in_a_cut_summary_is_shown_as_part_of_the_text(memadmin, service):
    service.seed("team", ["Grace " + "x" * 30 + " Lovelace " + "y" * 90])
    found = memadmin("store", "search", "Lovelace", "agent-memory:memory").expect(0).out
    assert found.endswith("y...\n")
    plan = memadmin("store", "erase", "agent-memory:memory", "--match", "Lovelace").expect(0).out
    assert "a match in its content" in plan


def test_an_empty_legacy_profile_points_to_discover(memadmin, service):
    service.seed("team", ["a"])
    command = "migrate legacy-scope --owner-sub a --logical-scope teem --confirm-exclusive-owner a"
    assert "migrate discover" in memadmin(*command.split(), "--execute").expect(3).err
