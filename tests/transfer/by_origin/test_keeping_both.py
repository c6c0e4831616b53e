"""`--on-conflict both` ends a conflict and loses neither version, whatever was kept before."""

import os
from pathlib import Path

import pytest

from tests.support.folders import held, put

MIDDLES = ["memory-tool:middle", "memedge:middle.sqlite", "mcp-memory:middle.jsonl"]
BOTH = ("--on-conflict", "both")


@pytest.fixture(params=MIDDLES)
def sync(request, memadmin, monkeypatch):
    """Each folder has a machine of its own, and they all begin with the same notes."""

    def run(machine, *options, x=None):
        if x:
            Path(machine, "x.md").write_text(x)
            os.utime(Path(machine, "x.md"), (ord(machine),) * 2)  # some copies have the time
        monkeypatch.setenv("MEMADMIN_STATE_DIR", f"../state/{machine}")
        stores = f"memory-tool:{machine}", request.param
        memadmin("store", "sync", *stores, "--two-way", "--delete", "--execute", *options).expect(0)

    put("A", "x=first y=always")
    run("A")
    run("B")
    return run


def texts(folder):
    return sorted(each.read_text() for each in Path(folder).glob("x*"))


def test_the_same_edit_on_two_machines_is_no_conflict(sync):
    put("A", "x=first y=edited")
    sync("A", x="second")
    sync("B", *BOTH, x="second")
    assert held("B") == "x=second y=edited"


def test_a_version_that_another_machine_has_set_aside_is_kept_once(sync):
    sync("C")
    sync("A", x="winner")
    sync("B", *BOTH, x="loser")
    sync("C", *BOTH, x="loser")
    assert texts("C") == ["loser", "winner"]


@pytest.mark.parametrize("edit", ["edited", None])
def test_a_version_is_kept_again_if_its_earlier_copy_was_edited_or_deleted(sync, edit):
    sync("A", x="winner")
    sync("B", *BOTH, x="loser")
    sync("A", x="later")
    [set_aside] = Path("B").glob("x.conflict-*")
    set_aside.write_text(edit) if edit else set_aside.unlink()
    sync("B")
    sync("B", *BOTH, x="loser")
    assert texts("B") == [*filter(None, [edit]), "later", "loser"]


@pytest.mark.parametrize("options", [(), BOTH])
@pytest.mark.parametrize("machine", "AB")
def test_a_version_that_was_set_aside_is_chosen_by_giving_it_the_name(sync, machine, options):
    sync("A", x="winner")
    sync("B", *BOTH, x="loser")
    sync("A")
    [set_aside] = Path(machine).glob("x.conflict-*")
    set_aside.rename(Path(machine, "x.md"))
    for each in machine, *"AB":
        sync(each, *options)
    assert held("A") == held("B") == "x=loser y=always"
