"""The real Hermes and Codex, with a stub for a model, on homes that memadmin wrote."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.commands import ROOT
from tests.support.erasing import folder
from tests.support.stores import sample, texts_of

HERMES = Path(os.environ.get("HERMES_VENV", ROOT / ".venv-hermes"), "bin/hermes")
CODEX = ROOT / "tests/programs/node_modules/.bin/codex"

HERMES_CONFIG = """\
model: {{provider: custom, default: stub, base_url: "{url}", api_key: x, context_length: 128000}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
model_catalog: {{enabled: false}}
"""
CODEX_CONFIG = """\
model = "stub"
model_provider = "stub"
check_for_update_on_startup = false
model_providers.stub = {{ name = "stub", base_url = "{url}", wire_api = "responses" }}
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{ memories = true, plugins = false, apps = false }}
"""
DIFF = "phase2_workspace_diff.md"  # what Codex gives the model to consolidate


class Model(ThreadingHTTPServer):
    """Answers "ok", and keeps what it was sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answerer)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.prompts = []
        self.offered = ""  # for consolidation
        self.has_consolidated = threading.Event()


class Answerer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = json.dumps(body, ensure_ascii=False)
        events = (
            self.for_codex(prompt) if self.path.endswith("responses") else self.for_hermes(prompt)
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(each)}\n\n" for each in events).encode())

    def for_hermes(self, prompt):
        self.server.prompts.append(prompt)
        choice = {"index": 0, "delta": {"role": "assistant", "content": "ok"}}
        return [{"id": "1", "model": "stub", "choices": [choice | {"finish_reason": "stop"}]}]

    def for_codex(self, prompt):
        if DIFF in prompt:
            self.server.offered += "".join(each.read_text() for each in Path("new").rglob(DIFF))
            self.server.has_consolidated.set()
        else:  # Codex consolidates in the background, so the session must last until then
            self.server.prompts.append(prompt)
            self.server.has_consolidated.wait(60)
        content = [{"type": "output_text", "text": "ok"}]
        item = {"type": "message", "role": "assistant", "content": content}
        return [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "1"}},
        ]

    def log_message(self, *arguments):
        pass


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run(program, *arguments, home_variable, model):
    """Run it on the home `new`. Any request for the internet goes to the stub, which refuses it."""
    assert program.exists(), "`make test-programs` installs it"
    proxy = model.url.removesuffix("/v1")
    variables = {
        **{name: os.environ[name] for name in ("HOME", "PATH")},
        "HTTP_PROXY": proxy,
        "HTTPS_PROXY": proxy,
        "NO_PROXY": "127.0.0.1",
        home_variable: str(Path("new").resolve()),
    }
    done = subprocess.run(
        [program, *arguments],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def restore_and_sync(memadmin, kind, name):
    memadmin("store", "backup", f"{kind}:{sample(name)}", "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", f"{kind}:new", "--execute").expect(0)
    notes = folder("notes", {"2020-01-01T00-00-00-ferry.md": "The ferry leaves at six.\n"})
    memadmin("store", "sync", notes, f"{kind}:new", "--merge", "--execute").expect(0)


def test_hermes_has_restored_and_synced_memories_in_its_prompt(memadmin, model):
    folder("new", {"config.yaml": HERMES_CONFIG.format(url=model.url)})
    restore_and_sync(memadmin, "hermes", "hermes")
    run(HERMES, "chat", "-Q", "-t", "memory", "-q", "hi", home_variable="HERMES_HOME", model=model)

    for text in ("deploys with make ship", "drinks rooibos tea", "ferry leaves at six"):
        assert any(text in prompt for prompt in model.prompts)
    erase = (
        "store",
        "erase",
        "hermes:new",
        "--match",
        "rooibos",
        "--execute",
        "--confirm-count",
        "1",
    )
    assert "state.db" in memadmin(*erase).expect(4).err


@pytest.mark.parametrize(
    ("name", "layout"),
    [("codex-v1", ""), ("codex-v2", ""), ("codex-v1", 'memories.version = "v2"')],
)
def test_codex_has_a_restored_memory_in_its_prompt_and_keeps_it(memadmin, model, name, layout):
    folder("new", {"config.toml": CODEX_CONFIG.format(url=model.url) + layout})
    restore_and_sync(memadmin, "codex", name)
    before = texts_of("codex:new")
    run(CODEX, "exec", "--skip-git-repo-check", "hi", home_variable="CODEX_HOME", model=model)

    assert any("Ines runs the harbour app" in prompt for prompt in model.prompts)
    for text in ("The zebrapot holds the spare key", "The ferry leaves at six"):
        assert text in model.offered
    assert texts_of("codex:new") == before
