"""Which results may exit 0, and which problem is reported first."""

import pytest

from memadmin.base.errors import MemadminError
from memadmin.transfer.by_content.verify import verify
from memadmin.transfer.plan.model import Changes
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.result import Result, TargetFaults

PLAIN, PRECOPY, ACCEPT = CopyPolicy(), CopyPolicy(precopy=True), CopyPolicy(accept_superseded=True)
SOURCE_CHANGED = {"source_changes": Changes(added=("the-id",))}
MISSING = {"target_faults": TargetFaults(missing=("the-id",))}
ALTERED = {"target_faults": TargetFaults(changed=("the-id",))}
REJECTED = {"rejected": {"the-id": "HTTP 400"}}
SUPERSEDED = {"superseded": {"the-id": "its-copy"}}


@pytest.mark.parametrize(
    ("fields", "policy", "outcome"),
    [
        ({}, PLAIN, "verified"),
        ({}, ACCEPT, "verified"),
        (SUPERSEDED, ACCEPT, "accepted-superseded"),
        ({"own_superseded": ["the-id"]}, ACCEPT, "accepted-superseded"),
        (SOURCE_CHANGED | MISSING | SUPERSEDED, PRECOPY, "precopied"),
    ],
)
def test_successes(fields, policy, outcome):
    assert verify(Result(**fields), policy) == outcome


@pytest.mark.parametrize(
    ("fields", "policy", "code", "status"),
    [
        (ALTERED | REJECTED, PRECOPY, "altered", 4),
        (REJECTED | SOURCE_CHANGED, PLAIN, "rejected", 1),
        (REJECTED, PRECOPY, "rejected", 1),
        (SOURCE_CHANGED | MISSING, ACCEPT, "source-changed", 4),
        *(
            ({"target_faults": TargetFaults(**{kind: ("the-id",)})}, ACCEPT, "target-mismatch", 4)
            for kind in ("added", "removed", "doubled", "stale", "missing")
        ),
        ({"wrongly_hidden": ["the-id"]} | SUPERSEDED, ACCEPT, "wrongly-hidden", 4),
        ({"own_hidden": ["the-id"]}, ACCEPT, "wrongly-hidden", 4),
        ({"own_hidden": ["the-id"]}, PRECOPY, "wrongly-hidden", 4),
        (SUPERSEDED, PLAIN, "superseded", 4),
        ({"own_superseded": ["the-id"]}, PLAIN, "superseded", 4),
    ],
)
def test_failures_name_the_records(fields, policy, code, status):
    with pytest.raises(MemadminError, match="the-id") as raised:
        verify(Result(**fields), policy)
    assert (raised.value.code, raised.value.exit_status) == (code, status)
    assert raised.value.hint
