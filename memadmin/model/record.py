"""A record: one thing in a store, exactly as that store keeps it."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from memadmin.model.owner import Owner

Fields = dict[str, Any]
Layout = dict[str, Any]  # what a store has besides records: folders, tables, indexes, sequences


@dataclass(slots=True)
class Record:
    """One thing in a store, exactly as it is kept: a file, a row or an Agent Memory entry."""

    id: str
    version: str
    fields: Fields = field(repr=False)

    def size(self) -> int:
        """Return about how many bytes the record takes."""
        size = 0
        for value in self.fields.values():
            size += len(value if isinstance(value, str) else repr(value))
        return size


class Label(NamedTuple):
    """What a record can be selected by."""

    name: str  # a path, a key or an id
    session: str | None = None
    time: datetime | None = None
    owner: Owner | None = None  # only in a store that keeps several people's records


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
