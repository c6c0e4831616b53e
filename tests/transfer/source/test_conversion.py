"""What each source record becomes in the target, in a format that is small enough to read."""

import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from memadmin.model.format import Format, Site
from memadmin.model.format_parts import DerivedIds
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.other_versions import place_other_version
from memadmin.model.record import digest
from memadmin.model.traits import Traits
from memadmin.transfer.plan.model import Item
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.source.conversion import AlreadyThere, Converter, ToWrite, is_needed

NOW, LONG_AGO = datetime(2030, 1, 1, tzinfo=UTC), datetime(2020, 1, 1, tzinfo=UTC)
PLACED = "imported/x-0123456789abcdef"
ACCENTED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


class Words(Format):
    """Each word of a record is a memory, and `old-x` is the memory `x` after it has expired.

    `index` is no memory, `binary` cannot be read, and `huge` cannot be placed. The record `a.b`
    needs the record `a`, and `a@1` and `a@2` are two edits of one record.
    """

    has_expiry = ids_are_paths = keeps_other_versions = True
    time_fields = ()
    is_valid = groups = None
    derived_ids = DerivedIds(lambda record: record.id, stem=lambda id: id.partition("@")[0])
    family = SimpleNamespace(parent_of=lambda record: record.id.rpartition(".")[0] or None)

    def content_hash(self, record_id, fields):
        return digest(f"{record_id}={fields['words']}".encode())

    def read(self, record, at):
        for word in record.fields["words"].split("+"):
            if kind := {"index": LeftOut, "binary": Unfit}.get(word):
                yield kind(record.id, word)
            else:
                text = word.removeprefix("old-").replace("SECRET", "[private]")
                expires = LONG_AGO if word.startswith("old-") else None
                yield Memory(record.id, record.id, text, path=record.id, expires=expires)

    def places(self, memory, at):
        if memory.text == "huge":
            yield Unfit(memory.name, "too large")
        else:
            yield [self.record(memory.path, {"words": memory.text})]


WORDS, PLAIN_KIND = Words(), Words()
PLAIN_KIND.has_expiry = PLAIN_KIND.ids_are_paths = PLAIN_KIND.keeps_other_versions = False


def records(store):
    """`a=x b=y+z` is a record `a` with the memory `x`, and a record `b` with two memories.

    `a'x` is the name of the other version of `a` whose text is `x`.
    """
    pairs = (each.split("=") for each in store.split())
    return [WORDS.record(in_full(name), {"words": words}) for name, words in pairs]


def in_full(name):
    path, _, text = name.partition("'")
    return (
        place_other_version(Memory(path, path, text, path=path), Site(WORDS)).id if text else name
    )


def converter_for(source, target, format=WORDS, **policy):
    return Converter(
        Site(format),
        CopyPolicy(**policy),
        source_ids={record.id for record in records(source)},
        in_target={record.id: record.version.encode() for record in records(target)},
        now=NOW,
    )


def convert(converter, source, target):
    """Use a converter as the engine does, which converts each record again to write it."""
    parts = []
    for record in records(source):
        if converter.needs_target_memories(record, record.version.encode()):
            converter.read_target(records(target))
        decided = converter.decide(record, record.version.encode())
        assert list(converter.convert(record)) == decided
        assert not converter.target or not converter.needs_target_memories(record, b"another")
        parts += decided
    return parts


def in_brief(parts):
    """A write is given as its id, text that the target has as `in:ID`, and a note as its kind."""

    def brief(part):
        if isinstance(part, AlreadyThere):
            return f"in:{part.target_id}"
        return part.record.id if isinstance(part, ToWrite) else part.kind

    return re.sub(r" \(other version \w+\)", "'", " ".join(map(brief, parts)))


MERGE, SKIP, INCLUDE = {"merge": True}, {"private": "skip"}, {"private": "include"}
EXPIRED_TOO, RESTORE = {"include_expired": True}, {"restoring": True}

# name: source, target, policy, what becomes of the source
WITHIN_ONE_KIND = {
    "a free place": ("a=x+index", "b=x", {}, "a"),
    "the same record is there": ("a=x", "a=x", {}, "a"),
    "its place is taken": ("a=x+index b=y", "a=z", {}, "renamed a' leftOut b"),
    "its place is taken, the other way round": ("a=z", "a=x", {}, "renamed a'"),
    "an earlier run moved it": ("a=x", "a=z b=x a'x=x", {}, "in:a'"),
    "its moved copy was edited": ("a=x", "a=z a'x=edited", {}, "in:a'"),
    "its text is in another record": ("a=x", "a=z b=x", {}, "leftOut"),
    "its text is in another record, in a merge": ("a=x", "a=z b=x", MERGE, "in:b"),
    "the target has another edit": ("a@1=x", "a@2=y", {}, "renamed a@1'"),
    "the source has both edits": ("a@1=x a@2=y", "a@2=y", {}, "a@1 a@2"),
    "its parent is copied": ("a=x a.b=y", "a=x", {}, "a a.b"),
    "its parent moved": ("a=x a.b=y", "a=z", {}, "renamed a' renamed a'.b"),
    "its parent is someone else's": ("a.b=y", "a=z", {}, "renamed a'.b"),
    "expired": ("a=index+old-x b=y", "", {}, "expired b"),
    "expired, and asked for": ("a=old-x", "", EXPIRED_TOO, "a"),
    "expired, in a restore": ("a=old-x", "", RESTORE, "a"),
    "expired since it was copied": ("a=old-x", "a=old-x", {}, "a"),
    "expired, and its place is taken": ("a=old-x", "a=z", RESTORE, "expired"),
    "private needs no decision": ("a=SECRET", "", {}, "a"),
    "private needs none when it moves": ("a=SECRET", "a=z", {}, "renamed a'"),
    "private is included": ("a=SECRET", "", INCLUDE, "a"),
    "private is skipped": ("a=SECRET+x b=y", "", SKIP, "private renamed a' b"),
    "a marker outside the memories": ("[private]=x+index", "", SKIP, "private leftOut"),
    "an old copy comes back": (f"{PLACED}=x", "a=x", MERGE, "in:a"),
    "an old copy comes back, not in a merge": (f"{PLACED}=x", "a=x", {}, PLACED),
    "an old copy whose text is new": (f"{PLACED}=x+index", "a=y", MERGE, PLACED),
    "an old copy that is there": (f"{PLACED}=x", f"a=x {PLACED}=x", MERGE, PLACED),
    "an ordinary record is not looked for": ("b=x", "a=x", MERGE, "b"),
    "an other version comes back": ("a'x=x", "a=x", MERGE, "in:a"),
    "what cannot be carried": ("a=binary+huge+x", "a=z", {}, "unfit unfit renamed a'"),
    "an expired text cannot stand for a live one": ("a=x", "a=z b=old-x", MERGE, "renamed a'"),
    "it can for an expired one": ("a=old-x", "a=z b=old-x", MERGE, "in:b"),
    "another spelling": (f"{ACCENTED}=x", f"{DECOMPOSED}=x", {}, DECOMPOSED),
    "the other spelling": (f"{DECOMPOSED}=x", f"{ACCENTED}=x", {}, ACCENTED),
    "another spelling, with other text": (
        f"{ACCENTED}=x", f"{DECOMPOSED}=y", {}, f"renamed {ACCENTED}'",
    ),
    "another spelling, with the texts swapped": (
        f"{ACCENTED}=y", f"{DECOMPOSED}=x", {}, f"renamed {ACCENTED}'",
    ),
    "a folder's spelling": (f"{ACCENTED}/a=x", f"{DECOMPOSED}/b=y", RESTORE, f"{DECOMPOSED}/a"),
}  # fmt: skip


@pytest.mark.parametrize(
    ("source", "target", "policy", "becomes"), WITHIN_ONE_KIND.values(), ids=WITHIN_ONE_KIND
)
def test_a_record_of_the_same_kind_keeps_its_place_if_it_can(source, target, policy, becomes):
    assert in_brief(convert(converter_for(source, target, **policy), source, target)) == becomes


def test_a_kind_that_keeps_no_other_versions_says_that_the_place_is_taken():
    assert in_brief(convert(converter_for("a=x", "a=z", PLAIN_KIND), "a=x", "a=z")) == "unfit"


def test_only_a_path_has_another_spelling():
    source, target = f"{ACCENTED}=x", f"{DECOMPOSED}=x"
    converter = converter_for(source, target, PLAIN_KIND)
    assert in_brief(convert(converter, source, target)) == ACCENTED


@pytest.mark.parametrize("policy", [{}, MERGE, SKIP])
def test_the_target_is_not_read_for_records_that_keep_their_places(policy):
    source, target = f"a=x b=y {ACCENTED}/a=z", f"a=x c=y {DECOMPOSED}/b=z"
    converter = converter_for(source, target, **policy)
    convert(converter, source, target)
    assert converter.target is None


@pytest.mark.parametrize(
    ("name", "fingerprint", "unchanged"),
    [("a", "a=x", True), ("a", "a=y", False), ("a", "a=z", False), ("b", None, False)],
)
def test_only_a_record_with_a_matching_fingerprint_may_go_unread(name, fingerprint, unchanged):
    item = Item(name, "1", fingerprint and records(fingerprint)[0].version.encode())
    assert converter_for("", "a=x").is_unchanged_in_target(item) == unchanged


@pytest.mark.parametrize(
    ("format", "assigns_ids", "target_exists", "policy", "needed"),
    [
        (WORDS, True, True, {}, False),
        (WORDS, True, True, INCLUDE, False),
        (WORDS, True, False, SKIP, True),
        (PLAIN_KIND, False, False, {}, False),
        (PLAIN_KIND, False, True, {}, True),
        (WORDS, False, False, {}, True),
        (WORDS, False, False, EXPIRED_TOO, False),
        (WORDS, False, False, RESTORE, False),
    ],
)
def test_when_a_copy_needs_converting(format, assigns_ids, target_exists, policy, needed):
    traits = Traits(assigns_ids=assigns_ids)
    assert is_needed(format, traits, CopyPolicy(**policy), target_exists=target_exists) == needed
