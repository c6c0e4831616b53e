"""What a listing shows of a store, apart from its records."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from memadmin.model.memory import LeftOut
from memadmin.model.record import Layout


@dataclass(frozen=True)
class Overview:
    layout: Layout = field(default_factory=dict)
    left_out: Sequence[LeftOut] = ()  # what it did not take as a record, and why
    # Those of them that are symbolic links, and may lead to memories that the listing lacks.
    links_left_out: Sequence[str] = ()
    is_settled: bool = True  # false if the store changed so often that a record may be missing
    # The ids of the records that exist but that a filter kept out. They are not copied, and their
    # earlier copies are not deleted.
    held_back: Set[str] = frozenset()
