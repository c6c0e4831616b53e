"""Where sync puts memories in monok: under `files/`, with one insight that tells the agent so.

monok's prompt shows the insights and points the agent to `user_profile.md`, but lists no files.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from memadmin.base import times
from memadmin.base.javascript import well_formed
from memadmin.kinds.monok import format as monok
from memadmin.kinds.shared.files.placement import FilePlacement
from memadmin.model import marks, names
from memadmin.model.format import Placed
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.record import Fields, Record

_FILES = "files/"
_PROFILE = "files/user_profile.md"

# A file with a managed file's name gains `.imported`, and loses it again when it is read.
_RESERVED = r"\A(memory_tags|user_insights|pending_items|self_improvement/learnings)"
_TO_RENAME = re.compile(rf"{_RESERVED}(?=(\.imported)*\.json(/|\Z))", re.IGNORECASE)
_RENAMED = re.compile(rf"{_RESERVED}\.imported(?=(\.imported)*\.json(/|\Z))", re.IGNORECASE)

# monok merges two insights if either holds the first 30 characters of the other. Nothing that an
# agent observes about its user is likely to be any part of this one.
_NOTICE_OPENING = "memadmin imported memory files"
_NOTICE = f"{_NOTICE_OPENING} from another store. List and read them for earlier context: "
_NOTICE_LIST = "context"
_MOST_NAMES = 12
_AND_MORE = "and more"

_KINDS = {
    "tag entry": "note",
    "insight": "insight",
    "learning": "lesson",
    "pending item": "task",
    "session summary": "summary",
}
_IMPORTANCE = {"low": 2, "medium": 5, "high": 8, "critical": 10}
_CONFIDENCE = {
    **dict.fromkeys(("observed_once", "tentative"), 0.3),
    **dict.fromkeys(("pattern_emerging", "emerging"), 0.6),
    **dict.fromkeys(("well_established", "established"), 0.9),
}


class MonokPlacement(FilePlacement):
    # Only the insights file is edited to announce the copies. The other files count as indexes so
    # that, between two monok users, the target keeps its own lists and gets the source's entries as
    # files.
    index_ids = (*monok.MANAGED, monok.DERIVED)

    def id_of(self, path: str) -> str:
        return _FILES + _TO_RENAME.sub(r"\1.imported", path)

    def path_of(self, record_id: str) -> str:
        if record_id.startswith(_FILES):
            return _RENAMED.sub(r"\1", record_id.removeprefix(_FILES))
        return record_id

    def note_ids(self, memory: Memory) -> Iterator[str]:
        if memory.kind in ("profile", "user") and not memory.scope and not memory.expires:
            yield _PROFILE
        yield from super().note_ids(memory)

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        if record.id == monok.DERIVED:
            yield LeftOut(record.id, "derived from the transcripts")
        elif record.id == monok.IDENTITY and (identity := monok.parse(record)) is not None:
            yield _identity(record, identity)
        elif (entries := monok.entries_of(record)) is not None:
            yield from _entry_memories(record.id, entries)
        elif record.id in monok.MANAGED or record.id == monok.IDENTITY:
            yield Unfit(record.id, "it is damaged, so monok cannot read it either")
        else:
            yield from super().read(record)

    def update_index(
        self, index_id: str, current: Record | None, added: Sequence[Placed], removed: Sequence[str]
    ) -> Record | None:
        document = _insights(current) if index_id == monok.INSIGHTS else None
        if document is None:
            return None
        insights = document.setdefault(_NOTICE_LIST, [])
        notice = next(filter(_is_notice, insights), None)
        before = _names_in(notice["insight"]) if notice else []
        new = {_listed_name(each.target_id) for each in added if _needs_notice(each.target_id)}
        gone = {each.removeprefix(_FILES) for each in removed}
        after = _shortened((set(before) - gone) | new)
        if after == before:
            return None
        if notice is None:
            notice = _new_notice()
            insights.insert(0, notice)
        notice["insight"] = _NOTICE + ", ".join(after)
        if not after:
            insights.remove(notice)
        text = json.dumps(document, indent=2, ensure_ascii=False)
        data = text.encode("utf-8", "backslashreplace")  # half a character stays escaped
        return self.format.record(index_id, {"modified": None, "text": data.decode()})

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        indexes = [index for index in indexes if index.id == monok.INSIGHTS]
        if _PROFILE in copies:
            yield "The profile is in user_profile.md, where monok's prompt tells the agent to look."
        if any(map(_needs_notice, copies)):
            if any(_insights(index) is None for index in indexes):
                yield (
                    f"monok cannot read {monok.INSIGHTS}, so it was left alone, and the prompt "
                    "does not mention the copies. The agent finds them only by listing its files. "
                    "Repair that file before monok replaces it."
                )
            elif any(_NOTICE_OPENING in index.fields["text"] for index in indexes):
                yield "An insight in the prompt tells the agent of the copies under files/."
            else:
                yield "The agent finds the copies when it lists its files."
        if copies:
            yield "No restart is needed."
        yield from self.advice_on_hidden_files(copies)


# Reading the managed files


def _identity(record: Record, identity: Fields) -> Memory | LeftOut:
    if not (lines := [f"{label}: {value}\n" for label, value in marks.details_of(identity)]):
        return LeftOut(record.id, "empty")
    modified = times.parse_time(record.fields.get("modified"))
    text = well_formed("".join(lines))
    return Memory("monok:identity", "identity", text, kind="identity", time=modified)


def _entry_memories(path: str, entries: Sequence[monok.Entry]) -> Iterator[Memory | LeftOut]:
    """Yield each entry with an origin that stays the same if the entry is edited or moved.

    The origin is made of the entry's id and the time at which it was made. monok takes both from
    the clock, so two entries may share them. Such entries are told apart by how their text begins,
    as monok does it, and then by their order.
    """
    managed = monok.MANAGED[path]
    own = [(name, entry) for name, _, entry in entries if not _is_notice(entry)]
    stamps = [
        (name, *(str(entry.get(field)) for field in ("id", *monok.TIMES))) for name, entry in own
    ]
    sharing = Counter(stamps)
    seen: Counter[str] = Counter()
    for (list_name, entry), stamp in zip(own, stamps, strict=True):
        text = entry[managed.text_field]
        opening = text[:30].lower() if sharing[stamp] > 1 else ""
        origin = f"monok:{names.slug(managed.kind)}/{names.short_hash(repr((stamp, opening)))}"
        seen[origin] += 1
        if seen[origin] > 1:
            origin += f"-{seen[origin]}"
        yield _entry_memory(origin, path, list_name, entry) if text else LeftOut(origin, "empty")
    if not own:
        yield LeftOut(path, "memadmin's own notice" if entries else "empty")


def _entry_memory(origin: str, path: str, list_name: str, entry: Fields) -> Memory:
    managed = monok.MANAGED[path]
    text = well_formed(entry[managed.text_field])
    is_preference = path == monok.INSIGHTS and list_name in ("preferences", "communication_style")
    category = None if (list_name,) == managed.lists else list_name
    importance = _IMPORTANCE.get(str(entry.get("importance", entry.get("priority"))))
    has_a_field = [managed.text_field, "tags", "topics", *monok.BOOKKEEPING]
    if importance is not None:
        has_a_field += ["importance", "priority"]
    others = {name: value for name, value in entry.items() if name not in has_a_field}
    return Memory(
        origin,
        names.from_opening_words(text, otherwise=managed.kind),
        text,
        kind="preference" if is_preference else _KINDS[managed.kind],
        tags=marks.tags_of(entry.get("tags")) + marks.tags_of(entry.get("topics")),
        time=monok.time_of(entry),
        importance=importance,
        confidence=_CONFIDENCE.get(str(entry.get("confidence"))),
        details=marks.details_of({"category": category, **others}),
    )


# The insight that names the import


def _insights(current: Record | None) -> Fields | None:
    """Return the insights file's content, or None if monok could not use it as it is."""
    if current is None:
        return {name: [] for name in monok.MANAGED[monok.INSIGHTS].lists} | {"last_updated": None}
    return None if monok.entries_of(current) is None else monok.parse(current)


def _is_notice(entry: Fields) -> bool:
    return str(entry.get("insight")).startswith(_NOTICE_OPENING)


def _new_notice() -> Fields:
    return {
        "insight": _NOTICE,
        "confidence": "well_established",  # the prompt leaves out what was observed only once
        "first_observed": times.iso(marks.NO_TIME),
        "last_observed": times.iso(marks.NO_TIME),
        "observation_count": 1,
    }


def _needs_notice(record_id: str) -> bool:
    return record_id.startswith(_FILES) and record_id not in monok.MANAGED


def _listed_name(record_id: str) -> str:
    """Return the file's name, or its top folder's. Every prompt shows it, so it must be plain."""
    top, slash, _ = record_id.removeprefix(_FILES).partition("/")
    return top + slash if re.fullmatch(r"[\w.-]{1,60}", top) else _AND_MORE


def _names_in(notice: str) -> list[str]:
    return notice.removeprefix(_NOTICE).split(", ") if notice.startswith(_NOTICE) else []


def _shortened(listed: set[str]) -> list[str]:
    named = sorted(listed - {_AND_MORE}, key=lambda name: (not name.endswith("/"), name))
    has_more = _AND_MORE in listed or len(named) > _MOST_NAMES
    return named[:_MOST_NAMES] + [_AND_MORE] * has_more
