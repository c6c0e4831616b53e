"""The graph of the MCP reference memory server: a file with an entity or a relation on each line.

A record is one line, and its fields are that line's JSON object. An entity's id is `entity/NAME`.
A relation's is `relation/FROM/HASH`, since its words are a memory's text and ids are printed.
The server can hold the same name twice. The second is then `entity#2/NAME`, and so on.
"""

import json
import re
from collections.abc import Container, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from memadmin.base.javascript import stringify
from memadmin.model.format import Format, Problem
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.record import Fields, Label, Record, digest

if TYPE_CHECKING:
    from memadmin.kinds.mcp_memory.placement import McpMemoryPlacement

# For each type of line, the fields that the server keeps, in the order in which it writes them.
_KNOWN_FIELDS = {
    "entity": ("type", "name", "entityType", "observations"),
    "relation": ("type", "from", "to", "relationType"),
}
_REPEAT = re.compile(r"^(entity|relation)#(?:[2-9]|[1-9][0-9]+)/")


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


def line_of(fields: Fields) -> bytes:
    """Return the line as the server writes it, with any fields that it does not know at the end."""
    return stringify({name: fields[name] for name in _KNOWN_FIELDS[fields["type"]]} | fields)


def sentence_of(relation: Fields) -> str:
    return f"{relation['from']} {relation['relationType']} {relation['to']}"


class McpMemoryFormat(Format):
    name = "mcp-memory"
    time_fields = ()

    def __init__(self) -> None:
        self.old_copies = OldCopies(self._old_texts)

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(json.dumps([record_id, fields], sort_keys=True).encode())

    def _old_texts(self, record: Record) -> Iterator[OldText]:
        fields = record.fields
        if fields["type"] == "relation":
            yield from old_text(record.id, sentence_of(fields))
        elif copy := self.placement().original_of(record):
            tags = None if copy.path else ", ".join(copy.tags)
            yield from old_text(record.id, copy.text, {"tags": tags, **dict(copy.details)})
        else:
            details = {"entity": fields["name"], "type": fields["entityType"]}
            for number, text in enumerate(fields["observations"], start=1):
                yield from old_text(f"{record.id}#{number}", text, details)

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return why_invalid(fields) is None and _REPEAT.sub(r"\1/", record_id) == id_of(fields)

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": record.fields["type"]}

    def placement(self) -> "McpMemoryPlacement":
        from memadmin.kinds.mcp_memory.placement import McpMemoryPlacement

        return McpMemoryPlacement(self)

    def label(self, record: Record) -> Label:
        return Label(record.id.partition("/")[2])

    def problems(self, record: Record, *, ids: Container[str], now: datetime) -> Iterator[Problem]:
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


MCP_MEMORY = McpMemoryFormat()
