"""A home folder with 40 Claude Code projects of 25 notes, and one with ten times as many."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from benchmarks.files import PASSPHRASE, UNCHANGED_TARGET
from benchmarks.harness import LINEAR, MEMADMIN, Bench, Figure, Run, bench, median_seconds

PROJECTS = 40
NOTES = 25
BACKUP_TARGET = 1.5
PROGRAMS_VARIABLES = ("CLAUDE_", "CODEX_", "HERMES_", "OPENCLAW_", "XDG_", "npm_config_")


class Seconds(NamedTuple):
    backup: float
    restic: float
    sync: float
    bisync: float


def machine() -> Iterator[Figure]:
    if not all(map(shutil.which, ("rclone", "restic"))):
        sys.exit("the `machine` group cannot run without rclone and restic on PATH.")
    small = _measure(PROJECTS, turns=7)
    for work, ours, theirs, target in (
        (
            "A sealed backup of 40 projects, against restic",
            small.backup,
            small.restic,
            BACKUP_TARGET,
        ),
        (
            "An unchanged sync of them, against rclone bisync",
            small.sync,
            small.bisync,
            UNCHANGED_TARGET,
        ),
    ):
        yield Figure(
            work, ours / theirs, "x", target, detail=f"{ours:.2f} s against {theirs:.2f} s"
        )
    large = _measure(10 * PROJECTS, turns=3)
    for work, few, many in (
        ("backup", small.backup, large.backup),
        ("sync", small.sync, large.sync),
    ):
        work = f"Time for each project in a {work}, at 400 against 40"
        yield Figure(work, many / few / 10, "x", LINEAR, detail=f"{many:.2f} s against {few:.2f} s")


def _measure(projects: int, *, turns: int) -> Seconds:
    with bench() as b:
        b.environment = {
            **{k: v for k, v in b.environment.items() if not k.startswith(PROGRAMS_VARIABLES)},
            "HOME": str(b.folder / "home"),
            "MEMADMIN_PASSPHRASE": PASSPHRASE,
            "RESTIC_PASSWORD": PASSPHRASE,
        }
        for number in range(projects):
            _add_project(b, number)
        (b.folder / "theirs").mkdir()
        memory = "home/.claude/projects"
        bisync = ("rclone", "--config", "rclone.conf", "bisync", memory, "theirs")
        bisync += ("--workdir", "bisync")
        sync = ("store", "sync", "machine:", "hub:hub", "--two-way", "--delete", "--execute")
        b.measure(*bisync, "--resync")
        b.memadmin(*sync)
        b.measure("restic", "--repo", "empty", "init")
        time.sleep(5)  # the times of a file that has only just changed cannot be trusted
        b.memadmin(*sync)
        os.sync()

        def first_backup(*command: str) -> Run:
            shutil.rmtree(b.folder / "backups", ignore_errors=True)
            if command[0] == "restic":
                shutil.copytree(b.folder / "empty", b.folder / "backups")
            return b.measure(*command)

        return Seconds(
            *median_seconds(
                partial(
                    first_backup, MEMADMIN, "store", "backup", "machine:", "backups/", "--seal"
                ),
                partial(
                    first_backup, "restic", "--repo", "backups", "--no-cache", "backup", memory
                ),
                partial(b.memadmin, *sync),
                partial(b.measure, *bisync),
                turns=turns,
            )
        )


def _add_project(b: Bench, number: int) -> None:
    project = b.folder.resolve() / f"home/code/project-{number}"
    (project / ".git").mkdir(parents=True)
    (project / ".git/config").write_text(f'[remote "origin"]\nurl = git@example.com:p/{number}\n')
    memory = b.folder / "home/.claude/projects" / re.sub(r"[\W_]", "-", str(project)) / "memory"
    memory.mkdir(parents=True)
    names = [f"note-{each}" for each in range(NOTES)]
    (memory / "MEMORY.md").write_text("".join(f"- [{each}]({each}.md)\n" for each in names))
    for name in names:
        front_matter = f"---\nname: {name}\ndescription: A fact\nmetadata:\n  type: project\n---\n"
        (memory / f"{name}.md").write_text(front_matter + f"Project {number} has {name}. " * 30)
