"""The value of `--db`."""

from pathlib import Path

import click

from memadmin.base import paths
from memadmin.cli.shared import output


def database_file(text: str) -> Path:
    path = paths.expand_or_keep_stray(text, warn=output.warn).resolve()
    if path.is_dir():
        raise click.BadParameter(f"{path} is a folder")
    return path
