"""The value of `--db`."""

from pathlib import Path

import click

from memadmin.base import paths


def database_file(text: str) -> Path:
    path = paths.expand(text).resolve()
    if path.is_dir():
        raise click.BadParameter(f"{path} is a folder")
    return path
