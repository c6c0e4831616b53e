"""An Agent Memory entry. The service assigns every field but its content and its session."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from memadmin.base.javascript import stringify
from memadmin.base.times import parse_time
from memadmin.model.format import Format, Part, Passage, Placement, memory_of
from memadmin.model.memory import Unfit
from memadmin.model.record import Fields, Label, Record, digest

MAX_CONTENT_BYTES = 32_768


class AgentMemoryFormat(Format):
    name = "agent-memory"
    copy_keeps_name = False
    lost_fields = ("id", "type", "summary", "sessionId", "updatedAt")
    reassigned_fields = ("id", "type", "summary", "createdAt", "updatedAt")
    time_fields = ("createdAt",)
    copy_places_as_sync = False

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(stringify([fields["content"], fields.get("sessionId")]))

    def memories(self, record: Record, *, now: datetime) -> Iterator[Part]:
        fields = record.fields
        title = fields.get("sessionId") or "memory"
        yield memory_of(
            record.id, title, fields["content"], time=parse_time(fields.get("createdAt"))
        )

    def place(self, memory: Passage, *, now: datetime) -> Record | Unfit:
        if (size := len(memory.text.encode())) > MAX_CONTENT_BYTES:
            return Unfit(memory.name, f"{size:,} bytes, over Agent Memory's 32 KiB")
        return self.record(memory.key, {"content": memory.text, "sessionId": None})

    def placement(self) -> Placement:
        from memadmin.kinds.agent_memory.placement import AgentMemoryPlacement

        return AgentMemoryPlacement(self)

    def label(self, record: Record) -> Label:
        fields = record.fields
        created = parse_time(fields.get("createdAt"))
        return Label(record.id, fields.get("sessionId") or None, created)

    def edited(self, record: Record, fields: Fields) -> Record:
        """Return the edited record without its summary, which may quote the old text."""
        return self.record(record.id, fields | {"summary": None})

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        content, session = fields.get("content"), fields.get("sessionId")
        return isinstance(content, str) and isinstance(session, str | None)

    def groups(self, record: Record) -> Mapping[str, str]:
        fields = record.fields
        return {"type": str(fields.get("type")), "session": fields.get("sessionId") or "(none)"}


AGENT_MEMORY = AgentMemoryFormat()
