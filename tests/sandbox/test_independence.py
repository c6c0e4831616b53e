"""The sandbox's own copy of the Worker's rules agrees with the Worker and with the client."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memadmin.base import javascript as clients
from memadmin.base.profiles import current_name
from memadmin.sandbox import javascript as sandboxes
from memadmin.sandbox.profile_names import profile_of
from tests.support.commands import vectors

TEXTS = st.text(' \x85\x1c\ufeff\u2028\n"\\aÉ\ud800🧠', max_size=5)


@pytest.mark.parametrize("case", vectors("profile-names"))
def test_profile_names_agree_with_the_worker(case):
    assert profile_of(case["userId"], case["logicalScope"], case["application"]) == case["profile"]


@given(TEXTS.filter(clients.trim) | st.uuids().map(str), st.none() | TEXTS, st.none() | TEXTS)
def test_profile_names_agree_with_the_client(user, scope, application):
    assert profile_of(user, scope, application) == current_name(user, scope, application)


@given(TEXTS)
def test_text_is_treated_as_the_client_treats_it(text):
    for name in ("trim", "length", "well_formed", "stringify"):
        assert getattr(sandboxes, name)(text) == getattr(clients, name)(text)


def test_both_trim_the_same_characters():
    doubtful = [
        c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace() or c in "\ufeff\u180e"
    ]
    assert [sandboxes.trim(c) for c in doubtful] == [clients.trim(c) for c in doubtful]
