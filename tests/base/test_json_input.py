"""JSON from outside is parsed within limits."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.base import json_input

texts = st.text('a,[{"\\\u2200')
values = st.recursive(
    texts | st.none(), lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8
)


def count(value):
    if not isinstance(value, list | dict):
        return 0
    return max(len(value), 1) + sum(map(count, value.values() if type(value) is dict else value))


@settings(max_examples=60)
@given(st.lists(values), st.sampled_from([None, "utf-8", "utf-16"]))
def test_values_are_counted_exactly_whatever_the_strings_hold(value, encoding):
    text = json.dumps(value, ensure_ascii=False)
    given = text.encode(encoding) if encoding else text
    with patch.object(json_input, "MOST_VALUES", count(value)):
        assert json_input.loads(given) == value
    with (
        patch.object(json_input, "MOST_VALUES", count(value) - 1),
        pytest.raises(json_input.TooManyValues),
    ):
        json_input.loads(given)


def test_deep_nesting_is_an_ordinary_error():
    with pytest.raises(ValueError, match="nested too deeply"):
        json_input.loads("[" * 1_000_000)
