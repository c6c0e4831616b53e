"""The files of standing instructions in a folder that holds much else, such as ~/.claude.

Nothing is ever listed, read or written there but the files that the kind declares.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memadmin.base import files
from memadmin.kinds.shared.files.reader import FolderReader
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.shared.instructions import INSTRUCTIONS
from memadmin.kinds.store import Rejected, Stored
from memadmin.model.record import Layout, Record
from memadmin.model.tool_files import is_tool_file

_WHOLE_FOLDER = "/**"
_OTHER_VERSION = re.compile(r"\.conflict-[0-9a-f]{8}| \(other version [0-9a-f]{8}\)")
_NOT_DECLARED = "the program keeps no instructions under that name"


def has_instructions(folder: Path, patterns: Sequence[str]) -> bool:
    return any(os.path.lexists(folder / each.removesuffix(_WHOLE_FOLDER)) for each in patterns)


class InstructionsStore(FolderStore):
    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        """A pattern is a file's name, or `NAME/**` for a whole folder."""
        super().__init__(folder, INSTRUCTIONS, may_create=True)
        self._files = [each for each in patterns if not each.endswith(_WHOLE_FOLDER)]
        self._folders = tuple(e.removesuffix("**") for e in patterns if e.endswith(_WHOLE_FOLDER))
        self._reader = _DeclaredFilesReader(self.path, self._takes_file, self._takes_folder)

    def holds(self, path: Path) -> bool:
        return super().holds(path) and self._takes_folder(path.relative_to(self.path).as_posix())

    def prepare(self, layout: Layout) -> None:
        super().prepare({"folders": list(filter(self._takes_folder, layout.get("folders", [])))})

    def obstacle(self, record: Record) -> str | None:
        return super().obstacle(record) if self._takes_file(record.id) else _NOT_DECLARED

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        outcomes = iter(list(super().write([e for e in records if self._takes_file(e.id)])))
        return (
            next(outcomes) if self._takes_file(e.id) else Rejected(_NOT_DECLARED) for e in records
        )

    def _out_of_reach(self) -> Iterator[str]:
        """A project's own repository is not meant to have a person's instructions."""
        return super()._out_of_reach() if self._folders else iter(())

    def _takes_file(self, name: str) -> bool:
        """The other version that a conflict leaves beside a file is taken too."""
        is_in_a_folder = name.startswith(self._folders) and not is_tool_file(name)
        return is_in_a_folder or _OTHER_VERSION.sub("", name) in self._files

    def _takes_folder(self, name: str) -> bool:
        return f"{name}/".startswith(self._folders) and not is_tool_file(name)


class _DeclaredFilesReader(FolderReader):
    def __init__(
        self, root: Path, takes_file: Callable[[str], bool], takes_folder: Callable[[str], bool]
    ) -> None:
        super().__init__(root, INSTRUCTIONS)
        self._takes_file = takes_file
        self._takes_folder = takes_folder

    def _may_read(self, name: str) -> bool:
        return self._takes_file(name)

    def _belongs(self, name: str, facts: os.stat_result) -> bool:
        if stat.S_ISDIR(facts.st_mode):
            return self._takes_folder(name)
        is_link_to_folder = stat.S_ISLNK(facts.st_mode) and self._takes_folder(name)
        return is_link_to_folder or self._takes_file(name) or files.is_draft(name)

    def _follow(self, name: str) -> str | None:
        """Follow no link unasked: one could lead to the sign-in file beside the instructions."""
        path = super()._follow(name)
        return path if path and (self._follows_links or Path(path) == self._root / name) else None
