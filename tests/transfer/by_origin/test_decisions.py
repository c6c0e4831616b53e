"""What a sync does, for each way in which two folders can have changed since the last one."""

from pathlib import Path

import pytest

from tests.support.folders import counts, held, put
from tests.support.stores import sample, texts_of, tree

SYNC = ("store", "sync", "memory-tool:source", "memory-tool:target", "--json")
RUN = (*SYNC, "--execute")
SOURCE_WINS = "--on-conflict source --backup saved.jsonl"
TARGET_WINS = "--on-conflict target"

# Both held `a=1 b=1` after the last sync. Each row has what the source and the target hold now,
# the options, the counts or the error's code, and what the target holds afterwards.
CHANGES = {
    "nothing": ("a=1 b=1", "a=1 b=1", "", "unchanged 2", "a=1 b=1"),
    "new": ("a=1 b=1 c=1", "a=1 b=1", "", "created 1, unchanged 2", "a=1 b=1 c=1"),
    "edited": ("a=2 b=1", "a=1 b=1", "", "updated 1, unchanged 1", "a=2 b=1"),
    "gone": ("b=1", "a=1 b=1", "", "unchanged 1", "a=1 b=1"),
    "gone, deleting": ("b=1", "a=1 b=1", "--delete", "deleted 1, unchanged 1", "b=1"),
    "cut to nothing": ("a= b=1", "a=1 b=1", "", "unchanged 1", "a=1 b=1"),
    "cut to nothing, deleting": ("a= b=1", "a=1 b=1", "--delete", "deleted 1, unchanged 1", "b=1"),
    "emptied target": ("a=1 b=1", "", "", "lost-store", ""),
    "emptied target, recreated": ("a=1 b=1", "", "--recreate", "created 2", "a=1 b=1"),
    "replaced source": ("c=1", "a=1 b=1", "--delete", "lost-store", "a=1 b=1"),
    "gone from both": ("b=1", "b=1", "--delete", "unchanged 1", "b=1"),
    "renamed": ("b=1 c=1", "a=1 b=1", "--delete", "created 1, deleted 1, unchanged 1", "b=1 c=1"),
    "the target's own": ("a=1 b=1", "a=1 b=1 z=1", "--delete", "unchanged 2", "a=1 b=1 z=1"),
    "copy edited": ("a=1 b=1", "a=9 b=1", "", "unchanged 2", "a=9 b=1"),
    "copy deleted": ("a=1 b=1", "b=1", "", "unchanged 2", "b=1"),
    "copy recreated": ("a=1 b=1", "b=9", "--recreate", "created 1, unchanged 1", "a=1 b=9"),
    "same edit in both": ("a=2 b=1", "a=2 b=1", "", "unchanged 2", "a=2 b=1"),
    "both edited": ("a=2 b=2", "a=9 b=1", "", "conflicts", "a=9 b=1"),
    "both edited, target": ("a=2 b=2", "a=9 b=1", TARGET_WINS, "updated 1", "a=9 b=2"),
    "both edited, source": ("a=2 b=2", "a=9 b=1", SOURCE_WINS, "updated 2", "a=2 b=2"),
    "edited and deleted": ("a=2 b=1", "b=1", "", "conflicts", "b=1"),
    "edited and deleted, target": ("a=2 b=1", "b=1", TARGET_WINS, "unchanged 1", "b=1"),
    "edited and deleted, source": (
        *("a=2 b=1", "b=1", SOURCE_WINS),
        *("created 1, unchanged 1", "a=2 b=1"),
    ),
    "gone and edited": ("b=1", "a=9 b=1", "", "unchanged 1", "a=9 b=1"),
    "gone and edited, deleting": ("b=1", "a=9 b=1", "--delete", "conflicts", "a=9 b=1"),
    "gone and edited, target": (
        *("b=1", "a=9 b=1", f"--delete {TARGET_WINS}"),
        *("unchanged 1", "a=9 b=1"),
    ),
    "gone and edited, source": (
        *("b=1", "a=9 b=1", f"--delete {SOURCE_WINS}"),
        *("deleted 1, unchanged 1", "b=1"),
    ),
    "new in both": ("a=1 b=1 c=1", "a=1 b=1 c=9", "", "conflicts", "a=1 b=1 c=9"),
    "new in both, alike": ("a=1 b=1 c=1", "a=1 b=1 c=1", "", "unchanged 3", "a=1 b=1 c=1"),
    "new in both, target": ("a=1 c=1", "a=1 b=1 c=9", TARGET_WINS, "unchanged 1", "a=1 b=1 c=9"),
    "emptied source": ("", "a=1 b=1", "--delete", "empty-source", "a=1 b=1"),
    "not selected": ("b=2", "a=1 b=1", "--delete --include b.md", "updated 1", "a=1 b=2"),
    "backup in the source": ("a=2 b=1", "a=1 b=1", "--backup source/x", "nested-stores", "a=1 b=1"),
    "one deletion selected": ("b=2", "a=1 b=1", "--delete --include a.md", "deleted 1", "b=1"),
    "nothing selected": (
        "b=2",
        "a=1 b=1",
        "--delete --include z.md",
        "nothing-selected",
        "a=1 b=1",
    ),
    "held back": (
        "a=AKIAZ7Q4X2M9K3V8N6W5 b=1",
        "a=1 b=1",
        "--delete --secrets skip",
        "unchanged 1",
        "a=1 b=1",
    ),
    "excluded": ("a=2 b=1", "a=1 b=1", "--delete --exclude a.md", "unchanged 1", "a=1 b=1"),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_on_either_side(memadmin, case):
    source, target, options, expected, afterwards = CHANGES[case]
    put("source", "a=1 b=1")
    memadmin(*RUN).expect(0)
    put("source", source)
    put("target", target)
    is_refused = " " not in expected

    planned = memadmin(*SYNC, *options.split()).expect(3 if is_refused else 0)
    assert held("target") == target
    assert not Path("saved.jsonl").exists()
    done = memadmin(*RUN, *options.split()).expect(planned.status)

    for result in (planned, done):
        assert (result.code if is_refused else counts(result)) == expected
    assert (held("source"), held("target")) == (source, afterwards)
    if (
        not is_refused and case != "one deletion selected"
    ):  # a conflict stays settled, without the option
        again = memadmin(*RUN, *options.partition("--on-conflict")[0].split()).expect(0).json
        assert (again["created"], again["updated"], again["conflicts"]) == (0, 0, [])
        assert held("target") == afterwards


def test_what_the_source_overwrites_is_in_the_backup_and_a_later_edit_conflicts_again(memadmin):
    put("source", "a=1 b=1")
    put("target", "a=8 b=9")
    memadmin(*RUN, *TARGET_WINS.split()).expect(0)
    put("source", "a=2 b=1")
    [conflict] = memadmin(*RUN).expect(3).json["conflicts"]
    assert (conflict["name"], conflict["targetIds"], conflict["winner"]) == ("a.md", ["a.md"], None)

    Path("saved.jsonl").write_text("something else")
    for command in (SYNC, RUN):
        assert memadmin(*command, *SOURCE_WINS.split()).expect(3).code == "file-exists"
    Path("saved.jsonl").unlink()
    memadmin(*RUN, *SOURCE_WINS.split()).expect(0)
    assert (held("target"), texts_of("archive:saved.jsonl")) == ("a=2 b=1", ["8", "9"])


@pytest.mark.parametrize(
    ("synced", "gone", "options", "status"),
    [
        (20, 10, "", 0),
        (20, 11, "", 3),
        (55, 11, "", 0),
        (54, 11, "", 3),
        (20, 11, "--max-delete 11", 0),
        (20, 2, "--max-delete 1", 3),
        (4, 3, "", 3),
        (3, 2, "", 0),
    ],
)
def test_many_deletions_need_a_number(memadmin, synced, gone, options, status):
    put("source", " ".join(f"n{number}=1" for number in range(synced)))
    memadmin(*RUN).expect(0)
    put("source", " ".join(f"n{number}=1" for number in range(gone, synced)))
    result = memadmin(*RUN, "--delete", *options.split()).expect(status)
    assert len(tree("target")) == (synced if status else synced - gone)
    assert not status or result.code == "too-many-deletions"


def test_only_a_first_run_into_a_store_in_use_needs_merge(memadmin):
    put("source", "a=1")
    put("target", "z=1")
    assert memadmin(*RUN).expect(3).code == "unrelated-data"
    assert memadmin("journal", "list", "--json").json["jobs"] == []
    memadmin(*RUN, "--merge").expect(0)
    put("source", "a=1 b=1")
    memadmin(*RUN).expect(0)
    assert held("target") == "a=1 b=1 z=1"


def test_an_adopted_file_is_updated_and_deleted_like_a_copy_but_not_undone(memadmin):
    put("source", "a=1 b=1 c=1")
    put("target", "a=1 b=1")
    assert memadmin(*RUN).expect(0).json["adopted"] == 2
    put("source", "b=2 c=1")

    memadmin(*RUN, "--delete", "--backup", "saved.jsonl").expect(0)
    assert (held("target"), texts_of("archive:saved.jsonl")) == ("b=2 c=1", ["1", "1"])

    memadmin("store", "undo", *SYNC[2:], "--execute").expect(0)
    assert held("target") == "b=2"


def test_the_plan_names_every_update_deletion_and_conflict(memadmin):
    put("source", "a=1 b=1 c=1")
    memadmin(*RUN).expect(0)
    put("source", "a=2 c=2")
    put("target", "a=1 b=1 c=9")
    shown = memadmin(*SYNC[:-1], "--delete").expect(3).out
    assert "  update a.md\n  delete b.md\n  conflict c.md: it has changed in the source" in shown


def test_a_saved_plan_makes_its_updates_and_deletions_and_no_others(memadmin):
    put("source", "a=1 b=1 c=1")
    memadmin(*RUN).expect(0)
    put("source", "a=2 c=1")
    memadmin(*SYNC, "--delete", "--save-plan", "plan.json").expect(0)
    shown = memadmin("plan", "show", "plan.json").expect(0).out
    assert "update a.md" in shown
    assert "delete b.md" in shown

    put("source", "a=2 c=2")
    apply = ("plan", "apply", "plan.json", "--execute", "--json")
    assert memadmin(*apply, "--allow-new").expect(3).code == "plan-drift"
    put("source", "a=2 c=1")
    assert counts(memadmin(*apply).expect(0)) == "updated 1, deleted 1, unchanged 1"
    assert counts(memadmin(*apply).expect(0)) == "unchanged 2"
    assert held("target") == "a=2 c=1"


def test_what_lies_behind_a_link_has_not_left_the_source(memadmin):
    put("source", "a=1")
    put("source/more", "b=1")
    memadmin(*RUN).expect(0)
    Path("source/more").rename("elsewhere")
    Path("source/more").symlink_to("../elsewhere")
    assert counts(memadmin(*RUN, "--delete").expect(0)) == "unchanged 1"
    assert held("target/more") == "b=1"


def test_a_damaged_list_of_monok_deletes_nothing(memadmin):
    command = (*RUN[:2], f"monok:{sample('monok')}/1", *RUN[3:], "--private", "include")
    memadmin(*command).expect(0)
    before, insights = tree("target"), Path("monok/1/files/user_insights.json")
    insights.write_bytes(insights.read_bytes()[:-20])
    assert memadmin(*command, "--delete").expect(3).code == "unfit-records"
    memadmin(*command, "--delete", "--skip-unfit").expect(0)
    assert tree("target") == before


def test_a_secret_in_a_name_is_not_printed(memadmin):
    token = "ghp_" + "aB3dE5gH7jK9" * 3
    put("source", f"{token}=1")
    memadmin(*RUN, "--secrets", "warn").expect(0)
    put("source", f"{token}=2")
    done = memadmin(*RUN, "--secrets", "warn").expect(0)
    assert done.json["updated"] == 1
    assert token not in done.out + done.err


def test_a_conflict_that_the_target_won_can_be_given_to_the_source_later(memadmin):
    put("source", "a=1 b=1")
    memadmin(*RUN).expect(0)
    put("source", "a=2 b=1")
    put("target", "a=9 b=9")
    assert "except for b.md, a.md." in memadmin(*SYNC[:-1], "--execute", *TARGET_WINS.split()).out
    memadmin(*RUN, *SOURCE_WINS.split()).expect(0)
    assert held("target") == "a=2 b=9"


@pytest.mark.parametrize(("file", "code"), [("-", "bad-name"), ("saved.sealed", "not-sealed")])
def test_a_plan_and_its_execution_refuse_the_same_backups(memadmin, file, code):
    put("source", "a=1")
    put("target", "a=2")
    for command in (SYNC, RUN):
        refused = memadmin(*command, "--on-conflict", "source", "--backup", file).expect(3)
        assert (refused.code, held("target")) == (code, "a=2")
