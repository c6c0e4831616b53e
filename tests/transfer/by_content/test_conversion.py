"""What each source record becomes in the target, in a format that is small enough to read."""

from datetime import UTC, datetime

import pytest

from memadmin.model.format import Format, Passage
from memadmin.model.memory import LeftOut, Unfit
from memadmin.model.record import digest
from memadmin.model.traits import Traits
from memadmin.transfer.by_content.conversion import AlreadyThere, Converter, ToWrite, is_needed
from memadmin.transfer.by_content.policy import CopyPolicy
from memadmin.transfer.by_content.texts import TargetTexts
from memadmin.transfer.plan.model import Item

NOW, WRITTEN = datetime(2030, 1, 1, tzinfo=UTC), datetime(2020, 1, 1, tzinfo=UTC)
PLACED = "imported/x-0123456789abcdef"
ACCENTED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


class Words(Format):
    """Each word of a record is a memory, and `old-x` is the memory `x` after it has expired.

    `index` is no memory, `binary` cannot be read, and `huge` cannot be placed. The record `a.b`
    needs the record `a`, and `a@1` and `a@2` are two edits of one record.
    """

    has_expiry = ids_are_paths = True
    is_valid = groups = None

    def content_hash(self, record_id, fields):
        return digest(f"{record_id}={fields['words']}".encode())

    def memories(self, record, *, now):
        for word in record.fields["words"].split("+"):
            if kind := {"index": LeftOut, "binary": Unfit}.get(word):
                yield kind(record.id, word)
            else:
                text = word.removeprefix("old-").replace("SECRET", "[private]")
                yield Passage(record.id, "title", text, WRITTEN, expired=word.startswith("old-"))

    def place(self, memory, *, now):
        if memory.text == "huge":
            return Unfit(memory.name, "too large")
        return self.record(f"new/{memory.text}", {"words": memory.text})

    def stem(self, record_id):
        return record_id.partition("@")[0]

    def needs(self, record):
        return record.id.rpartition(".")[0] or None


WORDS, OTHER_KIND, PLAIN_KIND = Words(), Words(), Words()
PLAIN_KIND.has_expiry = PLAIN_KIND.ids_are_paths = False


def records(store):
    """`a=x b=y+z` is a record `a` with the memory `x`, and a record `b` with two memories."""
    pairs = (each.split("=") for each in store.split())
    return [WORDS.record(name, {"words": words}) for name, words in pairs]


def converter_for(source, target, formats=(WORDS, WORDS), **policy):
    return Converter(
        *formats,
        CopyPolicy(**policy),
        source_ids={record.id for record in records(source)},
        in_target={record.id: record.version.encode() for record in records(target)},
        now=NOW,
    )


def convert(converter, source, target):
    """Use a converter as the engine does, which converts each record again to write it."""
    parts = []
    for record in records(source):
        if converter.needs_target_texts(record, record.version.encode()):
            converter.learn_target_texts(records(target))
        decided = converter.decide(record, record.version.encode())
        assert list(converter.convert(record)) == decided
        assert not converter.texts or not converter.needs_target_texts(record, b"another")
        parts += decided
    return parts


def in_brief(parts):
    """A write is given as its id, text that the target has as `in:ID`, and a note as its kind."""

    def brief(part):
        if isinstance(part, AlreadyThere):
            return f"in:{part.target_id}"
        return part.record.id if isinstance(part, ToWrite) else part.kind

    return " ".join(map(brief, parts))


MERGE, SKIP, INCLUDE = {"merge": True}, {"private": "skip"}, {"private": "include"}
EXPIRED_TOO, RESTORE = {"include_expired": True}, {"restoring": True}

# name: source, target, policy, what becomes of the source
WITHIN_ONE_KIND = {
    "a free place": ("a=x+index", "b=x", {}, "a"),
    "the same record is there": ("a=x", "a=x", {}, "a"),
    "its place is taken": ("a=x+index b=y", "a=z", {}, "renamed new/x leftOut b"),
    "its place is taken, the other way round": ("a=z", "a=x", {}, "renamed new/z"),
    "an earlier run moved it": ("a=x", "a=z b=x new/x=x", {}, "in:new/x"),
    "its moved copy was edited": ("a=x", "a=z new/x=edited", {}, "leftOut"),
    "its text is in another record": ("a=x", "a=z b=x", {}, "leftOut"),
    "its text is in another record, in a merge": ("a=x", "a=z b=x", MERGE, "in:b"),
    "the target has another edit": ("a@1=x", "a@2=y", {}, "renamed new/x"),
    "the source has both edits": ("a@1=x a@2=y", "a@2=y", {}, "a@1 a@2"),
    "its parent is copied": ("a=x a.b=y", "a=x", {}, "a a.b"),
    "its parent moved": ("a=x a.b=y", "a=z", {}, "renamed new/x renamed new/y"),
    "its parent is someone else's": ("a.b=y", "a=z", {}, "renamed new/y"),
    "expired": ("a=index+old-x b=y", "", {}, "expired b"),
    "expired, and asked for": ("a=old-x", "", EXPIRED_TOO, "a"),
    "expired, in a restore": ("a=old-x", "", RESTORE, "a"),
    "expired since it was copied": ("a=old-x", "a=old-x", {}, "a"),
    "expired, and a move would lose its expiry": ("a=old-x", "a=z", RESTORE, "expired"),
    "private needs no decision": ("a=SECRET", "", {}, "a"),
    "private needs none when it moves": ("a=SECRET", "a=z", {}, "renamed new/[private]"),
    "private is included": ("a=SECRET", "", INCLUDE, "a"),
    "private is skipped": ("a=SECRET+x b=y", "", SKIP, "private renamed new/x b"),
    "a marker outside the memories": ("[private]=x+index", "", SKIP, "renamed new/x leftOut"),
    "an import comes back": (f"{PLACED}=x", "a=x", MERGE, "in:a"),
    "an import comes back, not in a merge": (f"{PLACED}=x", "a=x", {}, PLACED),
    "an import whose text is new": (f"{PLACED}=x+index", "a=y", MERGE, PLACED),
    "an import that is there": (f"{PLACED}=x", f"a=x {PLACED}=x", MERGE, PLACED),
    "an ordinary record is no import": ("b=x", "a=x", MERGE, "b"),
    "another spelling": (f"{ACCENTED}=x", f"{DECOMPOSED}=x", {}, DECOMPOSED),
    "the other spelling": (f"{DECOMPOSED}=x", f"{ACCENTED}=x", {}, ACCENTED),
    "another spelling, with other text": (f"{ACCENTED}=x", f"{DECOMPOSED}=y", {}, "renamed new/x"),
    "another spelling, with the texts swapped": (
        f"{ACCENTED}=y", f"{DECOMPOSED}=x", {}, "renamed new/y",
    ),
    "a folder's spelling": (f"{ACCENTED}/a=x", f"{DECOMPOSED}/b=y", RESTORE, f"{DECOMPOSED}/a"),
}  # fmt: skip

BETWEEN_KINDS = {
    "each memory is placed": ("a=x+y", "a=z", {}, "new/x new/y"),
    "what cannot be carried": ("a=index+binary+huge+x", "", {}, "leftOut unfit unfit new/x"),
    "the target has the text": ("a=x", "b=x", {}, "in:b"),
    "its usual place is preferred": ("a=x", "b=x new/x=x", {}, "in:new/x"),
    "its copy was edited": ("a=x", "new/x=edited", {}, "leftOut"),
    "the target has a text too large to place": ("a=huge", "b=huge", {}, "in:b"),
    "an expired text cannot stand for a live one": ("a=x", "b=old-x", {}, "new/x"),
    "not even in its usual place": ("a=x", "new/x=old-x b=x", {}, "in:b"),
    "it can for an expired one": ("a=old-x", "b=old-x", {}, "in:b"),
    "expired": ("a=old-x", "", {}, "expired"),
    "expired, in a restore": ("a=old-x", "", RESTORE, "expired"),
    "expired, and asked for": ("a=old-x", "", EXPIRED_TOO, "new/x"),
    "private needs a decision": ("a=SECRET", "", {}, "private new/[private]"),
    "private is included": ("a=SECRET", "", INCLUDE, "private new/[private]"),
    "private is skipped": ("a=SECRET+x", "", SKIP, "private new/x"),
}


@pytest.mark.parametrize(
    ("source", "target", "policy", "becomes"), WITHIN_ONE_KIND.values(), ids=WITHIN_ONE_KIND
)
def test_a_record_of_the_same_kind_keeps_its_place_if_it_can(source, target, policy, becomes):
    assert in_brief(convert(converter_for(source, target, **policy), source, target)) == becomes


@pytest.mark.parametrize(
    ("source", "target", "policy", "becomes"), BETWEEN_KINDS.values(), ids=BETWEEN_KINDS
)
def test_a_record_of_another_kind_is_taken_apart(source, target, policy, becomes):
    converter = converter_for(source, target, (OTHER_KIND, WORDS), **policy)
    assert in_brief(convert(converter, source, target)) == becomes


def test_only_a_path_has_another_spelling():
    source, target = f"{ACCENTED}=x", f"{DECOMPOSED}=x"
    converter = converter_for(source, target, (PLAIN_KIND, PLAIN_KIND))
    assert in_brief(convert(converter, source, target)) == ACCENTED


def test_a_memory_from_another_kind_keeps_its_name_and_time():
    parts = convert(converter_for("a=x", "", (OTHER_KIND, WORDS)), "a=x", "")
    assert parts == [ToWrite("a", records("new/x=x")[0], WRITTEN)]


@pytest.mark.parametrize("policy", [{}, MERGE, SKIP])
def test_the_target_is_not_read_for_records_that_keep_their_places(policy):
    source, target = f"a=x b=y {ACCENTED}/a=z", f"a=x c=y {DECOMPOSED}/b=z"
    converter = converter_for(source, target, **policy)
    convert(converter, source, target)
    assert converter.texts is None


@pytest.mark.parametrize(
    ("name", "fingerprint", "unchanged"),
    [("a", "a=x", True), ("a", "a=y", False), ("a", "a=z", False), ("b", None, False)],
)
def test_only_a_record_with_a_matching_fingerprint_may_go_unread(name, fingerprint, unchanged):
    item = Item(name, "1", fingerprint and records(fingerprint)[0].version.encode())
    assert converter_for("", "a=x").is_unchanged_in_target(item) == unchanged


@pytest.mark.parametrize(
    ("formats", "assigns_ids", "target_exists", "policy", "needed"),
    [
        ((OTHER_KIND, WORDS), True, False, {}, True),
        ((WORDS, WORDS), True, True, {}, False),
        ((WORDS, WORDS), True, True, INCLUDE, False),
        ((WORDS, WORDS), True, False, SKIP, True),
        ((PLAIN_KIND, PLAIN_KIND), False, False, {}, False),
        ((PLAIN_KIND, PLAIN_KIND), False, True, {}, True),
        ((WORDS, WORDS), False, False, {}, True),
        ((WORDS, WORDS), False, False, EXPIRED_TOO, False),
        ((WORDS, WORDS), False, False, RESTORE, False),
    ],
)
def test_when_a_copy_needs_converting(formats, assigns_ids, target_exists, policy, needed):
    traits = Traits(assigns_ids=assigns_ids)
    assert is_needed(*formats, traits, CopyPolicy(**policy), target_exists=target_exists) == needed


def test_a_target_record_is_covered_only_if_the_source_has_all_of_its_text():
    texts = TargetTexts(WORDS, records("all=x+y+index some=x+z none=z empty=index"), now=NOW)
    assert texts.coverage({digest(b"x"), digest(b"y")}) == ({"all"}, {"some"})
