"""Entities: the names and phrases that Mem0 takes from memories, and by which it ranks them.

Mem0 keeps them in a second collection, where each row links to its memories. In memadmin, a memory
carries its own: its field `entities` has each one's payload, with no links, and its `vectors` have
each one's vector. So whatever copies, leaves out or erases a memory does the same to its entities.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from memadmin.kinds.mem0.payloads import is_payload, key_in, value_of
from memadmin.kinds.shared.vectors.format import UUID
from memadmin.model.record import Fields, Record

_LINKS = "linked_memory_ids"


def links_of(entity: Record) -> list[str]:
    links = value_of(entity.fields["payload"], _LINKS)
    return [each for each in links if isinstance(each, str)] if isinstance(links, list) else []


def with_links(entity: Record, links: Iterable[str]) -> Record:
    payload = entity.fields["payload"]
    payload = payload | {key_in(payload, _LINKS): sorted(set(links))}
    return replace(entity, fields=entity.fields | {"payload": payload})


def carrying(memory: Record, entities: Sequence[Record]) -> Record:
    """Return the memory with these entities, in place of any that it had."""
    fields = {name: value for name, value in memory.fields.items() if name != "entities"}
    if "" in fields.get("vectors", ()):
        fields["vectors"] = {"": fields["vectors"][""]}
    elif "vectors" in fields:
        fields["vectors"] = {}
    if entities:
        fields["entities"] = {each.id: with_links(each, ()).fields["payload"] for each in entities}
        fields["vectors"] |= {e.id: v for e in entities for v in e.fields["vectors"].values()}
    return replace(memory, fields=fields)


def carried_by(memory: Record) -> Iterator[Record]:
    """Yield the memory's entities, as rows that have no links yet."""
    for entity_id, payload in memory.fields.get("entities", {}).items():
        vector = memory.fields["vectors"].get(entity_id)
        yield Record(entity_id, "", {"payload": payload, "vectors": {"": vector} if vector else {}})


def without(memory: Record, matches: Callable[[str], bool]) -> Record:
    """Return the memory without the entities whose text matches."""
    return carrying(
        memory, [e for e in carried_by(memory) if not matches(e.fields["payload"]["data"])]
    )


def with_those_of(memory: Record, other: Record) -> Record:
    both = {each.id: each for each in (*carried_by(other), *carried_by(memory))}
    return carrying(memory, list(both.values()))


def are_sound(entities: Fields) -> bool:
    return isinstance(entities, dict) and all(
        UUID.fullmatch(entity_id) and is_payload(payload) for entity_id, payload in entities.items()
    )
