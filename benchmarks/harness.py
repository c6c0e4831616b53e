"""Runs memadmin and the sandbox in processes of their own, and measures them."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

MEMADMIN = str(Path(sys.executable).with_name("memadmin"))
LINEAR = 1.3  # the most that the cost of each record may grow from a small store to a large one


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
    listings: int  # how many of the requests were for a page of a listing
    rate_limited: int


class Bench:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        ours = ("CLOUDFLARE_", "MEMADMIN_", "MEMORY_", "OC_MEMORY_", "RCLONE_", "RESTIC_")
        self.folder = folder
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(ours)},
            **variables,
        }
        # An installed program is compiled once, not at every start.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.use_new_state()

    def use_new_state(self) -> None:
        self.environment["MEMADMIN_STATE_DIR"] = tempfile.mkdtemp(prefix="state-", dir=self.folder)

    def memadmin(self, *arguments: object) -> Run:
        return self.measure(MEMADMIN, *arguments)

    def baseline(self, *profile_pairs: str) -> Run:
        return self.measure(sys.executable, Path(__file__).with_name("baseline.py"), *profile_pairs)

    def seed(self, profile: str, count: int, size: int = 0) -> None:
        self.memadmin("sandbox", "seed", profile, "--count", count, "--size", size)

    def fill(self, kind: str, place: str, count: int, size: int = 1024) -> float:
        """Make a local store of records of `size` bytes, and return the seconds that took."""
        self.measure(sys.executable, Path(__file__).with_name("rows.py"), kind, place, count, size)
        return float(self.output())

    def measure(self, *command: object) -> Run:
        """Linux starts a child's peak memory at its parent's, so this process must stay small."""
        before = self.counts()
        with (
            tempfile.TemporaryFile("w+") as errors,
            (self.folder / "output").open("w") as output,
        ):
            started = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=errors,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                errors.seek(0)
                sys.exit(f"{command} exited {process.returncode}:\n{self.output()}{errors.read()}")
        after = self.counts()
        requests, listings, limited = (
            after.get(n, 0) - before.get(n, 0) for n in ("requests", "list", "rateLimited")
        )
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, peak / 1e6, requests, listings, limited)

    def output(self) -> str:
        return (self.folder / "output").read_text()

    def counts(self) -> dict[str, int]:
        url = f"{self.environment['MEMORY_SERVER_URL']}/sandbox/counts"
        return dict(json.load(build_opener(ProxyHandler({})).open(url)))


def median_seconds(*commands: Callable[[], Run], turns: int = 31) -> list[float]:
    """Run each command `turns` times, and return the median time of each.

    The commands take turns, so that a busy moment does not fall on one of them alone.
    """
    rounds = [[command().seconds for command in commands] for _ in range(turns)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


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
