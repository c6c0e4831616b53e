from tests.support.manifests import write_manifest
from tests.support.migrations import migrate, target
from tests.support.pages import MARKUP, PAGE, attention, page
from tests.support.service import QUICK, notes

BATCH = ("migrate", "batch", "manifest.csv", *QUICK)


def test_status_shows_progress_and_puts_the_worst_first(memadmin, service):
    write_manifest("cy,later,,", "ada,team,,", "bo,busy,,")
    for profile in ("team", "busy", "later"):
        service.seed(profile, notes(2))
    memadmin(*migrate("ada")).expect(0)
    memadmin(*migrate("bo", scope="busy")).expect(0)
    service.seed("busy", ["written since"])

    assert memadmin("migrate", "status", "manifest.csv", *PAGE, "--json").code == "not-finished"

    changed, waiting = attention()
    assert changed.startswith("Source changed: 1 row")
    assert "Line 4, bo: the source has changed" in changed
    assert waiting.startswith("Not started: 1 row")
    assert "MEMADMIN_STATE_DIR" in waiting
    assert "1 of 3 rows done." in page().text
    assert f"3 team ada scope team {target('ada')} verified" in page().text
    assert "private note" not in page().text


def test_a_refused_plan_has_its_page_and_names_stay_text(memadmin):
    write_manifest("ada,team,,", "bo,team,,", f"{MARKUP},own,,")
    digest = memadmin(*BATCH, *PAGE, "--json").expect(3).json["planDigest"]
    assert "1 of 3 rows ready to copy. Nothing was written." in page().text
    assert "Line 3, bo: collision" in attention()[1]
    assert digest in page().text
    assert MARKUP in page().text
    assert not {"img", "script"} & set(page().tags)


def test_a_batch_shows_what_it_did_and_what_it_left(memadmin, service):
    write_manifest("ada,team,,", "bo,empty,,", "cy,later,,")
    for profile in ("team", "later", "forgotten"):
        service.seed(profile, notes(2))
    digest = memadmin(*BATCH, "--online", *PAGE, "--json").expect(0).json["planDigest"]
    empty, unclaimed = attention()
    assert "Line 3, bo: The source is empty or missing." in empty
    assert unclaimed.endswith("forgotten")

    only = ("--only", "ada", "--only", "bo")
    assert memadmin(*BATCH, *PAGE, *only, "--execute", "--confirm-plan", digest).status
    assert "1 of 3 rows done. Copied 2 memories." in page().text
    assert [each.partition(":")[0] for each in attention()] == ["Failed", "Left out"]
    assert "private note" not in page().text
