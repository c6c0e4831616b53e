"""What the stand-ins for other programs' servers have in common."""

import threading


class StubServer:
    """Serves on loopback inside a `with` block. A handler reaches it as `self.server.stub`."""

    def __init__(self, server_type, handler, path=""):
        self._server = server_type(("127.0.0.1", 0), handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{path}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
