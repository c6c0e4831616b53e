"""What `store inspect` and a finished run say about MEMORY.md."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from memadmin.base.words import count
from memadmin.kinds.claude_code import index
from memadmin.kinds.claude_code.index import INDEX
from memadmin.kinds.shared.files.format import text_of
from memadmin.model.format import Problem, Site
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

_REMEDIES = {
    "index-line-not-loaded": f"Claude Code loads only the first {index.LOADED_LINES} lines or "
    f"{index.LOADED_CHARACTERS:,} characters of {INDEX}, so the agent does not see these lines. "
    "Shorten the index, or move the lines that matter most to its top.",
    "not-in-index": f"No line of {INDEX} links to these files, so the agent is not told of them. "
    "Add a line such as `- [Title](file.md) — what it is about` for each.",
    "broken-index-link": f"These lines of {INDEX} link to a file that is not in the folder. "
    "Restore the file, or remove the line.",
}


def problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    if record.id == INDEX:
        found = _problems_of_index(text_of(record.fields) or "", ids)
        yield from (Problem(code, _REMEDIES[code], name) for code, name in found)
    elif INDEX not in ids and _belongs_in_index(record.id):
        yield Problem("not-in-index", _REMEDIES["not-in-index"], record.id)


def advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if not (files := {index.normalised(each) for each in copies if each != INDEX}):
        return
    text = index.text_of_index(indexes[0] if indexes else None)
    yield (
        f"From its next session, Claude Code sees the lines of {INDEX}, and reads a copy when "
        "its line seems relevant."
    )
    if unlisted := files.difference(index.linked_files(text)):
        yield f"{INDEX} has no line for {len(unlisted):,} of the copies. Add any that you need."
    if past := index.lines_not_loaded(text):
        yield (
            f"{count(len(past), 'line')} of {INDEX} {'falls' if len(past) == 1 else 'fall'} "
            f"past the part that Claude Code loads ({index.LOADED_LINES} lines or "
            f"{index.LOADED_CHARACTERS:,} characters), as will any line that the agent adds at "
            "the end. Shorten the index, or sync fewer memories with --include."
        )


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
