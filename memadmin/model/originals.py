"""How a memory that comes back to its own kind of store becomes the record that it was.

A kind *guesses* a record's fields, other than its text, from the memory alone. When it reads a
record, it notes where that guess is wrong. That is the memory's `rest`, which every mark carries.
A record that comes back is the guess, corrected by the rest. An agent can write a mark, so the kind
must check the result as it would check a record from an archive.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from memadmin.base import json_input
from memadmin.base.javascript import well_formed
from memadmin.model import marks
from memadmin.model.memory import Memory
from memadmin.model.record import Fields

CONFLICT = ".conflict-"  # in the name of a version that a conflict has set aside
_LONGEST_REST = 4000  # characters. With more, the record comes back as it is guessed

Guess = Callable[[Memory], Fields]


class Original(NamedTuple):
    memory: Memory  # as it was read from its own store, but with the copy's text
    key: str  # its origin without the kind's name

    def fields(self, guess: Guess) -> Fields:
        fields = guess(self.memory)
        match _value_of(self.memory.rest):
            case dict(changed):
                return fields | changed
            case [dict(changed), list(absent)]:
                return {name: fields[name] for name in fields if name not in absent} | changed
        return fields


def original_of(memory: Memory, kind: str) -> Original | None:
    """Return what the memory was, if it is a copy of a record from that kind of store."""
    if not memory.first_origin.startswith(f"{kind}:") or CONFLICT in memory.origin:
        return None
    before = marks.before_it_was_a_file(memory) if memory.path else memory
    if not (before and before.text):
        return None
    before = replace(before, text=well_formed(before.text))
    return Original(before, before.origin.removeprefix(f"{kind}:"))


def with_rest(memory: Memory, fields: Fields, guess: Guess) -> Memory:
    """Add what it takes to get these fields of its record from the guess."""
    time = memory.time and memory.time.replace(microsecond=memory.time.microsecond // 1000 * 1000)
    guessed = guess(replace(memory, time=time, expires=None))
    changed = {
        name: value
        for name, value in fields.items()
        if name not in guessed or repr(guessed[name]) != repr(value)  # since 1 == True
    }
    absent = [name for name in guessed if name not in fields]
    if not (changed or absent):
        return memory
    rest = _as_json([changed, absent] if absent else changed)
    return replace(memory, rest=rest) if len(rest) <= _LONGEST_REST else memory


def metadata_of(memory: Memory) -> Fields:
    """Guess the values from which a memory's tags and details were made."""
    values = {label: _as_before(text) for label, text in memory.details}
    return ({"tags": list(memory.tags)} if memory.tags else {}) | values


def _value_of(text: str | None) -> object:
    try:  # int() fails on NaN and Infinity, which few stores can hold
        return json_input.loads(text, parse_constant=int) if text else None
    except ValueError:
        return None


def _as_before(text: str) -> object:
    value = _value_of(text) if text[:1] in "[{tf-0123456789" else None
    return text if value is None else value


def _as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode("utf-8", "backslashreplace").decode()  # half a character stays escaped
