"""Where sync puts memories in Agent Memory, which keeps only content and a session.

The mark is the content's first line, and begins with the memory's name:

    notes/db.md [memadmin file]
    notes/big.md [memadmin file, part 2 of 3, 5d41402a]
    editor [memadmin {"kind":"preference","memadmin":"opencode:global|preference|editor"}]
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memadmin.base.javascript import WHITESPACE, length, stringify, well_formed
from memadmin.base.times import parse_time
from memadmin.kinds.agent_memory.format import MAX_CONTENT_BYTES
from memadmin.model import marks, names, splitting
from memadmin.model.format import Format, Placement
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit, has_privacy_marker
from memadmin.model.record import Record

_FIRST_LINE = re.compile(
    r"(?>(?P<name>.*?) \[memadmin (?=file|\{))(?P<mark>file|\{.*\})"
    r"(?:, part (?P<number>[0-9]{1,6}) of (?P<total>[0-9]{1,6}), (?P<whole>[0-9a-f]{8}))?\]"
)
_UNSAFE_IN_A_NAME = re.compile(rf"\A[{WHITESPACE}]|\[(?=memadmin )")
# The service does not promise to keep whitespace at the end, so this line follows any.
_END = "\n[end]"
_ROOM_FOR_NUMBERS = len(", part 999999 of 999999, 5d41402a")
_LONGEST_SESSION = 64
_NOT_KEPT = ("time", "importance", "confidence")  # they would cost tokens at every recall


class AgentMemoryPlacement(Placement):
    def __init__(self, format: Format) -> None:
        self._format = format

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        fields = record.fields
        content, session = well_formed(fields["content"]), fields.get("sessionId") or None
        time = parse_time(fields.get("createdAt"))
        if copy := _from_content(content):
            yield replace(copy, session=session or copy.session, time=copy.time or time)
        elif content:
            about = content if has_privacy_marker(content) else fields.get("summary") or content
            kind = fields.get("type")
            yield Memory(
                f"agent-memory:{record.id}",
                names.from_opening_words(str(about), otherwise=session or "memory"),
                content,
                kind=kind if isinstance(kind, str) else None,
                session=session,
                time=time,
            )
        else:
            yield LeftOut(record.id, "empty")

    def may_be_part(self, record: Record) -> bool:
        return _from_content(record.fields["content"]) is not None

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.origin, NOT_TEXT)
            return
        memory = replace(memory, text=well_formed(memory.text), raw=None)
        room = MAX_CONTENT_BYTES - len(_content(replace(memory, text=" ")).encode())
        if room < MAX_CONTENT_BYTES // 8:
            yield Unfit(
                memory.origin, "its name and details leave too little of Agent Memory's 32 KiB"
            )
            return
        fits = len(memory.text.encode()) <= room
        parts = [memory] if fits else splitting.split(memory, room - _ROOM_FOR_NUMBERS)
        session = memory.session if _session_fits(memory) else None
        yield [
            self._format.record(
                f"{memory.origin}#{number}", {"content": _content(part), "sessionId": session}
            )
            for number, part in enumerate(parts, start=1)
        ]

    def with_text(self, original: Record, text: str) -> Record | None:
        if len(text.encode()) > MAX_CONTENT_BYTES:
            return None
        fields = {"content": text, "sessionId": original.fields.get("sessionId")}
        return self._format.record(original.id, fields)

    def lost_fields(self, memory: Memory) -> Iterator[str]:
        yield from marks.filled(memory, *_NOT_KEPT)
        if memory.session and not _session_fits(memory):
            yield "session"

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        if copies:
            yield (
                "The agent can recall the copies now. The first line of each gives its name. "
                "No restart is needed."
            )


def _session_fits(memory: Memory) -> bool:
    return 0 < length(memory.session or "") <= _LONGEST_SESSION


def _content(memory: Memory) -> str:
    name = names.escape(names.escape(memory.path or memory.name), _UNSAFE_IN_A_NAME)
    mark = marks.FILE  # a file's own front matter says the rest
    if memory.path is None:
        fields = marks.mark_of(memory, without=("name", "session", "part", *_NOT_KEPT))
        mark = stringify(fields).decode()
    part = ", part {} of {}, {}".format(*memory.piece) if memory.piece else ""
    end = _END if memory.text.endswith((*WHITESPACE, _END)) else ""
    return f"{name} [memadmin {mark}{part}]\n{memory.text}{end}"


def _from_content(content: str) -> Memory | None:
    line, _, text = content.partition("\n")
    if not text or not (match := _FIRST_LINE.fullmatch(line)):
        return None
    mark: marks.Mark = {marks.KEY: marks.FILE, "path": match["name"]}
    if match["mark"] != marks.FILE:
        mark = marks.json_object(match["mark"]) | {"name": match["name"]}
    if match["number"]:
        mark["part"] = [int(match["number"]), int(match["total"]), match["whole"]]
    return marks.from_mark(mark, text.removesuffix(_END))
