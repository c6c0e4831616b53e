"""Where sync puts memories in an OpenClaw workspace: undated Markdown under memory/imports/.

A file keeps its bytes, and its path below that folder. Two kinds of name have to change:

    notes.txt      becomes  notes.txt.as.md   since only Markdown is indexed
    2024-05-01.md  becomes  on-2024-05-01.md  since a dated file sinks in searches as it ages

A name that already looks changed is changed again, so the original can always be recovered.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memadmin.kinds.openclaw.format import DIARY, DIARY_REASON, IMPORTS, PROFILE, is_memory_file
from memadmin.kinds.shared.files.format import FolderFormat
from memadmin.kinds.shared.files.placement import FilePlacement
from memadmin.model import marks
from memadmin.model.format import Reader
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.record import Record

_MARKDOWN_SUFFIX = ".as.md"
_DATE_PREFIX = "on-"
_DATED = re.compile(rf"({_DATE_PREFIX})*[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}")


class OpenClawPlacement(FilePlacement):
    def __init__(self, format: FolderFormat, read: Reader) -> None:
        super().__init__(format)
        self._read = read

    def id_of(self, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        if not name.endswith(".md") or name.endswith(_MARKDOWN_SUFFIX):
            name += _MARKDOWN_SUFFIX
        if _DATED.match(name):
            name = _DATE_PREFIX + name
        return IMPORTS + folder + slash + name

    def path_of(self, record_id: str) -> str:
        folder, slash, name = record_id.removeprefix(IMPORTS).rpartition("/")
        if _DATED.match(name):
            name = name.removeprefix(_DATE_PREFIX)
        path = folder + slash + name.removesuffix(_MARKDOWN_SUFFIX)
        if self.id_of(path) != record_id or not marks.is_safe_path(path):
            return record_id  # it is not an import, or its name is unsafe, such as .env.as.md
        # Two files cannot share a path, so a file of the workspace's own, like MEMORY.md, keeps it.
        is_taken = is_memory_file(path) and self._read(path) and self.path_of(path) == path
        return record_id if is_taken else path

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        if record.id == DIARY:
            yield LeftOut(record.id, DIARY_REASON)
            return
        for part in super().read(record):
            if record.id == PROFILE and isinstance(part, Memory):
                part = replace(part, kind="profile")
            yield part

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.name, NOT_TEXT)
        elif memory.path and not marks.is_safe_path(self.id_of(memory.path)):
            yield Unfit(memory.name, "its name would be too long once it is renamed for OpenClaw")
        else:  # OpenClaw reads only UTF-8, so a UTF-16 file arrives as that
            yield from super().places(replace(memory, raw=None))

    def is_programs_own(self, record: Record) -> bool:
        return not record.id.startswith(IMPORTS)

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        if any(each.startswith(IMPORTS) for each in copies):
            yield f"The agent finds the files in {IMPORTS} by searching, not in its prompt."
        if copies:
            yield (
                "A running OpenClaw indexes the copies by itself. If it is stopped, or does not "
                "find them, run `openclaw memory index`."
            )
