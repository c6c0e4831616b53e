"""The HTML pages, in a real Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.manifests import write_manifest
from tests.support.pages import MARKUP, PAGE, write_table
from tests.support.registries import entry

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")

AWKWARD = MARKUP + "w" * 120
BRIGHTNESS = "Number(getComputedStyle(document.body).{}.match(/\\d+/)[0])"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            chromium_sandbox=os.geteuid() != 0,  # as root, it does not start with one
            args=["--disable-gpu", "--disable-quic"],
        )


@pytest.fixture
def tab(browser):
    """Fails the test if the page asks for anything, opens a dialog or logs an error."""
    tab, events = browser.new_page(), []
    for event in ("request", "dialog", "pageerror", "console"):
        tab.on(event, lambda what: events.append(what))
    yield tab
    tab.close()
    assert [getattr(each, "url", each) for each in events] == [Path("page.html").resolve().as_uri()]


def look(tab):
    tab.goto(Path("page.html").resolve().as_uri())


@pytest.mark.parametrize(
    "command",
    [
        ("token", "list"),
        ("migrate", "batch", "manifest.csv"),
        ("store", "inspect", "table:memories.json"),
    ],
)
def test_on_a_phone_in_the_dark_and_in_print(memadmin, registry, tab, command):
    registry.write(entry("a", userId=AWKWARD, logicalScope="team"))
    write_manifest(f"{AWKWARD},team,,")
    write_table({"text": AWKWARD * 3, "name": AWKWARD, "user": AWKWARD})
    memadmin(*command, *PAGE).expect(0)
    tab.set_viewport_size({"width": 320, "height": 640})
    look(tab)

    assert AWKWARD in tab.inner_text("body")
    assert tab.locator("img").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    for media, scheme, is_dark in (
        ("screen", "light", 0),
        ("screen", "dark", 1),
        ("print", "dark", 0),
    ):
        tab.emulate_media(media=media, color_scheme=scheme)
        paper, ink = (tab.evaluate(BRIGHTNESS.format(of)) for of in ("backgroundColor", "color"))
        assert (ink - paper if is_dark else paper - ink) > 150
    assert tab.pdf().startswith(b"%PDF")


def test_ten_thousand_memories_by_keyboard_alone(memadmin, tab):
    rows = [
        {"text": f"Note {n}", "user": f"user-{n % 500}", "date": "2020-01-01"} for n in range(9999)
    ]
    last = {"text": "Filler. " * 40 + "Meets Zoë on Fridays", "user": "ada", "date": "2019-01-01"}
    memadmin("store", "inspect", write_table(*rows, last), *PAGE).expect(0)
    look(tab)
    shown = tab.locator("#memories > li:not([hidden])")

    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)

    assert tab.inner_text("#found") == "Showing 50 of 10,000, newest first."
    press("Tab", "Enter")  # the link to the search
    tab.keyboard.type("fridays ZOE")
    assert shown.count() == 1
    press("Tab", "Enter")  # its whole text
    assert "Meets Zoë" in shown.inner_text()

    press("Shift+Tab", "ControlOrMeta+a", "Backspace", "Tab", "Enter")  # more
    assert shown.count() == 200
    tab.fill("#search", "nowhere")
    assert (shown.count(), tab.inner_text("#found")) == (0, "No memory matches.")


def test_the_policy_stops_what_escaping_might_miss(memadmin, browser):
    memadmin("store", "inspect", write_table({"text": "HERE"}), *PAGE).expect(0)
    path = Path("page.html")
    Path("other.js").write_text("document.title = 'ran'")
    planted = "<script>document.title = 'ran'</script><script src=other.js></script>"
    path.write_text(path.read_text().replace("HERE", planted))
    with browser.new_page() as tab:
        look(tab)
        assert tab.title() == "Memories · memadmin"
