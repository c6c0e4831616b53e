from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.credentials.timestamps import NEVER
from memadmin.pages.timeline import Timeline
from tests.support.pages import MARKUP, PAGE, attention, page
from tests.support.registries import entry

LIST = ("token", "list", *PAGE)
PUSH = ("registry", "push", "--script", "memory-server", "--execute")
NOW = datetime(2030, 3, 1, tzinfo=UTC)


def mint(id, expires="1y", user="ada"):
    rights = ("--user-id", user, "--permissions", "read")
    return ("token", "mint", "--id", id, *rights, "--expires", expires, "--deliver", "cat")


def test_the_life_of_each_key(memadmin, sandbox, registry):
    steps = {
        "01-01": [
            (*mint("ci"), "--create"),
            *(mint("soon", "65d"), mint("stolen"), mint("pruned", user="bo")),
            (*PUSH, "--first-push"),
        ],
        "02-01": [("token", "revoke", "pruned"), ("registry", "prune"), PUSH],
        "02-28": [("token", "rotate", "ci", "--overlap", "3d", "--expires", "1y"), PUSH],
        "03-01": [("token", "revoke", "stolen"), mint("new"), LIST],
    }
    with freeze_time("2030-01-01", tick=True) as clock:
        for day, commands in steps.items():
            clock.move_to(f"2030-{day}")
            for command in commands:
                memadmin(*command).expect(0)

        assert [(each.split(":")[0], each.split(": ")[1].split()[-1]) for each in attention()] == [
            ("Ended here, but may still work", "stolen"),
            ("Expiring within 14 days", "soon"),
            ("Retiring", "ci"),
            ("Not pushed yet", "new"),
        ]
        life = "Pushed 2030-01-01. Revoked from 2030-03-03, in"
        assert life in page().text
        assert "Overlaps ci.r2 by 3 days." in page().text
        assert "Added 2030-03-01, no push recorded." in page().text
        assert "pruned" not in page().text
        assert registry.entries["ci"]["digest"][-16:] not in Path("page.html").read_text()

        memadmin(*LIST, "--all-time", "--user-id", "bo").expect(0)
        assert "Pushed 2030-01-01. Revoked 2030-02-01." in page().text
        assert "0 of 1 key live." in page().text
        assert not attention()


@pytest.mark.parametrize(("version", "end"), [(1, "Never expires."), (3, "Expires 20")])
def test_a_registry_with_no_history_invents_no_start(memadmin, registry, version, end):
    registry.write(entry("a", version, userId=MARKUP), version=version)
    memadmin(*LIST).expect(0)
    assert f"No push recorded. {end}" in page().text
    assert MARKUP in page().text
    assert "img" not in page().tags


def test_a_far_expiry_does_not_squeeze_the_timeline():
    start = NOW - timedelta(days=300)
    timeline = Timeline.around([start, NOW + timedelta(days=300), NEVER], now=NOW)
    assert (timeline.place(NOW), timeline.place(NEVER)) == (50, 100)
    assert timeline.span(NOW, NOW + timedelta(minutes=1)).width > 0.5
    assert 3 <= len(timeline.ticks()) <= 5
