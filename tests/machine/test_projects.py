"""Projects that are moved, cloned again, deleted or given another remote."""

import shutil

import pytest

from tests.support.machines import STUDIO, remember, texts, write

ACME = "git@github.com:acme/billing.git"


@pytest.fixture
def laptop(new_machine):
    machine = new_machine("ada")
    for name in "abc":
        remember(machine.clone("code/studio"), name, f"{name} at first")
    machine.sync().expect(0)
    return machine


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
