"""What an erasure means to two stores that are synced both ways."""

import shutil
from pathlib import Path

import pytest

from tests.support.erasing import erase, folder
from tests.support.service import QUICK
from tests.support.stores import texts_of
from tests.support.three_machines import prepare_for_a_profile

HERE, THERE = "memory-tool:here", "memory-tool:there"
MIDDLE, GRAPH = "memory-tool:middle", "mcp-memory:middle.jsonl"
PROFILE = "agent-memory:memory/team"
BOTH = ("--on-conflict", "both")


def lines(words):
    return "".join(f"- {word}\n" for word in words.split())


def write(store, words, name="list.md"):
    folder(store.partition(":")[2], {name: lines(words)})


def notes(store):
    return sorted(" ".join(text.replace("- ", "").split()) for text in texts_of(store))


@pytest.fixture
def on(monkeypatch):
    """Go to the machine that has this store."""

    def go(store):
        monkeypatch.setenv("MEMADMIN_STATE_DIR", f"../state/{store.partition(':')[2]}")
        return store

    return go


@pytest.fixture
def middle():
    return MIDDLE


@pytest.fixture
def sync(memadmin, on, middle):
    """Both machines begin with the same two notes."""

    def run(store, *options):
        given = ("--two-way", "--delete", "--execute", "--json", *options)
        return memadmin("store", "sync", on(store), middle, *given)

    write(HERE, "ada bob cy")
    write(HERE, "tea", "other.md")
    run(HERE).expect(0)
    run(THERE).expect(0)
    return run


def test_erasing_the_newest_entry_is_not_going_back_to_an_earlier_version(memadmin, sync, on):
    write(HERE, "ada bob cy dan")
    sync(HERE).expect(0)
    erase(memadmin, on(HERE), "--match", "dan")
    sync(HERE).expect(0)
    assert notes(MIDDLE) == ["ada bob cy", "tea"]


def test_the_last_entry_of_a_note_stays_out_like_any_other(memadmin, sync, on):
    for word in ("cy", "bob", "ada"):
        erase(memadmin, on(HERE), "--match", word)
    write(THERE, "ada bob cy dan")
    sync(THERE).expect(0)
    sync(HERE, *BOTH).expect(0)
    assert notes(HERE) == ["dan", "tea"]


def test_a_conflict_with_a_version_that_has_an_erased_entry_is_settled(memadmin, sync, on):
    write(THERE, "ada bob cy dan")
    sync(THERE).expect(0)
    erase(memadmin, on(HERE), "--match", "bob")
    sync(HERE, *BOTH).expect(0)
    assert notes(HERE) == ["ada cy", "ada cy dan", "tea"]
    assert Path("here/list.md").read_text() == lines("ada cy dan")


def test_an_erased_entry_that_was_left_out_is_no_change(memadmin, sync, on):
    erase(memadmin, on(HERE), "--match", "bob")
    write(THERE, "ada bob cy dan")
    sync(THERE).expect(0)
    sync(HERE, "--on-conflict", "target").expect(0)
    write(HERE, "ada cy dan eve")
    sync(HERE).expect(0)
    assert notes(HERE) == notes(MIDDLE) == ["ada cy dan eve", "tea"]


def test_both_versions_are_not_kept_while_one_is_erased(memadmin, sync, on):
    erase(memadmin, on(HERE), "--match", "tea")
    sync(HERE).expect(0)
    write(MIDDLE, "tea", "other.md")
    write(HERE, "jam", "other.md")
    assert sync(HERE, *BOTH).expect(4).code == "conflicts"
    assert notes(HERE) == ["ada bob cy", "jam"]
    erase(memadmin, MIDDLE, "--match", "tea")
    sync(HERE, *BOTH).expect(0)
    assert notes(HERE) == notes(MIDDLE) == ["ada bob cy", "jam"]


@pytest.mark.parametrize("middle", ["claude-code:middle"])
def test_an_erased_entry_leaves_the_line_that_another_machine_put_in_the_index(memadmin, sync, on):
    assert "bob" in Path("middle/MEMORY.md").read_text()
    erase(memadmin, on(THERE), "--match", "bob")
    sync(THERE).expect(0)
    assert "bob" not in Path("middle/MEMORY.md").read_text()


@pytest.mark.parametrize("middle", [MIDDLE, GRAPH])
def test_the_rest_of_a_note_that_was_deleted_meanwhile_is_a_conflict(memadmin, sync, on, middle):
    Path("there/list.md").unlink()
    sync(THERE).expect(0)
    erase(memadmin, on(HERE), middle, "--match", "bob")
    assert sync(HERE).expect(4).code == "conflicts"
    assert notes(middle) == ["tea"]


@pytest.mark.parametrize("options", [(), BOTH])
@pytest.mark.parametrize(
    ("middle", "in_middle", "added"),
    [(MIDDLE, "bob", ""), (MIDDLE, "bob", "dan"), (GRAPH, "bob", "dan"), (PROFILE, "cy", "")],
)
def test_a_line_that_was_deleted_from_an_index_stays_deleted(
    memadmin, on, request, middle, in_middle, added, options
):
    def sync(store, words=None):
        if words:
            folder(
                store.partition(":")[2], {"MEMORY.md": f"# Notes\n{lines(words)}", "a.md": "tea"}
            )
        given = ("--two-way", "--delete", "--execute", *QUICK, *options)
        memadmin("store", "sync", on(store), middle, *given).expect(0)

    if middle == PROFILE:
        prepare_for_a_profile(*map(request.getfixturevalue, ("service", "monkeypatch")))
    here, there = "claude-code:here", "claude-code:there"
    sync(here, "ada bob")
    sync(there)
    sync(there, in_middle)
    folder("here", {"MEMORY.md": f"# Notes\n{lines(f'ada bob {added}')}"})
    erase(memadmin, on(here), middle, "--match", "bob")
    sync(here)
    left = [e for e in ("ada", "bob", "cy", "dan") if e in Path("here/MEMORY.md").read_text()]
    assert left == f"{in_middle} {added}".replace("bob", "").split()


def test_an_index_that_is_restored_does_not_quote_an_entry_that_was_erased_elsewhere(memadmin):
    folder("one", {"list.md": lines("ada Zoltan")})
    stores = "memory-tool:one", "claude-code:other"
    memadmin("store", "sync", *stores, "--two-way", "--execute").expect(0)
    memadmin("store", "backup", stores[1], "old.jsonl").expect(0)
    erase(memadmin, stores[0], "--match", "Zoltan")
    shutil.rmtree("other")
    memadmin("store", "restore", "old.jsonl", stores[1], "--execute").expect(0)
    assert Path("other/MEMORY.md").read_text() == "- [list](list.md) — ada (via memadmin)\n"


@pytest.mark.parametrize("since", ["ada Zoltan", "bob", None])
def test_a_safety_copy_has_no_erased_text_in_its_index(memadmin, since):
    folder("one", {"list.md": lines("ada Zoltan"), "a.md": "tea"})
    stores = "memory-tool:one", "claude-code:other"
    sync = ("store", "sync", *stores, "--two-way", "--execute", "--json")
    memadmin(*sync).expect(0)
    folder("one", {"a.md": "jam"})
    write(stores[1], since) if since else Path("other/list.md").unlink()
    erase(memadmin, stores[0], "--match", "Zoltan")
    [saved] = memadmin(*sync, "--include", "a.md").expect(0).json["safetyCopies"]
    assert "Zoltan" not in Path(saved["file"]).read_text()


@pytest.mark.parametrize("middle", [GRAPH, "memedge:middle.sqlite"])
class TestCopiesThatAreErasedWhole:
    def test_one_that_the_sync_replaces_does_not_fail_it(self, memadmin, sync, on, middle):
        write(HERE, "ada bob")
        erase(memadmin, on(HERE), "--match", "bob")
        sync(HERE).expect(0)
        assert notes(middle) == ["ada", "tea"]

    @pytest.mark.parametrize("words", ["ada bob cy", "ada bob dan"])
    def test_one_that_comes_back_arrives_without_the_entry(self, memadmin, sync, on, words):
        erase(memadmin, on(HERE), "--match", "bob")
        sync(HERE).expect(0)
        write(THERE, words, "again.md")
        sync(THERE).expect(0)
        sync(HERE).expect(0)
        assert Path("here/again.md").read_text() == lines(words.replace("bob", ""))

    def test_one_that_was_edited_elsewhere_can_be_synced_and_then_erased(
        self, memadmin, sync, on, middle
    ):
        write(THERE, "ada bob cy dan")
        sync(THERE).expect(0)
        erase(memadmin, on(HERE), "--match", "bob")
        plan = ("store", "erase", HERE, middle, "--match", "bob", "--json")
        assert memadmin(*plan).expect(3).code == "edited-copies"
        assert sync(HERE).expect(4).code == "conflicts"
        sync(HERE, "--on-conflict", "target").expect(0)
        erase(memadmin, HERE, middle, "--match", "bob")
        sync(HERE).expect(0)
        assert notes(HERE) == notes(middle) == ["ada cy dan", "tea"]

    def test_one_whose_original_is_on_another_machine_is_not_erased(
        self, memadmin, sync, on, middle
    ):
        write(THERE, "bob dan", "new.md")
        sync(THERE).expect(0)
        plan = ("store", "erase", on(HERE), middle, "--match", "bob", "--json")
        assert memadmin(*plan).expect(3).code == "edited-copies"
        sync(HERE).expect(0)
        erase(memadmin, HERE, middle, "--match", "bob")
        for store in (HERE, THERE):
            sync(store).expect(0)
        assert notes(THERE) == ["ada cy", "dan", "tea"]

    @pytest.mark.parametrize("name", ["list.md", "new.md"])
    def test_one_that_is_ahead_of_its_restored_original_is_not_erased(
        self, memadmin, sync, on, middle, name
    ):
        memadmin("store", "backup", on(HERE), "old.jsonl").expect(0)
        write(HERE, "bob dan", name)
        sync(HERE).expect(0)
        shutil.rmtree("here")
        memadmin("store", "restore", "old.jsonl", HERE, "--execute").expect(0)
        plan = ("store", "erase", HERE, middle, "--match", "bob", "--json")
        assert memadmin(*plan).expect(3).code == "edited-copies"
        sync(HERE).expect(0)
        erase(memadmin, HERE, middle, "--match", "bob")
        sync(HERE).expect(0)
        assert "dan" in notes(middle)


def test_another_machines_erasures_do_not_make_a_profile_seem_restored(
    memadmin, on, service, monkeypatch
):
    def sync(store, *options):
        given = ("--two-way", "--delete", "--execute", "--json", *QUICK, *options)
        return memadmin("store", "sync", on(store), PROFILE, *given)

    prepare_for_a_profile(service, monkeypatch)
    write(HERE, "tea", "other.md")
    write(HERE, "ada")
    sync(HERE).expect(0)
    write(HERE, "ada bob")
    write(HERE, "bob", "new.md")
    sync(HERE).expect(0)
    sync(THERE).expect(0)
    erase(memadmin, THERE, "--match", "bob")
    sync(THERE).expect(0)
    assert sync(HERE).expect(4).code == "conflicts"
    assert not Path("here/new.md").exists()


def test_the_hints_bring_the_edit_of_a_copys_copy_to_its_original(memadmin):
    def sync(one, other, *options):
        return memadmin("store", "sync", one, other, "--two-way", "--execute", "--json", *options)

    far = "mcp-memory:far.jsonl"
    plan = ("store", "erase", HERE, GRAPH, far, "--match", "bob", "--json")
    write(HERE, "ada bob")
    sync(HERE, GRAPH).expect(0)
    sync(GRAPH, far).expect(0)
    Path("far.jsonl").write_text(Path("far.jsonl").read_text().replace("ada", "dan"))
    erase(memadmin, HERE, "--match", "bob")
    assert sync(GRAPH, far).expect(4).code == "holds-an-erased-entry"
    assert "--include-erased" in memadmin(*plan).expect(3).err
    sync(GRAPH, far, "--include-erased").expect(0)
    assert memadmin(*plan).expect(3).code == "edited-copies"
    sync(HERE, GRAPH, "--on-conflict", "target").expect(0)
    erase(memadmin, HERE, GRAPH, far, "--match", "bob")
    sync(HERE, GRAPH).expect(0)
    sync(GRAPH, far).expect(0)
    assert notes(HERE) == notes(far) == ["dan"]


def test_an_edit_that_has_reached_only_another_copy_is_not_erased(memadmin):
    far = "memedge:far.sqlite"
    write(HERE, "ada bob")
    memadmin("store", "sync", HERE, GRAPH, "--two-way", "--execute").expect(0)
    Path("middle.jsonl").write_text(Path("middle.jsonl").read_text().replace("ada", "dan"))
    memadmin("store", "sync", GRAPH, far, "--two-way", "--execute").expect(0)
    plan = memadmin("store", "erase", HERE, GRAPH, far, "--match", "bob", "--json")
    assert plan.expect(3).code == "edited-copies"


def test_a_safety_copy_has_no_index_of_only_erased_lines(memadmin):
    folder("one", {"MEMORY.md": f"# Notes\n{lines('Zoltan')}", "a.md": "tea"})
    sync = ("store", "sync", "claude-code:one", MIDDLE, "--two-way", "--execute", "--json")
    memadmin(*sync).expect(0)
    erase(memadmin, MIDDLE, "--match", "Zoltan")
    folder("middle", {"a.md": "jam"})
    [saved] = memadmin(*sync).expect(0).json["safetyCopies"]
    assert "Zoltan" not in Path(saved["file"]).read_text()
