"""Where sync puts memories in the MCP memory server's graph, and how it reads one.

An entity is one memory, with its observations as paragraphs. Observations have no ids, so if each
were a memory, a corrected one would be copied as new. A relation is a memory of one sentence.

A copy is an entity with two observations: the exact text, and the mark.
"""

import re
from collections.abc import Iterator, Sequence

from memadmin.base.javascript import stringify, well_formed
from memadmin.base.words import count
from memadmin.kinds.mcp_memory.format import id_of, sentence_of
from memadmin.model import marks
from memadmin.model.format import Format, Placement
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.names import short_hash
from memadmin.model.record import Record

_MARK_START = "Copied by memadmin: "
_BETWEEN_OBSERVATIONS = "\n\n"


class McpMemoryPlacement(Placement):
    def __init__(self, format: Format) -> None:
        self.format = format

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        fields, origin = record.fields, f"{self.format.name}:{record.id}"
        if fields["type"] == "relation":
            name = well_formed(f"{fields['from']} and {fields['to']}")
            yield Memory(origin, name, well_formed(sentence_of(fields)), kind="relation")
        elif original := self.original_of(record):
            yield original if original.text else LeftOut(record.id, "empty")
        else:
            name, kind = well_formed(fields["name"]), well_formed(fields["entityType"])
            text = well_formed(_BETWEEN_OBSERVATIONS.join(fields["observations"]))
            text = text if text.strip() else f"{name} ({kind})"  # it has no observations
            yield Memory(origin, name or "entity", text, kind=kind or None)

    def original_of(self, entity: Record) -> Memory | None:
        """Return what a copy stands for, with any observations that the agent has added since."""
        observations = entity.fields["observations"]
        # From the end, since the copied text comes first and may look like a mark itself.
        for position in reversed(range(len(observations))):
            if observations[position].startswith(_MARK_START):
                mark = marks.json_object(observations[position].removeprefix(_MARK_START))
                others = observations[:position] + observations[position + 1 :]
                return marks.from_mark(mark, well_formed(_BETWEEN_OBSERVATIONS.join(others)))
        return None

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.name, NOT_TEXT)
            return
        mark = _MARK_START + stringify(marks.mark_of(memory)).decode()
        subject = well_formed(memory.name)
        for name in (subject, f"{subject} ({short_hash(memory.origin)})"):
            fields = {
                "type": "entity",
                "name": name,
                "entityType": well_formed(memory.kind or "note"),
                "observations": [well_formed(memory.text), mark],
            }
            yield [self.format.record(id_of(fields), fields)]

    def with_text(self, original: Record, text: str) -> Record | None:
        if original.fields["type"] != "entity" or not text:
            return None
        observations = _split_into_observations(text, original.fields["observations"])
        return self.format.record(original.id, original.fields | {"observations": observations})

    def lost_fields(self, memory: Memory) -> Iterator[str]:
        return iter(())  # the mark holds them all

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        if entities := sum(each.startswith("entity") for each in copies):
            yield (
                f"The agent finds the {count(entities, 'copied entity')} with search_nodes, which "
                "looks for its whole query as one phrase. The server needs no restart."
            )


def _split_into_observations(text: str, before: Sequence[str]) -> list[str]:
    """Make each paragraph an observation. An unchanged one of several paragraphs stays whole."""
    unchanged = [re.escape(each) for each in before if _BETWEEN_OBSERVATIONS in each]
    observation = "|".join([*unchanged, ".+?"])
    # Split only just before more text, so that joining gives the text back and none is empty.
    return re.findall(rf"({observation})(?:\n\n(?=[^\n])|\Z)", text, re.DOTALL)
