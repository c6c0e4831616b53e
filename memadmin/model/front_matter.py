"""The block of YAML between two `---` lines at the start of a Markdown file."""

import re
from collections.abc import Mapping

_BLOCK = re.compile(r"\A\ufeff?---[ \t]*[\r\n](.*?[\r\n])??---[ \t]*(?:\r\n?|\n|\Z)", re.DOTALL)
_LONGEST_BLOCK = 1 << 18
# The loader that is written in C would crash on nesting that is deep enough, and does not check.
_LONGEST_FOR_C = 2048


def split(text: str) -> tuple[dict[str, object], str]:
    """Return a file's front matter and the text after it. With none, that is the whole text.

    Every value is a string, a list or a mapping, so `no` and `1.10` stay as they were typed.
    Front matter that is not valid YAML counts as none.
    """
    match = _BLOCK.match(text, 0, _LONGEST_BLOCK)
    if not match or not match[1]:
        return {}, text
    import yaml

    is_quick = yaml.__with_libyaml__ and len(match[1]) <= _LONGEST_FOR_C
    try:  # a base loader builds no objects, whatever tags the text has
        fields = yaml.load(match[1], Loader=yaml.CBaseLoader if is_quick else yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return {}, text
    return (fields, text[match.end() :]) if isinstance(fields, dict) else ({}, text)


def join(fields: Mapping[str, object], text: str) -> str:
    """Return the text with front matter before it. `split` gives exactly that text again."""
    import yaml

    block = yaml.dump(
        dict(fields),
        Dumper=yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper,
        allow_unicode=True,
        default_flow_style=False,
        sort_keys=False,
        width=_LONGEST_BLOCK,
    )
    return f"---\n{block}---\n{text}"
