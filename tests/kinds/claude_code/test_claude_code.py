"""Claude Code's memory folders, against its samples and its rules for loading them."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from memadmin.kinds.claude_code import loading, projects
from memadmin.kinds.claude_code.format import CLAUDE_CODE
from memadmin.model.format import Site
from memadmin.model.format_parts import IndexLine
from memadmin.model.memory import LeftOut, Memory
from tests.support.stores import SAMPLES, tree

STUDIO = SAMPLES / "claude-code/projects/-home-ines-studio/memory"
SITE, INDEX = Site(CLAUDE_CODE), CLAUDE_CODE.index
NEW = IndexLine("fact/tea.md", "tea", "Mint")
NEW_LINE = "- [tea](fact/tea.md) — Mint (via memadmin)"


def file(path, text):
    return CLAUDE_CODE.record(path, {"text": text, "modified": None})


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def test_the_sample_is_restored_exactly_and_has_no_findings(memadmin):
    memadmin("store", "backup", f"claude-code:{STUDIO}", "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "claude-code:new", "--execute").expect(0)
    assert tree("new") == tree(STUDIO)
    seen = memadmin("store", "inspect", "claude-code:new", "--json").expect(0).json
    types = ("index", "user", "feedback", "project", "reference")
    assert (seen["byType"], seen["findings"]) == (dict.fromkeys(types, 1), [])


def test_inspect_names_what_the_agent_is_not_shown(memadmin):
    shutil.copytree(STUDIO, "memory")
    Path("memory/ines-user.md").rename("memory/moved.md")
    with Path("memory/MEMORY.md").open("a") as lines:
        lines.write("- see [the manual](https://example.com/a.md)\n" * 198)

    def findings():
        seen = memadmin("store", "inspect", "claude-code:memory", "--json").json
        return {each["code"]: each["ids"] for each in seen["findings"]}

    assert findings() == {
        "broken-index-link": ["MEMORY.md:1"],
        "not-in-index": ["moved.md"],
        "index-line-not-loaded": ["MEMORY.md:201", "MEMORY.md:202"],
    }
    Path("memory/MEMORY.md").unlink()
    assert len(findings()["not-in-index"]) == 4


@pytest.mark.parametrize(
    ("text", "past"),
    [
        ("a\n" * 200, []),
        ("a\n" * 200 + "\n\nb", [203]),
        ("\n\n" + "a\n" * 200, []),
        ("朝" * 24_998 + "\na", []),  # characters count, and not bytes
        ("朝" * 24_999 + "\na", [2]),
        ("🐝" * 12_501, [1]),  # JavaScript counts each twice
        ("---\nname: index\n---\n" + "a\n" * 201, [204]),
        ("<!-- a\nb -->\n" + "a\n" * 200 + "<!-- c -->\nd", [204]),
        ("```\n<!-- code -->\n```\n" + "a\n" * 198, [201]),
        ("<!-- never closed\n" + "a\n" * 200, [201]),
    ],
    ids=range(10),
)
def test_which_lines_are_not_loaded(text, past):
    assert loading.lines_past(loading.LOADED, text) == past


INDEXES = {
    "a new index": ("", [NEW], [], f"{NEW_LINE}\n"),
    "no last line feed": ("# Mine", [NEW], [], f"# Mine\n{NEW_LINE}"),
    "CRLF": ("# Mine\r\n", [NEW], [], f"# Mine\r\n{NEW_LINE}\r\n"),
    "the owner links to it": ("See [it](./fact/tea.md#top)\n", [NEW], [], None),
    "a new summary": (NEW_LINE.replace("Mint", "Old") + "\nx", [NEW], [], f"{NEW_LINE}\nx"),
    "a deleted copy": (f"x\n{NEW_LINE}\n", [], ["fact/tea.md"], "x\n"),
    "its owner's entry": ("- [Tea](fact/tea.md) — mine\nx", [], ["fact/tea.md"], "x"),
    "prose that links to it": ("As [it](a.md) says\n- [a](a.md), [b](b.md)", [], ["a.md"], None),
    "the index itself": ("x", [IndexLine("MEMORY.md", "MEMORY.md", "")], [], None),
    "an awkward name": (
        "",
        [IndexLine("a b/(c)\n#%.md", "x](evil.md)\n", "")],
        [],
        "- [x (evil.md)](<a b/(c)%0A%23%25.md>) (via memadmin)\n",
    ),
}


@pytest.mark.parametrize(("before", "added", "removed", "after"), INDEXES.values(), ids=INDEXES)
def test_updating_the_index(before, added, removed, after):
    current = file("MEMORY.md", before) if before else None
    updated = INDEX.updated("MEMORY.md", current, added, removed)
    assert (updated and updated.fields["text"]) == after
    assert INDEX.updated("MEMORY.md", updated or current, added, removed) is None


@pytest.mark.parametrize("own", ["# Mine", "# Mine\r\n\r\n", "- [a](a.md)\n"])
def test_the_index_is_read_without_the_lines_that_memadmin_added(own):
    [memory] = SITE.read(INDEX.updated("MEMORY.md", file("MEMORY.md", own), [NEW], []))
    assert (memory.path, memory.text) == ("MEMORY.md", own)
    [nothing] = SITE.read(INDEX.updated("MEMORY.md", None, [NEW], []))
    assert nothing == LeftOut("MEMORY.md", "an index")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("# Index\n- [a](a.md) — about a\n", ["MEMORY.md", "imported-MEMORY.md"]),
        ("# Long-term memory\n\nTea.\n", ["MEMORY.md", "imported-MEMORY.md"]),
        ("Tea.\n" * 151, ["imported-MEMORY.md"]),
    ],
    ids=["links", "notes", "long notes"],
)
def test_which_files_may_become_the_folders_own(text, ids):
    ways = SITE.places(Memory("MEMORY.md", "MEMORY.md", text, path="MEMORY.md"))
    assert [record.id for [record] in ways] == ids


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("---\ndescription: About tea\n---\nMint", "About tea"),
        ("# Tea\n\nSee [this](a.md)", "Tea See this (a.md)"),
        ("word " * 50, "word " * 11 + "word…"),
        ("A diagnosis. " * 9 + "[PRIVATE]", ""),
    ],
)
def test_the_summary_is_one_short_line(text, summary):
    assert INDEX.summary(Memory("a.md", "a.md", text, path="a.md")) == summary


def test_the_advice_counts_the_lines_that_are_not_loaded():
    copies = [IndexLine(f"{number}.md", "name", "") for number in range(203)]
    ids = [each.target_id for each in copies]
    full, short = (INDEX.updated("MEMORY.md", None, copies[:n], []) for n in (203, 200))
    assert "3 lines of MEMORY.md fall past" in " ".join(CLAUDE_CODE.advice(ids, [full], SITE))
    advice = " ".join(CLAUDE_CODE.advice(ids, [short], SITE))
    assert "past" not in advice
    assert "no line for 3 of the copies" in advice


@pytest.mark.parametrize("moves_other_fields", [False, True])
@pytest.mark.parametrize("text", ["Tabs.", "\n  Tabs.\n"])
def test_a_copy_is_recognised_after_claude_code_has_saved_it(text, moves_other_fields):
    [copy] = next(SITE.places(Memory("opencode:1", "tabs", text, kind="preference")))
    _, block, body = copy.fields["text"].split("---\n", 2)
    fields = yaml.safe_load(block)
    assert copy.id == "preference/tabs.md"
    assert (fields["name"], fields["description"]) == ("tabs", "Tabs.")
    assert fields["metadata"] == {"type": "feedback"}

    fields["metadata"] |= {"node_type": "memory", "originSessionId": "17aa", "modified": "2026"}
    for name in set(fields) - {"name", "description", "metadata"} if moves_other_fields else ():
        fields["metadata"][name] = fields.pop(name)
    [memory] = SITE.read(file(copy.id, f"---\n{yaml.dump(fields)}---\n\n{body.lstrip()}"))

    assert (memory.earlier, memory.kind) == (("opencode:1", text), "preference")


class TestTheFolderOfAProject:
    @pytest.fixture
    def usual(self, tmp_path):
        key = re.sub("[^A-Za-z0-9]", "-", str(Path.cwd()))
        return lambda name: tmp_path / f"home/.claude/projects/{key}-{name}/memory"

    @pytest.fixture
    def plan(self, memadmin):
        copy = ("store", "copy", f"claude-code:{STUDIO}")
        return lambda project, *more: memadmin(*copy, f"claude-code:#{project}", "--json", *more)

    def target(self, result):
        return Path(result.expect(0).json["target"].removeprefix("claude-code:"))

    def test_a_moved_project_gets_its_memory_back(self, memadmin, usual):
        shutil.copytree(STUDIO, usual("old"))
        Path("new_é 🐝.v2").mkdir()
        copy = ("store", "copy", "claude-code:#old", "claude-code:#new_é 🐝.v2")
        memadmin(*copy, "--save-plan", "plan.json").expect(0)
        assert not usual("new------v2").parent.exists()
        memadmin("plan", "apply", "plan.json", "--execute").expect(0)
        assert tree(usual("new------v2")) == tree(STUDIO)

    def test_a_project_with_no_memory_is_no_source(self, memadmin):
        assert "store find" in memadmin("store", "inspect", "claude-code:#.").expect(1).err

    def test_subfolders_and_worktrees_share_the_repositorys(self, plan, usual):
        write("repo/.git/worktrees/w/commondir", "../..\n")
        write("repo/src/a.py")
        write("worktree/.git", f"gitdir: {Path.cwd()}/repo/.git/worktrees/w\n")
        write("repo/module/.git", "gitdir: ../.git/modules/module\n")
        assert self.target(plan("repo/src")) == self.target(plan("worktree")) == usual("repo")
        assert self.target(plan("repo/module")) == usual("repo-module")

    def test_a_variable_names_it_beside_the_configuration_folder(self, plan, usual, monkeypatch):
        monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "shop")
        assert self.target(plan("p")) == usual("p")
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path.cwd()))
        assert self.target(plan("p")) == Path.cwd() / "projects/shop/memory"
        monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "../shop")
        assert plan("p").expect(3).code == "unknown-folder"

    def test_a_plan_says_if_the_memory_is_turned_off(self, memadmin):
        for settings, is_enabled in (("settings.json", False), ("settings.local.json", True)):
            write(f"p/.claude/{settings}", json.dumps({"autoMemoryEnabled": is_enabled}))
            plan = memadmin("store", "sync", f"claude-code:{STUDIO}", "claude-code:#p").expect(0)
            assert ("loads none of this" in plan.out + plan.err) != is_enabled

    def test_each_setting_comes_before_the_last(self, plan, usual, monkeypatch, tmp_path):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "other"))
        assert (
            self.target(plan("p"))
            == tmp_path / "other/projects" / usual("p").parent.name / "memory"
        )
        for number, settings in enumerate(
            (
                "../other/settings.json",
                "p/.claude/settings.local.json",
                projects.MANAGED_SETTINGS,
                "../managed-settings.d/10-first.json",
                "../managed-settings.d/20-last.json",
            )
        ):
            write(settings, "\ufeff" + json.dumps({"autoMemoryDirectory": f"~/{number}"}))
            assert self.target(plan("p")) == tmp_path / f"home/{number}"

    @pytest.mark.parametrize(
        ("project", "name", "settings", "reason"),
        [
            ("p" * 200, "settings.json", "{}", "hash"),
            ("p", "settings.json", '{"autoMemoryDirectory": "~/x"}', "whether you trust"),
            ("p", "settings.local.json", '{"autoMemoryDirectory": "x"}', "begins with /"),
            ("p", "settings.local.json", "{", "not a JSON object"),
        ],
        ids=["long path", "shared settings", "relative path", "broken settings"],
    )
    def test_it_is_never_guessed(self, plan, tmp_path, project, name, settings, reason):
        write(f"{project}/.claude/{name}", settings)
        assert reason in plan(project, "--execute").expect(3).err
        assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("folder", "inside", "hint"),
    [
        ("config", "projects/key/memory/a.md", "store find"),
        ("projects/key", "session.jsonl", "key/memory"),
        ("project", ".claude/settings.json", "claude-code:#"),
        ("project", "main.py", "claude-code:#"),
        ("project", ".env", "claude-code:#"),
        ("project", "MEMORY.md src/main.py", "claude-code:#"),
    ],
)
def test_a_folder_that_is_mistaken_for_the_memory_is_refused(memadmin, folder, inside, hint):
    for name in inside.split():
        write(f"{folder}/{name}")
    assert hint in memadmin("store", "backup", f"claude-code:{folder}", "b.jsonl").expect(1).err


def test_a_memory_folder_is_no_project_for_being_in_git_or_for_what_was_synced(memadmin):
    shutil.copytree(STUDIO, "memory")
    write("memory/.git/HEAD")
    write("notes/src/layout.md", "The parser is in src/parse.")
    for _ in range(2):
        sync = ("store", "sync", "memory-tool:notes", "claude-code:memory", "--merge")
        memadmin(*sync, "--execute").expect(0)


def test_inspect_follows_links_to_other_indexes(memadmin):
    write("memory/MEMORY.md", "- [People](people/index.md)\n<!-- - [Old](old.md) -->\n")
    write("memory/people/index.md", "- [Amal](amal.md)\n- [Gone](gone.md)\n- [Up](../MEMORY.md)")
    write("memory/people/amal.md", "Keeps bees. See [the code](src/hives.py).")
    write("memory/old.md", "Old")
    seen = memadmin("store", "inspect", "claude-code:memory", "--json").json
    assert {each["code"]: each["ids"] for each in seen["findings"]} == {
        "broken-index-link": ["people/index.md:2"],
        "not-in-index": ["old.md"],
    }


def test_the_advice_does_not_count_an_erased_copy(memadmin):
    write("notes/a.md", "nuts")
    write("notes/b.md", "tea")
    sync = ("store", "sync", "memory-tool:notes", "claude-code:c", "--execute", "--json")
    memadmin(*sync).expect(0)
    memadmin("store", "erase", sync[3], "--match", "nuts", "--confirm-count", "1", "--execute")
    assert memadmin(*sync, "--recreate").json["advice"] == []
