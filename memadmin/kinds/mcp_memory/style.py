"""How a graph's file is written, apart from what it says.

The server has one style, but it also reads files that a script or an editor wrote in another.
A backup keeps the style as its layout, so that a restored graph has the same bytes.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memadmin.model.record import Fields, Layout

_SPACE = re.compile(r"[ \t\r\n]{0,100}")
_GAP = re.compile(r"[ \t\r]{0,50}\n[ \t\r\n]{0,50}")
_ESCAPED_LETTER = re.compile(rb"(?<!\\)\\u(?!00[0-7])[0-9a-f]{4}")


class Style(NamedTuple):
    """The defaults are the server's own."""

    between: str = "\n"  # two lines
    end: str = ""  # after the last line
    spaced: bool = False  # whether a space follows each comma and colon
    ascii: bool = False  # whether every other character is escaped
    mixed: bool = False  # whether an entity may follow a relation

    @classmethod
    def of(cls, text: str, lines: Sequence[bytes], types: Sequence[str]) -> "Style":
        """`lines` are those of the text without the space around them. Each has one of `types`."""
        content = text.strip(" \t\r\n")
        first_end = len(content.partition("\n")[0].rstrip(" \t\r"))
        gap, end = _GAP.match(content, first_end), text[len(text.rstrip(" \t\r\n")) :]
        return cls(
            between=gap[0] if gap else "\n",
            end=end if _SPACE.fullmatch(end) else "",
            spaced=bool(re.match(rb'\{"\w+": ', lines[0])),
            ascii=text.isascii() and any(map(_ESCAPED_LETTER.search, lines)),
            mixed=list(types) != sorted(types),
        )

    @classmethod
    def from_layout(cls, layout: Layout) -> "Style":
        return cls(**layout)

    @property
    def layout(self) -> Layout:
        usual = self._field_defaults
        return {name: value for name, value in self._asdict().items() if value != usual[name]}

    def line(self, fields: Fields) -> bytes:
        separators = (", ", ": ") if self.spaced else (",", ":")
        text = json.dumps(fields, ensure_ascii=self.ascii, separators=separators)
        return text.encode("utf-8", "backslashreplace")  # half a character stays escaped

    def file(self, lines: Iterable[bytes]) -> bytes:
        data = self.between.encode().join(lines)
        return data and data + self.end.encode()


def is_valid_layout(layout: Layout) -> bool:
    usual = Style._field_defaults
    if not all(
        name in usual and type(value) is type(usual[name]) for name, value in layout.items()
    ):
        return False
    style = Style.from_layout(layout)
    return bool(_GAP.fullmatch(style.between) and _SPACE.fullmatch(style.end))
