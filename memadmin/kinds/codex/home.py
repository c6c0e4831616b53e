"""Which of its two layouts a home of Codex uses, and where each keeps things."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memadmin.base import textinput
from memadmin.base.errors import MemadminError
from memadmin.kinds.codex.format import CONVERSATIONS, RESOURCES

_STEMS = {1: "memories", 2: "memories_v2"}
_MAX_CONFIG_BYTES = 4 << 20


class Config(NamedTuple):
    version: int | None
    has_memory_on: bool


@dataclass(frozen=True)
class Places:
    home: Path
    version: int

    @property
    def folder(self) -> Path:
        return self.home / _STEMS[self.version]

    @property
    def database(self) -> Path:
        return self.home / f"{_STEMS[self.version]}_1.sqlite"

    @property
    def lock(self) -> Path:
        return self.home / f"{_STEMS[self.version]}.lock"

    @property
    def other(self) -> "Places":
        return Places(self.home, 2 if self.version == 1 else 1)

    def file_for(self, record_id: str) -> str:
        """Return where in the folder memadmin writes a record.

        Codex would delete the summary of a conversation that it has no row and no transcript for,
        and version 2 reads no MEMORY.md. As resources of an extension, both stay and are read.
        """
        is_foreign = record_id.startswith(CONVERSATIONS) or (
            record_id == "MEMORY.md" and self.version == 2
        )
        return RESOURCES + record_id if is_foreign else record_id

    def id_for(self, file: str) -> str:
        record_id = file.removeprefix(RESOURCES)
        return record_id if self.file_for(record_id) == file else file


def places_in(home: Path, config: Config, *, version_if_new: int = 2) -> Places:
    """Choose as Codex does. Even an empty folder of version 1 hides version 2's memory."""
    in_use = (version for version, stem in _STEMS.items() if (home / stem).exists())
    return Places(home, config.version or next(in_use, version_if_new))


def config_in(home: Path) -> Config:
    if not (path := home / "config.toml").exists():
        return Config(None, has_memory_on=False)
    data = textinput.read_bytes(path, what="Codex's settings", limit=_MAX_CONFIG_BYTES)
    try:
        settings = tomllib.loads(textinput.decode(data, what=str(path)))
        version = settings.get("memories", {}).get("version")
        number = {None: None, "v1": 1, "v2": 2}[version]
        return Config(number, settings.get("features", {}).get("memories") is True)
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError):
        raise MemadminError(
            f"the version of Codex's memory cannot be read from {path}",
            code="not-understood",
            hint='It must be TOML, and any `version` under [memories] must be "v1" or "v2".',
        ) from None
