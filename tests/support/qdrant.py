"""The routes of a Qdrant server that Mem0 and memadmin use, on loopback.

No Qdrant server can be installed with the tests, so the client's local mode gives the answers.
"""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlsplit

from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

from tests.support.stub_server import StubServer


def _answer(local, route, name, body):
    done = {"operation_id": 0, "status": "completed"}
    match route:
        case "GET /collections":
            return local.get_collections()
        case "GET /collections/NAME":
            return local.get_collection(name)
        case "PUT /collections/NAME":
            asked = models.CreateCollection(**body)
            return local.create_collection(name, asked.vectors, asked.sparse_vectors)
        case "PUT /collections/NAME/index":
            return done
        case "PUT /collections/NAME/points":
            return local.upsert(name, models.PointsList(**body).points)
        case "POST /collections/NAME/points":
            asked = models.PointRequest(**body)
            return local.retrieve(name, asked.ids, asked.with_payload, asked.with_vector)
        case "POST /collections/NAME/points/delete":
            return local.delete(name, models.PointIdsList(**body))
        case "POST /collections/NAME/points/scroll":
            asked = models.ScrollRequest(**body)
            points, offset = local.scroll(
                name, asked.filter, asked.limit, offset=asked.offset, with_vectors=asked.with_vector
            )
            return {"points": points, "next_page_offset": offset}
    raise LookupError(route)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stub, path = self.server.stub, urlsplit(self.path).path
        body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        name = unquote(path.removeprefix("/collections/").partition("/")[0])
        route = f"{self.command} {re.sub('^/collections/[^/]+', '/collections/NAME', path)}"
        status = 401 if self.headers["api-key"] != stub.key else stub.failures.pop(route, 200)
        result = _answer(stub.local, route, name, body) if status == 200 else None
        data = json.dumps({"result": to_jsonable_python(result), "status": "ok"}).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_PUT = do_POST = do_GET

    def log_message(self, *_):
        pass


class StubQdrant(StubServer):
    def __init__(self):
        self.local = QdrantClient(":memory:")
        self.key = None
        self.failures = {}  # the status that a route gives the next time
        super().__init__(HTTPServer, _Handler)
