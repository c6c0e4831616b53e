"""The JSON of a Mem0 row. The Python and TypeScript SDKs spell some of its keys differently."""

from collections.abc import Sequence

from memadmin.model.record import Fields

_OF_EVERY_VERSION = {
    "created_at": "createdAt",
    "updated_at": "updatedAt",
    "text_lemmatized": "textLemmatized",
    "linked_memory_ids": "linkedMemoryIds",
}
_OF_VERSION_2 = {"user_id": "userId", "run_id": "runId"}
_IN_TYPESCRIPT = _OF_EVERY_VERSION | _OF_VERSION_2
_IN_PYTHON = {typescript: python for python, typescript in _IN_TYPESCRIPT.items()}


def is_payload(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("data"), str)


def key_in(payload: Fields, name: str) -> str:
    """Return the spelling that the payload has for one of Python's keys."""
    other = _IN_TYPESCRIPT.get(name, name)
    return other if other in payload and name not in payload else name


def value_of(payload: Fields, name: str) -> object:
    return payload.get(key_in(payload, name))


def in_python(payload: Fields) -> Fields:
    """Return the payload as Python spells it. If it has both spellings of a key, both stay."""
    if _IN_PYTHON.keys().isdisjoint(payload):
        return payload
    return {
        key if _IN_PYTHON.get(key, key) in payload else _IN_PYTHON[key]: value
        for key, value in payload.items()
    }


def spelling_of(payloads: Sequence[Fields]) -> dict[str, str]:
    """Return how most of these rows spell those of Python's keys that they spell otherwise."""

    def is_usual(name: str) -> bool:
        return 2 * sum(key_in(payload, name) != name for payload in payloads) > len(payloads)

    if is_usual("user_id"):
        return _IN_TYPESCRIPT
    return _OF_EVERY_VERSION if is_usual("created_at") else {}


def user_of(payload: Fields) -> str | None:
    """Return the user's id as text. Releases up to 1.0 accept a number."""
    user = value_of(payload, "user_id")
    return None if user in (None, "") else str(user)
