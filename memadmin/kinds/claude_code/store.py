"""A Claude Code memory folder."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from memadmin.base import ownership
from memadmin.kinds.claude_code.format import CLAUDE_CODE
from memadmin.kinds.claude_code.index import INDEX, text_of_index, without_our_lines
from memadmin.kinds.claude_code.projects import turned_off_by
from memadmin.kinds.shared.files.reader import FolderReader
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.store import WriteCheck, Writes, not_a_store
from memadmin.model.format import Site
from memadmin.model.record import Layout

_BUILD_FILES = {
    *("src", "node_modules", ".venv", "package.json", "pyproject.toml", "requirements.txt"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle", "Gemfile", "composer.json"),
    *("Makefile", "CMakeLists.txt", "Dockerfile"),
}
_OTHER_SIGNS_OF_A_PROJECT = {".claude", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".env"}
_CODE_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".java", ".rb", ".php", ".c", ".cpp", ".cs")


class ClaudeCodeStore(FolderStore):
    def __init__(self, path: Path, *, may_create: bool, project: Path | None = None) -> None:
        """`project` is that of a `#PROJECT` address. Its folder's missing parents are created."""
        self._project = project
        super().__init__(path, CLAUDE_CODE, may_create=may_create)

    @property
    def site(self) -> Site:
        return Site(self.format, find=self._reader.read)

    def prepare(self, layout: Layout) -> None:
        for folder in reversed(self.path.parents) if self._project else ():
            if not folder.exists():
                ownership.create_folder(folder, ownership.to_inherit(folder))
        super().prepare(layout)

    def check_writes(self, writes: Writes) -> WriteCheck:
        check = super().check_writes(writes)
        if writes.number and self._project and (file := turned_off_by(self._project)):
            remark = f"Claude Code loads none of this while autoMemoryEnabled is false in {file}."
            return WriteCheck(remarks=[remark])
        return check

    def _out_of_reach(self) -> Iterator[str]:
        yield from super()._out_of_reach()
        yield (
            "Claude Code's session transcripts (the .jsonl files in the project's folder under "
            "projects/) and its file-history folder can quote a memory. Search those too."
        )

    def _require_place(self, *, may_create: bool) -> None:
        if self._project and not may_create and not self.path.exists():
            raise not_a_store(
                f"Claude Code has no memory for that project: {self.path} does not exist",
                "`memadmin store find` lists the folders that it does have.",
            )
        if not self._project:
            super()._require_place(may_create=may_create)

    def _require_its_kind(self) -> None:
        """Refuse folders that are easily taken for a memory folder, and hold keys or sessions."""
        super()._require_its_kind()
        path = self.path
        has_index = (path / INDEX).exists()
        if (
            not has_index
            and path.parent.name == "projects"
            and ((path / "memory").is_dir() or any(path.glob("*.jsonl")))
        ):
            raise not_a_store(
                f"{path} is the folder of a project's sessions, not of its memory",
                f"Give claude-code:{path / 'memory'}.",
            )
        if (path / ".credentials.json").exists() or (
            not has_index and any(path.glob("projects/*/memory"))
        ):
            raise not_a_store(
                f"{path} is Claude Code's configuration folder, not a memory folder",
                "`memadmin store find` lists the memory folders in it.",
            )
        if _is_a_project(path, has_index=has_index):
            raise not_a_store(
                f"{path} looks like a project, not like its memory folder",
                f"For the project's memory, put # before its path: 'claude-code:#{path}'. To "
                "take every file of this folder as a memory, give it as memory-tool:DIR.",
            )


def _is_a_project(path: Path, *, has_index: bool) -> bool:
    """A memory folder may be in git, and a sync may have brought it files of any name."""
    is_in_usual_place = path.match("projects/*/memory") or path.match("agent-memory*/*")
    if is_in_usual_place or (has_index and _was_synced_into(path)):
        return False
    names = {each.name for each in path.iterdir()}
    if has_index:  # some projects keep a MEMORY.md too
        return not names.isdisjoint(_BUILD_FILES)
    has_code = any(name.endswith(_CODE_SUFFIXES) for name in names)
    return has_code or not names.isdisjoint(_BUILD_FILES | _OTHER_SIGNS_OF_A_PROJECT)


def _was_synced_into(path: Path) -> bool:
    with closing(FolderReader(path, CLAUDE_CODE)) as reader:
        text = text_of_index(reader.read(INDEX))
    return without_our_lines(text) != text
