"""What `store diff --text` adds: the lines of each memory that differs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from memadmin.jobs.store import contents
from memadmin.jobs.store.show import text_to_show
from memadmin.kinds.store import Source
from memadmin.model.comparing import Entry
from memadmin.model.memory import Memory
from memadmin.model.secrets import redact_text
from memadmin.model.text_diff import changed_lines
from memadmin.transfer.workers import Pool


@dataclass(frozen=True)
class TextChange:
    a: str | None  # its name in each store that has it
    b: str | None
    lines: Sequence[str] = field(repr=False)

    def to_json(self) -> dict[str, object]:
        return {"a": self.a, "b": self.b, "diff": self.lines}


class Version(NamedTuple):
    key: str  # the same for one memory's versions in both stores
    name: str
    text: str


def versions_in(
    store: Source, entries: Sequence[Entry], pool: Pool, *, by_text: bool
) -> Iterator[Version]:
    """Read the entries again. Between kinds, a memory is known by its origin."""
    records = pool.read(store, dict.fromkeys(each.record_id for each in entries))
    if not by_text:
        yield from (Version(e.id, e.id, text_to_show(store, e) or "") for e in records)
        return
    names = {each.name for each in entries}
    for held in contents.memories_in(store, records):
        memory = held.memory
        if held.id in names and isinstance(memory, Memory):
            yield Version(memory.first_origin, held.id, memory.first_text)
        elif held.id in names:
            yield Version(held.id, held.id, "")


def text_changes(in_a: Iterator[Version], in_b: Iterator[Version]) -> list[TextChange]:
    by_key: defaultdict[str, tuple[list[Version], list[Version]]] = defaultdict(lambda: ([], []))
    for side, versions in enumerate((in_a, in_b)):
        for version in versions:
            by_key[version.key][side].append(version)
    return [
        TextChange(
            redact_text(a.name) if a else None,
            redact_text(b.name) if b else None,
            changed_lines(a.text if a else "", b.text if b else ""),
        )
        for key in sorted(by_key)
        for a, b in zip_longest(*by_key[key])
    ]
