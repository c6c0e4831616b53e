"""Loads the JSON Schemas, which lie inside the package in a wheel and beside it in a checkout."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from memadmin.base import json_input


@cache
def load(name: str) -> dict[str, Any]:
    package = Path(__file__).parents[1]
    folder = package / "schemas" if (package / "schemas").is_dir() else package.parent / "schemas"
    schema: dict[str, Any] = json.loads((folder / f"{name}.schema.json").read_bytes())
    return schema


def parse(text: str | bytes, name: str) -> dict[str, Any] | None:
    """Return the fields of a JSON object, or None if it does not match the named schema."""
    from jsonschema import Draft202012Validator  # slow to import, and few commands need it

    try:
        fields: dict[str, Any] = json_input.loads(text)
    except ValueError:
        return None
    return fields if Draft202012Validator(load(name)).is_valid(fields) else None
