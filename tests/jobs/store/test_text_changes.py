from pathlib import Path

import pytest

from tests.support.kinds import KINDS
from tests.support.stores import fill, sqlite
from tests.support.vector_stores import write_notes

KEY = "-----BEGIN PRIVATE KEY-----\n" + "%s\n" + "-----END PRIVATE KEY-----\n"


def changes(memadmin, a, b, *more):
    found = memadmin("store", "diff", a, b, "--text", "--json", *more).expect(1).json["changes"]
    return [(each["a"], each["b"], each["diff"][1:]) for each in found]


def test_two_folders_give_a_unified_diff_only_when_asked(memadmin):
    write_notes({"same.md": "same", "edited.md": "one\ntwo\n", "gone.md": "old"}, "a")
    write_notes({"same.md": "same", "edited.md": "one\r\n2\r\n", "new.md": "new"}, "b")
    command = ("store", "diff", "memory-tool:a", "memory-tool:b")
    assert (
        memadmin(*command, "--text", "-q")
        .expect(1)
        .out.startswith(
            "--- a/edited.md\n+++ b/edited.md\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
            "--- a/gone.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
            "--- /dev/null\n+++ b/new.md\n@@ -0,0 +1 @@\n+new\n"
        )
    )
    assert "-two" not in memadmin(*command).out + memadmin(*command, "--json").out
    assert len(changes(memadmin, *command[2:], "--include", "new.md")) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_against_its_archive(memadmin, new_store, kind):
    address = new_store(kind, "store")
    fill(memadmin, address, ["one"])
    memadmin("store", "backup", address, "old.jsonl").expect(0)
    fill(memadmin, address, ["two"])
    [(in_a, _, lines)] = changes(memadmin, "archive:old.jsonl", address)
    assert (in_a, lines) == (None, ["+two"])


def test_a_copy_in_another_kind_is_compared_with_its_original(memadmin, service):
    long = "".join(f"line {number}\n" for number in range(6000))  # Agent Memory takes it in parts
    write_notes({"a.md": long, "b.md": "same"})
    target = "agent-memory:memory/team"
    memadmin("store", "sync", "memory-tool:notes", target, "--execute").expect(0)
    write_notes({"a.md": long.replace("line 5000\n", "edited\n")})
    [(in_a, in_b, lines)] = changes(memadmin, "memory-tool:notes", target)
    assert (in_a, bool(in_b)) == ("a.md", True)
    assert [each for each in lines if each[0] != " "] == ["-edited", "+line 5000"]


def test_a_rows_metadata_is_compared_too(memadmin):
    fill(memadmin, "memedge:a", ["first"])
    sqlite("a", """INSERT INTO archival_memory VALUES ('t', 'Tea', 1, '{"from":"chat"}', NULL)""")
    memadmin("store", "backup", "memedge:a", "old.jsonl").expect(0)
    sqlite("a", """UPDATE archival_memory SET metadata = '{"from":"mail"}' WHERE id = 't'""")
    [(_, _, lines)] = changes(memadmin, "archive:old.jsonl", "memedge:a")
    assert lines[-2:] == ["-from: chat", "+from: mail"]


def test_profiles_are_named(memadmin, service):
    service.seed("a", ["one"])
    memadmin("store", "backup", "agent-memory:memory", "old.jsonl").expect(0)
    [new] = service.seed("b", ["two"])
    result = memadmin("store", "diff", "archive:old.jsonl", "agent-memory:memory", "--text")
    assert f"+++ b/b/{new}\n@@ -0,0 +1 @@\n+two\n" in result.expect(1).out


def test_secrets_pictures_and_control_characters_are_not_printed(memadmin):
    for folder in "ab":
        write_notes({"key.md": KEY % (folder * 40), "bell.md": f"\x1b[2J{folder}"}, folder)
        Path(folder, "picture.png").write_bytes(b"\xff\x00" + folder.encode())
    out = memadmin("store", "diff", "memory-tool:a", "memory-tool:b", "--text").expect(1).out
    assert "aaaa" not in out
    assert "\x1b" not in out
    assert "-\\x1b[2Ja" in out
    assert out.count("No line of text differs.") == 2
