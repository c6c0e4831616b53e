"""A throwaway PostgreSQL server on loopback, with a password. It turns `stranger` away."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import psycopg

from tests.support.speed import memory_folder

PASSWORD = "pg-password-7f3a9c"


def find_binaries():
    """POSTGRES_BIN, Debian's folder, or wherever initdb is on PATH."""
    on_path = shutil.which("initdb")
    folders = [
        *filter(None, [os.environ.get("POSTGRES_BIN")]),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        *([Path(on_path).resolve().parent] if on_path else []),
    ]
    return next((Path(folder) for folder in folders if Path(folder, "postgres").exists()), None)


class Server:
    def __init__(self, port):
        self.port = port

    def url(self, database):
        return f"postgresql://memories:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    @cached_property
    def has_pgvector(self):
        with psycopg.connect(self.url("postgres")) as db:
            query = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
            return bool(db.execute(query).fetchone())

    def new_database(self):
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as admin:
            # Copying files takes half the time. Before version 15 it was the only way.
            strategy = "STRATEGY file_copy" if admin.info.server_version >= 150000 else ""
            admin.execute(f"CREATE DATABASE {name} {strategy}")
        return self.url(name)

    def drop_database(self, url):
        """Even an empty one takes 7 MB, in hundreds of files."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def make_logins_cheap(self):
        """Checking the password takes half of each connection's time. Version 16 can hash less."""
        with psycopg.connect(self.url("postgres")) as admin:
            if admin.info.server_version >= 160000:
                admin.execute(
                    f"SET scram_iterations = 1; ALTER ROLE memories PASSWORD '{PASSWORD}'"
                )


@contextmanager
def running_server(*, durable=False):
    binaries = find_binaries()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    parent = None if durable else memory_folder()
    with tempfile.TemporaryDirectory(prefix="memadmin-pg-", dir=parent) as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [binaries / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-N", "-Umemories", "-EUTF8", "--locale=C", "-Apassword", "--pwfile=password")
        rules = Path(folder, "data", "pg_hba.conf")
        rules.write_text(f"host all stranger all reject\n{rules.read_text()}")
        settings = f"-h 127.0.0.1 -p {port} -k ''" + ("" if durable else " -F")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", settings)
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
