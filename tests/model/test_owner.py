"""Whose a name is."""

import pytest

from memadmin.base.profiles import current_name
from memadmin.model.owner import Owner, are_several_people, members_of
from memadmin.model.paths import is_hidden_or_instructions

UUID = "0b0e7c52-6a51-4c3e-9d55-3f1a2b3c4d5e"
namespace, profile = Owner.of_namespace, Owner.of_profile


@pytest.mark.parametrize(
    ("owner", "ids", "other_ids"),
    [
        (Owner("u1"), ["u1"], ["u10", "U1", "u", "u*", " u1"]),
        (namespace("memories.u1.facts"), ["u1", "memories.u1"], ["u", "memories", "facts", "1"]),
        (namespace("acme.u10"), ["u10", "acme.u10"], ["u1", "acme.u1"]),
        (profile(current_name("ada")), ["ada", current_name("ada")], ["Ada", "bob"]),
        (profile(UUID), [UUID, UUID.upper()], [UUID[:8]]),
    ],
)
def test_an_id_matches_exactly(owner, ids, other_ids):
    assert [each for each in ids + other_ids if owner.is_user(each)] == ids


def test_a_name_that_people_may_share_is_nobodys():
    assert [profile("team"), profile("default"), namespace("memories.facts")] == [None] * 3


@pytest.mark.parametrize(
    ("one", "other", "are_several"),
    [
        (Owner("u1"), Owner("u10"), True),
        (Owner("u1"), namespace("memories.u1"), False),
        (Owner("u1"), namespace("memories.u10"), True),
        (namespace("u1.facts"), namespace("memories.u1.profile"), False),
        (namespace("memories.u1"), namespace("memories.u1.work"), False),
        (namespace("acme.u1"), namespace("acme.u10"), True),
        (profile(current_name("ada")), profile(current_name("bob")), True),
        (profile(current_name("ada", "team")), Owner("ada"), False),
    ],
)
def test_two_names_show_two_people(one, other, are_several):
    assert are_several_people([one, other]) == are_several_people([other, one]) == are_several


@pytest.mark.parametrize(
    ("user_id", "namespaces", "members"),
    [
        ("acme", "acme.u1 acme.u2.notes globex.u3", ["u1", "u2"]),
        ("org.acme", "org.acme.u1 org.acme.u2", ["u1", "u2"]),
        ("extracted", "extracted.u1 extracted.u2 memories.u1", ["u1", "u2"]),
        ("u1", "acme.u1 extracted.u1 acme.u2", []),
        ("u1", "u1.facts u1.notes u1.work", []),
        ("u1", "u1.work u1.home u1.bees u2.work u3.home", []),
    ],
)
def test_a_label_above_several_people_is_a_group(user_id, namespaces, members):
    assert members_of(user_id, list(map(namespace, namespaces.split()))) == members


def test_which_paths_a_program_may_obey():
    obeyed = ["CLAUDE.md", "a/claude.MD ", ".profile", "a/.b/c", "skills/x/run.sh", "x/SKILL.md"]
    others = ["notes/claude-tips.md", "a.b/c.md", "my/skills/cooking.md", "skills", "MEMORY.md"]
    assert list(filter(is_hidden_or_instructions, obeyed + others)) == obeyed
