"""A Claude Code memory folder: a Markdown file for each memory, and the index MEMORY.md."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from memadmin.kinds.claude_code import index
from memadmin.kinds.claude_code.index import INDEX
from memadmin.kinds.shared.files.format import FolderFormat, old_texts_of_file, text_of
from memadmin.model import front_matter
from memadmin.model.format import Placement, Problem, Reader
from memadmin.model.old_copies import OldCopies, OldText
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

TYPES = ("user", "feedback", "project", "reference")

_REMEDIES = {
    "index-line-not-loaded": f"Claude Code loads only the first {index.LOADED_LINES} lines or "
    f"{index.LOADED_CHARACTERS:,} characters of {INDEX}, so the agent does not see these lines. "
    "Shorten the index, or move the lines that matter most to its top.",
    "not-in-index": f"No line of {INDEX} links to these files, so the agent is not told of them. "
    "Add a line such as `- [Title](file.md) — what it is about` for each.",
    "broken-index-link": f"These lines of {INDEX} link to a file that is not in the folder. "
    "Restore the file, or remove the line.",
}


class ClaudeCodeFormat(FolderFormat):
    name = "claude-code"
    keeps_other_versions = False

    def __init__(self) -> None:
        self.old_copies = OldCopies(self._old_texts)

    def _old_texts(self, record: Record) -> list[OldText]:
        owners = self.without_our_lines(record)
        return old_texts_of_file(owners) if owners else []

    def without_our_lines(self, record: Record) -> Record | None:
        """Return a file without memadmin's index lines, or None if it has nothing else."""
        if record.id != INDEX or "text" not in record.fields:
            return record
        text = index.without_our_lines(record.fields["text"])
        return self.record(INDEX, record.fields | {"text": text}) if text.strip() else None

    def groups(self, record: Record) -> Mapping[str, str]:
        if record.id == INDEX:
            return {"type": "index"}
        fields, _ = front_matter.split(text_of(record.fields) or "")
        metadata = fields.get("metadata")
        typed = (fields | metadata if isinstance(metadata, dict) else fields).get("type")
        found = front_matter.keyword(typed)
        return {"type": str(found) if found in TYPES else "file"}

    def placement(self) -> Placement:
        return self.placement_in(lambda _: None)

    def placement_in(self, read: Reader) -> Placement:
        from memadmin.kinds.claude_code.placement import ClaudeCodePlacement

        return ClaudeCodePlacement(self, read)

    def problems(self, record: Record, *, ids: Collection[str], now: datetime) -> Iterator[Problem]:
        if record.id == INDEX:
            found = _problems_of_index(text_of(record.fields) or "", ids)
            yield from (Problem(code, _REMEDIES[code], name) for code, name in found)
        elif INDEX not in ids and _belongs_in_index(record.id):
            yield Problem("not-in-index", _REMEDIES["not-in-index"], record.id)


def _problems_of_index(text: str, ids: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield a finding's code, and the line or file that it is about."""
    for number, _ in index.lines_not_loaded(text):
        yield "index-line-not-loaded", f"{INDEX}:{number}"
    files = {index.normalised(each): each for each in ids}
    linked = set()
    for number, line in enumerate(text.split("\n"), start=1):
        links = [each for each in index.linked_files(line) if not each.startswith(("/", "../"))]
        linked.update(links)
        if any(each not in files for each in links):
            yield "broken-index-link", f"{INDEX}:{number}"
    for path, record_id in files.items():
        if path not in linked and _belongs_in_index(record_id):
            yield "not-in-index", record_id


def _belongs_in_index(path: str) -> bool:
    return path != INDEX and path.endswith(".md") and not is_tool_file(path)


CLAUDE_CODE = ClaudeCodeFormat()
