"""Two machines, each with a hub folder of its own, and a carrier between those."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from memadmin.hub import folder as hub_folder
from memadmin.hub.store import HubStore
from tests.support.commands import finish
from tests.support.machines import STUDIO, Carrier, forget, make_old, remember, texts, write

FOLDER = "claude-code@github.com+ada+studio"


class Pair:
    """Both machines have the notes a, b and c."""

    def __init__(self, new_machine, seed=0):
        self.laptop, self.desktop = self.machines = new_machine("ada"), new_machine("lovelace")
        self.here, self.there = self.laptop.clone("studio"), self.desktop.clone("src/s")
        self.carrier = Carrier(self.laptop.hub, self.desktop.hub, seed)
        for name in "abc":
            remember(self.here, name, f"{name} at first")
        self.laptop.sync().expect(0)
        self.carrier.carry_all()
        self.desktop.sync().expect(0)

    def sync_each(self, *options):
        return [machine.sync(*options) for machine in self.machines]

    def settle(self, *options):
        """Return the notes, once both machines have the same."""
        for _ in range(6):
            self.carrier.carry_all()
            results = self.sync_each(*options)
            if not self.carrier.waiting():
                break
        for result in results:
            result.expect(0)
        assert texts(self.laptop.hub / FOLDER).keys() == texts(self.here).keys()
        assert without_index(texts(self.here)) == without_index(texts(self.there))
        return without_index(texts(self.here))


def without_index(notes):
    return {name.removesuffix(".md"): text for name, text in notes.items() if name != "MEMORY.md"}


def is_log(name):
    return name.startswith("memadmin/")


@pytest.fixture
def pair(new_machine):
    return Pair(new_machine)


def test_the_hub_is_plain_files_and_an_unchanged_sync_leaves_it_alone(pair):
    assert texts(pair.laptop.hub / FOLDER) == texts(pair.here) == texts(pair.there)
    assert json.loads((pair.laptop.hub / "memadmin/hub.json").read_text())["version"] == 1
    pair.sync_each()
    assert pair.carrier.waiting() == []


def test_a_plan_changes_nothing(new_machine):
    laptop = new_machine("ada")
    remember(laptop.clone("studio"), "a", "1")
    before = sorted(laptop.home.rglob("*"))
    plan = laptop("sync", "machine:", f"hub:{laptop.hub}", "--two-way", "--json").expect(0)
    assert plan.json["totals"]["created"] == 2
    assert sorted(laptop.home.rglob("*")) == before


def test_a_store_waits_in_the_hub_until_its_project_arrives(pair):
    remember(pair.laptop.clone("app", "git@host:app"), "x", "1")
    pair.laptop.sync().expect(0)
    pair.carrier.carry_all()
    assert pair.desktop.sync().expect(0).json["totals"]["skipped"] == 1
    memory = pair.desktop.clone("later/app", "https://host/app.git")
    pair.desktop.sync().expect(0)
    assert texts(memory)["x.md"] == "1"


@pytest.mark.parametrize("first", [is_log, lambda name: not is_log(name)], ids=["logs", "files"])
def test_nothing_changes_until_all_of_a_change_has_arrived(pair, first):
    forget(pair.here, "a")
    remember(pair.here, "b", "edited")
    remember(pair.here, "d", "new")
    pair.laptop.sync().expect(0)
    pair.carrier.carry_all(only=first)
    before = texts(pair.there)
    assert pair.desktop.sync().expect(5).code == "still-arriving"
    assert texts(pair.there) == before
    assert pair.settle() == {"b": "edited", "c": "c at first", "d": "new"}


@pytest.mark.parametrize("text", ["", "a at", "edited by hand"])
def test_a_file_that_no_log_vouches_for_is_no_edit_and_is_not_overwritten(pair, text):
    write(file := pair.desktop.hub / FOLDER / "a.md", text)
    assert "a.md" in pair.desktop.sync().expect(5).json["error"]["message"]
    assert (file.read_text(), texts(pair.there)["a.md"]) == (text, "a at first")


def test_a_file_that_is_missing_is_no_deletion(pair):
    (pair.desktop.hub / FOLDER / "a.md").unlink()
    pair.desktop.sync().expect(0)
    assert texts(pair.desktop.hub / FOLDER)["a.md"] == texts(pair.there)["a.md"] == "a at first"


def test_an_old_or_half_written_log_takes_nothing_back(pair):
    [log] = (pair.desktop.hub / "memadmin" / FOLDER).iterdir()
    old = log.read_text()
    remember(pair.here, "d", "new")
    pair.laptop.sync().expect(0)
    pair.settle()
    for text in (old, old[:40]):
        log.write_text(text)
        pair.desktop.sync().expect(0)
        assert texts(pair.there)["d.md"] == "new"


def test_indexes_that_both_changed_are_merged(pair):
    remember(pair.here, "d", "from the laptop")
    forget(pair.here, "a")
    remember(pair.there, "e", "from the desktop")
    pair.sync_each()
    assert list(pair.settle()) == ["b", "c", "d", "e"]
    for memory in (pair.here, pair.there):
        lines = sorted(texts(memory)["MEMORY.md"].splitlines())
        assert lines == [f"- [{name}]({name}.md)" for name in "bcde"]


def test_observations_that_both_added_are_merged(pair):
    def observe(machine, *observations):
        entity = {"type": "entity", "name": "N", "entityType": "p", "observations": observations}
        write(machine.home / "graph.jsonl", json.dumps(entity))
        write(machine.home / ".cursor/mcp.json", '{"MEMORY_FILE_PATH": "~/graph.jsonl"}')

    observe(pair.laptop, "bees", "tea")
    observe(pair.desktop, "bees", "tea")
    pair.settle()
    observe(pair.laptop, "bees", "tea", "ferry")
    observe(pair.desktop, "tea", "chess")
    pair.sync_each()
    pair.settle()
    for machine in pair.machines:
        entity = json.loads((machine.home / "graph.jsonl").read_text())
        assert sorted(entity["observations"]) == ["chess", "ferry", "tea"]


def edit_on_both(pair):
    remember(pair.here, "a", "laptop's")
    remember(pair.there, "a", "desktop's")
    pair.sync_each()
    pair.carrier.carry_all()


@pytest.mark.parametrize(
    ("choice", "kept"),
    [("both", ["desktop's", "laptop's"]), ("source", ["laptop's"]), ("target", ["desktop's"])],
)
def test_a_conflict_copy_is_a_conflict_that_holds_up_only_its_memory(pair, choice, kept):
    edit_on_both(pair)
    remember(pair.here, "b", "edited")
    for result in pair.sync_each():
        assert result.expect(4).code == "conflicts"
    pair.carrier.carry_all()
    pair.desktop.sync().expect(4)
    assert (texts(pair.here)["a.md"], texts(pair.there)["a.md"]) == ("laptop's", "desktop's")
    assert texts(pair.there)["b.md"] == "edited"
    for text in ("laptop's", "desktop's"):
        pair.laptop("search", text, f"hub:{pair.laptop.hub}").expect(0)

    pair.laptop.sync("--on-conflict", choice).expect(0)

    assert sorted(text for name, text in pair.settle().items() if name[0] == "a") == kept


@pytest.mark.parametrize("name", ["a 2.md", "a-DESKTOP-1.md", "a.md.conflict1", None])
def test_whatever_the_carrier_does_with_the_losing_version(pair, name):
    edit_on_both(pair)
    for machine in pair.machines:
        [copy] = (machine.hub / FOLDER).glob("a*conflict*")
        copy.rename(copy.with_name(name)) if name else copy.unlink()
    pair.carrier.carry_all()
    assert {"laptop's", "desktop's"} < set(pair.settle("--on-conflict", "both").values())


def test_a_conflict_copy_that_no_log_knows_is_a_conflict_too(pair):
    write(copy := pair.laptop.hub / FOLDER / "a (conflicted copy 2026-01-01).md", "another")
    assert pair.laptop.sync("--on-conflict", "both").expect(4).code == "conflicts"  # it may be half
    make_old(copy)
    pair.laptop.sync().expect(4)
    assert {"a at first", "another"} < set(pair.settle("--on-conflict", "both").values())


def test_an_erasure_reaches_conflict_copies_and_the_names_in_other_machines_logs(pair):
    remember(pair.there, "noor", "Keeps bees")
    edit_on_both(pair)
    for term in ("desktop's", "laptop's", "noor"):
        erase = "erase", f"hub:{pair.laptop.hub}", "--match", term
        pair.laptop(*erase, "--execute", "--confirm-count", 1).expect(0)
        assert term not in str(texts(pair.laptop.hub))


def test_an_erasure_removes_the_drafts_of_a_killed_sync(pair):
    draft = pair.laptop.hub / FOLDER / ".memadmin-0123456789abcdef.tmp"
    draft.write_text("a at first")
    erase = "erase", f"hub:{pair.laptop.hub}", "--match", "a at first"
    pair.laptop(*erase, "--execute", "--confirm-count", 1).expect(0)
    assert not draft.exists()


def test_a_machine_restored_from_an_older_backup_brings_nothing_back(pair, new_machine, tmp_path):
    rules = pair.laptop.home / ".claude/rules"
    for name in "xyz":
        write(rules / f"{name}.md", name)
    pair.laptop.sync().expect(0)
    pair.laptop("backup", "machine:", tmp_path / "old.jsonl").expect(0)
    forget(pair.here, "a")
    remember(pair.here, "b", "b later")
    (rules / "x.md").unlink()
    pair.laptop.sync().expect(0)

    new = new_machine("new")
    new.hub, restored = pair.laptop.hub, new.clone("studio")
    new("restore", tmp_path / "old.jsonl", "machine:", "--execute").expect(0)
    remember(restored, "d", "d is new")
    assert new.sync("--max-delete", "0").expect(3).json["totals"]["failed"] == 2
    new.sync().expect(0)
    pair.laptop.sync().expect(0)

    assert texts(restored) == texts(pair.here)
    assert without_index(texts(restored)) == {"b": "b later", "c": "c at first", "d": "d is new"}
    assert "a.md" not in texts(restored)["MEMORY.md"]
    assert list(texts(rules)) == list(texts(new.home / ".claude/rules")) == ["y.md", "z.md"]


def test_a_project_that_is_removed_with_its_memory_waits_in_the_hub(pair):
    write(pair.laptop.home / ".claude/CLAUDE.md", "Be brief.")
    pair.laptop.list_projects("studio")
    shutil.rmtree(pair.laptop.home / "studio")
    shutil.rmtree(pair.here.parent)
    assert pair.laptop.sync().expect(0).json["totals"]["skipped"] == 1
    assert without_index(texts(pair.laptop.hub / FOLDER)).keys() == {"a", "b", "c"}


def test_an_index_is_saved_before_it_loses_a_line_but_not_before_it_gains_one(pair):
    index, saved = pair.here / "MEMORY.md", pair.desktop.home / ".local/state/memadmin"
    before = index.read_text()
    write(index, before + "Call Amal on Mondays.\n")
    pair.settle()
    assert not list(saved.glob("safety-copies/*.jsonl"))
    write(index, before)
    pair.settle()
    [copy] = saved.glob("safety-copies/*.jsonl")
    assert "Call Amal on Mondays." in copy.read_text()


def sync_in_words(machine, *options):
    both_ways = ("--two-way", "--delete", "--execute", *options)
    done = machine("sync", "machine:", f"hub:{machine.hub}", *both_ways)
    return " ".join((done.out + done.err).split())


def test_a_refused_store_is_not_shown_as_changed_and_the_hint_picks_it_alone(pair):
    write(pair.laptop.home / ".claude/CLAUDE.md", "Be brief.")
    shutil.rmtree(pair.here)
    said = sync_in_words(pair.laptop)
    assert f"{STUDIO} exit 3: lost-store" in said
    assert f"also add --profile {STUDIO}." in said


def test_a_row_says_where_the_other_version_is(pair):
    remember(pair.here, "a", "here")
    pair.laptop.sync().expect(0)
    pair.carrier.carry_all()
    remember(pair.there, "a", "there")
    said = sync_in_words(pair.desktop, "--on-conflict", "both")
    assert "settled: a.md; other version kept as: a.conflict-" in said


def test_linked_instructions_fail_the_sync_until_they_are_excluded(pair):
    write(pair.laptop.home / "dotfiles/CLAUDE.md", "Be brief.")
    (pair.laptop.home / ".claude/CLAUDE.md").symlink_to(pair.laptop.home / "dotfiles/CLAUDE.md")
    remember(pair.here, "a", "edited")
    for _ in range(2):
        pair.laptop.sync().expect(4)
    write(pair.laptop.home / ".claude/rules/style.md", "Use tabs.")
    plan = pair.laptop("sync", "machine:", f"hub:{pair.laptop.hub}", "--two-way").expect(0)
    assert "symbolic links, not synced: CLAUDE.md" in " ".join(plan.out.split())
    assert "add --exclude /CLAUDE.md." in sync_in_words(pair.laptop)
    assert "edited" in "".join(each.read_text() for each in pair.laptop.hub.rglob("a.md"))
    pair.laptop.sync("--exclude", "/CLAUDE.md").expect(0)


def test_an_edit_outweighs_a_deletion(pair):
    forget(pair.here, "a")
    remember(pair.there, "a", "edited")
    pair.sync_each()
    assert pair.settle()["a"] == "edited"
    assert "(a.md)" in texts(pair.here)["MEMORY.md"]


def test_instructions_that_differ_are_both_kept(pair):
    for machine in pair.machines:
        write(machine.home / ".claude/CLAUDE.md", machine.home.name)
    pair.sync_each()
    pair.settle("--on-conflict", "both")
    for machine in pair.machines:
        files = (machine.home / ".claude").glob("CLAUDE*")
        assert sorted(each.read_text() for each in files) == ["ada", "lovelace"]


def test_a_hub_that_is_gone_is_refused_and_can_be_filled_again(pair):
    shutil.rmtree(pair.laptop.hub)
    assert pair.laptop.sync().expect(3).code == "lost-store"
    remember(pair.here, "a", "edited")
    pair.laptop.sync("--recreate").expect(0)
    assert texts(pair.laptop.hub / FOLDER) == texts(pair.here)
    assert pair.settle()["a"] == "edited"


def test_giving_up_on_a_file_does_not_delete_it_on_the_machine_that_has_it(pair):
    remember(pair.here, "d", "new")
    pair.laptop.sync().expect(0)
    pair.carrier.carry_all(only=lambda name: not name.endswith("d.md"))
    pair.desktop.sync("--recreate").expect(0)
    assert pair.settle()["d"] == "new"


def test_a_run_that_is_killed_before_its_log_is_finished_by_the_next(pair, monkeypatch):
    remember(pair.here, "a", "edited")
    with monkeypatch.context() as patch:
        patch.setattr(
            hub_folder.HubFolder, "_written", lambda self, intended: 1 / 0 if intended else {}
        )
        pair.laptop.sync().expect(1)
    assert texts(pair.laptop.hub / FOLDER)["a.md"] == "edited"
    assert pair.settle()["a"] == "edited"


def test_an_unchanged_sync_looks_at_each_store_of_the_hub_once(pair, monkeypatch):
    look, looks = hub_folder.HubFolder.look, []
    monkeypatch.setattr(hub_folder.HubFolder, "look", lambda self: looks.append(look(self)))
    pair.laptop.sync().expect(0)
    assert len(looks) == 1


def test_what_the_carrier_brings_during_a_sync_is_noticed(pair, monkeypatch):
    remember(pair.here, "a", "edited")
    pair.laptop.sync().expect(0)
    pair.carrier.carry_all()
    remember(pair.here, "b", "edited")
    pair.laptop.sync().expect(0)
    catch_up = HubStore.catch_up

    def catch_up_and_carry(*arguments, **options):
        conflicts = catch_up(*arguments, **options)
        pair.carrier.carry_all()
        return conflicts

    with monkeypatch.context() as patch:
        patch.setattr(HubStore, "catch_up", catch_up_and_carry)
        assert pair.desktop.sync().expect(4).code == "source-changed"
    assert pair.settle() == {"a": "edited", "b": "edited", "c": "c at first"}


def test_a_file_that_is_damaged_straight_after_its_write_fails_the_sync(pair, monkeypatch):
    remember(pair.here, "a", "edited")
    change = hub_folder.HubFolder.change

    def change_and_damage(self, intended, **options):
        change(self, intended, **options)
        if intended:
            write(self.path / "a.md", "damaged")

    monkeypatch.setattr(hub_folder.HubFolder, "change", change_and_damage)
    assert pair.laptop.sync().expect(5).code == "still-arriving"


def test_a_private_memory_needs_a_decision_before_it_leaves(pair):
    remember(pair.here, "d", "[PRIVATE] salary")
    assert pair.laptop.sync().expect(3).code == "private-records"
    copy = pair.laptop("copy", "machine:", "hub:new", "--execute", "--json")
    assert copy.expect(3).code == "private-records"
    pair.laptop.sync("--private", "skip").expect(0)
    assert "d.md" not in texts(pair.laptop.hub / FOLDER)


def test_a_secret_stays_on_its_machine(pair):
    remember(pair.here, "d", f"The key is ghp_{'a1' * 18}")
    assert pair.laptop.sync().expect(4).code == "secrets-withheld"
    assert "ghp_" not in str(texts(pair.laptop.hub))


def test_a_folder_that_is_no_hub_or_a_later_one_is_refused(pair):
    write(pair.laptop.hub / "memadmin/hub.json", '{"version": 2}')
    assert pair.laptop.sync().expect(1).code == "hub-too-new"
    write(Path("documents/taxes.txt"), "1")
    assert pair.laptop("sync", "machine:", "hub:documents", "--json").code == "not-a-store"
    assert pair.laptop("sync", "machine:", "hub:no/parent", "--json").code == "not-a-store"
    assert pair.laptop("search", "a", "hub:missing").status == 2


def test_two_runs_at_once_take_turns(pair, memadmin):
    remember(pair.here, "d", "new")
    pair.laptop.use()
    command = "store", "sync", "machine:", f"hub:{pair.laptop.hub}", "--two-way", "--execute"
    runs = [memadmin.start(*command, "--json") for _ in range(2)]
    assert sorted(finish(each).expect(0).json["totals"]["created"] for each in runs) == [0, 1]


@pytest.mark.skipif(not shutil.which("rclone"), reason="rclone is not installed")
def test_rclone_bisync_as_the_carrier(pair, tmp_path):
    def bisync(*options):
        command = ["rclone", "bisync", pair.laptop.hub, pair.desktop.hub, "--force", *options]
        subprocess.run(
            [*command, "--workdir", tmp_path / "bisync"], check=True, capture_output=True
        )

    bisync("--resync")
    forget(pair.here, "b")
    for memory, name in ((pair.here, "d"), (pair.there, "e")):
        remember(memory, name, "new")
        remember(memory, "a", f"edited with {name}")
    for _ in range(4):
        results = pair.sync_each("--on-conflict", "both")
        bisync()
    assert [each.status for each in results] == [0, 0]
    assert (
        texts(pair.here).keys()
        == texts(pair.there).keys()
        == texts(pair.laptop.hub / FOLDER).keys()
    )
    kept = sorted(without_index(texts(pair.there)).values())
    assert kept == ["c at first", "edited with d", "edited with e", "new", "new"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HUB_SCHEDULES", "2"))))
def test_random_schedules_lose_nothing_and_revive_nothing(new_machine, seed):
    pair = Pair(new_machine, seed)
    random = pair.carrier.random
    written, discarded = set(without_index(texts(pair.here)).values()), set()
    for step in range(30):
        machine, memory = random.choice([(pair.laptop, pair.here), (pair.desktop, pair.there)])
        notes = without_index(texts(memory))
        name = random.choice([*sorted(notes.keys() - {"c"}), "d", "e"])
        action = random.choice(["write", "write", "delete", "sync", "sync", "carry", "carry"])
        if action in ("write", "delete") and name in notes:
            discarded.add(notes[name])
        if action == "write":
            remember(memory, name, text := f"written in step {step}.")
            written.add(text)
        elif action == "delete" and name in notes:
            forget(memory, name)
        elif action == "sync":
            result = machine.sync("--on-conflict", "both", "--max-delete", "99")
            assert result.status == 0 or result.code in ("still-arriving", "conflicts"), result.out
        elif action == "carry":
            pair.carrier.carry_some()
        assert set(without_index(texts(memory)).values()) <= written  # so none is half of one
    kept = list(pair.settle("--on-conflict", "both", "--max-delete", "99").values())
    assert written - discarded <= set(kept) <= written
    # A later text can outlast its deletion, if the other machine has just kept it in a conflict.
    assert not {"a at first", "b at first"} & discarded & set(kept)


def test_a_private_notes_line_reaches_neither_the_hub_nor_another_machine(pair):
    remember(pair.here, "health", "[PRIVATE] diabetes")
    remember(pair.there, "d", "later")
    for _ in range(3):
        pair.carrier.carry_all()
        for result in pair.sync_each("--private", "skip"):
            result.expect(0)
    for folder in (pair.laptop.hub / FOLDER, pair.there):
        assert "health" not in str(texts(folder))
    assert all(name in texts(pair.here)["MEMORY.md"] for name in ("(health.md)", "(d.md)"))

    write(pair.here / "health.md", "well")
    pair.settle()
    assert "- [health](health.md)\n" in texts(pair.there)["MEMORY.md"]
