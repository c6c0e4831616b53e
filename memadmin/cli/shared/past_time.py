"""Reads the value of an option that looks back in time, such as --after or --as-of."""

import click

from memadmin.base import times


def past_time(option: click.Parameter, text: str) -> times.TypedTime:
    typed = times.parse_typed(text, now=times.now())
    if typed is None:
        raise click.BadParameter(
            "give a date (2026-03-01), a time (2026-03-01T09:00Z) or an age (30d)"
        )
    if number := times.minutes_or_months(text):
        raise click.BadParameter(
            f"{text.strip()} could mean minutes or months. Write {number}min or {number}mo"
        )
    return typed
