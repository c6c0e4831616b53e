"""TLS servers and proxies on loopback, which know one made-up host name."""

import base64
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "memory.test"
_PEM = serialization.Encoding.PEM


class Authority:
    """A company's own CA. Like many, it lacks the extensions that strict checking demands."""

    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file = folder / "ca.pem"
        is_ca = x509.BasicConstraints(ca=True, path_length=None)
        self.file.write_bytes(self._sign("Company CA", self._key, is_ca, days=1))

    def server_files(self, host, *, days=1):
        """One PEM file with a certificate for the host and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.DNSName(host)])
        private = key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        file = self._folder / f"{host}.pem"
        file.write_bytes(self._sign(host, key, names, days=days) + private)
        return file

    def server_context(self, host, *, days=1):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server_files(host, days=days))
        return context

    def _sign(self, subject, key, extension, *, days):
        now, named = datetime.now(UTC), x509.Name.from_rfc4514_string
        builder = x509.CertificateBuilder(
            named("CN=Company CA"),
            named(f"CN={subject}"),
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=9),
            now + timedelta(days=days),
        )
        certificate = builder.add_extension(extension, False).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(_PEM)


@contextmanager
def listening(serve, *, tls=None):
    """Gives a loopback port, and calls `serve` with each connection to it."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):  # a client may hang up, or reject the certificate
                plain = self.request
                with tls.wrap_socket(plain, server_side=True) if tls else plain as connection:
                    serve(connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def forward(client, port):
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            for ready in select.select([client, server], [], [])[0]:
                if not (data := ready.recv(65536)):
                    return
                (server if ready is client else client).sendall(data)


class Proxy:
    """Forwards to a loopback port when asked for HOST, and to nothing else."""

    def __init__(self, *, login=None, status=200):
        self.tunnels = 0
        self._login = login
        self._status = status

    def http(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += client.recv(1) or b"\r\n\r\n"
        host, _, port = head.split()[1].decode().rpartition(":")
        status = self._status if host == HOST else 403
        if self._login and base64.b64encode(self._login.encode()) not in head:
            status = 407
        client.sendall(f"HTTP/1.1 {status} Answer\r\n\r\n".encode())
        if status == 200:
            self.tunnels += 1
            forward(client, int(port))

    def socks(self, client):
        client.recv(257)
        client.sendall(b"\5\2" if self._login else b"\5\0")
        if self._login:
            given = client.recv(513)
            is_right = all(part.encode() in given for part in self._login.split(":"))
            client.sendall(b"\1\0" if is_right else b"\1\1")
        request = client.recv(262)
        is_allowed = request[5:-2] == HOST.encode() and self._status == 200
        client.sendall((b"\5\0" if is_allowed else b"\5\2") + b"\0\1\0\0\0\0\0\0")
        if is_allowed:
            self.tunnels += 1
            forward(client, int.from_bytes(request[-2:]))
