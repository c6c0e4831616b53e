"""The memory files of an OpenClaw workspace. Nothing else in a workspace is a record."""

from collections.abc import Container, Iterator, Mapping
from datetime import datetime

from memadmin.base import javascript
from memadmin.kinds.shared.files.format import FolderFormat, text_of
from memadmin.model.format import Placement, Problem, Reader
from memadmin.model.record import Fields, Layout, Record
from memadmin.model.tool_files import is_tool_file

IMPORTS = "memory/imports/"
PROFILE = "USER.md"
DIARY = "DREAMS.md"
DIARY_REASON = "a diary that OpenClaw derives from the memories"
_TYPES_AT_THE_TOP = {"MEMORY.md": "long-term memory", PROFILE: "profile", DIARY: "diary"}
_CHARACTERS_IN_PROMPT = {"MEMORY.md": 20_000, PROFILE: 4_000}


def is_memory_folder(path: str) -> bool:
    return f"{path}/".startswith("memory/") and not is_tool_file(path)


def is_memory_file(path: str) -> bool:
    folder = path.rpartition("/")[0]
    return (
        is_memory_folder(folder) and path.endswith(".md") if folder else path in _TYPES_AT_THE_TOP
    )


class OpenClawFormat(FolderFormat):
    name = "openclaw"
    keeps_other_versions = False

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return super().is_valid(record_id, fields) and is_memory_file(record_id)

    def is_valid_layout(self, layout: Layout) -> bool:
        folders = layout.get("folders", [])
        return super().is_valid_layout(layout) and all(map(is_memory_folder, folders))

    def groups(self, record: Record) -> Mapping[str, str]:
        otherwise = "import" if record.id.startswith(IMPORTS) else "note"
        return {"type": _TYPES_AT_THE_TOP.get(record.id, otherwise)}

    def placement(self) -> Placement:
        return self.placement_in(lambda _: None)

    def placement_in(self, read: Reader) -> Placement:
        from memadmin.kinds.openclaw.placement import OpenClawPlacement

        return OpenClawPlacement(self, read)

    def problems(self, record: Record, *, ids: Container[str], now: datetime) -> Iterator[Problem]:
        limit = _CHARACTERS_IN_PROMPT.get(record.id)
        if limit and javascript.length(text_of(record.fields) or "") > limit:
            yield Problem(
                "cut-in-prompt",
                "By default, OpenClaw's prompt takes 20,000 characters of MEMORY.md and 4,000 of "
                "USER.md. Move the rest into files under memory/, where the agent can search it.",
                record.id,
            )


OPENCLAW = OpenClawFormat()
