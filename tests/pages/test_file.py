import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manifests import write_manifest
from tests.support.pages import PAGE, page, write_table
from tests.support.registries import entry

COMMANDS = [
    ("token", "list"),
    ("store", "inspect", "table:memories.json"),
    ("migrate", "batch", "manifest.csv"),
]


@pytest.fixture(autouse=True)
def inputs(registry):
    registry.write(entry("laptop", logicalScope="team"))
    write_table({"text": "Likes tea"})
    write_manifest("ada,team,,")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_page_is_private_and_replaces_only_an_earlier_page(memadmin, command):
    path = Path("page.html")
    printed = memadmin(*command).expect(0).out
    assert memadmin(*command, *PAGE).expect(0).out == printed
    path.chmod(0o644)
    assert memadmin(*command, *PAGE, "--json").expect(0).json
    assert path.stat().st_mode & 0o777 == 0o600
    assert "Nothing needs attention." in page().text

    path.write_text("<p>My own page</p>")
    assert memadmin(*command, *PAGE, "--json").expect(3).code == "file-exists"
    assert path.read_text() == "<p>My own page</p>"
    assert memadmin(*command, "--report", "missing/page.html", "--json").code == "io-error"


@pytest.mark.parametrize(
    ("command", "name", "endings"),
    [
        (COMMANDS[0], "keys.json", ".html"),
        (COMMANDS[1], "memories.csv", ".html"),
        (COMMANDS[2], "plan.txt", ".json or .csv or .html"),
        (("migrate", "audit", "manifest.csv"), "plan.html", ".json or .csv"),
    ],
)
def test_an_ending_that_the_command_cannot_write_is_refused(memadmin, command, name, endings):
    assert f"must end in {endings}\n" in memadmin(*command, "--report", name).expect(2).err
    assert not Path(name).exists()


def test_only_writing_a_page_loads_the_template_library():
    runs = "; ".join(f"assert m.main({list(command)}) == 0" for command in COMMANDS)
    script = f"import sys, memadmin.cli.main as m; {runs}; assert 'jinja2' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
