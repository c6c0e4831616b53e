"""The memory files of an OpenClaw workspace. Nothing else in a workspace is a record.

A file that has the path of a workspace's memory file gets that path, if it is free. Any other copy
is undated Markdown under memory/imports/. A file keeps its bytes, and its path below that folder.
Two kinds of name have to change:

    notes.txt      becomes  notes.txt.as.md   since only Markdown is indexed
    2024-05-01.md  becomes  on-2024-05-01.md  since a dated file sinks in searches as it ages

A name that already looks changed is changed again, so the original can always be recovered.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memadmin.base import javascript
from memadmin.kinds.shared.files.format import FolderFormat, text_of
from memadmin.model import marks
from memadmin.model.format import Problem, Site
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.record import Fields, Layout, Record
from memadmin.model.tool_files import is_tool_file

IMPORTS = "memory/imports/"
PROFILE = "USER.md"
_LONG_TERM = ("MEMORY.md", "memory.md")  # older workspaces have the second
_DIARIES = ("DREAMS.md", "dreams.md")
_REPORTS = "memory/dreaming/"
_TYPES_AT_THE_TOP = {
    **dict.fromkeys(_LONG_TERM, "long-term memory"),
    PROFILE: "profile",
    **dict.fromkeys(_DIARIES, "diary"),
}
_CHARACTERS_IN_PROMPT = {**dict.fromkeys(_LONG_TERM, 20_000), PROFILE: 4_000}

_MARKDOWN_SUFFIX = ".as.md"
_DATE_PREFIX = "on-"
_DATED = re.compile(rf"({_DATE_PREFIX})*[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}")


def is_memory_folder(path: str) -> bool:
    return f"{path}/".startswith("memory/") and not is_tool_file(path)


def is_memory_file(path: str) -> bool:
    folder = path.rpartition("/")[0]
    return (
        is_memory_folder(folder) and path.endswith(".md") if folder else path in _TYPES_AT_THE_TOP
    )


def _has_its_own_place(path: str) -> bool:
    """A file in memory/imports/ goes by its path below that, unless a memory file has that path."""
    return is_memory_file(path.removeprefix(IMPORTS)) and not _is_derived(path)


def _is_derived(path: str) -> bool:
    return path in _DIARIES or path.startswith(_REPORTS)


class OpenClawFormat(FolderFormat):
    name = "openclaw"
    keeps_other_versions = False
    copies_go_under = IMPORTS

    def __init__(self) -> None:
        super().__init__()
        self.problems = _problems
        self.advice = _advice

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        if _is_derived(record.id):
            yield LeftOut(record.id, "OpenClaw derives it from the memories")
            return
        for part in super().read(record, at):
            if record.id == PROFILE and isinstance(part, Memory):
                part = replace(part, kind="profile")
            if record.id in _TYPES_AT_THE_TOP and isinstance(part, Memory):
                part = replace(part, is_programs_own=True)
            yield part

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.name, NOT_TEXT)
        elif memory.path and not marks.is_safe_path(self.id_of(memory.path)):
            yield Unfit(memory.name, "its name would be too long once it is renamed for OpenClaw")
        else:  # OpenClaw reads only UTF-8, so a UTF-16 file arrives as that
            if memory.path and not memory.is_programs_own and _has_its_own_place(memory.path):
                yield [self.file(memory.path, javascript.well_formed(memory.text).encode(), memory)]
            yield from super().places(replace(memory, raw=None), at)

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return super().is_valid(record_id, fields) and is_memory_file(record_id)

    def is_valid_layout(self, layout: Layout) -> bool:
        folders = layout.get("folders", [])
        return super().is_valid_layout(layout) and all(map(is_memory_folder, folders))

    def groups(self, record: Record) -> Mapping[str, str]:
        otherwise = "import" if record.id.startswith(IMPORTS) else "note"
        return {"type": _TYPES_AT_THE_TOP.get(record.id, otherwise)}

    def context_of(self, record: Record) -> str | None:
        """OpenClaw loads the files at the top by their names, and a dated one is about its day."""
        is_dated = _DATED.match(record.id.rpartition("/")[2])
        return record.id if record.id in _TYPES_AT_THE_TOP or is_dated else None

    def id_of(self, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        if not name.endswith(".md") or name.endswith(_MARKDOWN_SUFFIX):
            name += _MARKDOWN_SUFFIX
        if _DATED.match(name):
            name = _DATE_PREFIX + name
        return IMPORTS + folder + slash + name

    def path_of(self, record_id: str, at: Site) -> str:
        folder, slash, name = record_id.removeprefix(IMPORTS).rpartition("/")
        if _DATED.match(name):
            name = name.removeprefix(_DATE_PREFIX)
        path = folder + slash + name.removesuffix(_MARKDOWN_SUFFIX)
        if self.id_of(path) != record_id or not marks.is_safe_path(path):
            return record_id  # it is not an import, or its name is unsafe, such as .env.as.md
        # Two files cannot share a path, so a file of the workspace's own, like MEMORY.md, keeps it.
        is_taken = is_memory_file(path) and at.find(path) and self.path_of(path, at) == path
        return record_id if is_taken else path


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    limit = _CHARACTERS_IN_PROMPT.get(record.id)
    if limit and javascript.length(text_of(record.fields) or "") > limit:
        yield Problem(
            "cut-in-prompt",
            "By default, OpenClaw's prompt takes 20,000 characters of MEMORY.md and 4,000 of "
            "USER.md. Move the rest into files under memory/, where the agent can search it.",
            record.id,
        )


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if any(each.startswith(IMPORTS) for each in copies):
        yield f"The agent finds the files in {IMPORTS} by searching, not in its prompt."
    if copies:
        yield (
            "A running OpenClaw indexes the copies by itself. If it is stopped, or does not "
            "find them, run `openclaw memory index`."
        )


OPENCLAW = OpenClawFormat()
