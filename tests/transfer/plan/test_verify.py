"""How the checks of a finished run name what is wrong."""

import pytest

from memadmin.base.errors import MemadminError
from memadmin.transfer.plan.result import TargetFaults, in_words
from memadmin.transfer.plan.verify import require_stored_as_sent


def test_a_change_of_the_index_is_named_by_its_file():
    assert in_words(TargetFaults(missing=("MEMORY.md//index",))) == "missing MEMORY.md"
    with pytest.raises(MemadminError, match=r"1 record: MEMORY.md \(it has changed\)"):
        require_stored_as_sent([], {"MEMORY.md//index": "it has changed"})
