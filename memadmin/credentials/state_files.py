"""Reads a JSON file in the state folder, and checks it against its schema."""

import json
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

from memadmin.base import schema
from memadmin.base.errors import MemadminError


def load(path: Path, *, schema_name: str, what: str, code: str, hint: str) -> dict[str, Any] | None:
    """Return the file's fields, or None if it does not exist. Raise if it is damaged."""
    if not path.exists():
        return None
    fields = parse(path.read_bytes(), schema_name=schema_name)
    if fields is None:
        raise MemadminError(
            f"{what} {path} is damaged, or was written by a newer memadmin", code=code, hint=hint
        )
    return fields


def parse(data: bytes, *, schema_name: str) -> dict[str, Any] | None:
    """The fields of a JSON object, or None if it does not match the schema."""
    try:
        fields: dict[str, Any] = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return fields if Draft202012Validator(schema.load(schema_name)).is_valid(fields) else None
