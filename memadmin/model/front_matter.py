"""The block of YAML between two `---` lines at the start of a Markdown file."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

LONGEST_BLOCK = 1 << 18  # characters, with each alias counted as what it stands for
DEEPEST = 32
_LONGEST_KEYWORD = 200

_BLOCK = re.compile(
    r"\ufeff?\s*+---[^\S\r\n]*+[\r\n](.*?[\r\n])??---[^\S\r\n]*+(?:\r\n?|\n|\Z)", re.DOTALL
)
_FIELD = re.compile(r"(?P<indent>\s*+)(?P<name>\w[\w-]*+)\s*+[:\uff1a]\s*+(?P<value>.*)")
_LIST = re.compile(r"\[([^\[\]]*)\]")


class _NotYaml(Exception):
    pass


class _PastLimit(Exception):
    pass


def split(text: str) -> tuple[dict[str, object], str]:
    """Return a file's front matter and the text after it. With none, that is the whole text.

    Every value is a string, a list or a mapping, so `no` and `1.10` stay as they were typed.
    Front matter that is past a limit counts as none.
    """
    match = _BLOCK.match(text, 0, LONGEST_BLOCK)
    if not match or not match[1]:
        return {}, text
    try:
        fields = _read(match[1])
    except _PastLimit:
        return {}, text
    return (fields, text[match.end() :]) if fields else ({}, text)


def join(fields: Mapping[str, object], text: str) -> str:
    """Return the text with front matter before it. `split` gives exactly that text again."""
    import yaml

    block = yaml.dump(
        dict(fields),
        Dumper=yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper,
        allow_unicode=True,
        default_flow_style=False,
        sort_keys=False,
        width=LONGEST_BLOCK,
    )
    return f"---\n{block}---\n{text}"


def keyword(value: object) -> str | None:
    """Return a value such as a note's type in one spelling: `Feedback.` gives `feedback`."""
    if not isinstance(value, str):
        return None
    return unicodedata.normalize("NFKC", value[:_LONGEST_KEYWORD]).strip().rstrip(".").lower()


def _read(block: str) -> dict[str, object]:
    with suppress(_NotYaml):
        return _YamlReader().fields(block)
    return _read_as_typed(re.split(r"\r\n?|\n", block), _YamlReader(), is_nested=False)


def _read_as_typed(
    lines: list[str], reader: "_YamlReader", *, is_nested: bool
) -> dict[str, object]:
    """Read a block that is not valid YAML one field at a time, so that one slip spoils no other.

    A value that is not valid by itself, such as `Rule: never on Fridays`, is taken as it stands.
    """
    fields: dict[str, object] = {}
    for name, first, rest in _typed_fields(lines):
        items = [line.strip() for line in rest]
        try:
            fields |= reader.fields("\n".join([f"{name}: {first}", *rest]))
        except _NotYaml:
            if first:
                fields[name] = _typed_value(" ".join([first, *items]))
            elif all(item.startswith("-") for item in items):
                fields[name] = [_unquoted(item[1:]) for item in items]
            else:
                nested = None if is_nested else _read_as_typed(rest, reader, is_nested=True)
                fields[name] = nested or " ".join(items)
    return fields


def _typed_fields(lines: list[str]) -> list[tuple[str, str, list[str]]]:
    """Return each field's name, the rest of its first line, and its other lines."""
    found: list[tuple[str, str, list[str]]] = []
    margin = 0
    for line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        field = _FIELD.match(line)
        if field and (not found or len(field["indent"]) <= margin):
            margin = len(field["indent"])
            found.append((field["name"], field["value"].rstrip(), []))
        elif found:
            found[-1][2].append(line)
        else:
            return []  # prose between two horizontal rules
    return found


def _typed_value(text: str) -> str | list[str]:
    if in_brackets := _LIST.fullmatch(text):
        return [_unquoted(item) for item in in_brackets[1].split(",")]
    return _unquoted(text)


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if is_quoted else text


class _Anchored(NamedTuple):
    value: object
    size: int
    levels: int


class _YamlReader:
    """Builds values from the parser's events, since no loader limits aliases or nesting."""

    def __init__(self) -> None:
        self._size = 0  # of all that was built, in characters
        self._deepest = 0  # of the value that is being built
        self._anchors: dict[str | None, _Anchored] = {}
        self._events: Iterator[object] = iter(())

    def fields(self, text: str) -> dict[str, object]:
        import yaml

        loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
        size_before = self._size
        try:
            self._events = yaml.parse(text, Loader=loader)
            match self._values(depth=0):
                case [dict(fields)]:
                    return fields
        except (yaml.YAMLError, ValueError, OverflowError):
            pass
        self._size = size_before
        raise _NotYaml

    def _values(self, depth: int) -> list[object]:
        """Return the values up to the end of the list, mapping or text that is being read."""
        import yaml

        if depth > DEEPEST:
            raise _PastLimit
        values = []
        deepest = depth
        for event in self._events:
            size_before, self._deepest = self._size, depth
            value: object
            match event:
                case yaml.ScalarEvent():
                    value = event.value
                    self._size += len(event.value)
                case yaml.SequenceStartEvent():
                    value = self._values(depth + 1)
                case yaml.MappingStartEvent():
                    value = _mapping(self._values(depth + 1))
                case yaml.AliasEvent():
                    if event.anchor not in self._anchors:
                        raise ValueError
                    value, size, levels = self._anchors[event.anchor]
                    self._size += size
                    self._deepest += levels
                case yaml.CollectionEndEvent():
                    break
                case _:
                    continue
            self._size += 1
            if self._size > LONGEST_BLOCK or self._deepest > DEEPEST:
                raise _PastLimit
            if event.anchor and not isinstance(event, yaml.AliasEvent):
                size, levels = self._size - size_before, self._deepest - depth
                self._anchors[event.anchor] = _Anchored(value, size, levels)
            values.append(value)
            deepest = max(deepest, self._deepest)
        self._deepest = deepest
        return values


def _mapping(names_and_values: list[object]) -> dict[object, object]:
    names = names_and_values[::2]
    if not all(isinstance(name, str) for name in names):
        raise ValueError
    return dict(zip(names, names_and_values[1::2], strict=True))
