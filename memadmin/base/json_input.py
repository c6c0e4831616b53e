"""Parses JSON that comes from outside, within a limit on the memory that this takes.

Three bytes of JSON, `{},`, become seventy in memory, so a limit on bytes is not enough.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from memadmin.base.textinput import encoding_of

MOST_VALUES = 5_000_000


class TooManyValues(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it has more than the limit of {MOST_VALUES:,} values")


def loads(text: str | bytes, *, parse_constant: Callable[[str], object] | None = None) -> Any:
    """As `json.loads`, but ValueError is all that it raises, however the text is nested."""
    check_size(text)
    try:
        return json.loads(text, parse_constant=parse_constant)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def check_size(text: str | bytes) -> None:
    """Raise TooManyValues, without building any. Each follows a comma or an opening bracket."""
    if len(text) <= MOST_VALUES:
        return
    if isinstance(text, bytes) and not (encoding := encoding_of(text)).startswith("utf-8"):
        text = text.decode(encoding, "replace")
    string = r'"(?:[^"\\]++|\\.)*+"'
    too_many = rf'(?:(?:[^",\[{{]++|{string})*+[,\[{{]){{{MOST_VALUES + 1}}}+'
    if re.match(too_many, text) if isinstance(text, str) else re.match(too_many.encode(), text):
        raise TooManyValues
