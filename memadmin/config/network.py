"""The operator's choices about how a run uses the network."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Network:
    timeout: float = 20
    concurrency: int = 16
    # Requests and seconds. None follows Cloudflare's limits.
    rate_limit: tuple[int, float] | Literal["off"] | None = None
    # The endpoint and the model that give a Mem0 or LangGraph target its vectors.
    embed_url: str | None = None
    embed_model: str | None = None
