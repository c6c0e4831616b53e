"""The HTTP clients for Cloudflare, the Worker and embeddings, with retries and rate limits."""

import sys

# httpx loads its own command-line tool if it can, and rich and pygments with it. That would add a
# tenth to the time that a command takes to start. None marks the module as not installed.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
