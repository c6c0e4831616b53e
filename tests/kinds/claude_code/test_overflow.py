"""However many notes are synced, Claude Code loads all of MEMORY.md and can reach every note."""

from pathlib import Path

import pytest

from memadmin.kinds.claude_code import index
from tests.support.stores import tree


def write_notes(folder, numbers):
    Path(folder).mkdir(exist_ok=True)
    for number in numbers:
        Path(folder, f"{number}.md").write_text(f"Fact {number}")


def remember(folder, name):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, f"{name}.md").write_text(name)
    with Path(folder, "MEMORY.md").open("a") as lines:
        lines.write(f"- [{name}]({name}.md)\n")


@pytest.fixture
def sync(memadmin):
    return lambda *more: memadmin("store", "sync", *more, "--execute", "--json").expect(0).json


@pytest.fixture
def check(memadmin):
    def check(folder):
        findings = memadmin("store", "inspect", f"claude-code:{folder}", "--json").json["findings"]
        assert {each["code"] for each in findings} <= {"near-duplicate"}  # the notes are alike
        main, overflow = (Path(folder, name).read_text() for name in (index.INDEX, index.OVERFLOW))
        assert main.count("\n") < 160
        assert sorted(index.linked_files(main + overflow)) == sorted(
            tree(folder).keys() - {index.INDEX}
        )

    return check


def test_the_lines_that_do_not_fit_follow_edits_deletions_and_an_undo(memadmin, sync, check):
    stores = "memory-tool:notes", "claude-code:c"
    write_notes("notes", range(100, 310))
    remember("c", "own")
    before = tree("c")
    assert (
        "61 of the copies are listed in memadmin-index.md" in sync(*stores, "--merge")["advice"][0]
    )
    check("c")
    assert sync(*stores)["indexes"] == []

    Path("notes/300.md").write_text("Corrected")
    Path("notes/301.md").unlink()
    assert sync(*stores, "--delete")["indexes"] == [index.OVERFLOW]
    check("c")
    assert "Corrected" in Path("c", index.OVERFLOW).read_text()

    sync(stores[1], "memory-tool:onward")
    assert tree("onward") == tree("notes") | before
    memadmin("store", "undo", *stores, "--execute").expect(0)
    assert tree("c") == before


def test_an_index_that_has_become_too_long_is_mended_by_the_next_sync(sync, check):
    write_notes("notes", range(140))
    sync("memory-tool:notes", "claude-code:c")
    for number in range(61):
        remember("c", f"own{number}")
    sync("memory-tool:notes", "claude-code:c")
    check("c")


@pytest.mark.parametrize("flags", [[], ["--two-way"]])
def test_two_folders_go_on_syncing_once_both_agents_have_added_lines(sync, check, flags):
    stores = "claude-code:a", "claude-code:b", *flags
    write_notes("notes", range(155))
    sync("memory-tool:notes", stores[0])
    sync(*stores)
    assert flags or tree("b") == tree("a")
    for round in range(2):
        remember("b", f"b{round}")
        write_notes("notes", [200 + round])
        sync("memory-tool:notes", stores[0])
        sync(*stores, "--delete")
        check("a"), check("b")
        remember("a", f"a{round}")


def test_long_lines_stop_short_of_the_limit_on_characters():
    lines = [f"- [a]({n}.md) — {'x' * 300} (via memadmin)\r\n" for n in range(100)]
    main, overflow = index._fitted("".join(lines), "")
    assert 17_000 < len(main) < 19_000
    assert main.count("\r\n") + overflow.count("\n") == 101
    assert index._fitted(main, overflow) == (main, overflow)
