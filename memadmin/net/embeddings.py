"""A client for an OpenAI-compatible embeddings endpoint."""

import math
from collections.abc import Iterator, Sequence

from memadmin.base import endpoints
from memadmin.base.errors import MemadminError, Temporary
from memadmin.base.javascript import well_formed
from memadmin.base.words import Caution
from memadmin.config import variables
from memadmin.net.pacer import Pacer
from memadmin.net.transport import Reply, Request, Settings, Transport

KEY_VARIABLE = "MEMADMIN_EMBED_API_KEY"

# A model on a laptop's processor must be able to answer one request within the time-out.
_TEXTS_IN_A_REQUEST = 64
_CHARACTERS_IN_A_REQUEST = 32_000
_ALWAYS_FITS = 200  # characters; a refusal of a text this short is not about its length
_MAY_MEAN_TOO_LONG = (400, 413, 422, 500)
_SHORT_TEXT = "Is the service working?"
_LARGEST_NUMBER = 3e38  # about the largest that a 32-bit float can hold


class BadRequest(MemadminError):
    """The endpoint refused the request for what was in it."""

    code = "embedding-failed"


class Embedder:
    def __init__(self, url: str, model: str, settings: Settings) -> None:
        headers = {}
        if variables.optional(KEY_VARIABLE):
            key = variables.required(KEY_VARIABLE, purpose="the embedding endpoint's key")
            headers["authorization"] = f"Bearer {endpoints.header_secret(key, what=KEY_VARIABLE)}"
        url = endpoints.base_url(url, what="--embed-url", sends_secret=bool(headers))
        self.model = model
        self.dimensions: int | None = (
            None  # to ask a model for vectors of another size than its usual
        )
        self.is_unencrypted = url.startswith("http:") and not endpoints.is_loopback(url)
        self.transport = Transport(
            url.removesuffix("/embeddings"),
            headers=headers,
            pacer=Pacer(None, halt=settings.halt, notify=settings.notify),
            settings=settings,
        )
        # Wait this long after a 429 that gives no time, not Cloudflare's five minutes.
        self.transport.usual_block = settings.timeout
        self.host = self.transport.host
        self._notify = settings.notify
        self._has_shortened = False

    def embed(self, texts: Sequence[str]) -> Iterator[list[float]]:
        """Yield a vector for each text, in order."""
        batch: list[str] = []
        size = 0
        for text in map(self._sendable, texts):
            if len(batch) == _TEXTS_IN_A_REQUEST or size + len(text) > _CHARACTERS_IN_A_REQUEST:
                yield from self._embed_batch(batch)
                batch, size = [], 0
            batch.append(text)
            size += len(text)
        if batch:
            yield from self._embed_batch(batch)

    def _sendable(self, text: str) -> str:
        if len(text) > _CHARACTERS_IN_A_REQUEST:
            text = self._shortened(text, _CHARACTERS_IN_A_REQUEST)
        return well_formed(text) or " "  # OpenAI refuses an empty text

    def _embed_batch(self, texts: Sequence[str]) -> list[list[float]]:
        """Embed the texts. If the endpoint refuses, retry with half as many, or half of one text.

        An endpoint does not say how much text its model accepts, so trying is the only way to know.
        """
        try:
            return self._request(texts)
        except BadRequest:
            if half := len(texts) // 2:
                return self._embed_batch(texts[:half]) + self._embed_batch(texts[half:])
            if len(texts[0]) <= _ALWAYS_FITS:
                raise
            return self._embed_batch([self._shortened(texts[0], len(texts[0]) // 2)])

    def _shortened(self, text: str, length: int) -> str:
        if not self._has_shortened:
            self._has_shortened = True
            self._notify(
                Caution(
                    "at least one memory is too long to embed whole. It is stored whole, but "
                    "a search matches only its beginning."
                )
            )
        return text[:length]

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        may_be_too_long = max(map(len, texts)) > _ALWAYS_FITS
        reply = self._send(texts, answers=(500,) if may_be_too_long else ())
        if reply.status == 500:
            # llama.cpp answers so to a long text. In an outage, a short one would fail too.
            self._send([_SHORT_TEXT])
            reply = self._send(texts, answers=(500,))
        if not reply.ok:
            raise self._refusal(reply)
        by_index: dict[int, list[float]] = {}
        data = reply.body.get("data")
        for place, item in enumerate(data if isinstance(data, list) else ()):
            match item:
                case {"embedding": list(numbers)} if _is_usable(numbers):
                    index = item.get("index")
                    by_index[index if isinstance(index, int) else place] = numbers
        if by_index.keys() != set(range(len(texts))) or len(set(map(len, by_index.values()))) > 1:
            raise MemadminError(
                f"{self.host} did not answer with one usable vector for each text",
                code="embedding-failed",
                hint=f"Check that --embed-url is OpenAI-compatible, and that {self.model} is an "
                "embedding model. For Ollama, the address ends in /v1.",
            )
        return [by_index[index] for index in range(len(texts))]

    def _send(self, texts: Sequence[str], *, answers: tuple[int, ...] = ()) -> Reply:
        body: dict[str, object] = {"model": self.model, "input": texts, "encoding_format": "float"}
        if self.dimensions:
            body["dimensions"] = self.dimensions
        request = Request("POST", "/embeddings", body=body, answers=answers)
        try:
            return self.transport.send(request, safe_to_repeat=True)
        except Temporary as error:
            error.hint = (
                f"Check that the embedding service at {self.host} is running and has quota left. "
                "If it is slow, raise --timeout. Then run this again to resume."
            )
            raise

    def _refusal(self, reply: Reply) -> MemadminError:
        """Return the error for a failed reply, without its text, which may quote a secret."""
        message = f"{self.host} answered {reply} when asked to embed with {self.model}"
        if reply.status in (401, 403):
            hint = f"Put a key that may use this model in {KEY_VARIABLE}."
            return MemadminError(message, code="embedding-refused", hint=hint)
        hint = "Check --embed-model, and that --embed-url is the address that ends in /v1."
        if reply.status in _MAY_MEAN_TOO_LONG:
            return BadRequest(message, hint=hint)
        return MemadminError(message, code="embedding-failed", hint=hint)


def _is_usable(numbers: list[float]) -> bool:
    """Whether a search could find this vector. It never finds one of all zeros, or with a NaN."""
    try:
        return 0 < math.hypot(*numbers) < _LARGEST_NUMBER
    except (TypeError, OverflowError):
        return False
