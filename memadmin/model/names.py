"""Names for memories: ones that a person recognises, and that any store can take."""

import re
import unicodedata
from urllib.parse import quote, unquote

from memadmin.model.record import digest

# What cannot stand in one line of UTF-8, and a % that would be taken for an escape.
_UNSAFE_IN_A_LINE = re.compile(
    r"%(?=[0-9A-Fa-f]{2})|[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]"
)
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
_SLUG_BYTES = 80


def escape(text: str, unsafe: re.Pattern[str] = _UNSAFE_IN_A_LINE) -> str:
    """Percent-encode the few characters that are unsafe. An ordinary name stays as it is."""
    return unsafe.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), text)


def unescape(text: str) -> str:
    try:
        return unquote(text, errors="surrogatepass")
    except UnicodeDecodeError:  # `escape` did not write this
        return text


def short_hash(text: str) -> str:
    return digest(text.encode("utf-8", "surrogatepass"))[:4].hex()


def shorten(text: str, most_bytes: int) -> str:
    return text.encode("utf-8", "ignore")[:most_bytes].decode("utf-8", "ignore")


def slug(name: str) -> str:
    """Return the name's words, in any script, as a part of a path that every system accepts."""
    lower = unicodedata.normalize("NFC", name[:200].lower()).removesuffix(".md")
    kept = "".join(c if c == "_" or unicodedata.category(c)[0] in "LMN" else " " for c in lower)
    joined = shorten("-".join(kept.split()), _SLUG_BYTES).strip("-") or "memory"
    return f"{joined}-memory" if _WINDOWS_DEVICE.fullmatch(joined) else joined


def for_nameless(origin: str) -> str:
    """Name a memory that has no name of its own, as in `memory 1a2b3c4d`.

    The name becomes a path or a key, which plans and the journal hold, so it quotes no text.
    """
    # Not `short_hash`, which must still tell two memories apart if they get the same name.
    return f"memory {digest(origin.encode('utf-8', 'surrogatepass'))[4:8].hex()}"


def is_for_nameless(name: str) -> bool:
    return bool(re.fullmatch(r"memory [0-9a-f]{8}", name))
