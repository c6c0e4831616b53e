"""What `--max-shrink` and `archive prune` do when a store has lost memories."""

from pathlib import Path

import pytest

from memadmin.archive.retention import before_large_falls
from memadmin.archive.sizes import Size, is_large_fall
from tests.support.archives import names_in, write
from tests.support.service import QUICK, notes


def back_up(memadmin, store):
    return memadmin("store", "backup", store, "b/", "--max-shrink", "20%", "--json", *QUICK[2:])


def test_files_cut_to_nothing_count_even_beside_a_large_repository(memadmin):
    Path("notes/.git").mkdir(parents=True)
    Path("notes/.git/pack").write_text("x" * 10_000)
    for name in "abc":
        Path(f"notes/{name}.md").write_text("ten letters"[:10])
    back_up(memadmin, "memory-tool:notes").expect(0)
    Path("notes/.git/pack").unlink()
    back_up(memadmin, "memory-tool:notes").expect(0)
    Path("notes/a.md").write_text("")
    done = back_up(memadmin, "memory-tool:notes").expect(1)
    assert "the amount of text fell by 33.3%, from 30 to 20" in done.json["error"]["message"]


def test_a_machines_store_is_not_called_a_profile(memadmin):
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        (path := Path.home() / name).parent.mkdir(parents=True)
        path.write_text("Be brief, and say why.")
    back_up(memadmin, "machine:").expect(0)
    path.write_text("Be.")
    message = back_up(memadmin, "machine:").expect(1).json["error"]["message"]
    assert "in the store instructions/codex fell" in message


def test_each_profile_is_measured_by_itself(memadmin, service):
    service.seed("large", notes(20))
    service.seed("small", notes(2))
    back_up(memadmin, "agent-memory:memory").expect(0)
    service.delete("small", service.id_of("small", service.contents("small")[0]))
    done = back_up(memadmin, "agent-memory:memory").expect(1)
    assert done.json["shrank"] == [
        {"profile": "small", "measure": "records", "before": 2, "after": 1}
    ]
    assert "in the profile small" in done.json["error"]["message"]


@pytest.mark.parametrize(
    ("before", "after", "is_large"),
    [
        ({None: (4, 40)}, {None: (2, 20)}, False),
        ({None: (4, 40)}, {None: (1, 40)}, True),
        ({None: (4, 40)}, {None: (4, 19)}, True),
        ({None: (0, 0)}, {None: (0, 0)}, False),
        ({"a": (99, 990), "b": (10, 99)}, {"a": (99, 990), "b": (4, 99)}, True),
        ({"a": (99, 990), "b": (3, 30)}, {"a": (99, 990), "b": (1, 10)}, False),
        ({"a": (99, 990), "b": (3, 30)}, {"a": (99, 990)}, True),
    ],
)
def test_what_a_large_fall_is(before, after, is_large):
    sizes = ({name: Size(*size) for name, size in each.items()} for each in (before, after))
    assert is_large_fall(*sizes) == is_large


@pytest.mark.parametrize(
    ("records", "stay"),
    [
        ([40, 41, 42, 1], [2]),
        ([40, 1, 40], [0]),  # it has been filled again since
        ([100, 70, 45, 30], [1]),  # in small steps
        ([1, 2, 40, 39], []),
    ],
)
def test_which_archives_stay_besides_the_newest(records, stay):
    sizes = [{None: Size(each)} for each in records]
    assert before_large_falls(sizes, is_kept=[False] * (len(records) - 1) + [True]) == stay


def test_prune_keeps_the_last_full_archive_until_the_loss_is_accepted(memadmin):
    Path("b").mkdir()
    days = enumerate([5, 6, 1, 1], start=1)
    _, full, _, newest = (write("b", ["text"] * n, made=f"2025-01-0{day}") for day, n in days)
    prune = ("archive", "prune", "b", "--keep-last", "1", "--execute")
    for _ in range(2):
        assert "--allow shrunk" in memadmin(*prune, "--quiet").expect(0).err
        assert names_in("b") == [full.name, newest.name]
    memadmin(*prune, "--allow", "shrunk").expect(0)
    assert names_in("b") == [newest.name]
