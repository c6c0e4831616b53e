"""The graph of the MCP reference memory server: a file with an entity or a relation on each line.

A record is one line, and its fields are that line's JSON object. An entity's id is `entity/NAME`.
A relation's is `relation/FROM/HASH`, since its words are a memory's text and ids are printed.
The server can hold the same name twice. The second is then `entity#2/NAME`, and so on.

An entity is one memory, with its observations as paragraphs. Observations have no ids, so if each
were a memory, a corrected one would be copied as new. A relation is a memory of one sentence.

A copy is an entity with two observations: the exact text, and the mark. But what came from a graph
comes back as the entity or the relation that it was.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from datetime import datetime

from memadmin.base.javascript import stringify, well_formed
from memadmin.kinds.mcp_memory import style
from memadmin.model import marks, originals
from memadmin.model.entries import Entries, Entry, Trimmed
from memadmin.model.format import Format, Problem, Site
from memadmin.model.lists import Lists
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.names import short_hash
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Fields, Label, Layout, Record, digest

# For each type of line, the fields that the server keeps, in the order in which it writes them.
_KNOWN_FIELDS = {
    "entity": ("type", "name", "entityType", "observations"),
    "relation": ("type", "from", "to", "relationType"),
}
_REPEAT = re.compile(r"^(entity|relation)#(?:[2-9]|[1-9][0-9]+)/")

_MARK_START = "Copied by memadmin: "
_BETWEEN_OBSERVATIONS = "\n\n"
_MOST_WORDS_IN_A_RELATION = 100


def why_invalid(fields: object) -> str | None:
    """Say why a line is not an entity or a relation, without quoting it. None means it is valid."""
    if not isinstance(fields, dict):
        return "it is not a JSON object"
    if fields.get("type") not in ("entity", "relation"):
        return 'its "type" is neither "entity" nor "relation"'
    for name in _KNOWN_FIELDS[fields["type"]]:
        value = fields.get(name)
        if name != "observations":
            if not isinstance(value, str):
                return f'its "{name}" is missing or is not a string'
        elif not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            return 'its "observations" is missing or is not a list of strings'
    return None


def id_of(fields: Fields, occurrence: int = 1) -> str:
    """Return the id of the first line with this name or triple, or of a later one."""
    start = fields["type"] + (f"#{occurrence}" if occurrence > 1 else "")
    if fields["type"] == "entity":
        return f"{start}/{fields['name']}"
    triple = stringify([fields["from"], fields["relationType"], fields["to"]])
    return f"{start}/{fields['from']}/{digest(triple).hex()[:16]}"


def sentence_of(relation: Fields) -> str:
    return f"{relation['from']} {relation['relationType']} {relation['to']}"


class McpMemoryFormat(Format):
    name = "mcp-memory"
    time_fields = ()

    def __init__(self) -> None:
        self.entries = _Observations(self)
        self.problems = _problems
        self.lists = Lists(self._is_entity, _BETWEEN_OBSERVATIONS)
        self.with_text = self._with_text
        self.as_original = self._as_it_was
        self.old_copies = OldCopies(_old_texts)

    def _is_entity(self, memory: Memory) -> bool:
        return memory.first_origin.startswith(f"{self.name}:entity")

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        fields, origin = record.fields, f"{self.name}:{record.id}"
        if fields["type"] == "relation":
            name = well_formed(f"{fields['from']} and {fields['to']}")
            yield Memory(origin, name, well_formed(sentence_of(fields)), kind="relation")
        elif original := _original_of(record):
            yield original if original.text else LeftOut(record.id, "empty")
        else:
            name, kind = well_formed(fields["name"]), well_formed(fields["entityType"])
            text = well_formed(_BETWEEN_OBSERVATIONS.join(fields["observations"]))
            text = text if text.strip() else f"{name} ({kind})"  # it has no observations
            memory = Memory(origin, name or "entity", text, kind=kind or None)
            lengths = list(map(len, fields["observations"]))
            yield originals.with_rest(memory, {"lengths": lengths}, _guess_lengths)

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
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
            yield [self.record(id_of(fields), fields)]

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(json.dumps([record_id, fields], sort_keys=True).encode())

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return why_invalid(fields) is None and _REPEAT.sub(r"\1/", record_id) == id_of(fields)

    def is_valid_layout(self, layout: Layout) -> bool:
        return style.is_valid_layout(layout)

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": record.fields["type"]}

    def label(self, record: Record) -> Label:
        return Label(record.id.partition("/")[2])

    def context_of(self, record: Record) -> str | None:
        """Observations are about their entity, and relations may lead to it."""
        return str([_REPEAT.sub(r"\1/", record.id), record.fields.get("entityType")])

    def _as_it_was(self, original: originals.Original, at: Site) -> Record | None:
        line = _line_of(original)
        return self.record(original.key, line) if line else None

    def _with_text(self, original: Record, text: str) -> Record | None:
        if original.fields["type"] != "entity" or not text:
            return None
        observations = _split_into_observations(text, original.fields["observations"])
        return self.record(original.id, original.fields | {"observations": observations})


class _Observations(Entries):
    """An entity stays when it loses its last observation, since relations may name it."""

    def __init__(self, format: Format) -> None:
        self._format = format

    def of(self, record: Record) -> Sequence[Entry]:
        if record.fields["type"] != "entity" or _original_of(record):
            return []
        return [Entry(each) for each in record.fields["observations"]]

    def without(self, record: Record, positions: Set[int]) -> Trimmed:
        before = record.fields["observations"]
        after = [each for position, each in enumerate(before) if position not in positions]
        rest = self._format.record(record.id, record.fields | {"observations": after})
        return Trimmed(rest, len(positions), len(before))


def _original_of(entity: Record) -> Memory | None:
    """Return what a copy stands for, with any observations that the agent has added since."""
    observations = entity.fields["observations"]
    # From the end, since the copied text comes first and may look like a mark itself.
    for position in reversed(range(len(observations))):
        if observations[position].startswith(_MARK_START):
            mark = marks.json_object(observations[position].removeprefix(_MARK_START))
            others = observations[:position] + observations[position + 1 :]
            return marks.from_mark(mark, well_formed(_BETWEEN_OBSERVATIONS.join(others)))
    return None


def _line_of(original: originals.Original) -> Fields | None:
    """Return the entity or the relation that a memory was, if it can still be that."""
    memory, (line_type, _, name) = original.memory, original.key.partition("/")
    if line_type == "entity":
        observations = _cut(memory.text, original.fields(_guess_lengths).get("lengths"))
        if observations is None:  # it has been edited
            observations = _split_into_observations(memory.text, ())
        entity = {"type": line_type, "name": name, "entityType": memory.kind or ""}
        is_empty = memory.text == f"{name} ({entity['entityType']})"
        return entity | {"observations": [] if is_empty else observations}
    # The hash in a relation's id tells where in its sentence the second name begins.
    start = name.rpartition("/")[0]
    words = memory.text.removeprefix(f"{start} ").split(" ", _MOST_WORDS_IN_A_RELATION)
    for length in range(1, len(words)):
        ends = {"from": start, "to": " ".join(words[length:])}
        relation = {"type": "relation", **ends, "relationType": " ".join(words[:length])}
        if id_of(relation) == original.key:
            return relation
    return None


def _guess_lengths(memory: Memory) -> Fields:
    """Guess each observation's length. The guess is wrong if one has several paragraphs."""
    is_empty = memory.text == f"{memory.name} ({memory.kind or ''})"
    paragraphs = [] if is_empty else memory.text.split(_BETWEEN_OBSERVATIONS)
    return {"lengths": list(map(len, paragraphs))}


def _cut(text: str, lengths: object) -> list[str] | None:
    """Return the observations of these lengths, or None if they do not make up the text."""
    observations, start = [], 0
    for length in lengths if isinstance(lengths, list) else ():
        if not isinstance(length, int):
            return None
        observations.append(text[start : start + length])
        start += length + len(_BETWEEN_OBSERVATIONS)
    return observations if _BETWEEN_OBSERVATIONS.join(observations) == text else None


def _split_into_observations(text: str, before: Sequence[str]) -> list[str]:
    """Make each paragraph an observation. An unchanged one of several paragraphs stays whole."""
    unchanged = [re.escape(each) for each in before if _BETWEEN_OBSERVATIONS in each]
    observation = "|".join([*unchanged, ".+?"])
    # Split only just before more text, so that joining gives the text back and none is empty.
    return re.findall(rf"({observation})(?:\n\n(?=[^\n])|\Z)", text, re.DOTALL)


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    fields = record.fields
    if fields["type"] == "relation" and not all(
        f"entity/{fields[end]}" in ids for end in ("from", "to")
    ):
        yield Problem(
            "dangling-relation",
            "Each of these relations names an entity that the graph does not have. Have the "
            "agent create the entity, or delete the relation.",
            record.id,
        )
    if fields["type"] == "entity" and _REPEAT.match(record.id):
        yield Problem(
            "repeated-entity",
            "An earlier entity has the same name, and the server adds observations only to "
            "that one. Stop the server, then join the two lines in the file.",
            record.id,
        )
    if len(fields) > len(_KNOWN_FIELDS[fields["type"]]):
        yield Problem(
            "unknown-fields",
            "These lines have fields that the reference server drops at its next save. A "
            "backup keeps them, so make one before that server uses the file.",
            record.id,
        )


def _old_texts(record: Record) -> Iterator[OldText]:
    fields = record.fields
    if fields["type"] == "relation":
        yield from old_text(record.id, sentence_of(fields))
    elif copy := _original_of(record):
        tags = None if copy.path else ", ".join(copy.tags)
        yield from old_text(record.id, copy.text, {"tags": tags, **dict(copy.details)})
    else:
        details = {"entity": fields["name"], "type": fields["entityType"]}
        for number, text in enumerate(fields["observations"], start=1):
            yield from old_text(f"{record.id}#{number}", text, details)


MCP_MEMORY = McpMemoryFormat()
