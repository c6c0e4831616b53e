"""A backup of a folder that has symbolic links."""

from pathlib import Path

import pytest

from tests.support.archives import texts
from tests.support.stores import tree


@pytest.fixture(autouse=True)
def store_and_vault(isolated):
    Path("vault/days").mkdir(parents=True)
    Path("vault/MEMORY.md").write_text("keeps bees")
    Path("vault/days/monday.md").write_text("ferry at six")
    Path("store").mkdir()
    Path("store/USER.md").write_text("likes tea")


def back_up(memadmin, *options, kind="memory-tool"):
    return memadmin("store", "backup", f"{kind}:store", "backups/", "--json", *options)


@pytest.mark.parametrize("kind", ["memory-tool", "claude-code", "openclaw"])
def test_links_fail_a_backup_every_night_unless_they_are_followed(memadmin, kind):
    Path("store/MEMORY.md").symlink_to("../vault/MEMORY.md")
    Path("store/memory").symlink_to("../vault/days")
    for _ in range(2):
        done = back_up(memadmin, "--quiet", kind=kind).expect(4)
        assert (done.code, texts(done.json["file"])) == ("links-left-out", ["likes tea"])
        assert "MEMORY.md, memory" in done.json["error"]["message"]

    back_up(memadmin, "--follow-links", kind=kind).expect(0)
    Path("vault/MEMORY.md").write_text("keeps wasps")
    assert back_up(memadmin, "--follow-links", kind=kind).expect(0).json["stable"]
    memadmin("store", "restore", "backups", f"{kind}:new", "--execute").expect(0)
    assert tree("new") == {
        "MEMORY.md": b"keeps wasps",
        "USER.md": b"likes tea",
        "memory": None,
        "memory/monday.md": b"ferry at six",
    }


@pytest.mark.parametrize("options", [(), ("--follow-links",)])
@pytest.mark.parametrize(
    ("name", "leads_to", "status"),
    [
        ("again.md", "USER.md", 0),
        ("loop", ".", 0),
        (".#USER.md", "an editor's lock", 0),
        ("lost.md", "../unmounted/lost.md", 4),
        ("itself.md", "itself.md", 4),
    ],
)
def test_only_a_link_that_may_hide_a_memory_counts(memadmin, name, leads_to, status, options):
    Path("store", name).symlink_to(leads_to)
    assert set(texts(back_up(memadmin, *options).expect(status).json["file"])) == {"likes tea"}


def test_links_that_lead_in_a_circle_are_followed_once(memadmin):
    Path("other").mkdir()
    Path("store/days").symlink_to("../vault/days")
    Path("vault/days/other").symlink_to("../../other")
    Path("other/days").symlink_to("../vault/days")
    done = back_up(memadmin, "--follow-links").expect(0)
    assert texts(done.json["file"]) == ["likes tea", "ferry at six"]


def test_the_links_of_a_workspace_that_are_no_memories_do_not_count(memadmin):
    Path("store/skills").symlink_to("../vault")
    Path("store/memory").mkdir()
    Path("store/memory/photo.png").symlink_to("../../vault/MEMORY.md")
    for options in ((), ("--follow-links",)):
        done = back_up(memadmin, *options, kind="openclaw").expect(0)
        assert texts(done.json["file"]) == ["likes tea"]
