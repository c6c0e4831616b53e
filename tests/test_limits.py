"""Input that is small but costly, or endless, is dealt with under a cap on memory and CPU time."""

import gzip
import json
import multiprocessing
import os
import pickle
import resource
import sys
import zlib
from pathlib import Path

import pytest

from memadmin.archive import lines, reader
from memadmin.base import textinput
from memadmin.base.secret_patterns import URL_WITH_PASSWORD
from memadmin.cli.main import main
from memadmin.kinds.agent_memory.format import _FIRST_LINE
from memadmin.kinds.claude_code import index
from memadmin.kinds.shared import finding
from memadmin.migration.manifest_rows import _EMAIL_ADDRESS
from memadmin.model import old_copies
from memadmin.model.matching import Term
from tests.support import archives
from tests.support.network import listening
from tests.support.vector_stores import load_sample, sql

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

HEADER = b'{"type":"memadmin-archive","version":1,"createdAt":"2026-01-01T00:00:00.000Z"}\n'
MANY_OBJECTS = b"[" + b"{}," * 12_000_000 + b"{}]"  # about 900 MB, once parsed


def capped(function):
    """Call it in a process that has 10 seconds of CPU time, and may grow by 600 MB."""

    def child():
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        caps = {resource.RLIMIT_AS: size + (600 << 20), resource.RLIMIT_CPU: 10}
        for kind, cap in (caps | {resource.RLIMIT_CORE: 0}).items():
            resource.setrlimit(kind, (cap, cap))
        function()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.fixture
def refused(memadmin):
    def check(command, why):
        def run():
            result = memadmin(*command.split())
            assert result.status in (1, 3)
            assert why in result.err

        capped(run)

    return check


@pytest.mark.parametrize(
    ("point", "why"),
    [
        (b"}N" + pickle.TUPLE1 * 200_000 + b"Ns.", "neither text nor a number"),
        (b"}N" + (pickle.DUP + pickle.TUPLE2) * 60 + b"Ns.", "damaged"),
        (b"N" + pickle.LONG_BINPUT + b"\xff\xff\xff\x7f.", "not one of Qdrant's points"),
        (pickle.BINBYTES + b"\xff\xff\xff\x7f.", "damaged"),
    ],
    ids=["nested", "doubling", "far place", "false length"],
)
def test_pickles(refused, new_store, point, why):
    address = load_sample("mem0", new_store)
    sql(address, "UPDATE points SET point = ? WHERE rowid = 1", point)
    refused(f"store inspect {address}", why)


def test_qdrants_list_of_collections(refused):
    Path("q").mkdir()
    Path("q/meta.json").symlink_to("/dev/zero")
    refused("store inspect mem0:q", "over the limit of 16,777,216 bytes")


@pytest.mark.parametrize(
    "block",
    [f"a: &a {'x' * 120_000}\ntags: [{'*a,' * 40_000}]", "a: " + "[" * 200_000],
    ids=["aliases", "nested"],
)
def test_a_note_is_copied_whatever_its_front_matter(memadmin, block):
    Path("a").mkdir()
    Path("a/note.md").write_text(text := f"---\n{block}\n---\nTea")
    sync = ("store", "sync", "memory-tool:a", "claude-code:b", "--execute")
    capped(lambda: memadmin(*sync).expect(0))
    assert Path("b/note.md").read_text() == text


@pytest.mark.parametrize(
    ("rest", "why"),
    [(MANY_OBJECTS, "5,000,000 values"), (b"\n" * 30_000_000, "65,536 blank lines")],
    ids=["objects", "blank"],
)
def test_a_small_compressed_archive(refused, rest, why):
    Path("a.gz").write_bytes(gzip.compress(HEADER + rest, 1))
    refused("archive verify a.gz", why)


def test_an_archive_of_too_many_stores(refused, monkeypatch):
    header, store, *_ = archives.write("a", ["tea"]).read_bytes().splitlines(keepends=True)
    Path("a").write_bytes(header + store * 20_000)
    monkeypatch.setattr(reader, "MAX_HEADING_BYTES", 1 << 20)
    refused("archive verify a", "limit of 1 MiB")


def test_endless_standard_input(capfd):
    def verify():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        with Path("/dev/zero").open() as sys.stdin:
            assert main(["archive", "verify", "-"]) == 1

    capped(verify)
    assert "standard input is not a memadmin archive" in capfd.readouterr().err


def test_standard_input_that_only_begins_as_an_archive(memadmin, monkeypatch):
    monkeypatch.setattr(lines, "MAX_STDIN_BYTES", 1000)
    result = memadmin("archive", "verify", "-", "--json", stdin=HEADER + b"y\n" * 1000)
    assert result.expect(1).code == "too-large"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a." * 400_000 + "a = 1", "limit of 100 dots"),
        ("\r" * 900_000 + "=", "not TOML"),
        ("a = " + "9" * 900_000, "not TOML"),
        ("a = " + "[" * 900_000, "not TOML"),
    ],
    ids=["dots", "line ends", "digits", "nested"],
)
def test_the_settings_file(refused, monkeypatch, text, why):
    Path("settings.toml").write_text(text)
    monkeypatch.setenv("MEMADMIN_CONFIG", "settings.toml")
    refused("token list --env a", why)


@pytest.mark.parametrize(
    ("command", "data", "why"),
    [
        ("store inspect mcp-memory:file", MANY_OBJECTS, "5,000,000 values"),
        ("plan show file", MANY_OBJECTS, "5,000,000 values"),
        ("store inspect mcp-memory:file", b"\n" * (textinput.MOST_LINES + 1), "10,000,000 lines"),
        ("migrate batch file", MANY_OBJECTS, "5,000,000 values"),
    ],
    ids=["graph", "plan", "blank graph", "manifest"],
)
def test_files_of_json(refused, command, data, why):
    Path("file").write_bytes(data)
    refused(command, why)


def test_a_graph_that_repeats_one_entity(memadmin):
    entity = {"type": "entity", "name": "a", "entityType": "b", "observations": []}
    Path("graph").write_text(f"{json.dumps(entity)}\n" * 10_000)
    copy = ("store", "copy", "mcp-memory:graph", "mcp-memory:new", "--execute")
    capped(lambda: memadmin(*copy).expect(0))
    assert Path("new").read_text().count("entityType") == 10_000


def test_a_history(memadmin):
    Path("history").write_bytes(b"\r" * 900_000 + b"x")

    def read():
        assert memadmin("registry", "log", "--history", "history", "--json").code == "not-a-history"

    capped(read)


def test_the_earlier_report_of_an_erasure(refused):
    Path("a").mkdir()
    Path("report.json").write_text('{"eraseReportVersion": 1}')
    os.truncate("report.json", 1 << 30)
    refused("store erase memory-tool:a --match tea --report report.json", "over the limit")


@pytest.mark.parametrize(
    ("encoding", "why"), [("gzip", "limit of 128 MiB"), ("gzip, gzip", "more than once")]
)
def test_an_endless_reply(refused, monkeypatch, encoding, why):
    def serve(connection):
        connection.recv(65536)
        connection.sendall(f"HTTP/1.1 200 OK\r\ncontent-encoding: {encoding}\r\n\r\n".encode())
        packer = zlib.compressobj(1, wbits=31)
        connection.sendall(packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH))
        piece = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
        while True:
            connection.sendall(piece)

    with listening(serve) as port:
        monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "a" * 32)
        monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "t" * 40)
        refused("store inspect agent-memory:memory/ada", why)


def values_in(text):
    Path("settings.json").write_text(text)
    return finding.values_of("path", Path("settings.json"))


LONG = 300_000
SEARCHES = {
    "spaces in an index": lambda: not index.is_only_links(" " * LONG + "a"),
    "an open link": lambda: not index.linked_files("](" + "a" * 20_000_000),
    "colons in a URL": lambda: not URL_WITH_PASSWORD.search("://" + ":" * LONG),
    "an open string": lambda: not values_in('path: "' + "a" * 20_000_000),
    "a mark that never ends": lambda: not _FIRST_LINE.fullmatch(" [memadmin {" * LONG),
    "dots in an owner": lambda: not _EMAIL_ADDRESS.fullmatch("a@" + "." * LONG + "@"),
    "hyphens in an id": lambda: not old_copies.key_in("imported" + "-" * LONG),
    "many matches": lambda: "ada" not in Term("ada l").hide("ada l " * LONG),
}


@pytest.mark.parametrize("case", SEARCHES)
def test_a_search_takes_linear_time_and_little_memory(case):
    def search():
        assert SEARCHES[case]()

    capped(search)
