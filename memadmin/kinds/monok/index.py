"""The insight that tells monok's agent of the copies.

monok's prompt shows the insights and points the agent to `user_profile.md`, but lists no files.
"""

import re
from collections.abc import Iterator, Sequence

from memadmin.base import times
from memadmin.kinds.monok import lists
from memadmin.kinds.monok.managed import (
    DERIVED,
    FILES,
    INSIGHTS,
    MANAGED,
    NOTICE_OPENING,
    entries_of,
    is_notice,
    parse,
    text_of_document,
)
from memadmin.kinds.shared.files.format import (
    FolderFormat,
    advice_on_hidden_files,
)
from memadmin.model import marks
from memadmin.model.format import Site
from memadmin.model.format_parts import IndexLine, IndexOfEntries
from memadmin.model.memory import Memory
from memadmin.model.record import Fields, Record

PROFILE = "files/user_profile.md"
_NOTICE = f"{NOTICE_OPENING} from another store. List and read them for earlier context: "
_NOTICE_LIST = "context"
_MOST_NAMES = 12
_AND_MORE = "and more"


class Notice(IndexOfEntries):
    # Only the insights file is edited to announce the copies. The other files count as indexes so
    # that, between two monok users, the target keeps its own lists and gets the source's entries as
    # files.
    ids = (*MANAGED, DERIVED)

    def __init__(self, format: FolderFormat) -> None:
        self._format = format

    def updated(
        self,
        index_id: str,
        current: Record | None,
        added: Sequence[IndexLine],
        removed: Sequence[str],
    ) -> Record | None:
        document = _insights(current) if index_id == INSIGHTS else None
        if document is None:
            return None
        insights = document.setdefault(_NOTICE_LIST, [])
        notice = next(filter(is_notice, insights), None)
        before = _names_in(notice["insight"]) if notice else []
        new = {_listed_name(each.target_id) for each in added if _needs_notice(each.target_id)}
        gone = {each.removeprefix(FILES) for each in removed}
        after = _shortened((set(before) - gone) | new)
        if after == before:
            return None
        if notice is None:
            notice = _new_notice()
            insights.insert(0, notice)
        notice["insight"] = _NOTICE + ", ".join(after)
        if not after:
            insights.remove(notice)
        return self._record(index_id, document)

    def list_for(self, memory: Memory) -> str | None:
        return lists.list_for(memory)

    def made_of(self, index_id: str, memories: Sequence[Memory]) -> Record:
        return self._record(index_id, lists.document_of(index_id, memories))

    def _record(self, index_id: str, document: Fields) -> Record:
        return self._format.record(index_id, {"modified": None, "text": text_of_document(document)})


def advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    indexes = [index for index in indexes if index.id == INSIGHTS]
    if PROFILE in copies:
        yield "The profile is in user_profile.md, where monok's prompt tells the agent to look."
    if any(map(_needs_notice, copies)):
        if any(_insights(index) is None for index in indexes):
            yield (
                f"monok cannot read {INSIGHTS}, so it was left alone, and the prompt "
                "does not mention the copies. The agent finds them only by listing its files. "
                "Repair that file before monok replaces it."
            )
        elif any(NOTICE_OPENING in index.fields["text"] for index in indexes):
            yield "An insight in the prompt tells the agent of the copies under files/."
        else:
            yield "The agent finds the copies when it lists its files."
    yield from advice_on_hidden_files(copies)


def _insights(current: Record | None) -> Fields | None:
    """Return the insights file's content, or None if monok could not use it as it is."""
    if current is None:
        return {name: [] for name in MANAGED[INSIGHTS].lists} | {"last_updated": None}
    return None if entries_of(current) is None else parse(current)


def _new_notice() -> Fields:
    return {
        "insight": _NOTICE,
        "confidence": "well_established",  # the prompt leaves out what was observed only once
        "first_observed": times.iso(marks.NO_TIME),
        "last_observed": times.iso(marks.NO_TIME),
        "observation_count": 1,
    }


def _needs_notice(record_id: str) -> bool:
    return record_id.startswith(FILES) and record_id not in MANAGED


def _listed_name(record_id: str) -> str:
    """Return the file's name, or its top folder's. Every prompt shows it, so it must be plain."""
    top, slash, _ = record_id.removeprefix(FILES).partition("/")
    return top + slash if re.fullmatch(r"[\w.-]{1,60}", top) else _AND_MORE


def _names_in(notice: str) -> list[str]:
    return notice.removeprefix(_NOTICE).split(", ") if notice.startswith(_NOTICE) else []


def _shortened(listed: set[str]) -> list[str]:
    named = sorted(listed - {_AND_MORE}, key=lambda name: (not name.endswith("/"), name))
    has_more = _AND_MORE in listed or len(named) > _MOST_NAMES
    return named[:_MOST_NAMES] + [_AND_MORE] * has_more
