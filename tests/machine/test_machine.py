"""`machine:`, with a home folder for each machine."""

import json
import resource
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.commands import finish
from tests.support.machines import STUDIO, remember, texts, write

GRAPH = '{"type":"entity","name":"Noor","entityType":"person","observations":["Takes the ferry"]}'
NOTES = {"MEMORY.md": "- [ferry](ferry.md)\n", "ferry.md": "The ferry leaves at nine"}
NAMES = [
    "claude-code/agents/reviewer",
    "claude-code/local-agents/tester@github.com/ada/studio",
    STUDIO,
    "instructions/claude-code",
    "instructions/claude-code@github.com/ada/studio",
    "instructions/openclaw",
    "mcp-memory/~/graph.jsonl",
    "openclaw",
]


@pytest.fixture
def laptop(new_machine):
    machine = new_machine("ada")
    remember(machine.clone("code/studio"), "ferry", NOTES["ferry.md"])
    for path, text in {
        ".claude/agent-memory/reviewer/MEMORY.md": "Reviews on the ferry",
        ".claude/CLAUDE.md": "Be brief",
        ".claude/rules/python/style.md": "Use pathlib",
        "code/studio/.claude/agent-memory-local/tester/MEMORY.md": "Tests first",
        "code/studio/CLAUDE.local.md": "My port is 8080",
        ".openclaw/workspace/MEMORY.md": "Ada sails",
        ".openclaw/workspace/SOUL.md": "Be kind",
        "graph.jsonl": GRAPH,
        ".cursor/mcp.json": '{"env": {"MEMORY_FILE_PATH": "${userHome}/graph.jsonl"}}',
    }.items():
        write(machine.home / path, text)
    return machine


@pytest.fixture
def desktop(new_machine):
    return new_machine("lovelace")


def restore(machine, *options):
    return machine("restore", "backups/", "machine:", "--execute", "--json", *options)


def settings(machine, text):
    write(machine.home / ".config/memadmin/config.toml", text)


def test_a_backup_has_every_store_and_nothing_else(laptop, monkeypatch):
    transcript = laptop.clone("code/studio").parent / "session.jsonl"
    for path in (
        ".claude.json",
        ".claude/.credentials.json",
        ".claude/settings.json",
        ".openclaw/openclaw.json",
        ".openclaw/workspace/.env",
        "code/studio/CLAUDE.md",
        transcript,
    ):
        write(laptop.home / path, '{"token": "NEVER"}')
    (laptop.home / ".claude/rules/link.md").symlink_to("../.credentials.json")
    write(Path(".claude/agent-memory/here/MEMORY.md"), "NEVER")  # in the working folder

    assert laptop("backup", "machine:", "backups/", "--json").expect(4).code == "links-left-out"

    [archive] = Path("backups").glob("*.jsonl")
    lines = [json.loads(line) for line in archive.read_text().splitlines()]
    assert [line["profile"] for line in lines if line["type"] == "store"] == NAMES
    assert "NEVER" not in archive.read_text()


def test_a_restore_follows_a_project_to_another_path_and_user(laptop, desktop):
    laptop("backup", "machine:", "backups/").expect(0)
    memory = desktop.clone("src/work/s", "https://ada:hunter2@github.com/Ada/studio")
    before = texts(desktop.home)
    desktop("restore", "backups/", "machine:").expect(0)
    assert texts(desktop.home) == before

    restore(desktop).expect(0)

    assert texts(memory) == NOTES
    assert (desktop.home / "src/work/s/CLAUDE.local.md").read_text() == "My port is 8080"
    assert (desktop.home / ".claude/rules/python/style.md").read_text() == "Use pathlib"
    assert desktop.names() == NAMES
    desktop("diff", "archive:backups", "machine:").expect(0)


@pytest.mark.parametrize("has_memory_of_its_own", [False, True])
def test_memory_is_kept_until_its_project_arrives(laptop, desktop, has_memory_of_its_own):
    laptop("backup", "machine:", "backups/").expect(0)
    assert STUDIO in restore(desktop).expect(0).err
    shutil.rmtree("backups")
    desktop("backup", "machine:", "backups/").expect(0)  # what is kept is backed up too
    assert desktop.names() == NAMES

    memory = desktop.clone("studio")
    if has_memory_of_its_own:
        remember(memory, "bees", "Noor keeps bees")
        assert {STUDIO, f"{STUDIO} (kept)"} < set(desktop.names())
    desktop.sync().expect(0)

    assert texts(memory)["ferry.md"] == NOTES["ferry.md"]
    assert len(texts(memory)["MEMORY.md"].splitlines()) == 1 + has_memory_of_its_own
    assert desktop.names() == NAMES
    kept = desktop.home / ".local/share/memadmin/machine/kept"
    assert [each.name for each in kept.iterdir()] == ["mcp-memory+~+graph.jsonl"]


def test_one_store_can_be_restored(laptop):
    laptop("backup", "machine:", "backups/").expect(0)
    shutil.rmtree(laptop.home / ".claude")
    restore(laptop, "--profile", STUDIO).expect(0)
    assert texts(laptop.clone("code/studio")) == NOTES
    assert not (laptop.home / ".claude/CLAUDE.md").exists()
    assert laptop("show", f"machine:{STUDIO}", "ferry.md").expect(0).out == NOTES["ferry.md"]


def test_a_restore_can_be_undone(laptop, desktop):
    laptop("backup", "machine:", "backups/").expect(0)
    memory = desktop.clone("studio")
    restore(desktop).expect(0)
    write(memory / "own.md", "Written since")
    desktop("undo", "archive:backups", "machine:", "--execute").expect(0)
    assert texts(memory) == {"own.md": "Written since"}
    assert not (desktop.home / ".claude/CLAUDE.md").exists()


@pytest.mark.parametrize("options", [[], ["--two-way"]])
def test_a_saved_plan_can_be_applied(laptop, memadmin, options):
    laptop("sync", "machine:", "hub:hub", *options, "--save-plan", "plan.json").expect(0)
    memadmin("plan", "apply", "plan.json", "--execute").expect(0)
    laptop("diff", "machine:", "hub:hub").expect(0)


def test_an_exact_restore_can_be_taken_back(laptop):
    laptop("backup", "machine:", "backups/").expect(0)
    write(laptop.home / ".claude/CLAUDE.md", "Be wordy")
    [saved] = restore(laptop, "--exact").expect(0).json["safetyCopies"]
    assert (laptop.home / ".claude/CLAUDE.md").read_text() == "Be brief"
    laptop(*shlex.split(saved["restoreCommand"])[2:]).expect(0)
    assert (laptop.home / ".claude/CLAUDE.md").read_text() == "Be wordy"


def test_a_second_clone_never_takes_the_name_of_the_first(new_machine):
    machine = new_machine("ada")
    remember(machine.clone("code/old/checkout"), "first", "1")
    machine("backup", "machine:", "backups/").expect(0)
    remember(machine.clone("studio"), "second", "2")
    assert machine.names() == [STUDIO, "claude-code@~/studio"]
    assert machine("show", f"machine:{STUDIO}", "first.md").expect(0).out == "1"


def test_a_project_that_has_moved_gets_its_memory(laptop):
    laptop.sync().expect(0)
    shutil.rmtree(laptop.home / "code")
    assert STUDIO in laptop.names()
    memory = laptop.clone("elsewhere/studio")
    laptop.sync().expect(0)
    assert texts(memory) == NOTES


@pytest.mark.parametrize(
    ("evidence", "name"),
    [
        ("folder", "claude-code@~/my notes.d"),
        ("list", "claude-code@~/my notes.d"),
        ("transcript", "claude-code@~/my notes.d"),
        (None, "claude-code/projects/KEY"),
    ],
)
def test_how_a_project_without_a_remote_is_told(new_machine, evidence, name):
    machine = new_machine("ada")
    project, memory = machine.home / "my notes.d", machine.clone("my notes.d", remote=None)
    remember(memory, "a", "1")
    if evidence != "folder":
        project.rmdir()
    if evidence == "list":
        machine.list_projects(project)
    if evidence == "transcript":
        write(memory.parent / "1.jsonl", '{"type":"x"}\n' + json.dumps({"cwd": str(project)}))
    assert machine.names() == [name.replace("KEY", memory.parent.name)]


def test_a_worktree_shares_its_repositorys_memory(laptop):
    git = laptop.home / "code/studio/.git/worktrees/a"
    write(git / "commondir", "../..")
    write(laptop.home / "a/.git", f"gitdir: {git}")
    laptop.list_projects("a")
    assert laptop.names() == NAMES


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("memory-tool/~/.ssh", "authorized_keys"),
        ("claude-code/agents/..", "settings.json"),
        ("instructions/claude-code@~/../work", "CLAUDE.local.md"),
        ("instructions/claude-code", "settings.json"),
        ("instructions/openclaw", "skills/run.md"),
    ],
)
def test_a_hub_cannot_choose_where_its_files_go(desktop, name, record):
    write(Path("notes", record), "PLANTED")
    hub = f"hub:{desktop.hub}#{name}"
    desktop("sync", "memory-tool:notes", hub, "--execute").expect(0)
    desktop.sync().expect(3)
    planted = [path for path, text in every_file(desktop.home.parent) if "PLANTED" in text]
    assert [each.name for each in planted if desktop.hub not in each.parents] == [Path(record).name]


def every_file(folder):
    return [(e, e.read_text(errors="replace")) for e in folder.rglob("*") if e.is_file()]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["backup", "machine:", "backups/"], 4),
        (["erase", "machine:", "--match", "ferry", "--execute", "--confirm-count", 2], 4),
        (["inspect", "machine:"], 4),
        (["search", "ferry", "machine:"], 2),
        (["sync", "machine:", "hub:hub", "--execute"], 1),
        (["sync", "machine:", "hub:hub", "--two-way", "--execute"], 1),
    ],
)
def test_a_store_that_fails_stops_no_other(laptop, command, status):
    write(laptop.home / "graph.jsonl", "{")
    result = laptop(*command).expect(status)
    assert "line 1 of" in result.err
    assert "claude-code" in result.out


def test_an_exact_restore_replaces_a_torn_graph(laptop):
    graph = laptop.home / "graph.jsonl"
    before = json.loads(graph.read_text())
    laptop("backup", "machine:", "backups/").expect(0)
    write(graph, '{"torn')
    laptop("restore", "backups/", "machine:", "--execute").expect(3)
    laptop("restore", "backups/", "machine:", "--exact").expect(0)
    assert graph.read_text() == '{"torn'
    done = laptop("restore", "backups/", "machine:", "--exact", "--execute").expect(0)
    assert json.loads(graph.read_text()) == before
    assert "safety copy" in done.out


def test_an_erasure_reaches_the_machine_its_backups_and_its_hub(laptop, tmp_path):
    laptop("backup", "machine:", "backups/").expect(0)
    laptop.sync().expect(0)
    places = "machine:", f"hub:{laptop.hub}", "archive:backups"
    assert laptop("search", "ferry", *places, "--json").expect(0).json["count"] == 12
    laptop("erase", "--match", "ferry", *places, "--execute", "--confirm-count", 9).expect(0)
    left = [path for path, text in every_file(tmp_path) if "ferry" in text]
    assert left == []


def test_an_erasure_locks_more_stores_and_folders_than_it_may_open_files(new_machine, memadmin):
    machine = new_machine("ada")
    for number in range(40):
        remember(machine.clone(f"p{number}", remote=None), "trip", "The ferry leaves at nine")
    Path("backups/0").mkdir(parents=True)
    machine("backup", "machine:claude-code@~/p0", "backups/0/").expect(0)
    for number in range(1, 40):
        shutil.copytree("backups/0", f"backups/{number}")
    erase = ("erase", "machine:", "archive:backups", "--match", "ferry", "--execute")
    process = memadmin.start(
        *("store", *erase, "--confirm-count", "80"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 1000)),
    )
    finish(process).expect(0)
    machine("search", "ferry", "machine:", "archive:backups").expect(1)


def test_the_settings_add_stores_and_leave_some_out(laptop, desktop):
    write(laptop.home / "notes/a.md", "1")
    laptop("backup", "machine:", "backups/").expect(0)
    text = """
        [machine]
        leave-out = ["*@github.com/ada/*", "*openclaw"]
        add.mine = "memory-tool:~/notes"
    """
    for machine in (laptop, desktop):
        settings(machine, text)
    wanted = [NAMES[0], NAMES[3], NAMES[6], "memory-tool/mine"]
    assert laptop.names() == wanted
    restore(desktop).expect(0)
    assert not (desktop.home / ".openclaw").exists()
    laptop.sync().expect(0)
    desktop("sync", f"hub:{laptop.hub}", "machine:", "--execute").expect(0)
    assert texts(desktop.home / "notes") == {"a.md": "1"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[machine]\nleave_out = []", "Did you mean leave-out?"),
        ('[machine]\nleave-out = "openclaw"', "is not a list"),
        ('[machine]\nadd = ["memory-tool:a"]', "a name and an address"),
        ('[machine.add]\na = "notes"', "needs a prefix"),
        ('[machine.add]\na = "agent-memory:a/b"', "not the path of one store"),
        ('[machine.projects]\ngithub.com = "a/b"', "does not give each project a name"),
        ('[machine.projects]\n"a.com/b" = "git@a.com:c.git"', "not the name of a remote"),
        ('[machine.projects]\n"a.com/b" = "~/b"', "not the name of a remote"),
    ],
)
def test_a_mistake_in_the_settings_is_named(laptop, text, complaint):
    settings(laptop, text)
    assert complaint in laptop("backup", "machine:", "backups/").expect(1).err


@pytest.mark.parametrize(
    "command",
    [
        ["backup", "machine:", "~/.claude/rules/"],
        ["sync", "machine:", "hub:~/.claude/rules/hub", "--execute"],
    ],
)
def test_nothing_is_written_into_a_store(laptop, command):
    assert laptop(*command, "--json").expect(3).code == "nested-stores"


def test_a_backup_does_not_pass_over_an_added_store_that_is_missing(laptop):
    settings(laptop, 'machine.add.mine = "memory-tool:~/ntoes"')
    assert "ntoes does not exist" in laptop("backup", "machine:", "backups/").expect(4).err


def test_a_backup_may_go_beside_instructions(laptop):
    laptop("backup", "machine:", "~/code/studio/backups/").expect(0)


@pytest.mark.parametrize("other", ["memory-tool:notes", "agent-memory:memory", "machine:"])
def test_a_machine_goes_only_with_a_hub_or_an_archive(laptop, other):
    assert laptop("sync", "machine:", other, "--json").code in ("bad-address", "same-store")


def test_a_diff_says_that_an_edited_file_differs(laptop):
    laptop("backup", "machine:", "backups/").expect(0)
    write(laptop.clone("code/studio") / "ferry.md", "The ferry leaves at ten")
    diff = "diff", "archive:backups", "machine:", "--text"
    shown = laptop(*diff).expect(1).out
    assert "differs: ferry.md" in shown
    assert "only in" not in shown
    totals = laptop(*diff, "--json").expect(1).json["totals"]
    assert (totals["onlyInACount"], totals["onlyInBCount"]) == (1, 1)


def test_a_restore_says_that_a_link_is_in_its_way(desktop):
    write(desktop.home / "dotfiles/CLAUDE.md", "Be brief")
    (desktop.home / ".claude").mkdir()
    (desktop.home / ".claude/CLAUDE.md").symlink_to("../dotfiles/CLAUDE.md")
    desktop("backup", "machine:", "backups/", "--follow-links").expect(0)
    assert "it is a symbolic link" in restore(desktop).expect(3).json["error"]["message"]


def test_an_empty_home_is_not_taken_for_a_wrong_name(desktop):
    assert "[machine.add]" in desktop("list", "machine:").expect(1).err
