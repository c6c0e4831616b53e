"""The names that memadmin gives to archives and drafts, and what a name says about its file."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memadmin.base import times
from memadmin.base.files import DRAFT_PREFIX, DRAFT_SUFFIX

PIPE = Path("-")  # standard input or standard output
PART_OF = "part of "

_DATED = re.compile(
    r"(?P<series>[a-z0-9-]+-[0-9a-f]{8})-(?P<time>[0-9]{8}T[0-9]{6}\.[0-9]{3}Z)"
    r"\.(jsonl|sealed|jsonl\.gz|gz\.sealed|sealed\.gz)"
)


class Dated(NamedTuple):
    series: str  # the same for every archive of one store
    time: datetime


def series_of(source: str) -> str:
    """Return the series of a store, which is how the names of all its archives begin.

    It has the store's kind, the last part of its address, and a hash of its whole identity.
    """
    kind, _, place = source.lower().partition(" (")[0].partition(":")
    words = re.findall(r"[a-z0-9]+", f"{kind[:20]} {place.rstrip('/').rpartition('/')[2][:40]}")
    digest = hashlib.sha256(source.encode("utf-8", "surrogatepass")).hexdigest()
    return "-".join([*(words or ["store"]), digest[:8]])


def part_of(identity: str) -> str:
    """Return what a safety copy is of. That gives it another series than the store's backups."""
    return f"{PART_OF}{identity}"


def archive_name(dated: Dated, *, sealed: bool, compressed: bool) -> str:
    time = re.sub("[-:]", "", times.iso(dated.time))  # some file systems allow no colon
    plain, seal = ("jsonl.gz", "gz.sealed") if compressed else ("jsonl", "sealed")
    return f"{dated.series}-{time}.{seal if sealed else plain}"


def parse(name: str) -> Dated | None:
    """Return what a name from `archive_name` says, or None for any other name."""
    match = _DATED.fullmatch(name)
    time = match and times.parse_time(match["time"])
    return Dated(match["series"], time.astimezone(UTC)) if match and time else None


def says_sealed(name: str) -> bool:
    return name.lower().endswith((".sealed", ".sealed.gz"))


def says_compressed(name: str) -> bool:
    return name.lower().endswith((".gz", ".gz.sealed"))


def draft_name(purpose: str) -> str:
    """Return a new name for a draft. The purpose of a backup's draft is its series."""
    return f"{DRAFT_PREFIX}{purpose}.{secrets.token_hex(4)}{DRAFT_SUFFIX}"


def is_draft(name: str, purpose: str | None = None) -> bool:
    prefix = f"{DRAFT_PREFIX}{purpose}." if purpose else DRAFT_PREFIX
    return name.startswith(prefix) and name.endswith(DRAFT_SUFFIX)


def lock_name(series: str) -> str:
    return f"{DRAFT_PREFIX}{series}.lock"


def is_lock(name: str) -> bool:
    return name.startswith(DRAFT_PREFIX) and name.endswith(".lock")
