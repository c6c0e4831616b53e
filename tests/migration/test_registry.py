import pytest

from memadmin.migration.claims import Claim
from memadmin.migration.registry import RegistryEntry, disagreement

LIVE, DEAD = True, False
CASES = {
    "no credential": ("lab", (), [], None),
    "the same spelling": ("lab", (), [("ada", "lab", LIVE)], None),
    "another spelling": ("lab", (), [("ada", "Lab", LIVE)], "spells the scope Lab"),
    "both spellings": ("lab", (), [("ada", "Lab", LIVE), ("ada", "lab", LIVE)], None),
    "only a dead one matches": ("lab", (), [("ada", "Lab", LIVE), ("ada", "lab", DEAD)], "Lab"),
    "only a dead one differs": ("lab", (), [("ada", "Lab", DEAD), ("ada", "lab", LIVE)], None),
    "all are dead": ("lab", (), [("ada", "Lab", DEAD)], "spells the scope Lab"),
    "someone else's": ("lab", (), [("grace", "Lab", DEAD)], "belongs to grace"),
    "someone else's too": ("lab", (), [("ada", "lab", LIVE), ("grace", "lab", LIVE)], "grace"),
    "a split": ("lab", ("ada-*",), [("grace", "lab", LIVE)], None),
    "a split that takes all": ("lab", ("*",), [("grace", "lab", LIVE)], "belongs to grace"),
    "a split, misspelled": ("lab", ("ada-*",), [("ada", "Lab", LIVE)], "spells the scope Lab"),
    "personal": (None, (), [("ada", None, LIVE)], None),
    "personal, with the owner misspelled": (None, (), [("Ada", None, LIVE)], "belongs to Ada"),
}


@pytest.mark.parametrize(("scope", "sessions", "keys", "said"), CASES.values(), ids=CASES)
def test_disagreement(scope, sessions, keys, said):
    entries = [RegistryEntry("key", *each) for each in keys]
    found = disagreement(Claim("ada", scope, None, sessions), entries)
    assert (said in found) if said else (found is None)
