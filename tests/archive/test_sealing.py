import hmac
import io
import json
import os
import struct
from pathlib import Path

import pytest
from argon2.low_level import Type, hash_secret_raw
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from memadmin.archive import sealing
from memadmin.base.errors import BadArchive
from tests.support.commands import DATA
from tests.support.service import SOURCE, notes
from tests.support.stores import sample, tree

VECTORS = DATA / "sealed"
CASES = json.loads((VECTORS / "vectors.json").read_bytes())
CHUNK = 65_536
BACKUP = ("store", "backup", "--seal", "--json")


def seal(plaintext, passphrase="passphrase"):
    sealer = sealing.Sealer(file := io.BytesIO(), passphrase, sealing.Cost(8, 1, 1))
    sealer.write(plaintext)
    sealer.finish()
    return file.getvalue()


def unseal(sealed, passphrase="passphrase"):
    return sealing.unseal(io.BytesIO(sealed), lambda: passphrase).read()


def open_by_the_specification(sealed, passphrase):
    magic, version, memory, passes, lanes, salt = struct.unpack(">16sBIIB16s", sealed[:42])
    assert (magic, version) == (b"memadmin-sealed\n", 1)
    keys = hash_secret_raw(passphrase.encode(), salt, passes, memory, lanes, 64, Type.ID, 0x13)
    assert sealed[42:74] == hmac.digest(keys[:32], sealed[:42], "sha256")
    chunks = [sealed[at : at + CHUNK + 16] for at in range(74, len(sealed), CHUNK + 16)]
    nonces = [n.to_bytes(11, "big") + bytes([n == len(chunks) - 1]) for n in range(len(chunks))]
    cipher = ChaCha20Poly1305(keys[32:])
    return b"".join(cipher.decrypt(*pair, None) for pair in zip(nonces, chunks, strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_the_committed_vectors(memadmin, monkeypatch, case):
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", case["passphrase"])
    restore = ("store", "restore", VECTORS / case["file"], "memory-tool:new")
    result = memadmin(*restore, "--execute", "--json")
    if "refused" in case:
        assert case["refused"] in result.expect(3).err
        assert not Path("new").exists()
    else:
        assert result.expect(0).json["copied"] == case["records"]


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK])
def test_any_length_comes_back_and_follows_the_specification(size):
    plaintext = os.urandom(size)
    sealed = seal(plaintext)
    assert unseal(sealed) == open_by_the_specification(sealed, "passphrase") == plaintext
    assert sealed != seal(plaintext)


def test_any_changed_byte_or_cut_is_noticed():
    sealed = seal(b"a memory")
    for at in range(len(sealed)):
        for damaged in (sealed[:at], sealed[:at] + bytes([sealed[at] ^ 0x80]) + sealed[at + 1 :]):
            with pytest.raises(BadArchive):
                unseal(damaged)


@pytest.mark.parametrize(
    "cost", [(2**20 + 1, 1, 1), (8, 11, 1), (8, 0, 1), (999, 1, 17), (8, 1, 2)]
)
def test_parameters_are_bounded_before_a_passphrase_is_even_asked_for(cost):
    sealed = seal(b"")
    hostile = sealed[:17] + struct.pack(">IIB", *cost) + sealed[26:]
    with pytest.raises(BadArchive, match="out of bounds"):
        sealing.unseal(io.BytesIO(hostile), pytest.fail)


def test_no_plaintext_is_on_disk_while_sealing(memadmin, service, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "correct horse")
    service.seed(SOURCE, [note * 2000 for note in notes(8)])
    drafts = []
    service.on("list", lambda _: drafts.extend(tree(".").values()), after=1)
    memadmin(*BACKUP, "agent-memory:memory/team", "sealed").expect(0)

    assert len(b"".join(drafts)) > CHUNK
    assert b"private note" not in b"".join(drafts) + Path("sealed").read_bytes()
    assert b"private note" in open_by_the_specification(
        Path("sealed").read_bytes(), "correct horse"
    )
    nightly = memadmin(*BACKUP, "agent-memory:memory/team", "next", "--since", "sealed").expect(0)
    assert nightly.json["reused"] == 8


@pytest.mark.parametrize("saved", ["pâté\n".encode(), "pâté\r\n".encode("utf-16")])
def test_a_passphrase_file_is_read_however_it_was_saved(memadmin, monkeypatch, saved):
    Path("passphrase").write_bytes(saved)
    address = f"memory-tool:{sample('memories')}"
    memadmin(*BACKUP, address, "sealed", "--passphrase-file", "passphrase").expect(0)
    assert (
        memadmin("store", "inspect", "archive:sealed", "--json").expect(1).code == "bad-passphrase"
    )
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "pâté")
    memadmin("store", "diff", "archive:sealed", address).expect(0)


def test_sealing_without_a_passphrase_writes_nothing(memadmin):
    address = f"memory-tool:{sample('memories')}"
    assert memadmin(*BACKUP, address, "sealed").expect(1).code == "bad-passphrase"
    memadmin("store", "backup", address, "sealed", "--passphrase-file", "passphrase").expect(2)
    assert not Path("sealed").exists()
