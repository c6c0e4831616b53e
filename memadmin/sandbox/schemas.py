"""JSON Schemas of the Worker's tools, and the check of a call's arguments against them."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from memadmin.sandbox.calls import Problem
from memadmin.sandbox.javascript import length, well_formed

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

Schema = Mapping[str, Any]
Arguments = Mapping[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"
STRING: Schema = {"type": "string"}
STRING_OR_NULL: Schema = {"anyOf": [STRING, {"type": "null"}]}
NUMBER = {"type": "number"}
BOOLEAN = {"type": "boolean"}

# A schema can limit only a length. The Worker limits these arguments' UTF-8 bytes as well.
MAX_BYTES = {"content": 32_768, "query": 1024}
_MAX_CONVERSATION_BYTES = 1 << 20

_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def text(longest: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": longest}


def one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)}


def arguments(*required: str, **properties: Schema) -> Schema:
    """An object that a caller sends. Only the named properties are required."""
    schema = {"type": "object", "properties": properties}
    return {**schema, "required": list(required)} if required else schema


def result(**properties: Schema) -> Schema:
    """An object that the Worker sends: it has all of these properties and no others."""
    return {**arguments(*properties, **properties), "additionalProperties": False}


def check(schema: Schema, given: Arguments) -> None:
    """Raise a 400 that names the first wrong argument. It never quotes the argument's value."""
    for error in _validator_class()(schema).iter_errors(given):
        place = ".".join(map(str, error.absolute_path))
        raise Problem(400, f"{place}: {_explanation(error)}".removeprefix(": "))
    known = {name: given[name] for name in schema["properties"] if name in given}
    contents = [message["content"] for message in known.get("messages", ())]
    for name, value in [*known.items(), *(("content", content) for content in contents)]:
        if isinstance(value, str) and value != well_formed(value):
            raise Problem(400, f"{name}: must be valid Unicode")
        if name in MAX_BYTES and len(value.encode()) > MAX_BYTES[name]:
            raise Problem(400, f"{name}: must be at most {MAX_BYTES[name]} bytes of UTF-8")
    if sum(len(content.encode()) for content in contents) > _MAX_CONVERSATION_BYTES:
        raise Problem(400, f"messages: must be at most {_MAX_CONVERSATION_BYTES} bytes together")


@cache
def _validator_class() -> "type[Validator]":
    """A validator that counts a string's length in UTF-16 units, as JavaScript does."""
    # Imported here because it is slow to load, and many rehearsals never call the Worker.
    from jsonschema import Draft202012Validator, ValidationError, validators

    def max_length(_: object, longest: int, value: object, __: object) -> Iterator[ValidationError]:
        if isinstance(value, str) and length(value) > longest:
            yield ValidationError("too long")

    extended: type[Validator] = validators.extend(Draft202012Validator, {"maxLength": max_length})  # type: ignore[no-untyped-call]
    return extended


def _explanation(error: "ValidationError") -> str:
    match error.validator, error.validator_value:
        case "type", expected:
            received = _JSON_TYPES[type(error.instance)]
            return f"Invalid input: expected {expected}, received {received}"
        case "enum", list(choices):
            return f"must be one of {', '.join(choices)}"
        case "minLength" | "minItems", _:
            return "must not be empty"
        case "maxLength", longest:
            return f"must be at most {longest} characters"
        case "maxItems", most:
            return f"must have at most {most} items"
    return error.message  # a missing property, or a number out of range
