"""Codex's memory as files. A record's id is the same in both versions of Codex's layout.

    memory_summary.md, MEMORY.md, ...     what the model wrote when it consolidated
    conversations/THREAD.md               what Codex noted of one conversation
    extensions/NAME/...                   what others have given it to consolidate

A copy from another kind of store goes in memadmin's own extension, with its path and its text.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memadmin.base.javascript import well_formed
from memadmin.kinds.shared.files.format import FolderFormat, bytes_of
from memadmin.model import marks
from memadmin.model.format import Problem, Site
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.record import Fields, Layout, Record
from memadmin.model.tool_files import is_tool_file

SUMMARY = "memory_summary.md"
CONVERSATIONS = "conversations/"
EXTENSION = "extensions/memadmin/"
OUR_INSTRUCTIONS = f"{EXTENSION}instructions.md"
RESOURCES = f"{EXTENSION}resources/"
# Codex deletes a resource whose name begins with an old time, but not from a folder like this.
IMPORTS = f"{RESOURCES}imports/"

SUMMARY_FILES = "rollout_summaries"
RAW_MEMORIES = "raw_memories.md"
DIFF = "phase2_workspace_diff.md"
_MADE_AGAIN = (SUMMARY_FILES, RAW_MEMORIES, DIFF, ".codex-baseline")
_ONLY_CODEX_HAS = re.compile(rf"{re.escape(SUMMARY)}|{CONVERSATIONS}[0-9a-f-]{{36}}\.md")
_BYTES_IN_PROMPT = 10_000


def is_memory_path(path: str) -> bool:
    """Whether a file or folder is memory, and not something that a program makes again."""
    return not (
        path.partition("/")[0] in _MADE_AGAIN
        or path in (OUR_INSTRUCTIONS, "extensions/ad_hoc/instructions.md")
        or is_tool_file(path)
    )


class CodexFormat(FolderFormat):
    name = "codex"
    keeps_other_versions = False
    copies_go_under = IMPORTS

    def __init__(self) -> None:
        super().__init__()
        self.problems = _problems
        self.advice = _advice

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        if _type_of(record.id) == "instructions":
            yield LeftOut(record.id, "an extension's instructions to Codex")
            return
        for part in super().read(record, at):  # other programs have a MEMORY.md of their own
            if record.id == "MEMORY.md" and isinstance(part, Memory):
                part = replace(part, is_programs_own=True)
            yield part

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if memory.is_text:  # Codex reads only UTF-8, so a UTF-16 file arrives as that
            if memory.path and _ONLY_CODEX_HAS.fullmatch(memory.path):  # it is coming back
                yield [self.file(memory.path, well_formed(memory.text).encode(), memory)]
            yield from super().places(replace(memory, raw=None), at)
        else:
            yield Unfit(memory.name, NOT_TEXT)

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return super().is_valid(record_id, fields) and is_memory_path(record_id)

    def is_valid_layout(self, layout: Layout) -> bool:
        return layout in ({}, {"version": 1}, {"version": 2})

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": _type_of(record.id)}

    def context_of(self, record: Record) -> str | None:
        """Codex finds all but the copies by their names."""
        return None if record.id.startswith(IMPORTS) else record.id

    def id_of(self, path: str) -> str:
        return IMPORTS + path

    def path_of(self, record_id: str, at: Site) -> str:
        """Two files cannot share a path, so one of Codex's own, such as MEMORY.md, keeps it."""
        path = record_id.removeprefix(IMPORTS)
        is_taken = not path.startswith(IMPORTS) and at.find(path)
        return path if marks.is_safe_path(path) and not is_taken else record_id


def _type_of(record_id: str) -> str:
    match record_id.split("/"):
        case ["conversations", *_]:
            return "conversation"
        case ["extensions", _, "instructions.md"]:
            return "instructions"
        case ["extensions", *_]:
            return "import" if record_id.startswith(IMPORTS) else "note"
    return "consolidated"


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    if record.id == SUMMARY and len(bytes_of(record.fields)) > _BYTES_IN_PROMPT:
        remedy = "Codex's prompt takes about 10 KB of it, and cuts out the middle. Shorten it."
        yield Problem("cut-in-prompt", remedy, record.id)


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if any(each.startswith(IMPORTS) for each in copies):
        yield (
            "Codex reads the copies when it next consolidates its memory, which it does at the "
            "start of a session. Until then its prompt lacks them."
        )


CODEX = CodexFormat()
