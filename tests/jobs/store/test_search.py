from pathlib import Path

import pytest

from memadmin.base.profiles import current_name
from memadmin.kinds.memedge import format as memedge
from tests.support import archives
from tests.support.erasing import OTHER, SECRET, TERM, folder
from tests.support.kinds import KINDS
from tests.support.stores import fill, load_opencode_sample, postgres, tree

pytestmark = pytest.mark.usefixtures("cheap_seals")


@pytest.mark.parametrize("kind", KINDS)
def test_search_finds_a_memory_and_show_prints_it(memadmin, new_store, kind):
    fill(memadmin, store := new_store(kind, "s"), [SECRET, OTHER])
    matches = memadmin("store", "search", "QUINCE lane", store, "--json").expect(0).json["matches"]
    match = next(each for each in matches if each["name"] != "MEMORY.md")
    assert "12 Quince Lane" in match["excerpt"]
    for name in (match["name"], match["id"]):
        assert SECRET in memadmin("store", "show", store, name).expect(0).out
    assert memadmin("store", "search", "coffee", store).expect(1).out == ""
    assert memadmin("store", "show", store, "nobody", "--json").expect(1).code == "not-found"


def test_search_says_where_and_from_when_in_every_archive_and_draft(memadmin):
    Path("backups").mkdir()
    archives.write("backups", [OTHER], made="2025-01-01")
    archives.write("backups", [SECRET], made="2025-01-02", passphrase="old")
    Path("backups/older/2025").mkdir(parents=True)
    archives.write("backups/older/2025", [OTHER, SECRET], made="2025-01-03", compressed=True)
    draft = archives.write("backups/.memadmin-x.1.tmp", [SECRET, OTHER], made="2025-01-04")
    draft.write_bytes(draft.read_bytes()[:-150])
    Path("backups/older/notes.txt").write_text("Kept for a year.")
    Path("backups/older/loop").symlink_to("..")
    before = tree(".")
    found = memadmin("store", "search", TERM, "archive:backups", "archive:backups/").expect(0)
    assert found.out.count(f"2024-01-01T00:00Z  {SECRET}") == 3
    assert "a backup of memory-tool:/srv/notes from 2025-01-02T00:00Z" in found.out
    assert "an unfinished backup of memory-tool:/srv/notes from 2025-01-04" in found.out
    assert "not archives: older/notes.txt." in found.err
    assert tree(".") == before


@pytest.mark.parametrize("fault", ["damaged", "other passphrase", "empty folder", "no store"])
def test_a_place_that_cannot_be_read_is_never_no_match(memadmin, fault):
    Path("backups").mkdir()
    if fault == "damaged":
        archives.damage(archives.write("backups", [OTHER]))
    if fault == "other passphrase":
        archives.write("backups", [OTHER], passphrase="another")
    broken = f"memory-tool:{TERM}" if fault == "no store" else "archive:backups"
    notes = folder("notes", {"a.md": SECRET})
    memadmin("store", "search", "coffee", broken, notes).expect(2)
    found = memadmin("store", "search", TERM, broken, notes, "--json").expect(2)
    assert found.json["count"] == 1
    assert TERM not in found.err


def test_search_covers_a_namespace_and_reads_only_what_is_selected(memadmin, service):
    service.seed("one", [(SECRET, "laptop"), (SECRET + "!", "desk")])
    service.seed("two", [SECRET, OTHER])
    search = ("store", "search", TERM, "agent-memory:memory", "--json")
    assert memadmin(*search).expect(0).json["count"] == 3
    assert memadmin(*search, "--profile", "two").expect(0).json["count"] == 1
    service.calm()
    assert memadmin(*search, "--session", "desk").expect(0).json["count"] == 1
    assert service.count("read") == 1
    assert memadmin(*search, "--session", "typo").expect(3).code == "nothing-selected"
    assert memadmin("store", "search", TERM, "agent-memory:typo").status > 1


def test_search_finds_an_expired_row_and_show_asks_which_of_two_keys(memadmin, database):
    load_opencode_sample(url := database("OC_MEMORY_DATABASE_URL"))
    insert = (
        "INSERT INTO agent_memories (namespace, key, content, expires_at) VALUES (%s, 'k', %s, %s)"
    )
    postgres(url, insert, "one", SECRET, "2001-01-01")
    postgres(url, insert, "two", OTHER, None)
    (match,) = memadmin("store", "search", TERM, "opencode:", "--json").expect(0).json["matches"]
    assert match["id"] in memadmin("store", "show", "opencode:", "k").expect(1).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_text_can_come_from_a_file_or_stdin(memadmin, encoding):
    notes, typed = folder("notes", {"a.md": SECRET}), f"{TERM}\r\n".encode(encoding)
    Path("term").write_bytes(typed)
    memadmin("store", "search", "--match-file", "term", notes).expect(0)
    memadmin("store", "search", "-", notes, stdin=typed).expect(0)
    assert memadmin("store", "search", "-", notes, "--json").expect(2).code == "empty-match"
    Path("term").write_bytes(f"Ada\r\n\r\n {TERM} \r\n".encode(encoding))
    memadmin("store", "search", "--match-file", "term", notes).expect(0)
    memadmin("store", "search", "olta", notes).expect(0)
    memadmin("store", "search", "olta", notes, "--whole-words").expect(1)
    twice = memadmin("store", "search", "-", "archive:-", "--json", stdin=typed)
    assert twice.expect(2).code == "stdin-used-twice"


def test_a_terminal_gets_escapes_and_a_pipe_gets_the_exact_text(memadmin):
    text = f"{TERM}\x1b]0;title\x07\r\nnext\u202e line"
    notes = folder("notes", {"a.md": text})
    assert memadmin("store", "show", notes, "a.md").expect(0).out == text
    screen = memadmin.on_terminal("store", "show", notes, "a.md").expect(0).out
    assert f"{TERM}\\x1b]0;title\\x07\r\nnext\\u202e line" in screen
    assert "\\x1b]0;title\\x07" in memadmin("store", "search", TERM, notes).expect(0).out


@pytest.mark.parametrize("kind", ["memedge", "opencode"])
def test_a_phrase_is_found_where_sync_cut_it_in_two(memadmin, new_store, monkeypatch, kind):
    monkeypatch.setattr(memedge, "MAX_ROW_BYTES", 150_000)
    too_many_to_index = " ".join(f"w{n:040}" for n in range(30_000))
    notes = folder("notes", {"long.md": f"{'tea ' * 30_000}Quince\n\nLane {too_many_to_index}"})
    memadmin("store", "sync", notes, store := new_store(kind, "s"), "--execute").expect(0)
    assert memadmin("store", "search", "long.md", store, "--json").json["count"] > 1
    assert "Quince Lane" in memadmin("store", "search", "quince lane", store).expect(0).out


@pytest.mark.parametrize("damage", [lambda data: bytes(256) + data[256:], lambda data: b""])
def test_damage_cannot_hide_an_archive_that_its_owner_named(memadmin, damage):
    Path("backups").mkdir()
    notes = folder("notes", {"a.md": SECRET})
    for day in ("monday", "tuesday"):
        memadmin("store", "backup", notes, f"backups/{day}.jsonl").expect(0)
    Path("backups/transcript.jsonl").write_text('{"role": "user"}\n')
    memadmin("archive", "verify", "backups").expect(0)

    monday = Path("backups/monday.jsonl")
    monday.write_bytes(damage(monday.read_bytes()))
    memadmin("archive", "verify", "backups").expect(1)
    assert "crash" in memadmin("store", "search", "absent", "archive:backups").expect(2).err


def test_no_other_failure_passes_for_no_match(memadmin, monkeypatch):
    memadmin("store", "search", TERM, folder("notes", {"a.md": "a"}), "--env", "typo").expect(2)
    monkeypatch.setattr("memadmin.model.matching.Term.find", lambda *_: 1 / 0)
    memadmin("store", "search", TERM, folder("notes", {"a.md": SECRET})).expect(2)


def test_a_users_search_passes_over_other_profiles(memadmin, service):
    for profile in (current_name("u1"), current_name("u10"), "legacy"):
        service.seed(profile, [SECRET])
    memadmin("store", "backup", "agent-memory:memory", "all.jsonl").expect(0)
    search = ("store", "search", TERM, "agent-memory:memory", "archive:all.jsonl", "--json")
    assert memadmin(*search, "--user-id", "u1").expect(0).json["count"] == 2
    assert memadmin(*search, "--user-id", "u2").status > 1


@pytest.mark.parametrize(
    ("term", "excerpt"), [("bees", "Noor keeps bees on the roof."), ("hobby", "description: hobby")]
)
def test_the_excerpt_is_the_memorys_own_text_where_that_matches(memadmin, service, term, excerpt):
    text = "---\nname: bees\ndescription: hobby\n---\nNoor keeps bees on the roof."
    service.seed("team", [f"bees.md [memadmin file]\n{text}"])
    done = memadmin("store", "search", term, "agent-memory:memory/team", "--json").expect(0)
    [match] = done.json["matches"]
    assert match["field"] == "content"
    assert match["excerpt"] == excerpt if term == "bees" else excerpt in match["excerpt"]
