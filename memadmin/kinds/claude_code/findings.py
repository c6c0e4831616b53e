"""What `store inspect` and a finished run say about MEMORY.md."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from memadmin.base.words import count
from memadmin.kinds.claude_code import index
from memadmin.kinds.claude_code.index import INDEX, OVERFLOW
from memadmin.kinds.claude_code.loading import LOADED, counted_lines, lines_past
from memadmin.model.format import Problem, Site
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

_REMEDIES = {
    "index-line-not-loaded": f"Claude Code loads only the first {LOADED.lines} lines or "
    f"{LOADED.characters:,} characters of {INDEX}, so the agent does not see these lines. "
    "Shorten the index, or move the lines that matter most to its top.",
    "not-in-index": f"No link leads from {INDEX} to these files, so the agent is not told of them. "
    "Add a line such as `- [Title](file.md) — what it is about` for each.",
    "broken-index-link": "These lines of an index link to a file that is not in the folder. "
    "Restore the file, or remove the line.",
}


def problems(ids: Collection[str], at: Site) -> Iterator[Problem]:
    for code, name in _problems(ids, at):
        yield Problem(code, _REMEDIES[code], name)


def advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    texts = {each.id: index.text_of_index(each) for each in indexes}
    files = {index.normalised(each) for each in copies if each not in (INDEX, OVERFLOW)}
    files.difference_update(index.linked_files(texts.get(INDEX, "")))
    if in_overflow := files.intersection(index.linked_files(texts.get(OVERFLOW, ""))):
        yield (
            f"Claude Code loads only the start of {INDEX}. To leave it room, {len(in_overflow):,} "
            f"of the copies are listed in {OVERFLOW}, to which it links."
        )
    if unlisted := files - in_overflow:
        yield f"{INDEX} has no line for {len(unlisted):,} of the copies. Add any that you need."
    if past := lines_past(LOADED, texts.get(INDEX, "")):
        yield (
            f"{count(len(past), 'line')} of {INDEX} {'falls' if len(past) == 1 else 'fall'} "
            f"past the part that Claude Code loads ({LOADED.lines} lines or "
            f"{LOADED.characters:,} characters), as will any line that the agent adds at "
            "the end. Shorten the index."
        )


def _problems(ids: Collection[str], at: Site) -> Iterator[tuple[str, str]]:
    """Yield a finding's code, and the line or file that it is about."""
    files = {index.normalised(each): each for each in ids}
    reached = [INDEX] if INDEX in files else []
    unreached = files.keys() - reached
    for path in reached:  # the list grows as links are followed
        text = index.text_of_index(at.find(files[path]))
        for number in lines_past(LOADED, text) if path == INDEX else ():
            yield "index-line-not-loaded", f"{INDEX}:{number}"
        is_an_index = path in (INDEX, OVERFLOW) or index.is_only_links(text)
        for number, line in counted_lines(text):
            links = list(_links_inside_the_folder(line, from_file=path))
            if is_an_index and any(each not in files for each in links):
                yield "broken-index-link", f"{files[path]}:{number}"
            reached += sorted(each for each in unreached & set(links) if each.endswith(".md"))
            unreached.difference_update(links)
    for path in sorted(unreached):
        if path != OVERFLOW and path.endswith(".md") and not is_tool_file(path):
            yield "not-in-index", files[path]


def _links_inside_the_folder(line: str, *, from_file: str) -> Iterator[str]:
    for link in index.linked_files(line):
        path = index.normalised(posixpath.join(posixpath.dirname(from_file), link))
        if not path.startswith(("/", "../")):
            yield path
