"""How Mem0's and LangGraph's rows are read and placed."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memadmin.kinds.langgraph.format import LANGGRAPH, id_of, prefix_and_key
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.shared.vectors.format import json_hash
from memadmin.model import secrets, vectors
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut, Memory, Unfit

FULL = Memory(
    "opencode:global/preference/editor",
    "editor",
    "Uses\0Helix",
    kind="preference",
    tags=("tools",),
    scope="repo",
    session="run-1",
    time=datetime(2026, 1, 2, 3, 4, 5, 678901, tzinfo=UTC),
    importance=7,
    confidence=0.5,
    expires=datetime(2030, 1, 2, 12, tzinfo=UTC),
    details=(("source", "chat"),),
)
each_format = pytest.mark.parametrize("format", [MEM0, LANGGRAPH], ids=lambda each: each.name)


def placed(format, memory, partition="ines"):
    [[record]] = Site(format, partition).places(memory)
    return record


def read(format, record):
    [part] = Site(format).read(record)
    return part


def item(value, key="key"):
    row = {"prefix": "a.b", "key": key, "value": value, "created_at": None, "expires_at": None}
    return LANGGRAPH.record(id_of("a.b", key), row)


@each_format
def test_a_copy_keeps_every_field(format):
    assert read(format, placed(format, FULL)) == replace(FULL, marked=True)


@each_format
def test_an_id_comes_from_the_origin_and_the_user_alone(format):
    record = placed(format, FULL)
    assert record.id.endswith(
        "7ed13dff-fd94-55d4-b576-569781f26d64"
    )  # or a later version would double it
    assert placed(format, replace(FULL, text="edited", name="renamed")).id == record.id
    assert placed(format, FULL, "tomo").id[-36:] != record.id[-36:]
    assert placed(format, replace(FULL, time=None)).version == record.version


@each_format
def test_bytes_that_are_not_text_do_not_fit(format):
    [way] = Site(format, "ines").places(Memory("a", "a", "", path="a", raw=b"\xff"))
    assert isinstance(way, Unfit)


@each_format
@pytest.mark.parametrize("path", ["../up.md", "/etc/passwd", ".git/config", 7])
def test_a_mark_with_an_unsafe_path_counts_for_nothing(format, path):
    record = placed(format, Memory("a.md", "a.md", "text", path="a.md"))
    record.fields.get("payload", record.fields.get("value"))["memadmin"]["path"] = path
    memory = read(format, record)
    assert (memory.path, memory.marked, memory.text) == (None, False, "text")


def test_mem0_gets_the_fields_that_it_acts_on():
    payload = placed(MEM0, FULL).fields["payload"]
    assert (payload["user_id"], payload["run_id"]) == ("ines", "run-1")
    assert payload["expiration_date"] == "2030-01-02"
    assert "run_id" not in placed(MEM0, replace(FULL, session="two words")).fields["payload"]


@pytest.mark.parametrize(
    ("last_day", "expires"),
    [("2031-05-06", datetime(2031, 5, 7, tzinfo=UTC)), (None, None), ("soon", None)],
)
def test_the_owners_change_of_a_mem0_expiry_counts(last_day, expires):
    record = placed(MEM0, FULL)
    record.fields["payload"]["expiration_date"] = last_day
    assert read(MEM0, record).expires == expires


@pytest.mark.parametrize(
    ("value", "text", "details"),
    [
        ({"content": "tea"}, "tea", {}),
        ({"kind": "Memory", "content": {"content": "tea"}}, "tea", {}),
        ({"text": "tea", "tags": ["a"], "n": 1}, "tea", {"n": "1"}),
        ({"content": "", "n": 1}, '{\n  "content": "",\n  "n": 1\n}', {}),
        ({"units": "métric"}, '{\n  "units": "métric"\n}', {}),
    ],
)
def test_the_text_of_a_langgraph_item(value, text, details):
    memory = read(LANGGRAPH, item(value))
    assert (memory.text, dict(memory.details)) == (text, {"namespace": "a.b", **details})


@pytest.mark.parametrize("value", [{}, {"content": ""}])
def test_an_empty_item_is_left_out(value):
    assert isinstance(read(LANGGRAPH, item(value)), LeftOut)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("$", '{"a": {"b": "é"}, "l": [{"t": "x"}, {}, {"t": 2}]}'),
        ("a", '{"b": "é"}'),
        ("a.b", "é"),
        ("l[-1].t", "2"),
        ("l[*].t.1", "2"),
        ("l[9]", None),
        ("{a,l}.0", None),
    ],
)
def test_the_text_that_langgraph_embeds_for_a_path(path, text):
    record = item({"l": [{"t": "x"}, {}, {"t": 2}], "a": {"b": "é"}})
    assert LANGGRAPH.embedded_text(record, path) == text


@pytest.mark.parametrize("pair", [("a/b", "c"), ("a", "b/c"), ("a%2Fb", "%25"), ("a", "")])
def test_an_id_gives_back_its_prefix_and_key(pair):
    assert prefix_and_key(id_of(*pair)) == pair


def test_a_hash_survives_jsonb_and_nothing_else():
    assert json_hash({"b": [1e23, -0.0], "a": 0.5}) == json_hash({"a": 0.5, "b": [10**23, 0.0]})
    assert len({json_hash(each) for each in (1, 1.5, "1", True, [1])}) == 5


@pytest.mark.parametrize("size", range(1, 8))
def test_a_vector_knows_its_size(size):
    assert vectors.dimensions(vectors.from_numbers([0.5] * size)) == size


@pytest.mark.parametrize(
    "change",
    [{"vectors": {"": "AAA"}}, {"vectors": {"x": "AAAAAA=="}}, {"payload": {}}, {"bm25": 1}],
)
def test_an_archive_cannot_bring_a_row_that_mem0_could_not_hold(change):
    record = placed(MEM0, FULL)
    assert MEM0.is_valid(record.id, record.fields | {"vectors": {}})
    assert not MEM0.is_valid(record.id, record.fields | {"vectors": {}} | change)


def test_a_vector_that_spells_a_key_by_chance_is_no_secret():
    key = "AKIA" + "J7Q2" * 4
    record = placed(MEM0, FULL)
    record.fields["vectors"] = {"": f"AAA/{key}/AAAAAAA"}
    assert (secrets.kinds_in(record), secrets.redact_fields(record.fields)) == ((), record.fields)
    record.fields["payload"]["vectors"] = key
    assert secrets.kinds_in(record)
    assert key not in str(secrets.redact_fields(record.fields)["payload"])
