"""What every writable store must do. It runs for each kind in the registry."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from memadmin.kinds import registry
from memadmin.kinds.registry import parse_address
from memadmin.kinds.store import ListOptions, Rejected, Stored
from tests.support.kinds import KINDS
from tests.support.service import QUICK
from tests.support.stores import fill, new_opener, placed, texts_of

TEXTS = [
    "plain",
    " odd \r\n\tspace\u2028\n",
    "温室 🌱 é",
    "'); DROP TABLE x; -- %s ../../a",
    "x" * 30_000,
]


@pytest.fixture(params=[name for name, kind in registry.KINDS.items() if kind.open])
def kind(request):
    assert request.param in KINDS, "add this kind to tests/support/kinds.py"
    return request.param


@pytest.fixture
def address(kind, new_store):
    return new_store(kind, "one")


@pytest.fixture
def opened(address):
    """Opens the store anew, as the next run would."""
    with ExitStack() as stack:

        def open_store():
            stack.close()
            return stack.enter_context(new_opener(address)).target(parse_address(address))

        yield open_store


def write(store, texts):
    records = [placed(store, text) for text in texts]
    list(store.list())
    store.prepare({})
    return records, list(store.write(records))


def test_a_new_store_is_empty_and_looking_creates_nothing(opened):
    assert not list(opened().list())
    assert not list(Path().iterdir())


def test_what_is_written_is_listed_and_read_back_as_it_was(opened):
    records, outcomes = write(opened(), TEXTS)
    assert [type(outcome) for outcome in outcomes] == [Stored] * len(TEXTS)

    store = opened()
    found = list(store.read([listed.id for listed in store.list()]))
    assert sorted(m.text for r in found for m in store.site.memories(r)) == sorted(TEXTS)
    content_hash = store.format.content_hash
    assert {content_hash(r.id, r.fields) for r in found} == {
        content_hash(r.id, r.fields) for r in records
    }


def test_identity_and_versions_stay_as_other_records_arrive(opened):
    first = opened()
    write(first, TEXTS[:2])
    before = set(first.list())
    first.close()
    second = opened()
    write(second, TEXTS[2:])
    assert before < set(second.list())
    assert first.identity == second.identity


def test_a_write_never_overwrites(opened):
    store = opened()
    [record], _ = write(store, ["first"])
    before = list(store.list())
    names = ("text", "content", "entityType", "payload", "value")
    field = next(name for name in names if name in record.fields)
    first = next(store.read([before[0].id])).fields[field]
    record.fields[field] = first | {"data": "second"} if isinstance(first, dict) else "second"

    [outcome] = store.write([record])

    assert isinstance(outcome, Stored if store.traits.assigns_ids else Rejected)
    assert set(before) <= set(store.list())
    assert next(store.read([before[0].id])).fields[field] == first


def test_a_record_is_deleted_only_if_it_passes_the_condition(opened):
    store = opened()
    write(store, TEXTS[:2])
    doomed, kept = (listed.id for listed in store.list())

    if not store.traits.assigns_ids:  # its records cannot be edited, so it checks nothing
        assert list(store.delete([kept], only_if=lambda _: False)) == [False]
    assert list(store.delete([doomed], only_if=lambda _: True)) == [True]
    assert [listed.id for listed in opened().list()] == [kept]


def test_a_record_that_fails_the_condition_is_not_replaced(opened):
    store = opened()
    write(store, ["first"])
    before = list(store.list())
    records = list(store.read([before[0].id]))

    assert [type(each) for each in store.replace(records, only_if=lambda _: False)] == [Rejected]
    [outcome] = store.replace(records, only_if=lambda _: True)
    assert isinstance(outcome, Rejected if store.traits.assigns_ids else Stored)


def test_every_listing_has_the_same_records_and_a_layout_that_an_archive_takes(opened):
    store = opened()
    write(store, TEXTS[:3])
    listing = store.list()
    ids = [listed.id for listed in listing]
    assert listing.overview.is_settled
    assert store.format.is_valid_layout(listing.overview.layout)

    everything = ListOptions(in_order=False, with_labels=True, holds_snapshot=True)
    labels = {listed.id: listed.label for listed in store.list(everything)}
    assert sorted(labels) == sorted(ids)
    assert {label is not None for label in labels.values()} == {store.traits.lists_labels}


def test_its_parts_agree_with_what_it_declares(kind, opened):
    declared, store = registry.KINDS[kind], opened()
    assert store.format is declared.format
    assert store.identity.startswith(f"{kind}:")
    assert bool(store.path) == declared.is_path
    assert bool(store.hiding) == store.traits.hides_older
    assert bool(store.vectors) == store.format.has_vectors == declared.takes_embedder
    assert not declared.has_free_space or store.erasing.wipe_deleted


def test_a_backup_restores_into_a_new_store_once(memadmin, kind, address, new_store):
    fill(memadmin, address, TEXTS)
    other = new_store(kind, "two")
    memadmin("store", "backup", address, "backup.jsonl").expect(0)
    restore = ("store", "restore", "backup.jsonl", other, "--json", *QUICK)

    assert memadmin(*restore).expect(0).json["toCopy"] == len(TEXTS)
    assert memadmin(*restore, "--execute").expect(0).json["copied"] == len(TEXTS)
    again = memadmin(*restore, "--execute").expect(0).json
    assert (again["copied"], again["outcome"]) == (0, "verified")
    assert texts_of(other) == sorted(TEXTS)
    memadmin("store", "diff", address, other).expect(0)
    memadmin("store", "diff", "archive:backup.jsonl", other).expect(0)


def test_other_data_in_the_target_needs_merge_and_is_kept(memadmin, kind, address, new_store):
    other = new_store(kind, "two")
    fill(memadmin, address, ["ours", "both"])
    fill(memadmin, other, ["theirs", "both"])
    allow = ("--allow", "another-owner") if kind == "monok" else ()  # a name is a user there
    copy = ("store", "copy", address, other, *allow, "--execute", "--json", *QUICK)

    assert memadmin(*copy).expect(3).code == "unrelated-data"
    assert texts_of(other) == ["both", "theirs"]
    memadmin(*copy, "--merge").expect(0)
    assert memadmin(*copy, "--merge").expect(0).json["copied"] == 0
    assert texts_of(other) == ["both", "ours", "theirs"]
    difference = memadmin("store", "diff", address, other, "--json").expect(1).json
    assert [difference[name] for name in ("inBoth", "onlyInACount", "onlyInBCount")] == [2, 0, 1]


def test_a_store_is_not_copied_onto_itself(memadmin, address):
    fill(memadmin, address, ["one"])
    result = memadmin("store", "copy", address, address, "--execute", "--json").expect(3)
    assert result.code == "same-store"


def test_a_source_that_is_not_there_is_an_error_and_no_backup(memadmin, address):
    result = memadmin("store", "backup", address, "backup.jsonl", "--json")
    assert (result.status, result.code) in ((1, "not-a-store"), (3, "empty-source"))
    assert not list(Path().iterdir())
