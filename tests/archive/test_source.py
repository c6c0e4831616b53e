import hashlib
import json
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from tests.support.stores import sample, tree

ARCHIVE = Path("backup.jsonl")
RESTORE = ("store", "restore", ARCHIVE, "--execute", "--json")


@pytest.fixture
def lines(memadmin):
    (sample("memories") / "breaks.md").write_text("温室 \x85 \u2028")
    memadmin("store", "backup", "memory-tool:memories", ARCHIVE).expect(0)
    return ARCHIVE.read_bytes().splitlines(keepends=True)


def rewrite(change):
    """Edit the archive's lines, and close it as docs/file-formats.md says."""
    *body, _ = map(json.loads, ARCHIVE.read_bytes().splitlines())
    change(body)
    text = "".join(json.dumps(line) + "\n" for line in body)
    count = sum(line["type"] == "record" for line in body)
    digest = hashlib.sha256(f"{text}[{count},true]".encode()).hexdigest()
    end = {"type": "end", "count": count, "stable": True, "digest": f"sha256:{digest}"}
    ARCHIVE.write_text(text + json.dumps(end))


def test_an_archive_is_readable_owner_only_and_as_its_schema_says(lines):
    text = ARCHIVE.read_text(encoding="utf-8")
    assert "温室" in text
    assert len(text.splitlines()) == len(lines)
    for line in lines:
        validate(json.loads(line), schema.load("archive-v1"))
    assert ARCHIVE.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: f"\n{text}\n".encode(),
    ],
)
def test_an_archive_restores_however_it_was_saved(memadmin, lines, save):
    ARCHIVE.write_bytes(save(b"".join(lines).decode()))
    memadmin(*RESTORE, "memory-tool:restored").expect(0)
    assert tree("restored") == tree("memories")


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:-1],
        lambda lines: [*lines[:-2], lines[-2][:40]],
        lambda lines: [*lines[:2], *lines[3:]],
        lambda lines: [*lines[:2], lines[3], lines[2], *lines[4:]],
        lambda lines: [*lines, lines[2]],
        lambda lines: [line.replace(b"MK-", b"mk-") for line in lines],
        lambda lines: [line.replace(b'"stable":true', b'"stable":false') for line in lines],
        lambda lines: [lines[0].replace(b'"version":1', b'"version":2'), *lines[1:]],
        lambda lines: [],
    ],
)
def test_a_cut_or_altered_archive_is_refused_before_any_write(memadmin, lines, damage):
    ARCHIVE.write_bytes(b"".join(damage(lines)))
    assert memadmin(*RESTORE, "memory-tool:restored").expect(3).code == "bad-archive"
    assert not Path("restored").exists()
    memadmin("store", "inspect", f"archive:{ARCHIVE}").expect(1)


def test_an_archive_made_by_the_specification_is_read(memadmin, lines):
    rewrite(lambda body: body[2].update(id="renamed.md"))
    memadmin(*RESTORE, "memory-tool:restored").expect(0)
    assert Path("restored/renamed.md").exists()


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{cwd}/outside", "a\0", ""])
@pytest.mark.parametrize("as_folder", [False, True])
def test_no_name_in_an_archive_leads_outside_the_store(memadmin, lines, name, as_folder):
    name = name.format(cwd=Path.cwd())
    rewrite(
        lambda body: (
            body[1].update(layout={"folders": [name]}) if as_folder else body[2].update(id=name)
        )
    )
    before = tree(".")
    memadmin(*RESTORE, "memory-tool:restored").expect(3)
    assert tree(".") == before


@pytest.mark.parametrize(
    "change",
    [
        lambda body: body[1]["layout"].update({"x (a); --": {"indexes": [], "sequence": 0}}),
        lambda body: body[1]["layout"]["memory_blocks"]["indexes"].append("i ON x(a); --"),
        lambda body: body[2].update(id="invoices/1"),
        lambda body: body[2]["fields"].update({"a) VALUES (1); --": 1}),
    ],
)
def test_no_table_definition_comes_from_an_archive(memadmin, change):
    memadmin("store", "backup", f"memedge:{sample('memedge.sqlite')}", ARCHIVE).expect(0)
    rewrite(change)
    memadmin(*RESTORE, "memedge:restored.sqlite").expect(3)
    assert not Path("restored.sqlite").exists()


def test_an_archive_is_no_target(memadmin, lines):
    memadmin("store", "copy", "memory-tool:memories", f"archive:{ARCHIVE}", "--execute").expect(2)
