"""Runs memadmin and the sandbox in processes of their own, and measures them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

MEMADMIN = str(Path(sys.executable).with_name("memadmin"))


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        above = self.at_most is not None and self.value > self.at_most
        return not above and (self.at_least is None or self.value >= self.at_least)

    def __str__(self) -> str:
        target = f"<= {self.at_most:,}" if self.at_least is None else f">= {self.at_least:,}"
        value = f"{round(self.value, 2):,} {self.unit}"
        verdict = "ok" if self.met else "MISSED"
        return f"{verdict:<7}{self.work:<58}{value:<18}{target:<10}{self.detail}"


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # peak resident memory
    requests: int
    rate_limited: int


class Bench:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        ours = ("CLOUDFLARE_", "MEMADMIN_", "MEMORY_", "OC_MEMORY_")
        self.folder = folder
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(ours)},
            **variables,
            "MEMADMIN_STATE_DIR": str(folder / "state"),
        }

    def memadmin(self, *arguments: object) -> Run:
        return self.measure(MEMADMIN, *arguments)

    def baseline(self, *profile_pairs: str) -> Run:
        return self.measure(sys.executable, Path(__file__).with_name("baseline.py"), *profile_pairs)

    def seed(self, profile: str, count: int, size: int = 0) -> None:
        self.memadmin("sandbox", "seed", profile, "--count", count, "--size", size)

    def measure(self, *command: object) -> Run:
        """Linux starts a child's peak memory at its parent's, so this process must stay small."""
        before = self._counts()
        with (self.folder / "output").open("w+") as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} exited {process.returncode}:\n{self.output()}")
        after = self._counts()
        requests, limited = (
            after.get(n, 0) - before.get(n, 0) for n in ("requests", "rateLimited")
        )
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, peak / 1e6, requests, limited)

    def output(self) -> str:
        return (self.folder / "output").read_text()

    def _counts(self) -> dict[str, int]:
        url = f"{self.environment['MEMORY_SERVER_URL']}/sandbox/counts"
        return dict(json.load(build_opener(ProxyHandler({})).open(url)))


@contextmanager
def bench(*sandbox_options: str) -> Iterator[Bench]:
    """A new folder, state and sandbox."""
    command = [MEMADMIN, "sandbox", "serve", "--json", *sandbox_options]
    with (
        tempfile.TemporaryDirectory(prefix="memadmin-bench-") as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server,
    ):
        assert server.stdout
        try:
            yield Bench(Path(folder), json.loads(server.stdout.readline())["variables"])
        finally:
            server.terminate()
