"""What each event changes in what a run knows."""

import hashlib

import pytest

from memadmin.model.traits import Traits
from memadmin.transfer.plan import events
from memadmin.transfer.plan.model import Changes, Item
from memadmin.transfer.plan.source_state import compare, listing_digest
from tests.support.in_memory import Profile, at, attempt, link, state_of

PROFILE, FOLDER = Profile.traits, Traits()


@pytest.mark.parametrize(
    ("status", "listed_at", "must_be_read", "status_after"),
    [
        ("active", 5, False, "active"),
        ("active", 4, True, "active"),
        ("active", 6, True, "active"),
        ("hidden", 5, False, "active"),
        ("gone", 5, True, "gone"),
    ],
)
def test_a_listed_version_saves_a_read_only_if_it_is_the_known_one(
    status, listed_at, must_be_read, status_after
):
    state = state_of("", [link("m", made=5, status=status)])
    state.record(events.TargetListed([Item("m", at(listed_at), None)]))
    assert ("m" in state.target.listing.unread) == must_be_read
    assert state.target.links["m"].status == status_after


@pytest.mark.parametrize(
    ("known", "fingerprint", "role"),
    [([], b"m", "found"), ([link("m")], b"m", "copy"), ([link("m")], b"edited", "found")],
)
def test_a_listing_with_fingerprints_saves_every_read(known, fingerprint, role):
    state = state_of("", known, traits=FOLDER)
    state.record(events.TargetListed([Item("m", at(9), fingerprint)]))
    after = state.target.links["m"]
    assert (after.fingerprint, after.role, state.target.listing.unread) == (fingerprint, role, {})


@pytest.mark.parametrize(
    ("traits", "listed_at", "must_be_read"),
    [(PROFILE, 0, False), (PROFILE, -1, True), (PROFILE, 1, True), (FOLDER, 0, True)],
)
def test_only_an_assigned_id_with_the_sources_version_shows_the_same_record(
    traits, listed_at, must_be_read
):
    state = state_of("m", traits=traits)
    state.record(events.TargetListed([Item("m", at(listed_at), None)]))
    assert ("m" in state.target.listing.unread) == must_be_read
    assert state.target.active_fingerprints() == (set() if must_be_read else {b"m"})


@pytest.mark.parametrize(
    ("known", "changed"),
    [(link("m", made=5), False), (link("m", made=4), True), (link("m", made=5, hidden=6), True)],
)
def test_a_copy_that_is_read_with_the_same_content_stays_a_copy(known, changed):
    state = state_of("", [known])
    state.record(events.TargetRead("m", at(5), b"m", can_hide=True))
    assert state.target.links["m"] == link("m", made=5)
    assert ("m" in state.target.unsaved.links) == changed


@pytest.mark.parametrize("content", [b"a", b"z"])
@pytest.mark.parametrize(
    ("traits", "role", "altered"),
    [
        (PROFILE, "copy", ["m"]),
        (PROFILE, "found", []),
        (PROFILE, "put-back", []),
        (FOLDER, "copy", []),
    ],
)
def test_an_edited_record_is_no_longer_ours_to_delete(traits, role, altered, content):
    state = state_of("", [link("m", role=role)], traits=traits)
    state.record(events.TargetRead("m", at(5), content, can_hide=True))
    after = state.target.links["m"]
    assert (after.role, after.fingerprint, state.progress.altered) == ("found", content, altered)


@pytest.mark.parametrize("unanswered", ["awaited", "lost"])
@pytest.mark.parametrize(
    ("traits", "content", "version", "role"),
    [
        (PROFILE, b"m", at(599), "copy"),
        (PROFILE, b"m", at(600), "found"),
        (PROFILE, b"m", "not a time", "found"),
        (PROFILE, b"a", at(1), "found"),
        (PROFILE, b"z", at(1), "found"),
        (FOLDER, b"m", "not a time", "copy"),
    ],
)
def test_which_record_an_unanswered_write_made(traits, content, version, role, unanswered):
    state = state_of("m", traits=traits, history={unanswered: {1: attempt("m", run=0)}})
    state.record(events.TargetRead("new", version, content, can_hide=True))
    assert state.target.links["new"].role == role


@pytest.mark.parametrize(
    ("traits", "writes", "round_ends"),
    [
        (PROFILE, "-------", False),
        (PROFILE, "--------", True),
        (PROFILE, "-------+-", False),
        (PROFILE, "--------+", True),
        (FOLDER, "--------", False),
    ],
)
def test_failures_in_a_row_end_a_round_only_where_they_can_do_harm(traits, writes, round_ends):
    state = state_of("m", traits=traits)
    stored = events.WriteStored(attempt("m"), events.TargetRead("m", at(1), b"m", True), False)
    for write in writes:
        state.record(stored if write == "+" else events.WriteUnanswered(attempt("m"), "timed out"))
    assert state.progress.writes_keep_failing == round_ends


@pytest.mark.parametrize(("confirmed", "pruned"), [(True, ["m"]), (False, [])])
def test_even_an_unconfirmed_deletion_may_have_changed_the_target(confirmed, pruned):
    state = state_of("", [link("m")])
    state.record(events.DeleteEnded("m", confirmed))
    assert (state.progress.wrote, list(state.progress.pruned)) == (True, pruned)


def test_deleting_a_hidden_record_does_not_change_the_round_in_which_it_was_hidden():
    state = state_of("", [link("m", hidden=5)], history={"round": 3})
    state.record(events.DeleteEnded("m", confirmed=True))
    assert state.target.links["m"] == link("m", hidden=5, status="gone")


def test_converted_items_are_not_the_ones_in_the_journal():
    state = state_of()
    state.record(events.SourceListed({}, has_layout=False, same_as_journal=True))
    state.record(events.SourceConverted({}, ()))
    assert (state.source_was_read, state.source.same_as_journal) == (True, False)


def test_two_listings_are_compared_by_id():
    changes = compare(
        {"same": 1, "up": 1, "down": 2, "old": 1}, {"same": 1, "up": 2, "down": 1, "new": 1}
    )
    assert changes == Changes(added=("new",), removed=("old",), changed=("up", "down"))


def test_the_digest_of_a_listing_stays_as_journals_have_stored_it():
    digest = listing_digest([Item("b", "1", None), Item("a", "2", b"not part of it")])
    assert digest == hashlib.sha256(b'["b","1"]["a","2"]').digest()
