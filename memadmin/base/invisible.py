"""Finds and escapes characters that a reader cannot see, or that would control a terminal."""

import re
import unicodedata

# Unicode counts these as letters, marks or symbols, but they are drawn as nothing.
_BLANK = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"
_SELECTORS = "".join(map(chr, range(0xFE00, 0xFE10)))  # they choose how a symbol is drawn
_JOINERS = "\u200c\u200d"
_WIDE_SPACE = "\u3000"  # the ordinary space of Chinese and Japanese
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp", "Zs")
_NOT_PLAIN_ASCII = re.compile("[^ -~]")


def escape(text: str) -> str:
    """Write each invisible character as an escape, such as `\\x1b` or `\\u200b`."""
    if _is_plain_ascii(text):
        return text
    return _NOT_PLAIN_ASCII.sub(
        lambda found: ascii(found[0])[1:-1] if _is_invisible(found) else found[0], text
    )


def first_in(text: str) -> str | None:
    """Name the first invisible character, as in `U+200B ZERO WIDTH SPACE`."""
    if _is_plain_ascii(text):
        return None
    for found in _NOT_PLAIN_ASCII.finditer(text):
        if _is_invisible(found):
            return f"U+{ord(found[0]):04X} {unicodedata.name(found[0], '')}".rstrip()
    return None


def _is_plain_ascii(text: str) -> bool:
    """A quick check that spares nearly all text the slower search."""
    return text.isascii() and text.isprintable()


def _is_invisible(found: re.Match[str]) -> bool:
    """Whether to escape the character.

    Joiners and selectors are left alone next to non-ASCII text, because they are a normal part of
    emoji and of scripts such as Persian.
    """
    character, text, position = found[0], found.string, found.start()
    before, after = text[max(position - 1, 0) : position], text[position + 1 : position + 2]
    if character in _JOINERS:
        return before.isascii() or after.isascii()
    if character in _SELECTORS:
        return before.isascii() and after.isascii()
    if character == _WIDE_SPACE:
        return False
    return character in _BLANK or unicodedata.category(character) in _INVISIBLE_CATEGORIES
