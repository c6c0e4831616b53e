"""The names of the versions that are kept beside a store's own."""

import re
from dataclasses import replace

import pytest

from memadmin.kinds.registry import FORMATS
from memadmin.model.format import Site
from memadmin.model.memory import Memory
from memadmin.model.other_versions import is_other_version, place_other_version


def file(path):
    return Memory(path, path, "Tea", path=path)


PROFILE = Memory("memedge:memory_blocks/human", "Human", "Tea", kind="profile")


@pytest.mark.parametrize(
    ("kind", "memory", "record_id"),
    [
        ("memory-tool", file("topics/db.md"), "topics/db (other version #).md"),
        ("memory-tool", file("README"), "README (other version #)"),
        ("memory-tool", file("\u00e9" * 125 + ".md"), "\u00e9" * 100 + " (other version #).md"),
        ("monok", file("user_profile.md"), "files/user_profile (other version #).md"),
        ("monok", PROFILE, "files/profile/human-other-version-#.md"),
        ("memedge", PROFILE, "archival_memory/memadmin_human-other-version-#_#"),
        ("opencode", PROFILE, '["global","profile","Human (other version #)"]'),
    ],
)
def test_it_is_named_after_the_memory(kind, memory, record_id):
    site = Site(FORMATS[kind])
    placed = place_other_version(memory, site)
    assert re.sub("[0-9a-f]{8,}", "#", placed.id) == record_id
    assert is_other_version(placed.id)
    assert place_other_version(replace(memory, text="Coffee"), site).id != placed.id


def test_a_long_name_leaves_room_for_the_hash():
    placed = place_other_version(replace(PROFILE, name="word " * 100), Site(FORMATS["memedge"]))
    assert is_other_version(placed.id)
