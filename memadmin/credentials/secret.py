"""Generates secrets, reads them from input, and calculates their digests."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field

from memadmin.base import textinput
from memadmin.base.errors import MemadminError
from memadmin.base.javascript import stringify
from memadmin.base.secret_patterns import MANAGER_ADDRESSES, PAT_FORM

MAX_INPUT_BYTES = 8192
FINGERPRINT_LENGTH = 16

_SHORTEST = 32
_PREFIXES = {"pat": "memory_pat_", "api-key": "memory_key_"}
_MINTED_KEY = re.compile(r"memory_key_[A-Za-z0-9_-]{43}")


@dataclass(frozen=True)
class Secret:
    text: str = field(repr=False)

    @property
    def kind(self) -> str:
        return "pat" if PAT_FORM.fullmatch(self.text) else "api-key"

    @property
    def digest(self) -> str:
        # A fast hash is what the Worker computes, and is enough for 256 random bits.
        return "sha256:" + hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def likely_mistake(self) -> str | None:
        """Describe a likely copying mistake in the text, which is still valid as an API key."""
        is_damaged_pat = _PREFIXES["pat"] in self.text and self.kind != "pat"
        start = "looks like a PAT, but " if is_damaged_pat else ""
        if self.text[0] in "\"'`" or self.text.rstrip(",;")[-1:] in ('"', "'", "`"):
            return f"{start}has quotes around it"
        if self.text[0] in "<([{" or self.text[-1] in ">)]},;.":
            return f"{start}has brackets or punctuation around it"
        if re.match(r"[A-Za-z_][A-Za-z0-9_-]*(=+[^=]|:)", self.text):
            return f"{start}has the name of a variable or header before it, as in NAME=KEY"
        if is_damaged_pat:
            return "looks like a PAT that was cut short or has extra text around it"
        if _PREFIXES["api-key"] in self.text and not _MINTED_KEY.fullmatch(self.text):
            return "looks like a minted API key that was cut short or has extra text around it"
        return None

    def parts(self) -> Iterator["Secret"]:
        """Yield each shorter secret that the text has in it."""
        length = len(self.text)
        for start in range(length):
            ends = range(start + _SHORTEST, length + bool(start))
            yield from (Secret(self.text[start:end]) for end in ends)

    def payload(self, form: str, *, title: str) -> bytes:
        """Return the bytes to give to a secret manager on its stdin."""
        item = {"title": title, "password": self.text}
        return (json.dumps(item) if form == "proton-pass" else self.text).encode()


def hashed(value: str) -> str:
    """Hash a digest, user or scope, for what must not hold the value itself."""
    return hashlib.sha256(stringify(["memadmin-push", value])).hexdigest()


def fingerprint_of(digest: str) -> str:
    """Return a short hash that tells secrets apart, and from which no registry can be made."""
    return hashed(digest)[:FINGERPRINT_LENGTH]


def generate(kind: str) -> Secret:
    return Secret(_PREFIXES[kind] + secrets.token_urlsafe(32))


def parse(data: bytes) -> Secret:
    """Read one secret from the bytes that a pipe or a prompt gave."""
    text = textinput.decode(data, what="the secret").strip(" \t\r\n")
    if not text:
        raise _bad("no secret was given on stdin", "Check that the command before the pipe ran.")
    if "\n" in text or "\r" in text:
        raise _bad("stdin has several lines, but a secret is one line", "Pipe the secret alone.")
    if text.startswith(MANAGER_ADDRESSES):
        raise _bad(
            "stdin holds a secret manager's address (pass:// or op://), not the secret behind it",
            "Fetch the secret first, as in `pass-cli item view ADDRESS | memadmin ...`.",
        )
    if not re.fullmatch(r"[!-~]{32,512}", text):
        raise _bad(
            "the secret is not 32 to 512 visible ASCII characters, so the Worker would refuse it",
            "Check that it was copied whole, and with nothing around it.",
        )
    return Secret(text)


def _bad(message: str, hint: str) -> MemadminError:
    return MemadminError(message, code="bad-secret", hint=hint)
