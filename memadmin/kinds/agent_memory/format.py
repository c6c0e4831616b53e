"""An Agent Memory entry. The service assigns every field but its content and its session."""

from collections.abc import Mapping

from memadmin.base.javascript import stringify
from memadmin.base.times import parse_time
from memadmin.model.format import Format, Placement
from memadmin.model.old_copies import OldCopies, old_text
from memadmin.model.record import Fields, Label, Record, digest

MAX_CONTENT_BYTES = 32_768


class AgentMemoryFormat(Format):
    name = "agent-memory"
    copy_keeps_name = False
    reassigned_fields = ("id", "type", "summary", "createdAt", "updatedAt")
    time_fields = ("createdAt",)

    def __init__(self) -> None:
        self.old_copies = OldCopies(
            texts_of=lambda record: old_text(record.id, record.fields["content"]),
            record_of=lambda text: self.record("", {"content": text, "sessionId": None}),
        )

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return digest(stringify([fields["content"], fields.get("sessionId")]))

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
