"""Finds credentials in a record, and can replace them.

Each pattern needs a known prefix or label. So a password in ordinary prose is missed, but a hash
or an id is not taken for a secret.
"""

import base64
import re
import string
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memadmin.base import textinput
from memadmin.model.memory import Memory
from memadmin.model.names import short_hash
from memadmin.model.record import Fields, Record


class _Pattern(NamedTuple):
    kind: str
    clues: tuple[str, ...]  # every match holds one of these, which is far quicker to look for
    regex: str  # its group `secret`, or else the whole match, is what gets replaced


# Not in the middle of a word. In JSON text, a line may begin right after the letter of `\n`. In a
# terminal's output, a word may begin right after the `m` that ends a colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[\[;][0-9]m)|(?<=[\[;][0-9]{2}m))"
_LINE_BREAK = r"(?:[\s>]|\\+[nr])+"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?=[\s\S]{0,200}?[A-Za-z0-9+/]{20})"  # a text that only mentions the first line has no key
    # Up to the last line, but not past the end of a JSON string, or else as far as the key goes.
    r"(?:(?:(?!-----|\"\s*[:,}\]])[\s\S]){0,20000}-----END [A-Z0-9 ]{0,40}-----"
    rf"|(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{16,}})+)"
)
_PATTERNS = (
    _Pattern("private key", ("PRIVATE KEY",), _PRIVATE_KEY),
    _Pattern("memory PAT", ("memory_pat_",), r"memory_pat_[\w-]{43,}"),
    _Pattern("memory API key", ("memory_key_",), r"memory_key_[\w-]{43,}"),
    _Pattern("AWS key", ("AKIA", "ASIA"), rf"{_START}A[KS]IA[A-Z0-9]{{16}}(?![A-Za-z0-9])"),
    _Pattern(
        "AWS key",
        ("ccess", "CCESS"),
        r"(?i:secret[ _-]?access[ _-]?key)[\s\\\"'`*:=]{1,12}(?:is )?"
        r"(?P<secret>[A-Za-z0-9/+]{40})(?![A-Za-z0-9/+])",
    ),
    _Pattern(
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        rf"{_START}(?:gh[pousr]_[A-Za-z0-9]{{36,}}|github_pat_\w{{60,}})",
    ),
    _Pattern("GitLab token", ("glpat-",), rf"{_START}glpat-[\w-]{{20,}}"),
    _Pattern("Slack token", ("xox",), rf"{_START}xox[abeprs]-[0-9]+-[A-Za-z0-9-]{{16,}}"),
    _Pattern("Stripe key", ("k_live_",), rf"{_START}[sr]k_live_[A-Za-z0-9]{{20,}}"),
    _Pattern("Anthropic key", ("sk-ant-",), rf"{_START}sk-ant-[a-z]+[0-9]{{2}}-[\w-]{{32,}}"),
    _Pattern(
        "OpenAI key",
        ("sk-",),
        rf"{_START}sk-(?:(?:proj|svcacct|admin)-[\w-]{{40,}}|[A-Za-z0-9]{{48}}(?![\w-]))",
    ),
    _Pattern("Google API key", ("AIza",), rf"{_START}AIza[\w-]{{35}}(?![\w-])"),
    _Pattern("npm token", ("npm_",), rf"{_START}npm_[A-Za-z0-9]{{36}}(?!\w)"),
    _Pattern("PyPI token", ("pypi-AgE",), rf"{_START}pypi-AgE[\w-]{{50,}}"),
    _Pattern("Hugging Face token", ("hf_",), rf"{_START}hf_[A-Za-z]{{34}}(?!\w)"),
)
_ANY_CLUE = re.compile("|".join(re.escape(clue) for each in _PATTERNS for clue in each.clues))

# Every secret has 20 of these characters in a row, and most texts do not. The quickest way to find
# such a run is to turn each of them into an x, and look for 20 x's. That takes a tenth of the time
# of looking for all the clues.
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "+/_-").encode()
_TO_X = bytes.maketrans(_KEY_CHARACTERS, b"x" * len(_KEY_CHARACTERS))
_VECTORS = "vectors"  # a field of numbers in base64, which could look like a key by chance
_LONG_RUN = b"x" * 20

STAND_IN = r"\[redacted [\w ]{1,30} [0-9a-f]{8}\]"


def kinds_in(record: Record) -> tuple[str, ...]:
    """Return the kinds of secret in a record's id and fields, such as "AWS key"."""
    kinds: list[str] = []
    fields = record.fields | {_VECTORS: None} if _VECTORS in record.fields else record.fields
    for text in (record.id, *_texts(fields)):
        if _may_hold_a_secret(text):
            kinds += (pattern.kind for pattern in _found_in(text))
    return tuple(dict.fromkeys(kinds)) if kinds else ()


def kinds_in_memory(memory: Memory) -> tuple[str, ...]:
    """As `kinds_in`, for all that a copy in another kind of store would hold."""
    text = textinput.decode_reversibly(memory.raw)[0] if memory.raw else memory.text
    details = [f"{label}: {value}" for label, value in memory.details]
    others = [memory.name, memory.kind, memory.scope, memory.session, *memory.tags, *details]
    return kinds_in(Record(memory.origin, "", {"text": text, "others": others}))


def as_reason(kinds: Iterable[str]) -> str:
    return f"it holds a secret ({', '.join(kinds)})"


def redact_text(text: str) -> str:
    """Replace each secret with words such as `[redacted AWS key]`."""
    return _replace(text, lambda kind, _: f"[redacted {kind}]")


def stand_in(name: str) -> str:
    """As `redact_text`, but with a short hash, so that two names still differ."""
    return _replace(name, _stand_in)


def by_stand_in(name: str) -> dict[str, str]:
    """Return the secrets in a name, for putting them back into it."""
    found = {}

    def note(kind: str, secret: str) -> str:
        found[_stand_in(kind, secret)] = secret
        return _stand_in(kind, secret)

    _replace(name, note)
    return found


def _stand_in(kind: str, secret: str) -> str:
    return f"[redacted {kind} {short_hash(secret)}]"


def _replace(text: str, words_for: Callable[[str, str], str]) -> str:
    """`words_for` is given the kind of each secret, and the secret."""
    for pattern in _found_in(text) if _may_hold_a_secret(text) else ():

        def replacement(match: re.Match[str], kind: str = pattern.kind) -> str:
            secret = match.groupdict().get("secret", match[0])
            return match[0].removesuffix(secret) + words_for(kind, secret)

        text = re.sub(pattern.regex, replacement, text, flags=re.ASCII)
    return text


def redact_fields(fields: Fields) -> Fields:
    return {n: value if n == _VECTORS else _redact(n, value) for n, value in fields.items()}


def _may_hold_a_secret(text: str) -> bool:
    if len(text) < len(_LONG_RUN):
        return False
    has_long_run = _LONG_RUN in text.encode("utf-8", "replace").translate(_TO_X)
    return has_long_run and bool(_ANY_CLUE.search(text))


def _found_in(text: str) -> list[_Pattern]:
    return [
        pattern
        for pattern in _PATTERNS
        if any(clue in text for clue in pattern.clues) and re.search(pattern.regex, text, re.ASCII)
    ]


def _texts(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, str):
        yield _decode(value)[0] if name == "base64" else value
    elif isinstance(value, dict):
        for key, each in value.items():
            if isinstance(each, str) and key != "base64":  # by far the most usual, so it is quick
                yield each
            else:
                yield from _texts(each, key)
    elif isinstance(value, list) and not all(type(each) is float for each in value):  # a vector
        for each in value:
            yield from _texts(each)


def _redact(name: str, value: object) -> object:
    if isinstance(value, dict):
        return {key: _redact(key, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_redact("", each) for each in value]
    if not isinstance(value, str):
        return value
    text, encoding = _decode(value) if name == "base64" else (value, None)
    if (redacted := redact_text(text)) == text:
        return value
    return base64.b64encode(redacted.encode(encoding)).decode() if encoding else redacted


def _decode(encoded: str) -> tuple[str, str | None]:
    """Return the text in a `base64` field, and the encoding that turns it back into its bytes."""
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:  # a field of the user's own that has this name
        return encoded, None
    return textinput.decode_reversibly(data)
