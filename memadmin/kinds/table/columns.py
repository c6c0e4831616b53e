"""What the headings of a table mean."""

import re
from collections.abc import Iterable, Sequence

from memadmin.base.errors import MemadminError
from memadmin.base.words import some
from memadmin.kinds.store import not_a_store
from memadmin.model import marks

# The columns that have a meaning, with the headings that they go by. Letter case, spaces and
# punctuation do not count. If a table has several of those headings, the first named here wins.
_HEADINGS = {
    "text": ("text", "content", "memory", "fact"),
    "name": ("name", "title"),
    "user_id": ("userid", "user", "owner"),
    "created_at": ("createdat", "created", "time", "timestamp", "date"),
    "kind": ("kind", "type", "category"),
    "tags": ("tags", "categories"),
    "session": ("session", "sessionid", "runid"),
    "metadata": ("metadata",),
    "id": ("id", "memoryid"),
    marks.KEY: (marks.KEY,),
}
MEANINGFUL = tuple(_HEADINGS)


def text_headings(headings: Iterable[str]) -> list[str]:
    return [each for each in headings if _letters(each) in _HEADINGS["text"]]


def columns_for(headings: Sequence[str], table: str) -> list[str]:
    """Return the column that each heading means. One with no meaning keeps its heading."""
    if not (candidates := text_headings(headings)):
        raise no_text_column(table)
    if len(candidates) > 1:
        raise not_a_store(
            f"{table} has several columns that could hold the memories: {some(candidates)}",
            "Keep one of those names, and rename the others.",
        )
    letters = list(map(_letters, headings))
    columns = [each.strip() or f"column {n}" for n, each in enumerate(headings, start=1)]
    for column, names in _HEADINGS.items():
        if name := next((each for each in names if each in letters), None):
            columns[letters.index(name)] = column
    if len(set(columns)) < len(columns):
        raise not_a_store(f"{table} has two columns of one name", "Remove or rename one.")
    return columns


def no_text_column(table: str) -> MemadminError:
    """The message names no heading, since the first row may be a memory."""
    return not_a_store(
        f"{table} has no column named text, content, memory or fact",
        "Give one of those names to the column that holds the memories. In CSV, the names go in "
        "a row above the others.",
    )


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()
