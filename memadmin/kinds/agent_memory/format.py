"""An Agent Memory entry. The service assigns every field but its content and its session.

A copy's mark is the content's first line, and begins with the memory's name:

    notes/db.md [memadmin file]
    notes/big.md [memadmin file, part 2 of 3, 5d41402a]
    editor [memadmin {"kind":"preference","memadmin":"opencode:global|preference|editor"}]
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.base.javascript import WHITESPACE, length, stringify, well_formed
from memadmin.base.times import parse_time
from memadmin.model import marks, names, originals, splitting
from memadmin.model.format import Format, Site
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.old_copies import OldCopies, old_text
from memadmin.model.owner import Owner
from memadmin.model.record import Fields, Label, Record, digest

MAX_CONTENT_BYTES = 32_768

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


class AgentMemoryFormat(Format):
    name = "agent-memory"
    copy_keeps_name = False
    reassigned_fields = ("id", "type", "summary", "createdAt", "updatedAt")
    time_fields = ("createdAt",)
    touch_fields = ("updatedAt",)
    splits_long_texts = True

    def __init__(self) -> None:
        self.store_owner = _store_owner
        self.lost_fields = _lost_fields
        self.with_text = self._with_text
        self.as_original = self._as_it_was
        self.old_copies = OldCopies(
            texts_of=lambda record: old_text(record.id, record.fields["content"]),
            record_of=lambda text: self.record("", {"content": text, "sessionId": None}),
        )

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        fields = record.fields
        content, session = well_formed(fields["content"]), fields.get("sessionId") or None
        time = parse_time(fields.get("createdAt"))
        if copy := _from_content(content):
            yield replace(copy, session=session or copy.session, time=copy.time or time)
        elif content:
            origin, kind = f"agent-memory:{record.id}", fields.get("type")
            yield Memory(
                origin,
                names.for_nameless(origin),
                content,
                kind=kind if isinstance(kind, str) else None,
                session=session,
                time=time,
            )
        else:
            yield LeftOut(record.id, "empty")

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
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
            self.record(
                f"{memory.origin}#{number}", {"content": _content(part), "sessionId": session}
            )
            for number, part in enumerate(parts, start=1)
        ]

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(stringify([fields["content"], fields.get("sessionId")]))

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        content, session = fields.get("content"), fields.get("sessionId")
        return isinstance(content, str) and isinstance(session, str | None)

    def groups(self, record: Record) -> Mapping[str, str]:
        fields = record.fields
        return {"type": str(fields.get("type")), "session": fields.get("sessionId") or "(none)"}

    def label(self, record: Record) -> Label:
        fields = record.fields
        created = parse_time(fields.get("createdAt"))
        return Label(record.id, fields.get("sessionId") or None, created)

    def edited(self, record: Record, fields: Fields) -> Record:
        """Return the edited record without its summary, which may quote the old text."""
        return self.record(record.id, fields | {"summary": None})

    def _as_it_was(self, original: originals.Original, at: Site) -> Record | None:
        text, session = original.memory.text, original.memory.session
        fits = len(text.encode()) <= MAX_CONTENT_BYTES and length(session or "") <= _LONGEST_SESSION
        if not fits or text.endswith(tuple(WHITESPACE)):
            return None
        return self.record(original.key, {"content": text, "sessionId": session})

    def _with_text(self, original: Record, text: str) -> Record | None:
        if len(text.encode()) > MAX_CONTENT_BYTES:
            return None
        fields = {"content": text, "sessionId": original.fields.get("sessionId")}
        return self.record(original.id, fields)


def _lost_fields(memory: Memory) -> Iterator[str]:
    yield from marks.filled(memory, *_NOT_KEPT)
    if memory.session and not _session_fits(memory):
        yield "session"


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


def _store_owner(identity: str) -> Owner | None:
    """The Worker does not say which profile a token opens, so such a store names no owner."""
    profile = re.match(r"agent-memory:[^/ ]+/(\S+)", identity)
    return Owner.of_profile(profile[1]) if profile else None


AGENT_MEMORY = AgentMemoryFormat()
