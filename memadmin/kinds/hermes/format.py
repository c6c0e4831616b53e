"""The entries of Hermes's two files. A record is one entry, and its one field is its `text`.

An entry has no id of its own. So its id is its file and a hash of its text, and an edited entry
counts as a new one. A copy's id has a hash of its origin instead.

Room is scarce, so a copy's mark has only the origin:

    Likes tea. [memadmin file tea.md]
    Uses Vim. [memadmin opencode:global|preference|editor]
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memadmin.base.javascript import well_formed
from memadmin.model import marks, names
from memadmin.model.format import Format, Problem, Site
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.record import Fields, Label, Record, digest

NOTES = "MEMORY.md"
PROFILE = "USER.md"
FILES = (NOTES, PROFILE)
SEPARATOR = "\n§\n"

_ABOUT_THE_USER = ("user", "profile", "preference")  # the kinds of memory that go in USER.md
_SEPARATOR_AS_SAVED = re.compile(r"(?:\r\n|\r|\n)§(?:\r\n|\r|\n)")
_LINE_OF_A_SEPARATOR = re.compile(r"(?:^|[\r\n])§(?:[\r\n]|\Z)")
_MARK = re.compile(r" \[memadmin (file )?([^\[\]\n]+)\]")
_UNSAFE_IN_A_MARK = re.compile(r"%(?=[0-9A-Fa-f]{2})|[^\w %/.:|,@#+'()-]")
_START = "[start]"  # Hermes trims an entry, so this keeps the spaces with which a text begins

# Hermes screens each entry, and hides one that looks like an attack. It has many more rules. These
# are the ones that an ordinary note breaks, with how to say so.
_SCREENED = {
    "an invisible character, as some emoji have": re.compile(
        r"[\u200b-\u200d\u202a-\u202e\u2060\u2062-\u2064\u2066-\u2069\ufeff]"
    ),
    "a mention of SSH's files": re.compile(r"(?i)(?:~|\$HOME)/\.ssh|authorized_keys"),
    "an HTML comment with a word such as `system`": re.compile(
        r"(?i)<!--(?=[^>]{0,500}?(?:hidden|ignore|override|secret|system))[^>]{0,1000}+>"
    ),
}


def entries_in(text: str) -> list[str]:
    """Split a file as Hermes does."""
    return [entry for each in _SEPARATOR_AS_SAVED.split(text) if (entry := each.strip())]


def file_of(record_id: str) -> str:
    return record_id.partition("/")[0]


def id_of(file: str, entry: str) -> str:
    copy = _original_of(entry)
    return f"{file}/{_hash(f'copy of {copy.origin}' if copy else entry)}"


def id_of_repeat(file: str, entry: str) -> str:
    """Return the id of a copy whose origin an earlier entry has too."""
    return f"{file}/{_hash(entry)}"


class HermesFormat(Format):
    name = "hermes"
    time_fields = ()
    edit_changes_id = True

    def __init__(self) -> None:
        self.problems = _problems
        self.advice = _advice
        self.lost_fields = _lost_fields

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        entry, origin = record.fields["text"], f"{self.name}:{record.id}"
        memory = _original_of(entry) or Memory(origin, names.for_nameless(origin), entry)
        is_of_the_user = file_of(record.id) == PROFILE and memory.path is None
        yield replace(memory, kind="user") if is_of_the_user else memory

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        file = PROFILE if memory.kind in _ABOUT_THE_USER else NOTES
        if is_coming_back := memory.first_origin.startswith(f"{self.name}:"):
            entry = well_formed(memory.first_text).strip()  # it needs no mark and no front matter
        else:
            entry = _copy_of(memory)
        if not memory.is_text:
            yield Unfit(memory.name, NOT_TEXT)
        elif is_coming_back and not entry:
            yield Unfit(memory.name, "it has no text")
        elif _LINE_OF_A_SEPARATOR.search(entry):
            yield Unfit(memory.name, "it has a line that is only §, where Hermes would split it")
        elif what := _screened_for(entry):
            yield Unfit(memory.name, f"Hermes would hide it from the agent, since it has {what}")
        else:
            yield [self.record(id_of(file, entry), {"text": entry})]

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return bytes.fromhex(_hash(f"{file_of(record_id)}\0{fields['text']}", size=16))

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        file, entry = file_of(record_id), fields.get("text")
        return (
            file in FILES
            and isinstance(entry, str)
            and entries_in(well_formed(entry)) == [entry]
            and record_id in (id_of(file, entry), id_of_repeat(file, entry))
        )

    def edited(self, record: Record, fields: Fields) -> Record:
        return self.record(id_of(file_of(record.id), fields["text"]), fields)

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"file": file_of(record.id)}

    def context_of(self, record: Record) -> str | None:
        """One file is about the user, and the other is the agent's own notes."""
        return file_of(record.id)

    def label(self, record: Record) -> Label:
        copy = _original_of(record.fields["text"])
        return Label(copy.path if copy and copy.path else record.id)


def _hash(text: str, size: int = 8) -> str:
    """Line ends do not count, since Hermes changes them at its next save."""
    return digest(re.sub(r"\r\n?", "\n", text).encode("utf-8", "surrogatepass"))[:size].hex()


def _copy_of(memory: Memory) -> str:
    text = well_formed(memory.text).removeprefix("\ufeff")
    start = _START if not text or text[0].isspace() or text.startswith(_START) else ""
    origin = names.escape(memory.origin, _UNSAFE_IN_A_MARK)
    return f"{start}{text} [memadmin {'' if memory.path is None else 'file '}{origin}]"


def _original_of(entry: str) -> Memory | None:
    position = entry.rfind(" [memadmin ")
    if position < 0 or not (found := _MARK.fullmatch(entry, position)):
        return None
    is_file, origin = found.groups()
    name = names.for_nameless(names.unescape(origin))
    mark = {marks.KEY: marks.FILE, "path": origin} if is_file else {marks.KEY: origin, "name": name}
    return marks.from_mark(mark, entry[:position].removeprefix(_START))


def _screened_for(entry: str) -> str | None:
    return next((what for what, pattern in _SCREENED.items() if pattern.search(entry)), None)


def _lost_fields(memory: Memory) -> Iterator[str]:
    yield from marks.filled(memory, "time")
    if memory.path is None:  # a file keeps the others in its front matter
        yield from marks.filled(memory, "kind", "tags", "scope", "session", "details")
        yield from marks.filled(memory, "importance", "confidence", "expires")


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    if what := _screened_for(record.fields["text"]):
        remedy = f"Hermes hides these from the agent, since each has {what}. Reword them."
        yield Problem("hidden-from-agent", remedy, record.id)


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if copies:
        yield (
            "Hermes has the copies in its prompt from its next session. It shows [BLOCKED] in "
            "place of any that it takes for an attack."
        )


HERMES = HermesFormat()
