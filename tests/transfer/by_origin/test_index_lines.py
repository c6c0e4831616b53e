"""The index line of a note that is left out stays out too."""

from pathlib import Path

import pytest

from tests.support.stores import texts_of, tree

QUICK = ("--execute", "--settle", "0", "--rate-limit", "off", "--json")
SOURCE, INDEX = "claude-code:cc", Path("cc/MEMORY.md")
HEALTH, STYLE = "- [Health](health.md) — has diabetes\n", "- [Style](style.md) — tabs\n"
SKIP, INCLUDE = ("--private", "skip"), ("--private", "include")
# The note, the options that leave it out, the exit status then, and the options that let it through
REASONS = {
    "private": ("[PRIVATE] sick", SKIP, 0, INCLUDE),
    "excluded": ("sick", ("--exclude", "health.md"), 0, ()),
    "withheld": ("AKIA" + "QWERTYUIOPASDFGH", (), 4, ("--secrets", "warn")),
    "skipped": ("AKIA" + "QWERTYUIOPASDFGH", ("--secrets", "skip"), 0, ("--secrets", "warn")),
}
TARGETS = ["claude-code:out", "memory-tool:out", "mcp-memory:out.jsonl"]


@pytest.fixture
def run(memadmin):
    Path("cc").mkdir()
    Path("cc/health.md").write_text("[PRIVATE] sick")
    Path("cc/style.md").write_text("tabs")
    INDEX.write_text(HEALTH + STYLE)

    def run(command, target, *options, status=0, source=SOURCE):
        return memadmin("store", *command.split(), source, target, *QUICK, *options).expect(status)

    return run


def files():
    paths = [*Path("cc").rglob("*"), *Path("out").rglob("*"), *Path().glob("out.jsonl")]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}


@pytest.mark.parametrize("reason", REASONS)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("command", ["copy", "sync", "sync --two-way --delete"])
def test_the_line_waits_for_its_note(run, command, target, reason):
    note, leaving_out, status, letting_through = REASONS[reason]
    Path("cc/health.md").write_text(note)
    run(command, target, *leaving_out, status=status)
    assert "diabetes" not in str(texts_of(target))
    assert STYLE.strip() in str(texts_of(target))
    before = files()
    run(command, target, *leaving_out, status=status)
    assert files() == before

    run(command, target, *letting_through)
    assert str(texts_of(target)).count(HEALTH.strip()) == 1
    assert INDEX.read_text() == HEALTH + STYLE


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("target", TARGETS[:2])
def test_edits_of_the_index_travel_around_the_line(run, target, swapped):
    first, second = (target, SOURCE) if swapped else (SOURCE, target)
    theirs = Path("out/MEMORY.md")
    run("sync --two-way", second, *SKIP, source=first)
    for index, line in [(theirs, "one\n"), (INDEX, "two\n"), (theirs, "three\n")]:
        index.write_text(index.read_text() + line)
        run("sync --two-way --delete", second, *SKIP, source=first)
        assert INDEX.read_text() == HEALTH + theirs.read_text()
        assert line in INDEX.read_text()


def test_the_line_outlives_a_conflict_that_the_other_store_wins(run):
    run("sync --two-way", TARGETS[0], *SKIP)
    INDEX.write_text(HEALTH + STYLE.replace("tabs", "ours"))
    Path("out/MEMORY.md").write_text(theirs := STYLE.replace("tabs", "theirs"))
    run("sync --two-way --on-conflict source", SOURCE, *SKIP, source=TARGETS[0])
    assert (INDEX.read_text(), Path("out/MEMORY.md").read_text()) == (theirs + HEALTH, theirs)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("command", ["sync", "sync --two-way --delete"])
def test_a_note_that_turns_private_keeps_its_earlier_line_in_the_target(run, command, target):
    Path("cc/health.md").write_text("well")
    INDEX.write_text((earlier := "- [Health](health.md) — runs\n") + STYLE)
    run(command, target)
    Path("cc/health.md").write_text("[PRIVATE] sick")
    INDEX.write_text(now := HEALTH.replace("\n", ", see [style](style.md)\n") + STYLE)
    for _ in range(2):
        run(command, target, *SKIP)
        assert earlier.strip() in str(texts_of(target))
        assert "diabetes" not in str(texts_of(target))
        assert INDEX.read_text() == now
    run(command, target, *INCLUDE)
    assert "diabetes" in str(texts_of(target))
    assert earlier.strip() not in str(texts_of(target))


@pytest.mark.parametrize("command", ["copy", "sync", "sync --two-way"])
def test_a_saved_plan_leaves_the_line_out(memadmin, run, command):
    options = (*SKIP, "--save-plan", "plan.json")
    memadmin("store", *command.split(), SOURCE, TARGETS[0], *options).expect(0)
    memadmin("plan", "apply", "plan.json", "--execute").expect(0)
    assert Path("out/MEMORY.md").read_text() == STYLE


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_an_undo_takes_the_shorter_index_too(run, command):
    run(command, TARGETS[0], *SKIP)
    run("undo", TARGETS[0])
    assert not tree("out")


def test_a_restore_of_everything_or_of_the_index_alone_keeps_every_line(memadmin, run):
    memadmin("store", "backup", SOURCE, "b/").expect(0)
    run("restore", TARGETS[0], source="b")
    assert tree("out") == tree("cc")
    INDEX.write_text("torn")
    run("restore --merge --overwrite --include MEMORY.md", SOURCE, source="b")
    assert INDEX.read_text() == HEALTH + STYLE
