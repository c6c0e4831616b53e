"""Which hidden memories are written again. `x1` and `x2` are facts on the topic `x`."""

import pytest

from memadmin.base.errors import Temporary
from memadmin.transfer.plan import sequence, supersession
from memadmin.transfer.plan.changes import unrelated_records
from memadmin.transfer.plan.model import PutBack
from memadmin.transfer.plan.steps import Rewrite
from tests.support.in_memory import World, attempt, ending, link, state_of

DAY = 86_400

# name: source, faults, what is written after the first copies, what is on top in the end
ORDERS = {
    "nothing collides": ("x1 y1 note", {}, "", "note x1 y1"),
    "the right order needs no rewrite": ("x1 x2 x3 y1 y2", {}, "", "x3 y2"),
    "the older landed last": ("x1 x2", {"x1": ["slow"]}, "x2", "x2"),
    "only the newest of a topic is rewritten": ("x1 x2 x3", {"x1": ["slow"]}, "x3", "x3"),
    "a wrong order below the top is harmless": (
        "x1 x2 x3", {"x1": ["slow"], "x3": ["slow"]}, "", "x3",
    ),
    "many topics share one round": (
        "x1 x2 y1 y2 z1 z2", {"x1": ["slow"], "z1": ["slow"]}, "x2 z2", "x2 y2 z2",
    ),
    "a repeated memory counts as its newest": ("x1 x2 x1", {}, "x1", "x1"),
    "a resent write hides a newer one": ("x1 x2", {"x1": ["lost"]}, "x1 x2", "x2"),
    "a write that landed and was hidden unseen": ("x1 x2", {"x1": ["silent"]}, "x1 x2", "x2"),
    "a silent successor is not traced by its time": (
        "y1 x1 x2", {"x2": ["silent"]}, "x1 x2", "x2 y1",
    ),
    "a lost event casts no doubt": ("note x1 x2", {"note": ["lost"]}, "note", "note x2"),
    "a lost fact casts doubt": ("y1 x1 x2", {"y1": ["lost"]}, "y1 x1 x2", "x2 y1"),
    "a lost newer fact casts none": ("x1 x2 y1", {"y1": ["lost"]}, "y1", "x2 y1"),
    "a lost rewrite is resent": ("x1 x2", {"x1": ["slow"], "x2": [None, "lost"]}, "x2 x2", "x2"),
    "a silent rewrite is not": ("x1 x2", {"x1": ["slow"], "x2": [None, "silent"]}, "x2", "x2"),
    "a rewrite that no longer collides": (
        "x1 x2", {"x1": ["slow"], "x2": [None, "event"]}, "x2", "x1 x2",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("source", "faults", "again", "on_top"), ORDERS.values(), ids=ORDERS)
def test_the_newest_ends_on_top_with_the_fewest_rewrites(source, faults, again, on_top):
    world = World(source)
    world.target.faults = {text: list(each) for text, each in faults.items()}

    result = world.copy(accept_superseded=True)

    assert world.target.sent()[len(set(source.split())) :] == again.split()
    assert world.target.texts() == on_top.split()
    hidden = sorted(text for text in source.split() if text not in on_top.split())
    assert world.source.texts_of(result.superseded) == hidden
    assert world.target.texts_of(result.superseded.values()) == hidden
    assert ending(result) == ("accepted-superseded" if hidden else "verified")
    assert (result.copied, result.to_copy) == (len(set(source.split())), 0)

    world.calm()
    assert ending(world.copy()) == ("superseded" if hidden else "verified")
    assert {action for action, _ in world.target.calls} == {"list"}


def test_a_round_of_rewrites_costs_one_listing_and_no_wait():
    topics = [f"{first}{second}" for first in "abcde" for second in "abcd"]
    world = World(" ".join(f"{topic}{number}" for topic in topics for number in (1, 2)))
    world.target.faults = {f"{topic}1": ["slow"] for topic in topics}
    assert world.copy(accept_superseded=True).rewritten == 20
    assert (len(world.target.sent("list")), world.clock.waits) == (3, [])


def test_a_new_source_memory_leaves_the_earlier_verdicts_alone():
    world = World("x1 x2 y1 y2")
    world.target.faults = {"x1": ["slow"]}
    world.copy(precopy=True)
    world.source.add("z1")
    world.calm()
    world.copy(accept_superseded=True)
    assert world.target.calls == [("list", None), ("write", "z1"), ("list", None)]


@pytest.mark.parametrize("slow", ["", "x1", "x1 y1 z1", "x2 y1", "x1 x2 y2 z2"])
@pytest.mark.parametrize("order", ["x1 x2 x3 y1 y2 y3 z1 z2 z3", "x1 y1 z1 x2 y2 z2 x3 y3 z3"])
@pytest.mark.parametrize("clock", [{"time_step": DAY}, {"hidden_time_offset": 0.005}], ids=str)
def test_the_newest_ends_on_top_when_times_tell_nothing(order, slow, clock):
    world = World(order)
    vars(world.target).update(clock, faults={text: ["slow"] for text in slow.split()})

    assert ending(world.copy(accept_superseded=True)) == "accepted-superseded"

    assert world.target.texts() == ["x3", "y3", "z3"]
    assert len(world.clock.waits) <= 3
    assert len(world.target.sent("list")) <= 1 + 2 * 3
    world.calm()
    world.copy(accept_superseded=True)
    assert not world.target.sent()


def test_tied_times_need_no_rewrite_if_every_candidate_is_newer():
    world = World("x1 y1 x2")
    world.target.time_step = DAY
    assert world.copy(accept_superseded=True).rewritten == 0


def test_a_memory_on_top_is_rewritten_only_when_a_round_in_order_left_doubt():
    world = World("y1 x1 x2 z1")
    world.target.time_step = DAY
    world.copy(accept_superseded=True)
    assert world.target.sent()[4:] == ["x1", "x2"]


def test_a_copy_is_put_on_top_again_when_what_hid_it_is_deleted():
    world = World("x1 x2 x3")
    world.copy(accept_superseded=True)
    world.source.remove("x3")
    assert world.copy(execute=False, prune=True).to_copy == 1
    result = world.copy(prune=True, accept_superseded=True)
    assert (world.target.texts(), world.target.texts_of(result.pruned)) == (["x2"], ["x3"])


def test_rewriting_ends_without_success_if_an_older_memory_keeps_coming_back():
    world = World("x1 x2")
    world.on("list", lambda: world.target.add("x1"), after=1, times=99)
    result = world.copy(accept_superseded=True)
    assert (ending(result), result.exit_status) == ("wrongly-hidden", 4)
    assert (result.rewritten, result.to_copy) == (3, 1)


def test_a_rejected_rewrite_is_a_failure():
    world = World("x1 x2")
    world.target.faults = {"x1": ["slow"], "x2": [None, "rejected"]}
    assert ending(world.copy(accept_superseded=True)) == "rejected"
    assert world.target.sent() == ["x1", "x2", "x2"]


def test_a_memory_that_leaves_the_source_before_its_rewrite_is_a_source_change():
    world = World("x1 x2")
    world.target.faults = {"x1": ["slow"]}
    world.on("list", lambda: world.source.remove("x2"), after=1)
    assert ending(world.copy(accept_superseded=True)) == "source-changed"


def test_no_rewrite_may_hide_the_memory_of_someone_who_writes_during_the_copy():
    world = World("x1 x2")
    world.on("list", lambda: world.target.add("x9"), after=1)
    result = world.copy(accept_superseded=True, prune=True)
    assert world.target.texts_of(result.target_faults.added) == world.target.texts() == ["x9"]
    assert (ending(result), result.rewritten) == ("target-mismatch", 0)


# name: source, the target's own, what is written after the first copies, on top, own superseded
MERGES = {
    "an own fact goes back on top": ("x1 note", "x9", "x9", "note x9", ""),
    "an own fact on another topic is left alone": ("x1", "y9", "", "x1 y9", ""),
    "several copies on one topic": ("x1 x2", "x9", "x9", "x9", ""),
    "own facts that come to collide": ("x1", "x8 x9", "x9", "x9", "x8"),
    "an own fact that the source has too": ("x1 x2", "x1", "x1", "x1", ""),
}


@pytest.mark.parametrize("time_step", [0.001, DAY])
@pytest.mark.parametrize(("source", "own", "again", "on_top", "lost"), MERGES.values(), ids=MERGES)
def test_the_targets_own_memories_rank_highest(source, own, again, on_top, lost, time_step):
    world = World(source, own)
    world.target.time_step = time_step

    result = world.copy(merge=True, accept_superseded=True)

    assert result.exit_status == 0
    assert world.target.texts() == on_top.split()
    assert world.target.texts_of(result.own_superseded) == lost.split()
    assert result.own_hidden == []
    if time_step < DAY:
        assert world.target.sent()[result.copied :] == again.split()
    assert (ending(world.copy(merge=True)) == "superseded") == bool(result.superseded or lost)


@pytest.mark.parametrize("when", ["between runs", "during the run"])
def test_what_the_owner_replaced_is_not_put_back(when):
    world = World("y1", "x8")
    if when == "between runs":
        world.copy(merge=True, precopy=True)
        world.target.add("x9")
    else:
        world.on("write", lambda: world.target.add("x9"))
    assert ending(world.copy(merge=True)) == "verified"
    assert (world.target.sent(), world.target.texts()) == (["y1"], ["x9", "y1"])


def test_what_the_owner_replaced_and_then_deleted_is_not_put_back():
    world = World("y1", "x8")
    world.copy(merge=True)
    world.target.add("x9")
    world.target.remove("x9")
    assert ending(world.copy(merge=True)) == "verified"
    assert world.target.texts() == ["y1"]


@pytest.mark.parametrize(
    ("change", "on_top"), [(lambda t: t.add("x9"), "x9"), (lambda t: t.remove("x8"), "x1")]
)
def test_a_memory_that_was_put_back_stays_the_owners_to_replace_or_delete(change, on_top):
    world = World("x1", "x8")
    world.copy(merge=True, accept_superseded=True)
    change(world.target)
    assert world.copy(merge=True, accept_superseded=True, prune=True).exit_status == 0
    assert (world.target.texts(), world.target.sent("delete")) == ([on_top], [])


def outage():
    raise Temporary("the service is down", code="unavailable", hint="Wait.")


@pytest.mark.parametrize("stop", ["Ctrl-C", "outage"])
def test_a_merge_that_stops_early_puts_the_owners_memories_back_first(stop):
    world = World("y1 x1 x2 note", "x9")
    world.target.faults = {"y1": ["lost"]}
    if stop == "Ctrl-C":
        world.on("write", world.halt.set, after=1)
    else:
        world.on("read", outage, after=4 + 2, store=world.source)  # a merge reads ahead

    result = world.copy(merge=True)

    assert ending(result) == ("interrupted" if stop == "Ctrl-C" else "unavailable")
    assert (world.target.sent(), world.target.texts()) == (["y1", "x1", "x9"], ["x9"])
    assert (result.own_hidden, result.copied, result.rewritten) == ([], 1, 1)


@pytest.mark.parametrize(("action", "after", "named"), [("list", 2, "x9 y9"), ("write", 1, "x9")])
def test_own_memories_that_cannot_be_put_back_are_named(action, after, named):
    world = World("x1", "x9 y9 note")
    world.on(action, outage, after=after, times=99)

    result = world.copy(merge=True)

    assert (result.exit_status, ending(result)) == (5, "unavailable")
    assert world.target.texts_of(result.own_hidden) == named.split()
    assert all(each in result.error.message for each in result.own_hidden)
    world.calm()
    assert ending(world.copy(accept_superseded=True)) == "unrelated-data"
    world.copy(merge=True)
    assert world.target.texts() == ["note", "x9", "y9"]


def test_a_hidden_own_memory_still_counts_as_the_targets_own():
    world = World("x1", "x9")
    world.on("write", outage, after=1, times=99)
    world.copy(merge=True)
    world.calm()
    assert world.target.texts_of(world.copy().unrelated) == ["x9"]
    world.copy(merge=True)
    assert world.copy().unrelated == [world.target.active()[0].id]


def own(text, **fields):
    return link(text, **{"role": "found", "round": 0} | fields)


# name: source, what is known of the target, what is written again
EVIDENCE = {
    "an untraced memory does not spoil the proof for the next": (
        "x1 y1 y2", [link("x1", hidden=3, round=0, left_in_round=0), link("y1", hidden=5),
                     link("y2", made=5)], "x1",
    ),
    "positions in different rounds prove no order": (
        "x1 x2 y1", [link("x2", hidden=5, round=0, position=9), link("x1", made=5, position=1),
                     link("y1", made=5)], "x2",
    ),
    "one of two candidates is a rival on top": (
        "x1 x2", [link("x1", hidden=0, position=2), link("x2", position=1)], "x1 x2",
    ),
    "a rival that is rightly hidden is left alone": (
        "w1 x1 y1 y2", [link("w1", position=1), link("x1", hidden=0, round=0),
                        link("y1", hidden=5, position=2), link("y2", made=5, position=3)], "x1",
    ),
    "own memories rank by their time, and not by their id": (
        "x1", [own("x8", made=2, hidden=5), own("x9", made=1, hidden=5), link("x1", made=5)],
        "x8",
    ),
    "a memory keeps its rank when it is put back": (
        "x1", [own("x8", made=1, hidden=3), own("x9", made=2, hidden=5),
               link("x8/again", made=5, role="put-back")], "x9",
    ),
    "a copy of an own memory does not raise its rank": (
        "x8", [own("x8", made=1, hidden=5), own("x9", made=2, hidden=5), link("x8/copy", made=5)],
        "x9",
    ),
    "times prove nothing in a round in which another run copied": (
        "w1 x1 x2 y1", [link("w1", made=1), link("x1", hidden=5), link("x2", made=5),
                        link("y1", made=7, role="found")], "x1",
    ),
    "a put-back is not the work of another copier": (
        "w1 x1 x2 y1", [link("w1", made=1), link("x1", hidden=5), link("x2", made=5),
                        link("y1", made=7, role="put-back")], "",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("source", "links", "again"), EVIDENCE.values(), ids=EVIDENCE)
def test_what_the_evidence_leaves_in_doubt(source, links, again):
    rewrites = supersession.judge(state_of(source, links, merge=True)).rewrites
    assert [name for name, _reason in rewrites] == again.split()


@pytest.mark.parametrize(
    ("hidden", "lost", "again"),
    [
        (5, attempt("x1"), ["x2"]),
        (5, attempt("x1", sent_at=700), []),
        (5, attempt("x1", round=2), []),
        (4, attempt("x1"), []),
    ],
    ids=["at that time", "at another time", "in a later round", "proved by the round alone"],
)
def test_when_a_lost_write_may_be_the_successor(hidden, lost, again):
    links = [link("x2", hidden=hidden, round=0), link("x3", made=5)]
    rewrites = supersession.judge(state_of("x1 x2 x3", links, history={"lost": {1: lost}})).rewrites
    assert [action.source_id for action in rewrites] == again


@pytest.mark.parametrize(
    ("hidden", "arrivals", "replaced"),
    [
        (own("x8", hidden=5), "found", True),
        (own("x8", hidden=5), "found copy", False),
        (own("x8", hidden=5, left_in_round=0), "", False),
        (link("x1", hidden=5), "found", False),
    ],
    ids=["by its owner", "perhaps by a copy", "in an earlier round", "a copy never is"],
)
def test_when_a_memory_counts_as_replaced(hidden, arrivals, replaced):
    state = state_of("", [hidden, *(link(role, made=5, role=role) for role in arrivals.split())])
    assert bool(supersession.replaced_by_someone_else(state)) == replaced


def test_a_memory_that_its_owner_replaced_is_not_unrelated_data():
    state = state_of("", [own("x8", hidden=5, status="replaced"), own("y8", hidden=5)])
    assert unrelated_records(state, set()) == ["y8"]


@pytest.mark.parametrize("status", ["gone", "replaced"])
def test_of_twins_that_left_in_one_round_the_hidden_one_is_put_back(status):
    links = [own("x9", hidden=5), own("x9/twin", hidden=5, status=status), link("x1", made=5)]
    assert supersession.judge(state_of("x1", links, merge=True)).rewrites == [PutBack("x9")]


def test_a_merge_that_stops_early_puts_memories_back_one_at_a_time():
    state = state_of("x1", [own("x9", hidden=5), link("x1", made=5)], merge=True)
    assert next(sequence.put_back_own_memories(state)) == Rewrite([PutBack("x9")])


@pytest.mark.parametrize(
    ("merge", "can_hide", "at_risk"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
def test_only_a_merge_over_facts_has_anything_to_put_back(merge, can_hide, at_risk):
    state = state_of("x1", [own("x9", can_hide=can_hide)], merge=merge)
    assert sequence.may_hide_own_memories(state) == at_risk
