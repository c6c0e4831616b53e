"""Recent use of a rate limit, kept on disk so that the next run does not spend it again.

The file is a line per fact, appended as it happens so that it outlives `kill -9`. It is only
advice: a line or a file that cannot be read or written is passed over, and the server's own
count still holds the pacer back.
"""

import json
from contextlib import suppress
from pathlib import Path

from memadmin.base import files
from memadmin.net.limits import Limit

_HEADER = '["memadmin-usage",1]'
_KEPT_SECONDS = 3600


class Usage:
    def __init__(self, path: Path | None, *, now: float) -> None:
        self._path = path
        self.sent: list[float] = []
        self.blocked_until = 0.0
        self.policies: tuple[Limit, ...] = ()
        if path:
            with suppress(OSError):
                self._load(path, now)

    def record(self, *fact: object) -> None:
        if self._path:
            with suppress(OSError), self._path.open("a") as file:
                file.write(json.dumps(fact) + "\n")

    def _load(self, path: Path, now: float) -> None:
        files.make_private_dir(path.parent)
        lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        kept = [_HEADER]
        for line in lines[1:] if lines[:1] == [_HEADER] else []:
            with suppress(ValueError, TypeError):
                kind, moment, *rest = json.loads(line)
                if not now - _KEPT_SECONDS < moment < now + 1:  # too old, or the clock went back
                    continue
                if kind == "sent":
                    self.sent.append(moment)
                elif kind == "blocked":
                    self.blocked_until = moment + sum(rest)
                else:
                    self.policies = tuple(Limit(*policy) for policy in rest)
                kept.append(line)
        self.sent.sort()
        files.replace(path, "".join(f"{line}\n" for line in kept).encode())
