"""The memory files of an OpenClaw workspace.

A workspace also holds the agent's instructions, skills and work. This store never lists, reads or
writes those.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from memadmin.base import files
from memadmin.kinds.openclaw.format import OPENCLAW, is_memory_file, is_memory_folder
from memadmin.kinds.shared.files.reader import FolderReader
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.store import Rejected, Stored, not_a_store
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut
from memadmin.model.record import Record

_NOT_A_MEMORY_FILE = "OpenClaw keeps no memory under that name"


class OpenClawStore(FolderStore):
    def __init__(self, path: Path, *, may_create: bool) -> None:
        super().__init__(path, OPENCLAW, may_create=may_create)
        self._reader = _MemoryFileReader(self.path, OPENCLAW)

    @property
    def site(self) -> Site:
        return Site(self.format, find=self._reader.read)

    def obstacle(self, record: Record) -> str | None:
        return super().obstacle(record) if is_memory_file(record.id) else _NOT_A_MEMORY_FILE

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        outcomes = super().write([each for each in records if is_memory_file(each.id)])
        for record in records:
            yield next(outcomes) if is_memory_file(record.id) else Rejected(_NOT_A_MEMORY_FILE)
        yield from outcomes  # this yields nothing, but flushes the folders to disk

    def _out_of_reach(self) -> Iterator[str]:
        yield from super()._out_of_reach()
        yield (
            "OpenClaw keeps the text of its memory files in a search index outside the workspace. "
            "Run `openclaw memory index --force`. The same database keeps earlier versions of "
            "MEMORY.md: see `openclaw memory forget`. Session transcripts can quote a memory too."
        )

    def _require_its_kind(self) -> None:
        path = self.path
        if not path.is_dir():
            raise not_a_store(f"{path} is a file, not a folder", "Give the workspace's folder.")
        if (path / "openclaw.json").exists() and (path / "workspace").is_dir():
            raise not_a_store(
                f"{path} is OpenClaw's own folder, not a workspace",
                f"Give openclaw:{path / 'workspace'}.",
            )
        beside = (
            path.with_name(name) for name in ("MEMORY.md", "memory.md", "USER.md", "AGENTS.md")
        )
        if path.name == "memory" and any(each.exists() for each in beside):
            raise not_a_store(
                f"{path} is a part of a workspace", f"Give all of it: openclaw:{path.parent}."
            )


class _MemoryFileReader(FolderReader):
    def _may_read(self, name: str) -> bool:
        return is_memory_file(name)

    def _belongs(self, name: str, facts: os.stat_result) -> bool:
        if stat.S_ISDIR(facts.st_mode):
            if name.startswith("memory/") and not is_memory_folder(name):
                self.left_out.append(LeftOut(name, "a tool's own folder"))
            return is_memory_folder(name)
        if name.startswith("memory/") and files.is_draft(name.rpartition("/")[2]):
            return True  # the reader notes it, so that it is removed
        if name != "memory" and not name.startswith("memory/") and not is_memory_file(name):
            return False
        if stat.S_ISLNK(facts.st_mode) and (
            name == "memory" or is_memory_file(name) or (self._root / name).is_dir()
        ):
            self._leave_out_link(name, "a symbolic link, which OpenClaw skips")
        elif not is_memory_file(name):
            self.left_out.append(LeftOut(name, "not Markdown, so OpenClaw does not index it"))
        else:
            return True
        return False

    def _follow(self, name: str) -> str | None:
        """Follow no link unasked: one could lead to the workspace's other files."""
        path = super()._follow(name)
        return path if path and (self._follows_links or Path(path) == self._root / name) else None
