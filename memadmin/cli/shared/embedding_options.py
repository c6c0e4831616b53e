"""`--embed-url` and `--embed-model`, for the commands that write memories."""

from functools import wraps

import click

from memadmin.base import endpoints
from memadmin.cli.shared import options
from memadmin.cli.shared.copy_options import Callback


def _checked_url(context: click.Context, _: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    return endpoints.base_url(text, what="--embed-url", sends_secret=False)


def _both_or_neither(callback: Callback) -> Callback:
    @wraps(callback)
    def checked(**arguments: object) -> None:
        if bool(arguments["embed_url"]) != bool(arguments["embed_model"]):
            raise click.UsageError("Give both --embed-url and --embed-model, or neither.")
        callback(**arguments)

    return checked


# These become fields of the command's `network`, so this must stand above `network_options`.
embedding_options = options.stack(
    click.option(
        "--embed-url",
        callback=_checked_url,
        metavar="URL",
        help="For a Mem0 or LangGraph target: an OpenAI-compatible endpoint that embeds the texts, "
        "such as http://localhost:11434/v1. Its key goes in MEMADMIN_EMBED_API_KEY.",
    ),
    click.option(
        "--embed-model", metavar="NAME", help="The embedding model that the target's program uses."
    ),
    _both_or_neither,
)
