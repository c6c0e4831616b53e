"""Projects that are moved, cloned again, deleted or given another remote."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.machines import STUDIO, forget, remember, texts, write

ACME = "git@github.com:acme/billing.git"


@pytest.fixture
def laptop(new_machine):
    machine = new_machine("ada")
    for name in "abc":
        remember(machine.clone("code/studio"), name, f"{name} at first")
    machine.sync().expect(0)
    return machine


@pytest.fixture
def desktop(laptop, new_machine):
    machine = new_machine("lovelace")
    machine.hub = laptop.hub
    machine.clone("src/studio")
    machine.sync().expect(0)
    return machine


def notes(memory):
    return sorted(name.removesuffix(".md") for name in texts(memory) if name != "MEMORY.md")


def settings(machine, text):
    write(machine.home / ".config/memadmin/config.toml", text)


def in_hub(machine):
    folders = sorted(each.name for each in machine.hub.iterdir() if each.is_dir())
    return [each.replace("+", "/") for each in folders if each != "memadmin"]


def work_in(machine, path, remote=ACME):
    remember(machine.clone(path, remote), "plans", "Confidential")
    for file in "CLAUDE.local.md", ".claude/agent-memory-local/tester/MEMORY.md":
        write(machine.home / path / file, "Confidential")


def move(machine):
    (machine.home / "work/billing").rename(machine.home / "invoices")
    work_in(machine, "invoices")


def move_and_leave_a_link(machine):
    move(machine)
    (machine.home / "work/billing").symlink_to(machine.home / "invoices")


def delete(machine):
    shutil.rmtree(machine.home / "work/billing")


def change_the_remote(machine):
    machine.clone("work/billing", "git@github.com:ada/billing.git")


def clone_again(machine):
    work_in(machine, "work/hotfix")


def delete_a_second_clone(machine):
    clone_again(machine)
    machine.sync().expect(0)
    shutil.rmtree(machine.home / "work/hotfix")


def add_a_worktree(machine):
    git = machine.home / "work/billing/.git/worktrees/fix"
    write(git / "commondir", "../..\n")
    write(machine.home / "work/fix/.git", f"gitdir: {git}\n")
    write(machine.home / "work/fix/CLAUDE.local.md", "Confidential")
    machine.list_projects("work/fix")


def delete_a_folder_in_it(machine):
    work_in(machine, "work/billing/api", remote=None)
    machine.list_projects("work/billing/api")
    shutil.rmtree(machine.home / "work/billing/api")


@pytest.mark.parametrize("pattern", ["*@github.com/acme/*", "*@~/work/*"])
@pytest.mark.parametrize(
    "change",
    [
        move,
        move_and_leave_a_link,
        delete,
        change_the_remote,
        clone_again,
        delete_a_second_clone,
        add_a_worktree,
        delete_a_folder_in_it,
    ],
)
def test_a_project_that_is_left_out_stays_out(laptop, pattern, change):
    settings(laptop, f'machine.leave-out = ["{pattern}"]')
    work_in(laptop, "work/billing")
    laptop.sync().expect(0)
    change(laptop)
    for _ in range(2):
        laptop.sync().expect(0)
        assert in_hub(laptop) == laptop.names() == [STUDIO]


def test_nothing_arrives_in_a_clone_whose_path_is_left_out(laptop, new_machine):
    desktop = new_machine("lovelace")
    desktop.hub = laptop.hub
    settings(desktop, 'machine.leave-out = ["*@~/work/*"]')
    write(desktop.home / ".claude/CLAUDE.md", "Be brief")
    memory = desktop.clone("work/studio")
    desktop.sync().expect(0)
    assert texts(memory) == {}


def test_a_folder_is_forgotten_once_it_and_its_memory_are_gone(laptop):
    settings(laptop, 'machine.leave-out = ["*@github.com/acme/*"]')
    work_in(laptop, "work/billing")
    laptop.sync().expect(0)
    shutil.rmtree(laptop.clone("work/billing", ACME).parent)
    delete(laptop)
    laptop.sync().expect(0)
    remember(laptop.clone("work/billing", remote=None), "own", "My own")
    assert laptop.names() == [STUDIO, "claude-code@~/work/billing"]


def move_studio(machine, old="code/studio", new="code/s2"):
    """Return the memory folders of the old path and the new."""
    before = machine.clone(old)
    (machine.home / old).rename(machine.home / new)
    return before, machine.clone(new)


@pytest.mark.parametrize("leaves_a_link", [False, True])
@pytest.mark.parametrize("was_used_since", [False, True])
def test_a_moved_project_has_one_store(laptop, desktop, was_used_since, leaves_a_link):
    there = desktop.clone("src/studio")
    forget(there, "b")
    desktop.sync().expect(0)
    old, new = move_studio(laptop)
    forget(old, "a")
    remember(old, "late", "Not synced before the move")
    write(old / ".git/HEAD", "The owner's own history")
    if was_used_since:
        remember(new, "since", "Written at the new path")
    if leaves_a_link:
        (laptop.home / "code/studio").symlink_to("s2")
    before = texts(laptop.home / ".claude")
    plan = laptop("sync", "machine:", f"hub:{laptop.hub}", "--two-way", "--json").expect(0)
    assert [each["profile"] for each in plan.json["profiles"]] == [STUDIO]
    assert texts(laptop.home / ".claude") == before

    for machine in laptop, desktop, laptop:
        machine.sync().expect(0)

    assert in_hub(laptop) == laptop.names() == [STUDIO]
    assert notes(there) == ["c", "late", *["since"] * was_used_since]
    assert notes(new) == [".git/HEAD", *notes(there)]
    assert not old.exists()


def test_a_memory_folder_that_was_moved_by_hand_goes_on_where_it_was(laptop, desktop):
    old, new = move_studio(laptop)
    old.parent.rename(new.parent)
    forget(new, "a")
    remember(new, "b", "b edited")
    for machine in laptop, desktop:
        machine.sync().expect(0)
    assert notes(new) == ["b", "c"]
    assert texts(desktop.clone("src/studio"))["b.md"] == "b edited"


def test_a_new_clone_with_notes_of_its_own_has_not_deleted_the_others(laptop):
    old, new = move_studio(laptop)
    shutil.rmtree(old)
    remember(new, "since", "Written at the new path")
    laptop.sync().expect(0)
    assert notes(new) == ["a", "b", "c", "since"]


def test_erasures_and_safety_copies_follow_a_move(laptop, desktop):
    there = desktop.clone("src/studio")
    for text in ("Zoltan sails", "- Quince jam\n- Bees\n"):
        remember(there, "a", text)
        for machine in desktop, laptop:
            machine.sync().expect(0)
    laptop("erase", "machine:", "--match", "Quince", "--execute", "--confirm-count", 1).expect(0)
    move_studio(laptop)
    laptop.sync().expect(0)
    laptop("erase", "machine:", "--match", "Zoltan", "--execute", "--confirm-count", 1).expect(0)
    for path in filter(Path.is_file, laptop.home.glob(".local/**/*")):
        assert not re.search(b"Zoltan|Quince", path.read_bytes())


def test_a_backup_from_just_after_a_move_waits_whole_for_its_project(laptop, new_machine):
    _, memory = move_studio(laptop)
    remember(memory, "since", "Written at the new path")
    laptop("backup", "machine:", "moved.jsonl").expect(0)
    new = new_machine("new")
    for _ in range(2):
        new("restore", "moved.jsonl", "machine:", "--execute").expect(0)
    restored = new.clone("studio")
    new.sync().expect(0)
    assert notes(restored) == ["a", "b", "c", "since"]


def test_a_project_can_move_back(laptop):
    _, new = move_studio(laptop)
    laptop.sync().expect(0)
    forget(new, "a")
    _, first = move_studio(laptop, "code/s2", "code/studio")
    laptop.sync().expect(0)
    assert notes(first) == ["b", "c"]


def test_a_one_way_sync_leaves_the_old_folder_alone_and_says_what_it_lacks(laptop):
    old, new = move_studio(laptop)
    remember(old, "late", "Not synced before the move")
    remember(new, "since", "Written at the new path")
    before = texts(laptop.home / ".claude")
    done = laptop("sync", "machine:", f"hub:{laptop.hub}", "--merge", "--execute").expect(4)
    assert (str(old) in done.err, texts(laptop.home / ".claude")) == (True, before)
    laptop.sync("--on-conflict", "both").expect(0)
    assert in_hub(laptop) == [STUDIO]
    assert notes(laptop.hub / STUDIO.replace("/", "+")) == ["a", "b", "c", "late", "since"]


def test_backups_have_the_folders_that_moves_left_behind(laptop, new_machine):
    for old, new in ("studio", "s2"), ("s2", "s3"):
        _, memory = move_studio(laptop, f"code/{old}", f"code/{new}")
        remember(memory, new, f"Written in {new}")
        laptop("backup", "machine:", f"{new}.jsonl").expect(0)
    assert laptop.names() == [STUDIO, f"{STUDIO} (kept)", f"{STUDIO} (kept) (kept)"]
    new = new_machine("new")
    restored = new.clone("studio")
    for machine in new, new, laptop:
        machine("restore", "s3.jsonl", "machine:", "--execute", "--merge").expect(0)
    assert notes(restored) == notes(memory) == ["a", "b", "c", "s2", "s3"]


def test_a_move_keeps_links_and_both_versions_of_a_note(laptop):
    old, new = move_studio(laptop)
    remember(new, "a", "a at the new path")
    (old / "link.md").symlink_to(laptop.home / "code/s2/.git/config")
    laptop.sync("--exclude", "link.md").expect(0)
    assert (new / "link.md").is_symlink()
    assert {"a at first", "a at the new path"} < set(texts(new).values())
    assert not old.exists()


ATELIER = "git@github.com:ada/atelier.git"


def refused(machine):
    """Return the two lines of settings that the hint offers."""
    error = machine.sync().expect(3).json["error"]
    assert error["code"] == "remote-changed"
    return [f"[machine.projects]\n{e}" for e in re.findall(r'"[^"]+" = "[^"]+"', error["hint"])]


def set_remote(machine, path, remote):
    shutil.rmtree(machine.home / path / ".git")
    return machine.clone(path, remote)


@pytest.mark.parametrize("remote", [ATELIER, None])
def test_a_project_with_another_remote_can_stay_the_same_project(laptop, desktop, remote):
    here, there = set_remote(laptop, "code/studio", remote), desktop.clone("src/studio")
    forget(here, "a")
    remember(there, "new", "From the desktop")
    desktop.sync().expect(0)
    laptop("backup", "machine:", "backups/").expect(0)
    assert refused(laptop) == refused(laptop)
    laptop("sync", f"hub:{laptop.hub}", "machine:", "--execute").expect(3)

    settings(laptop, refused(laptop)[0])
    laptop.sync().expect(0)
    set_remote(desktop, "src/studio", remote)
    settings(desktop, refused(desktop)[0])
    for machine in desktop, laptop:
        machine.sync().expect(0)

    assert notes(here) == notes(there) == ["b", "c", "new"]
    assert in_hub(laptop) == [STUDIO]


@pytest.mark.parametrize(
    ("remote", "name"), [(ATELIER, "github.com/ada/atelier"), (None, "~/code/studio")]
)
def test_a_project_with_another_remote_can_be_a_new_project(laptop, desktop, remote, name):
    here, there = set_remote(laptop, "code/studio", remote), desktop.clone("src/studio")
    remember(there, "new", "From the desktop")
    desktop.sync().expect(0)
    settings(laptop, refused(laptop)[1])
    for each in "abc":
        forget(here, each)
    remember(here, "own", "Of the new project")
    for machine in laptop, desktop:
        machine.sync().expect(0)
    assert (notes(here), notes(there)) == (["own"], ["a", "b", "c", "new"])
    assert in_hub(laptop) == sorted([STUDIO, f"claude-code@{name}"])

    shutil.rmtree(laptop.home / "code/studio")
    for machine in laptop, desktop:
        machine.sync().expect(0)
    assert (notes(here), notes(there)) == (["own"], ["a", "b", "c", "new"])


def test_a_move_does_not_hide_a_change_of_remote(laptop):
    set_remote(laptop, "code/studio", ATELIER)
    same_project, _ = refused(laptop)
    (laptop.home / "code/studio").rename(laptop.home / "code/atelier")
    assert refused(laptop)[0] == same_project
    settings(laptop, same_project)
    laptop.sync().expect(0)
    assert notes(laptop.clone("code/atelier", ATELIER)) == ["a", "b", "c"]
    assert in_hub(laptop) == [STUDIO]


def test_a_remote_that_is_changed_back_needs_no_setting(laptop):
    set_remote(laptop, "code/studio", ATELIER)
    refused(laptop)
    laptop.clone("code/studio")
    laptop.sync().expect(0)


def test_a_remote_that_the_hub_never_knew_needs_no_setting(laptop):
    remember(laptop.clone("bees", "git@github.com:ada/hive.git"), "a", "1")
    laptop("backup", "machine:", "backups/").expect(0)
    set_remote(laptop, "bees", ATELIER)
    laptop.sync().expect(0)
    assert in_hub(laptop) == ["claude-code@github.com/ada/atelier", STUDIO]


def test_a_project_that_is_left_out_needs_no_setting(laptop):
    write(laptop.home / ".claude/CLAUDE.md", "Be brief")
    settings(laptop, 'machine.leave-out = ["*@~/code/*"]')
    set_remote(laptop, "code/studio", ATELIER)
    laptop.sync().expect(0)
