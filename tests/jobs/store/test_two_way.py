"""`store sync --two-way`"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.transfer.journal.job import Job
from tests.support.commands import DATA
from tests.support.crashes import Killed, die
from tests.support.erasing import folder
from tests.support.folders import counts, held, put
from tests.support.stores import sample, sqlite, texts_of, tree

A, B = "memory-tool:A", "memory-tool:B"
QUICK = ("--settle", "0", "--rate-limit", "off", "--json")


@pytest.fixture
def sync(memadmin):
    def run(*options, stores=(A, B), execute=True):
        given = ("--two-way", *QUICK, *options, *["--execute"] * execute)
        return memadmin("store", "sync", *stores, *given)

    return run


def is_at_rest(result):
    done = result.expect(0).json
    return (done["created"], done["updated"], done["deleted"], done["conflicts"]) == (0, 0, 0, [])


# Both held `k=0 x=1` after the last sync. Each row has what A and B hold now besides k, the
# options, the exit status, and what they hold afterwards if that is not the same in both.
CHANGES = {
    "new in each": ("x=1 y=1", "x=1 z=1", "", 0, "x=1 y=1 z=1"),
    "edited in the target": ("x=1", "x=2", "", 0, "x=2"),
    "deleted": ("x=1", "", "", 0, "x=1 | "),
    "deleted, deleting": ("x=1", "", "--delete", 0, ""),
    "deleted, recreating": ("", "x=1", "--delete --recreate", 0, "x=1"),
    "cut to nothing": ("x=", "x=1", "", 0, "x= | x=1"),
    "cut to nothing, deleting": ("x=", "x=1", "--delete", 0, "x= | "),
    "a conflict holds up no other": ("x=2 y=1", "x=3 z=1", "", 4, "x=2 y=1 z=1 | x=3 y=1 z=1"),
    "the same edit": ("x=2", "x=2", "", 0, "x=2"),
    "the source wins": ("x=2", "x=3", "--on-conflict source", 0, "x=2"),
    "the target wins": ("x=2", "x=3", "--on-conflict target", 0, "x=3"),
    "both are kept": ("x=2", "x=3", "--on-conflict both", 0, "x.conflict-HASH=2 x=3"),
    "new in both": ("x=1 y=2", "x=1 y=3", "", 4, "x=1 y=2 | x=1 y=3"),
    "edited and deleted": ("x=2", "", "--delete", 4, "x=2 | "),
    "edited and deleted, both": ("x=2", "", "--delete --on-conflict both", 0, "x=2"),
    "deleted and edited, both": ("", "x=2", "--delete --on-conflict both", 0, "x=2"),
    "the deletion wins": ("x=2", "", "--delete --on-conflict target", 0, ""),
    "only one is selected": ("x=2 y=1", "x=1 z=1", "--include z.md", 0, "x=2 y=1 z=1 | x=1 z=1"),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_on_either_side(sync, case):
    in_a, in_b, options, status, afterwards = CHANGES[case]
    put("A", "k=0 x=1")
    sync().expect(0)
    put("A", f"k=0 {in_a}")
    put("B", f"k=0 {in_b}")

    before = tree("A"), tree("B")
    planned = sync(*options.split(), execute=False).expect(0)
    assert (tree("A"), tree("B")) == before
    done = sync(*options.split()).expect(status)

    for way in ("toTarget", "toSource"):
        for count in ("created", "updated", "deleted"):
            assert planned.json[way][count] == done.json[way][count], (way, count)
    assert len(planned.json["conflicts"]) == len(done.json["conflicts"])
    assert len(done.json["conflicts"]) == bool(status or "--on-conflict" in options)
    kept_as = [name for each in done.json["conflicts"] for name in each["keptAs"]]
    sides = afterwards.replace("x.conflict-HASH", "".join(kept_as).removesuffix(".md")).split("|")
    assert (held("A"), held("B")) == tuple(
        f"k=0 {sides[at]}".strip().replace("  ", " ") for at in (0, -1)
    )
    if not status:  # a conflict stays settled, without the option
        assert is_at_rest(sync(*options.partition("--on-conflict")[0].split()))


def test_one_plan_shows_both_directions(memadmin, sync):
    put("A", "gone=1 k=0 x=1 y=1")
    sync().expect(0)
    put("A", "k=0 x=2 y=2")
    put("B", "gone=1 k=0 new=1 x=1 y=3")
    shown = memadmin("store", "sync", A, B, "--two-way", "--delete").expect(0).out
    assert "In the target: 1 to update, 1 to delete\n  update x.md\n  delete gone.md\n" in shown
    assert "In the source: 1 to create\n  create new.md\n" in shown
    assert shown.count("conflict y.md: it has changed in the source, and has changed") == 1


def test_a_refusal_in_either_direction_changes_neither_store(sync):
    for stores in (A, B), (B, A):
        put("A", "a=1 b=1 c=1 d=1 k=0")
        sync(stores=stores).expect(0)
        put("A", "a=1 b=1 c=1 d=1 k=0 new=1")
        put("B", "k=0")
        assert sync("--delete", stores=stores).expect(3).code == "too-many-deletions"
        assert (held("A"), held("B")) == ("a=1 b=1 c=1 d=1 k=0 new=1", "k=0")
        put("B", "a=1 b=1 c=1 d=1 k=0")


def test_each_direction_saves_what_it_overwrites(sync):
    put("A", "x=1 y=2")
    sync().expect(0)
    put("A", "x=3 y=2")
    put("B", "x=1 y=4")
    assert len(sync("--backup", "saved.jsonl").expect(0).json["safetyCopies"]) == 2
    assert (texts_of("archive:saved.jsonl"), texts_of("archive:saved-2.jsonl")) == (["1"], ["2"])


def test_memories_that_share_a_record_are_each_counted(sync):
    stores = f"monok:{sample('monok')}/1", B
    assert sync("--private", "include", stores=stores).expect(0).json["created"] == len(texts_of(B))


def test_two_empty_stores_and_an_archive_are_refused(memadmin, sync):
    assert sync().expect(3).code == "empty-source"
    assert not Path("A").exists()
    put("A", "x=1")
    for stores in (A, B), (B, A):
        assert sync("--include", "y.md", stores=stores).status == 3
    memadmin("store", "backup", A, "a.jsonl").expect(0)
    sync(stores=("archive:a.jsonl", B)).expect(2)


def test_going_back_to_a_replaced_version_is_a_conflict_only_if_the_pair_goes_both_ways(
    memadmin, sync
):
    for text in "121":
        put("A", f"x={text}")
        memadmin("store", "sync", A, B, "--execute").expect(0)
    put("B", "x=3")
    sync().expect(0)
    put("B", "x=2")
    [conflict] = sync().expect(4).json["conflicts"]
    assert conflict["reason"] == "it has gone back to an earlier version in the target"
    assert held("A") == "x=3"
    sync("--on-conflict", "both").expect(0)
    assert texts_of(A) == texts_of(B) == ["2", "3"]
    assert is_at_rest(sync())


@pytest.mark.parametrize(("goes_back", "keeps_the_name"), [("A", "2"), ("B", "1")])
def test_the_target_keeps_the_name_whichever_store_has_gone_back(sync, goes_back, keeps_the_name):
    for text in "12":
        put("A", f"x={text}")
        sync().expect(0)
    put(goes_back, "x=1")
    planned = counts(sync("--on-conflict", "both", execute=False).expect(0))
    assert counts(sync("--on-conflict", "both").expect(0)) == planned
    assert held("A") == held("B")
    assert Path("B/x.md").read_text() == keeps_the_name
    assert is_at_rest(sync())


@pytest.mark.parametrize("lost", ["A", "B"])
@pytest.mark.parametrize("instead", [None, "", "other=1", "x= y="])
def test_a_lost_store_is_refused_and_can_be_filled_again(memadmin, sync, lost, instead):
    put("A", "x=1 y=2")
    sync().expect(0)
    shutil.rmtree(lost)
    if instead is not None:
        put(lost, instead)
    assert sync("--delete").expect(3).code == "lost-store"
    for stores in (A, B), (B, A):
        assert memadmin("store", "sync", *stores, "--delete", "--execute").status in (1, 3)

    sync("--recreate", "--delete").expect(0)
    assert held("A") == held("B") == ("other=1 " if instead == "other=1" else "") + "x=1 y=2"
    assert is_at_rest(sync("--delete"))


def test_the_owner_may_have_replaced_every_memory(sync):
    put("A", "x=1")
    sync().expect(0)
    put("A", "y=1")
    sync("--delete", "--allow", "lost-store").expect(0)
    assert held("B") == "y=1"


@pytest.mark.parametrize("replaced", ["A", "B"])
def test_the_hint_for_a_replaced_store_is_enough(sync, replaced):
    put("A", "x=1 y=2 z=3")
    sync().expect(0)
    put(replaced, "all=123")
    options = sync("--delete").expect(3).err.rpartition(", add ")[2].strip(".\n").split()
    sync("--delete", *options).expect(0)
    assert held("A") == held("B") == "all=123"


@pytest.mark.parametrize("moved", ["A", "B"])
@pytest.mark.parametrize("now", ["p=1 q=2 r=3 s=4", "p=1 q=2 r=3", "w=1 q=2 r=3 s=4"])
def test_memories_that_were_moved_are_not_lost(sync, moved, now):
    put("A", "w=1 x=2 y=3 z=4")
    sync().expect(0)
    put(moved, now)
    sync("--delete").expect(0)
    assert sorted(held("A").split()) == sorted(held("B").split()) == sorted(now.split())


def test_a_ring_is_refused_and_a_star_is_not(memadmin, sync):
    put("A", "x=1")
    for other in (B, "memory-tool:C"):
        sync(stores=(A, other)).expect(0)
    ring = ("store", "sync", B, "memory-tool:C", "--execute", "--json")
    assert memadmin(*ring).expect(3).code == "ring"
    assert sync(stores=ring[2:4]).expect(3).code == "ring"
    memadmin("store", "undo", A, B, "--execute").expect(0)
    memadmin("store", "undo", B, A, "--execute").expect(0)
    put("B", "y=1")
    memadmin(*ring, "--merge").expect(0)


def test_a_deletion_goes_through_the_middle_of_a_star(sync):
    put("A", "k=0 x=1")
    spokes = [(A, B), ("memory-tool:C", B)]
    for change in (lambda: None, Path("A/x.md").unlink):
        change()
        for stores in spokes:
            sync("--delete", stores=stores).expect(0)
    assert held("C") == "k=0"


def test_an_undos_deletions_are_not_the_owners(memadmin, sync):
    put("A", "x=1")
    put("B", "y=1")
    sync().expect(0)
    memadmin("store", "undo", A, B, "--execute").expect(0)
    memadmin("store", "sync", B, A, "--execute", "--delete").expect(0)
    assert (held("A"), held("B")) == ("x=1 y=1", "y=1")
    Path("B/y.md").write_text("2")  # the other agreement is still there
    assert counts(sync("--delete").expect(0)) == "created 1, updated 1"


def test_an_edit_lands_in_its_original_and_a_lost_one_gets_its_place_back(sync):
    stores = "openclaw:workspace", B
    folder("workspace", {"MEMORY.md": "core", "memory/2026-03-01.md": "ferry"})
    sync(stores=stores).expect(0)
    Path("B/MEMORY.md").write_text("edited")
    sync(stores=stores).expect(0)
    files = tree("workspace")
    assert Path("workspace/MEMORY.md").read_text() == "edited"
    shutil.rmtree("workspace")
    sync("--recreate", stores=stores).expect(0)
    assert tree("workspace") == files


# Machines that share a middle store


@pytest.fixture
def machines(sync, monkeypatch, tmp_path):
    def run(order, kind, middle, *options, status=0):
        for machine in order:
            monkeypatch.setenv("MEMADMIN_STATE_DIR", str(tmp_path / f"state-{machine}"))
            done = sync("--delete", *options, stores=(f"{kind}:{machine}", middle))
            done.expect(status if machine == order[-1] else 0)
        return done

    return run


@pytest.fixture(
    params=["memory-tool:middle", "mcp-memory:middle.jsonl", "agent-memory:memory/team"]
)
def middle(request):
    if request.param.startswith("agent-memory"):
        request.getfixturevalue("service").seed("other", ["so that the namespace exists"])
    return request.param


def test_lines_of_an_index_merge_and_a_reworded_one_stays_reworded(machines, middle):
    folder("a", {"tea.md": "tea", "MEMORY.md": "# Notes\nIs vegan.\n- [Tea](tea.md)\n"})
    machines("ab", "claude-code", middle)
    folder("a", {"MEMORY.md": "# Notes\nIs vegetarian.\n- [Tea](tea.md)\nFrom a.\n"})
    folder(
        "b",
        {
            "bees.md": "bees",
            "MEMORY.md": "# Notes\nIs vegan.\n- [Tea](tea.md)\n- [Bees](bees.md)\n",
        },
    )
    machines("aba", "claude-code", middle)
    merged = "# Notes\nIs vegetarian.\n- [Tea](tea.md)\nFrom a.\n- [Bees](bees.md)\n"
    assert Path("a/MEMORY.md").read_text() == Path("b/MEMORY.md").read_text() == merged
    assert is_at_rest(machines("ab", "claude-code", middle))


def test_observations_of_an_entity_merge(machines, middle):
    def observe(machine, observation):
        entity = json.loads(Path(machine).read_text())
        entity["observations"].append(observation)
        Path(machine).write_text(json.dumps(entity))

    noor = {
        "type": "entity",
        "name": "Noor",
        "entityType": "person",
        "observations": ["Keeps bees"],
    }
    Path("a").write_text(json.dumps(noor))
    machines("ab", "mcp-memory", middle)
    observe("a", "Sails")
    observe("b", "Likes tea")
    machines("aba", "mcp-memory", middle)
    assert json.loads(Path("a").read_text())["observations"] == ["Keeps bees", "Sails", "Likes tea"]
    assert texts_of("mcp-memory:b") == texts_of("mcp-memory:a")
    assert is_at_rest(machines("ab", "mcp-memory", middle))


def test_two_new_memories_of_one_name_conflict_and_edits_in_turn_do_not(machines, middle):
    put("a", "k=0")
    machines("ab", "memory-tool", middle)
    put("a", "k=0 todo=a")
    put("b", "k=0 todo=b")
    machines("ab", "memory-tool", middle, status=4)
    machines("ba", "memory-tool", middle, "--on-conflict", "both")
    for turn, order in enumerate(["ab", "ba", "ab"]):
        Path(order[0], "todo.md").write_text(f"turn-{turn}")
        machines(order, "memory-tool", middle)
    assert held("a") == held("b")
    assert texts_of(middle) == texts_of("memory-tool:a") == ["0", "b", "turn-2"]


# Agent Memory


def test_an_unchanged_run_against_a_profile_costs_only_listings(sync, service):
    service.seed("team", ["likes tea"])
    stores = (
        folder("c", {"x.md": "1", "MEMORY.md": "Is vegan.\n"}).replace(
            "memory-tool", "claude-code"
        ),
        "agent-memory:memory/team",
    )
    sync(stores=stores).expect(0)
    before = [service.count(action) for action in ("read", "write", "delete")]
    assert is_at_rest(sync("--delete", stores=stores))
    assert [service.count(action) for action in ("read", "write", "delete")] == before
    assert all(before[:2])


def test_two_versions_in_a_profile_are_both_kept(sync, service):
    stores = A, "agent-memory:memory/team"
    service.seed("team", ["x.md [memadmin file]\nolder"])
    sync(stores=stores).expect(0)
    service.seed("team", ["x.md [memadmin file]\nnewer"])
    assert sync(stores=stores).expect(4).code == "conflicts"
    sync("--on-conflict", "both", stores=stores).expect(0)
    assert texts_of(A) == texts_of(stores[1]) == ["newer", "older"]
    assert is_at_rest(sync(stores=stores))


def test_an_empty_target_does_not_silently_get_one_of_two_versions(memadmin, service):
    service.seed("team", [f"x.md [memadmin file]\n{text}" for text in ("one", "two")])
    sync = ("store", "sync", "agent-memory:memory/team", A, "--execute", *QUICK)
    assert memadmin(*sync).expect(3).code == "conflicts"
    memadmin(*sync, "--on-conflict", "both").expect(0)
    assert texts_of(A) == ["one", "two"]


def test_a_third_version_keeps_the_name_and_is_not_doubled(sync, service):
    stores = A, "agent-memory:memory/team"
    service.seed("team", [f"x.md [memadmin file]\n{text}" for text in ("one", "two")])
    put("A", "x=three")
    sync("--on-conflict", "both", stores=stores).expect(0)
    assert texts_of(A) == texts_of(stores[1]) == ["one", "three", "two"]
    assert held("A").endswith("x=three")


def test_two_versions_of_an_index_in_a_profile_are_merged(sync, service):
    stores = "claude-code:c", "agent-memory:memory/team"
    service.seed("team", ["MEMORY.md [memadmin file]\nbase\none"])
    sync(stores=stores).expect(0)
    service.seed("team", ["MEMORY.md [memadmin file]\nbase\ntwo"])
    sync(stores=stores).expect(0)
    assert texts_of(stores[0]) == texts_of(stores[1])
    assert sorted(Path("c/MEMORY.md").read_text().split()) == ["base", "one", "two"]
    assert is_at_rest(sync(stores=stores))


def test_a_merge_that_was_never_written_loses_no_line(sync, service, monkeypatch):
    stores = "claude-code:c", "agent-memory:memory/team"
    [base] = service.seed("team", ["MEMORY.md [memadmin file]\nbase"])
    sync(stores=stores).expect(0)
    service.delete("team", base)
    service.seed("team", ["MEMORY.md [memadmin file]\nbase\ntheirs"])
    Path("c/MEMORY.md").write_text("base\nours")
    with monkeypatch.context() as patch:
        patch.setattr(Job, "begin_writes", die)
        with pytest.raises(Killed):
            sync(stores=stores)
    sync(stores=stores).expect(0)
    assert texts_of(stores[0]) == texts_of(stores[1]) == ["base\ntheirs\nours"]


def test_an_index_that_is_no_longer_text_leaves_the_other_alone(sync):
    stores = "claude-code:c", B
    folder("c", {"MEMORY.md": "base", "k.md": "0"})
    sync(stores=stores).expect(0)
    Path("B/MEMORY.md").write_bytes(b"\xff\x00")
    assert sync(stores=stores).expect(4).code == "unfit-records"
    sync("--skip-unfit", "--delete", stores=stores).expect(0)
    assert held("c") == "MEMORY=base k=0"


@pytest.mark.parametrize("why", ["hidden", "held back"])
def test_a_copy_that_a_profile_does_not_offer_was_not_deleted(memadmin, sync, service, why):
    stores = A, "agent-memory:memory/team"
    service.seed("other", ["so that the namespace exists"])
    put("A", "k=0 x=1")
    sync(stores=stores).expect(0)
    copy = service.id_of("team", "x.md [memadmin file]\n1")
    if why == "hidden":
        sqlite(
            service.sandbox.variables["MEMADMIN_SANDBOX_DB"],
            f"UPDATE memories SET hidden = 1 WHERE id = '{copy}'",
        )
    else:
        service.delete("team", copy)
        service.seed("team", ["x.md [memadmin file]\nAKIAZ7Q4X2M9K3V8N6W5"])
    back = ("store", "sync", stores[1], A, "--execute", "--delete", "--secrets", "skip")
    memadmin(*back, *QUICK).expect(0)
    assert held("A") == "k=0 x=1"


def test_two_namespaces_are_synced_profile_by_profile(memadmin, sync, service):
    service.sandbox.database.add_namespace("spare")
    service.seed("one", ["a"])
    put("A", "x=b")
    sync(stores=(A, "agent-memory:spare/two")).expect(0)
    stores = "agent-memory:memory", "agent-memory:spare"
    sync("--save-plan", "plan.json", stores=stores, execute=False).expect(0)
    done = memadmin("plan", "apply", "plan.json", "--execute", *QUICK[2:]).expect(0).json
    assert done["totals"]["created"] == 2
    assert (texts_of("agent-memory:spare/one"), texts_of("agent-memory:memory/two")) == (
        ["a"],
        ["b"],
    )
    assert sync(stores=stores).expect(0).json["totals"]["unchanged"] == 2


# Saved plans and earlier journals


def test_a_saved_plan_covers_both_directions(memadmin, sync):
    put("A", "both=1 gone=1 k=0 x=1")
    sync().expect(0)
    in_a, in_b = "both=2 gone=1 k=0 x=2", "both=3 k=0 new=1 x=1"
    put("A", in_a)
    put("B", in_b)
    sync("--delete", "--on-conflict", "both", "--save-plan", "plan.json", execute=False).expect(0)
    shown = memadmin("plan", "show", "plan.json").expect(0).out
    assert "update x.md" in shown
    assert "delete gone.md" in shown

    apply = ("plan", "apply", "plan.json", "--execute", "--json")
    for name, notes in ("A", in_a), ("B", in_b):
        put(name, f"{notes} late=1")
        assert memadmin(*apply).expect(3).code == "plan-drift"
        put(name, notes)
        assert (held("A"), held("B")) == (in_a, in_b)
    memadmin(*apply).expect(0)
    assert held("A") == held("B")
    assert texts_of(A) == ["0", "1", "2", "2", "3"]
    assert is_at_rest(memadmin(*apply))


@pytest.fixture
def released_pairs(tmp_path):
    """In this version 2 journal, the folders a and b sync both ways, and c with a graph."""
    released = DATA / "released" / "journal-v2-both-ways"
    shutil.copytree(released / "stores", Path(), dirs_exist_ok=True)
    state = tmp_path / "state"
    state.mkdir()
    shutil.copy(released / "journal.key", state)
    script = (released / "journal.sql").read_text().replace("/STORES", str(Path().resolve()))
    with closing(sqlite3.connect(state / "journal.sqlite")) as db:
        db.executescript(script)
    return state / "journal.sqlite"


def test_folders_that_the_release_synced_both_ways_go_on(sync, released_pairs):
    Path("a/back.md").write_text("back 3")
    Path("b/forth.md").write_text("forth 3")
    Path("b/later.md").unlink()
    done = sync("--delete", stores=("memory-tool:a", "memory-tool:b")).expect(0)
    assert counts(done) == "updated 3, deleted 1, unchanged 2"
    assert tree("a") == tree("b")
    assert Path("a/settled.md").read_text() == "settled in b\n"  # the target had won
    assert sqlite(released_pairs, "SELECT count(*) FROM agreements") == [(5 + 5,)]


def test_two_kinds_that_the_release_synced_both_ways_go_on(sync, released_pairs):
    stores, before = (
        ("claude-code:c", "mcp-memory:g.jsonl"),
        (tree("c"), Path("g.jsonl").read_text()),
    )
    Path("g.jsonl").write_text(
        before[1].replace("Sails", "Rows").replace("likes tea", "likes coffee")
    )
    with Path("c/MEMORY.md").open("a") as index:
        index.write("Is vegan.\n")
    assert counts(sync("--delete", stores=stores).expect(0)) == "updated 3, unchanged 2"
    assert tree("c").keys() == before[0].keys()
    assert Path("c/person/noor.md").read_text().endswith("Rows")
    assert len(texts_of(stores[1])) == 5
    assert is_at_rest(sync("--delete", stores=stores))
