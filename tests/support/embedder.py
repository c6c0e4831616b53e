"""An OpenAI-compatible embeddings endpoint on loopback.

A model called `NAME-N` gives N numbers: a count of the text's words, hashed with NAME. So texts
that share words are near each other, and two names are two unrelated models.
"""

import json
import math
import re
import time
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.stub_server import StubServer


def vector_of(text, model="words-64", dimensions=None):
    name, _, size = model.rpartition("-")
    numbers = [0.0] * (dimensions or int(size))
    for word in re.findall(r"\w+", text.lower()) or [""]:
        numbers[zlib.crc32(f"{word} {name}".encode()) % len(numbers)] += 1
    length = math.hypot(*numbers)
    return [number / length for number in numbers]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        stub = self.server.stub
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, body = stub.answer(request, self.headers) if self.path == _PATH else (404, {})
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


_PATH = "/v1/embeddings"


class StubEmbedder(StubServer):
    def __init__(self, *, delay=0, embed=vector_of, remembers=True):
        self.requests = []  # the texts of each
        self.keys = set()
        self.next_answers = []  # a status and a body for each, or None to answer as usual
        self.longest = math.inf  # a longer text is refused
        self.refusal = 400  # the status for that
        self.can_shorten = False  # whether it takes `dimensions`
        self._delay, self._embed, self._remembers = delay, embed, remembers
        super().__init__(ThreadingHTTPServer, _Handler, "/v1")

    @property
    def texts(self):
        return [text for texts in self.requests for text in texts]

    def options(self, model="words-64"):
        return "--embed-url", self.url, "--embed-model", model

    def answer(self, request, headers):
        time.sleep(self._delay)
        texts, size = request["input"], request.get("dimensions")
        if self._remembers:
            self.requests.append(texts)
            self.keys.add(headers["authorization"])
        if self.next_answers and (answer := self.next_answers.pop(0)):
            return answer
        if (size and not self.can_shorten) or any(not 0 < len(t) <= self.longest for t in texts):
            return self.refusal, {"error": {"message": f"cannot embed {texts}"}}
        data = [
            {"index": index, "embedding": self._embed(text, request["model"], size)}
            for index, text in enumerate(texts)
        ]
        return 200, {"data": data[::-1]}  # the order is not promised


@cache
def shared_embedder():
    """One that lasts as long as the process, for tests that only need some vectors."""
    return StubEmbedder(remembers=False).__enter__()
