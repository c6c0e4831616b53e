"""The archives that an `archive` command is given."""

from collections.abc import Sequence
from pathlib import Path

import click

from memadmin.archive import names
from memadmin.kinds.registry import archive_address


def _path(text: str) -> Path:
    return archive_address(text).path


paths_argument = click.argument("paths", nargs=-1, required=True, type=_path, metavar="FILE|DIR...")


def refuse_pipe(paths: Sequence[Path]) -> None:
    if names.PIPE in paths:
        raise click.UsageError("This command changes files, so it cannot take - for stdin.")
