"""Pickles are read as data, and give the JSON that Qdrant shows."""

import base64
import json
import pickle
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.kinds.mem0 import pickled_values, pickles
from memadmin.kinds.mem0.pickles import BadPickle
from tests.support.commands import DATA

# Each is a value as Python pickled it, with the JSON that qdrant-client 1.16.2 made of it.
RECORDED = json.loads((DATA / "pickled-values.json").read_bytes())
PICKLES = {name: base64.b64decode(each["pickle"]) for name, each in RECORDED.items()}


def shown(data):
    return pickled_values.as_json(pickles.read(data), pickle_bytes=len(data))


@pytest.mark.parametrize("name", RECORDED)
def test_a_plain_value_is_read_as_qdrant_shows_it(name):
    assert shown(PICKLES[name]) == RECORDED[name]["shown"]


def built(times, step):
    value = []
    for _ in range(times):
        value = step(value)
    return pickle.dumps(value)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (built(16, lambda value: [value, value]), "100 times"),
        (pickle.dumps(["x" * 1000] * 1000), "100 times"),
        (pickle.dumps([{"x" * 1000: 1}] * 1000), "100 times"),
        (b"N" + pickle.TUPLE1 * 256 + b".", "255 levels"),
        (b"N" * 10_001 + b".", "10,000 instructions"),
    ],
    ids=range(5),
)
def test_a_pickle_past_a_limit_is_refused(monkeypatch, data, why):
    monkeypatch.setattr(pickles, "MOST_INSTRUCTIONS", 10_000)
    with pytest.raises(BadPickle, match=why):
        shown(data)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
values = st.recursive(
    scalars | st.builds(lambda number, times: [number] * times, scalars, st.integers(0, 40)),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=80)
@given(values, st.integers(3, 5))
def test_what_python_pickled_is_read_as_the_same_json(value, protocol):
    value = [value, [0.5] * 1001, value, "long" * 100]
    assert json.dumps(shown(pickle.dumps(value, protocol))) == json.dumps(value)


@settings(max_examples=300)
@given(st.sampled_from(list(PICKLES.values())), st.integers(0, 300), st.binary(max_size=2))
def test_a_damaged_pickle_gives_json_or_a_refusal(data, place, other):
    place %= len(data)
    with suppress(BadPickle):
        json.dumps(shown(data[:place] + other + data[place + 1 :]))
