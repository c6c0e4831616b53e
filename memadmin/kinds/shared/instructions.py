"""The standing instructions that a person has written for an agent, such as CLAUDE.md.

They are stores only within `machine:` and a hub, and have no address of their own.
"""

from collections.abc import Mapping

from memadmin.kinds.shared.files.format import FolderFormat
from memadmin.model.record import Record


class InstructionsFormat(FolderFormat):
    name = "instructions"

    def __init__(self) -> None:
        super().__init__()
        self.advice = None

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": "instructions"}

    def context_of(self, record: Record) -> str | None:
        """The agent loads each file by its name."""
        return record.id


INSTRUCTIONS = InstructionsFormat()
