"""Logs events for `-v`. structlog is slow to import, so it is loaded only with that option."""

import sys
from typing import Any

_logger: Any = None


def configure(*, verbose: bool, as_json: bool) -> None:
    global _logger
    _logger = None
    if verbose:
        import structlog
        from structlog.processors import JSONRenderer, KeyValueRenderer, TimeStamper

        # Both renderers quote values, and neither prints a traceback's locals.
        render = JSONRenderer() if as_json else KeyValueRenderer(key_order=["timestamp", "event"])
        _logger = structlog.wrap_logger(
            structlog.WriteLogger(sys.stderr), processors=[TimeStamper(fmt="iso"), render]
        )


def event(name: str, **fields: object) -> None:
    """Log an event. Pass only ids, counts and statuses, never a secret or a memory's text."""
    if _logger:
        _logger.info(name, **fields)
