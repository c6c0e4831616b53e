"""The lines that differ between two versions of a text, without their secrets."""

import difflib
import re
from itertools import islice

from memadmin.model.secrets import redact_text


def changed_lines(before: str, after: str) -> list[str]:
    """Return the hunks of a unified diff. Line ends and byte-order marks make no difference."""
    diff = difflib.unified_diff(_lines(before), _lines(after), lineterm="")
    return list(islice(diff, 2, None))  # the first two lines would name the files


def _lines(text: str) -> list[str]:
    lines = re.split(r"\r\n?|\n", redact_text(text).removeprefix("\ufeff"))
    return lines if lines[-1] else lines[:-1]
