"""A Claude Code memory folder."""

from collections.abc import Iterator
from pathlib import Path

from memadmin.base import ownership
from memadmin.kinds.claude_code.format import CLAUDE_CODE
from memadmin.kinds.claude_code.index import INDEX
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.store import not_a_store
from memadmin.model.format import Site
from memadmin.model.record import Layout


class ClaudeCodeStore(FolderStore):
    def __init__(self, path: Path, *, may_create: bool, with_parents: bool = False) -> None:
        """With `with_parents`, missing parents are created. That is for a `#PROJECT` address."""
        self._with_parents = with_parents
        super().__init__(path, CLAUDE_CODE, may_create=may_create)

    @property
    def site(self) -> Site:
        return Site(self.format, find=self._reader.read)

    def prepare(self, layout: Layout) -> None:
        for folder in reversed(self.path.parents) if self._with_parents else ():
            if not folder.exists():
                ownership.create_folder(folder, ownership.to_inherit(folder))
        super().prepare(layout)

    def _out_of_reach(self) -> Iterator[str]:
        yield from super()._out_of_reach()
        yield (
            "Claude Code's session transcripts (the .jsonl files in the project's folder under "
            "projects/) and its file-history folder can quote a memory. Search those too."
        )

    def _require_place(self, *, may_create: bool) -> None:
        if self._with_parents and not may_create and not self.path.exists():
            raise not_a_store(
                f"Claude Code has no memory for that project: {self.path} does not exist",
                "`memadmin store find` lists the folders that it does have.",
            )
        if not self._with_parents:
            super()._require_place(may_create=may_create)

    def _require_its_kind(self) -> None:
        """Refuse folders that are easily taken for a memory folder, and hold keys or sessions."""
        super()._require_its_kind()
        path = self.path
        if (path / INDEX).exists():
            return
        if path.parent.name == "projects" and (
            (path / "memory").is_dir() or any(path.glob("*.jsonl"))
        ):
            raise not_a_store(
                f"{path} is the folder of a project's sessions, not of its memory",
                f"Give claude-code:{path / 'memory'}.",
            )
        if (path / ".credentials.json").exists() or any(path.glob("projects/*/memory")):
            raise not_a_store(
                f"{path} is Claude Code's configuration folder, not a memory folder",
                "`memadmin store find` lists the memory folders in it.",
            )
        if (path / ".claude").is_dir() or all(
            (path / name).exists() for name in ("CLAUDE.md", ".git")
        ):
            raise not_a_store(
                f"{path} looks like a project, not like its memory folder",
                f"For the project's memory, put # before its path: 'claude-code:#{path}'.",
            )
