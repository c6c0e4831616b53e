"""Reads the HTML pages without a browser, and makes what they are pages of."""

import json
from html.parser import HTMLParser
from pathlib import Path

PAGE = ("--report", "page.html")
MARKUP = "</pre></script><img src=x.png onerror=alert(1)>{{7*7}}&amp;"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self._texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._texts.append(" ")

    def handle_data(self, data):
        if self.tags[-1:] not in (["style"], ["script"]):
            self._texts.append(data)

    @property
    def text(self):
        return " ".join("".join(self._texts).split())


def page():
    return Parsed(Path("page.html").read_text(encoding="utf-8"))


def attention():
    """Return the text of each thing that needs attention, from the first to the last."""
    html = Path("page.html").read_text(encoding="utf-8")
    section = html.partition('id="attention"')[2].partition("</section>")[0]
    return [Parsed("<article" + each).text for each in section.split("<article")[1:]]


def write_table(*rows):
    Path("memories.json").write_text(json.dumps(rows), encoding="utf-8")
    return "table:memories.json"
