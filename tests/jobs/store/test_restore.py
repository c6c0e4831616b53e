"""`store restore`: which archive it takes, which it refuses, and `--exact`."""

import shlex
import shutil
from pathlib import Path

import pytest

from memadmin.archive.safety_copies import all_safety_copies
from tests.support.archives import write
from tests.support.folders import held, put
from tests.support.kinds import KINDS
from tests.support.service import QUICK, notes
from tests.support.stores import (
    fill,
    load_opencode_sample,
    postgres,
    postgres_dump,
    sample,
    sqlite,
    sqlite_dump,
    texts_of,
    tree,
)


@pytest.fixture
def back_up(memadmin):
    def run(store, to="b/"):
        return memadmin("store", "backup", store, to, "--json", *QUICK[2:]).expect(0).json["file"]

    return run


@pytest.fixture
def restore(memadmin):
    def run(store, *options, source="b", status=0):
        return memadmin("store", "restore", source, store, "--json", *QUICK, *options).expect(
            status
        )

    return run


def go_back(memadmin, done):
    [copy] = done.json["safetyCopies"]
    memadmin(*shlex.split(copy["restoreCommand"])[1:], *QUICK).expect(0)


@pytest.mark.parametrize("kind", KINDS)
def test_exact_makes_any_store_equal_to_the_archive(memadmin, back_up, restore, new_store, kind):
    store = new_store(kind, "exact" if kind == "agent-memory" else "EXACT")
    fill(memadmin, store, ["keeps bees", "likes tea"])
    back_up(store)
    erase = ("store", "erase", store, "--match", "bees", "--execute", "--confirm-count", "1")
    with pytest.MonkeyPatch.context() as elsewhere:  # so that the restore knows of no erasure
        elsewhere.setenv("MEMADMIN_STATE_DIR", "other-state")
        memadmin(*erase)
    fill(memadmin, store, ["ferry at six"])
    restore(store, "--exact")
    assert texts_of(store) == ["ferry at six", "likes tea"]

    done = restore(store, "--exact", "--execute")
    assert texts_of(store) == ["keeps bees", "likes tea"]
    memadmin("store", "diff", "archive:b", store).expect(0)
    assert restore(store, "--exact", "--execute").json["safetyCopies"] == []
    go_back(memadmin, done)
    assert texts_of(store) == ["ferry at six", "keeps bees", "likes tea"]


def test_exact_names_each_change_and_spares_only_tool_files(memadmin, back_up):
    put("m", "bees=1 tea=2")
    before = tree("m")
    back_up("memory-tool:m")
    put("m", "tea=torn new=3")
    for name in ("m/days/march/1.md", "m/.stfolder/marker"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text("later")
    restore = ("store", "restore", "b", "memory-tool:m", "--exact")
    plan = memadmin(*restore, "--save-plan", "plan.json").expect(0).out
    for change in ("overwrite tea.md", "delete new.md", "delete days/march/1.md", "days/march, "):
        assert change in plan
    memadmin("plan", "apply", "plan.json", "--execute").expect(0)
    assert tree("m") == before | {".stfolder": None, ".stfolder/marker": b"later"}


@pytest.mark.parametrize("kind", ["memory-tool", "claude-code"])
def test_exact_swaps_files_and_folders_back(memadmin, back_up, restore, kind):
    put("m", "bees=1 tea=2")
    Path("m/days/march").mkdir(parents=True), Path("m/empty").mkdir()
    put("m/days/march", "first=3")
    before = tree("m")
    back_up(store := f"{kind}:m")
    shutil.rmtree("m")
    for name in ("m/bees.md", "m/tea.md/deep"):
        Path(name).mkdir(parents=True)
    for name in ("m/tea.md/deep/in.md", "m/days", "m/empty"):
        Path(name).write_text(f"later {name}")
    swapped = tree("m")
    restore(store, "--exact")
    assert tree("m") == swapped

    [copy] = restore(store, "--exact", "--execute").json["safetyCopies"]
    assert tree("m") == before
    restore(f"{kind}:saved", "--execute", source=shlex.split(copy["restoreCommand"])[3])
    assert all(tree("saved")[name] == data for name, data in swapped.items() if data)


@pytest.mark.parametrize("obstacle", ["tool file", "link", "secret"])
def test_exact_hints_at_no_option_that_it_refuses(memadmin, back_up, obstacle):
    put("m", "bees=1 tea=AKIA" + "QWERTYUIOPASDFGH")
    back_up("memory-tool:m")
    put("m", "new=2")
    if obstacle == "link":
        Path("m/bees.md").symlink_to(Path("b").resolve())
    elif obstacle == "tool file":
        put("m/bees.md", "in=3")
        Path("m/bees.md/.DS_Store").write_text("x")
    before, secrets = tree("m"), "refuse" if obstacle == "secret" else "warn"
    options = ("--exact", "--execute", "--secrets", secrets)
    said = memadmin("store", "restore", "b", "memory-tool:m", *options).expect(3).err
    assert "hint:" in said
    assert "skip" not in said
    assert "redact" not in said
    assert tree("m") == before


def test_exact_puts_back_edited_rows_that_have_no_key(back_up, restore, database):
    load_opencode_sample(url := database("OC_MEMORY_DATABASE_URL"))
    rows = postgres_dump(url)[0]
    back_up("opencode:")
    postgres(url, "UPDATE agent_memories SET content = 'edited ' || id")
    restore("opencode:", "--exact", "--execute")
    assert postgres_dump(url)[0] == rows


def test_exact_and_its_safety_copy_put_back_rows_that_belong_together(memadmin, back_up, restore):
    file = sample("memedge.sqlite")
    before = sqlite_dump(file)
    back_up(f"memedge:{file}")
    sqlite(file, "UPDATE memory_blocks SET content = 'edited'")
    sqlite(file, "UPDATE archival_memory SET content = 'edited ' || id")
    sqlite(file, "UPDATE conversation_summaries_v2 SET summary = 'edited ' || id")
    sqlite(file, "UPDATE archival_embeddings SET embedding = '[1]'")
    sqlite(file, "DELETE FROM archival_memory WHERE rowid = 1")
    sqlite(file, "INSERT INTO conversation_summaries_v2 VALUES (90, 'parent', 1, 2, NULL, 5)")
    sqlite(file, "UPDATE conversation_summaries_v2 SET parent_summary_id = 90 WHERE id = 11")
    edited = sqlite_dump(file)
    done = restore(f"memedge:{file}", "--exact", "--execute")
    assert sqlite_dump(file) | {"sqlite_sequence": ()} == before | {"sqlite_sequence": ()}
    go_back(memadmin, done)
    for table in edited.keys() - {"sqlite_sequence", "archival_memory"}:
        assert sqlite_dump(file)[table] == edited[table]


def test_exact_brings_back_a_fact_that_a_newer_one_has_hidden(service, back_up, restore):
    store = "agent-memory:memory/noor"
    service.remember("noor", "[fact:tea] green")
    back_up(store)
    for newer in ("[fact:tea] black", "[fact:tea] white"):
        service.remember("noor", newer)
        assert service.contents("noor") == [newer]
        restore(store, "--exact", "--execute")
        assert service.contents("noor") == ["[fact:tea] green"]


def test_exact_does_not_call_a_namespace_with_other_profiles_equal(service, back_up, restore):
    service.seed("ines", notes(2))
    back_up("agent-memory:memory")
    service.remember("ines", "newer")
    service.seed("noor", notes(1))
    assert "noor" in restore("agent-memory:memory", "--exact").err
    done = restore("agent-memory:memory", "--exact", "--execute", status=4)
    assert "noor" in done.json["error"]["message"]
    assert [len(service.contents(each)) for each in ("ines", "noor")] == [2, 1]


DAMAGE = {
    "a torn end": lambda data: data + b'ks at"}',
    "half a character": lambda data: data[:-9] + "é".encode()[:1],
    "cut short": lambda data: data[: len(data) // 3],
    "zeros": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize(
    ("kind", "damage"),
    [("mcp-memory", each) for each in DAMAGE]
    + [(kind, each) for kind in ("memedge", "langgraph") for each in ("cut short", "zeros")],
)
def test_exact_replaces_a_damaged_file_and_keeps_its_bytes(
    memadmin, back_up, restore, kind, damage
):
    file, store = Path("store"), f"{kind}:store"
    fill(memadmin, store + "#memories.ines" * (kind == "langgraph"), ["keeps bees", "likes tea"])
    back_up(store)
    put("other", "a=1")
    back_up("memory-tool:other")
    file.write_bytes(damaged := DAMAGE[damage](file.read_bytes()))
    file.chmod(0o640)
    assert restore(store, "--exact").json["toCopy"] == 2
    assert (file.read_bytes(), all_safety_copies()) == (damaged, [])

    done = restore(store, "--exact", "--execute")
    assert (texts_of(store), file.stat().st_mode & 0o777) == (["keeps bees", "likes tea"], 0o640)
    go_back(memadmin, done)
    assert tree("store.damaged") == {"store": damaged}


def test_exact_replaces_neither_the_archive_nor_a_file_that_others_share(
    memadmin, back_up, restore
):
    fill(memadmin, "mcp-memory:g", ["keeps bees"])
    fill(memadmin, "langgraph:s.db#memories.ines", ["likes tea"])
    back_up("mcp-memory:g", "g.jsonl")
    back_up("langgraph:s.db#memories.ines")
    Path("s.db").write_bytes(b"no database" * 50)
    before = tree(".")
    restore("mcp-memory:g.jsonl", "--exact", "--execute", source="g.jsonl", status=3)
    restore("langgraph:s.db#memories.ines", "--exact", "--execute", status=1)
    assert restore("langgraph:s.db", "--exact", "--execute", status=3).code == "not-the-whole-store"
    assert tree(".") == before


def test_exact_needs_an_archive_of_the_whole_store(back_up, restore):
    put("m", "bees=1 tea=2")
    back_up("memory-tool:m")
    put("m", "bees=1 tea=3")
    [copy] = restore("memory-tool:m", "--exact", "--execute").json["safetyCopies"]
    for source, store in ((copy["file"], "memory-tool:m"), ("b", "claude-code:m")):
        done = restore(store, "--exact", "--execute", source=source, status=3)
        assert done.code == "not-the-whole-store"
    for option in ("--merge", "--skip-unfit", "--include=tea.md", "--secrets=skip"):
        restore("memory-tool:m", "--exact", "--execute", option, status=2)
    assert held("m") == "bees=1 tea=2"


def test_a_shared_folder_gives_each_store_its_own_archive(service, back_up, restore):
    service.seed("ines", notes(2))
    back_up("agent-memory:memory")
    for name in ("m", "n"):
        put(name, f"note={name}")
        back_up(f"memory-tool:{name}")
        put(name, "")
    for name in ("m", "n"):
        restore(f"memory-tool:{name}", "--execute")
        assert held(name) == f"note={name}"
    assert restore("agent-memory:memory").json["totals"]["alreadyPresent"] == 2
    assert restore("agent-memory:memory/ines").json["alreadyPresent"] == 2
    assert restore("memory-tool:new", status=2).code == "which-archive"


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_archive_of_nothing_is_refused_and_the_last_full_one_named(restore, by_hand):
    Path("b").mkdir()
    days = enumerate([["older"], ["last"], [], [], ["later"]], start=1)
    files = [
        write(f"b/{9 - day}.jsonl" if by_hand else "b", texts, made=f"2025-01-0{day}")
        for day, texts in days
    ]
    put("m", "only=here")
    options = ("--exact", "--execute", "--as-of", "2025-01-04")
    error = restore("memory-tool:m", *options, status=3).json["error"]
    assert (error["code"], held("m")) == ("empty-archive", "only=here")
    assert files[1].name in error["hint"]
    restore("memory-tool:m", *options, "--allow", "empty-archive")
    assert held("m") == ""


def test_tool_files_alone_are_no_memories(back_up, restore):
    put("m", "")
    Path("m/.DS_Store").write_text("left by a file manager")
    back_up("memory-tool:m")
    assert restore("memory-tool:m", status=3).code == "empty-archive"
