import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.commands import ROOT


def test_the_demo_runs_from_a_wheel_and_touches_nothing_of_the_users(tmp_path, service):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    shipped = {path.name for path in (tmp_path / "installed/memadmin/schemas").iterdir()}
    assert shipped == {path.name for path in (ROOT / "schemas").iterdir()}
    templates = "memadmin/pages/templates"
    in_wheel = {path.name for path in (tmp_path / "installed" / templates).iterdir()}
    assert in_wheel == {path.name for path in (ROOT / templates).iterdir()}

    theirs = {"PYTHONPATH": str(tmp_path / "installed"), "MEMADMIN_REGISTRY_WRITE": "tee stolen"}
    command = [sys.executable, "-m", "memadmin", "demo"]
    done = subprocess.run(command, env=os.environ | theirs, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    for shown in ("$ memadmin registry validate", "Verified", "accepted", "The stores match."):
        assert shown in done.stdout
    quoted = (ROOT / "README.md").read_text().partition("```text\n")[2].partition("```")[0]
    assert quoted
    assert set(quoted.splitlines()) <= set(done.stdout.splitlines())
    assert "invoice in euros" in done.stdout.partition("over MCP")[2]
    assert "memory_pat_" not in done.stdout + done.stderr
    assert "not shown" not in done.stdout
    assert "did not give its release" not in done.stdout  # a first push expects no answer
    assert not service.calls
    assert not list(Path().iterdir())
    assert not (tmp_path / "state").exists()
