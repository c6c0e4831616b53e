"""Rows that the target's own program wrote. New rows are modelled on them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from memadmin.kinds.shared.vectors.tables import ROWS_TO_SAMPLE, VectorTables
from memadmin.model.record import Record

_ROWS_TO_LOOK_AT = 5000


class Examples:
    def __init__(self, tables: VectorTables, partition: str | None) -> None:
        self._tables = tables
        self._partition = partition

    @cached_property
    def rows(self) -> Sequence[Record]:
        """Those of the user or namespace, or else those of its neighbours."""
        partition, format = self._partition, self._tables.format
        ids = self._own_ids(partition)
        if partition and not ids:
            ids = self._own_ids(format.wider_than(partition))
        return self._tables.fetch(ids) if ids else self._tables.usual_rows

    @cached_property
    def vector_names(self) -> list[str]:
        """The most usual first. They are a setting of the whole store, so any row will do."""
        format = self._tables.format
        if not format.vectors_are_optional:  # such a program has no setting for them
            return []
        rows = [row for row in self.rows if row.fields["vectors"]]
        rows = rows or [r for r in self._tables.sample(ROWS_TO_SAMPLE) if not format.is_copy(r)]
        names = Counter(name for row in rows for name in sorted(row.fields["vectors"]))
        return [name for name, _ in names.most_common()]

    def _own_ids(self, partition: str | None) -> list[str]:
        format = self._tables.format
        own = (
            row.id
            for row in islice(self._tables.scan(partition), _ROWS_TO_LOOK_AT)
            if not format.is_copy(row) and (partition is None or format.is_in(row, partition))
        )
        return list(islice(own, ROWS_TO_SAMPLE))
