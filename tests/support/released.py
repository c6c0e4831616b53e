"""Compares what a command does now with what the release did.

Pinned are the exit status, the type of every JSON field, and the value of every field that
programs branch on. New commands, options and fields are allowed.

To record a new case, run its test serially with RECORD_FROM set to the released executable.
"""

import json
import os
import re
from collections import defaultdict
from pathlib import Path

from tests.support.commands import DATA, finish

RECORD_FROM = os.environ.get("RECORD_FROM")

# Programs branch on these fields, so their values are pinned as well as their types.
NAMED_VALUES = {"code", "compared", "format", "kind", "mode", "outcome", "profileKind", "status"}

# What differs from the release on purpose, as CHANGELOG.md tells: patterns of a case and a field.
CHANGED = [
    # Between kinds, a copy keeps nearly every field in its mark, and splits a long text.
    (r".*copy.*|restore plan, expired", r"\.lostFields\[\]"),
    (
        r"copy( plan| refused)?(, private|, unfit)?",
        r"\.(unfit\[\].*|refusals\[\]\.code|error\.code)",
    ),
    # In a new LangGraph store, a copy's vector is filed under the default field.
    (r"langgraph.*: show", r".*\.(vectors|vector_times)\.content.*"),
    # Advice that asks nothing, and is the same every time, is not given.
    (
        r"(memory-tool|claude-code|mcp-memory|agent-memory|worker): sync.*"
        r"|save a plan|plan apply.*",
        r"\.advice\[\]",
    ),
]


def without_new_findings(document):
    if "findings" not in document:
        return document
    new = ("duplicate", "near-duplicate", "stale")
    return document | {"findings": [e for e in document["findings"] if e["code"] not in new]}


def was_changed(case, field):
    return any(re.fullmatch(cases, case) and re.fullmatch(names, field) for cases, names in CHANGED)


def shape(document):
    """Map the path of each field to the types, or the named values, that it has."""
    found = defaultdict(set)

    def visit(value, path, name):
        exact = isinstance(value, bool) or (isinstance(value, str) and name in NAMED_VALUES)
        found[path].add(json.dumps(value).strip('"') if exact else type(value).__name__)
        if isinstance(value, list):
            for each in value:
                visit(each, f"{path}[]", name)
        elif isinstance(value, dict):
            for key, each in value.items():
                visit(each, f"{path}.{'*' if name == 'idMap' else key}", key)

    visit(document, "", "")
    return {path: "|".join(sorted(kinds)) for path, kinds in found.items()}


class Interface:
    def __init__(self, memadmin, monkeypatch, record):
        """`record` names the file in data/released that has the release's answers."""
        if RECORD_FROM:
            monkeypatch.setattr("tests.support.commands.EXECUTABLE", [RECORD_FROM])
        self.memadmin = memadmin
        self.record = DATA / "released" / record
        self.released = json.loads(self.record.read_text())

    def run(self, *arguments):
        if RECORD_FROM:
            return finish(self.memadmin.start(*arguments))
        return self.memadmin(*arguments)

    def check(self, case, *arguments):
        return self.check_result(case, self.run(*arguments, "--json"))

    def check_result(self, case, result):
        self.compare(case, {"exit": result.status, **shape(without_new_findings(result.json))})
        if (report := Path("report.json")).exists():
            self.compare(f"{case}: report", shape(json.loads(report.read_bytes())))
            report.unlink()
        return result.json

    def compare(self, case, now):
        if RECORD_FROM:
            self.released[case] = now
            lines = (f'"{name}": {json.dumps(was)}' for name, was in sorted(self.released.items()))
            self.record.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        was = {
            name: each for name, each in self.released[case].items() if not was_changed(case, name)
        }
        assert {name: now.get(name, "MISSING") for name in was} == was, case
