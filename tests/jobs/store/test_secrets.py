"""Secrets inside memories. Each is assembled here, so that no scanner takes it for a real one."""

import json
from pathlib import Path

import pytest

from memadmin.kinds.registry import FORMATS
from memadmin.model.record import Record
from memadmin.model.secrets import kinds_in, redact_fields, redact_text
from tests.support.service import QUICK
from tests.support.stores import load_opencode_sample, postgres, texts_of

PAT = "memory_pat_" + "a1-_" * 10 + "xyz"
AWS = "AKIA" + "Q7" * 8
BODY = "MIIEvQIB+/" * 6
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
KEY = f"{BEGIN}\n{BODY}\n{BODY}==\n{END}"
OLD, NEW, NOTES = "agent-memory:memory/old", "agent-memory:memory/new", "memory-tool:notes"


@pytest.mark.parametrize(
    ("secret", "kind"),
    [
        (PAT, "memory PAT"),
        ("memory_key_" + "k" * 43, "memory API key"),
        (AWS, "AWS key"),
        (KEY, "private key"),
        (KEY.replace("\n", "\r\n"), "private key"),
        (KEY.replace("\n", " "), "private key"),
        (f"{BEGIN}\n{BODY}", "private key"),
        ("ghp_" + "a1" * 18, "GitHub token"),
        ("github_pat_" + "a_1" * 27, "GitHub token"),
        ("glpat-" + "a1" * 10, "GitLab token"),
        ("xoxb-" + "12345-" * 2 + "a" * 24, "Slack token"),
        ("sk_live_" + "a1" * 12, "Stripe key"),
        ("sk-ant-api03-" + "a-1" * 31, "Anthropic key"),
        ("sk-proj-" + "a_1" * 30, "OpenAI key"),
        ("AIza" + "a" * 35, "Google API key"),
        ("npm_" + "a1" * 18, "npm token"),
        ("pypi-AgE" + "a1" * 40, "PyPI token"),
        ("hf_" + "aB" * 17, "Hugging Face token"),
    ],
    ids=range(18),
)
def test_a_secret_is_found_and_only_it_is_replaced(secret, kind):
    text, redacted = f"Use\n{secret}\nfor this.", f"Use\n[redacted {kind}]\nfor this."
    assert kinds_in(Record("a", "", {"nested": [{"text": text}]})) == (kind,)
    assert redact_text(text) == redacted
    assert json.loads(redact_text(json.dumps([text, END]))) == [redacted, END]


def test_the_label_of_an_aws_secret_key_stays():
    assert redact_text(f"AWS_SECRET_ACCESS_KEY={BODY[:40]}") == (
        "AWS_SECRET_ACCESS_KEY=[redacted AWS key]"
    )


@pytest.mark.parametrize(
    "text",
    [
        f"A key begins with {BEGIN} and ends with {END}.",
        "PATs look like memory_pat_... and ghp_xxx, and aws_secret_access_key = <yours>",
        "risk-" + "a1" * 24 + " in EURASIA" + "A" * 16,
        "commit " + "0123456789" * 4 + " sk-learn-pipeline-for-the-weekly-report-of-the-whole-team",
    ],
    ids=range(4),
)
def test_ordinary_text_is_not_taken_for_a_secret(text):
    assert kinds_in(Record("a", "", {"text": text})) == ()


@pytest.fixture
def store(memadmin):
    def run(command, *arguments, status=0):
        rest = (*QUICK, "--execute") if command in ("copy", "undo") else ()
        done = memadmin("store", command, *arguments, *rest, "--json").expect(status)
        assert AWS not in done.out + done.err
        assert BODY not in done.out + done.err
        return done

    return run


@pytest.fixture
def notes():
    Path("notes").mkdir()
    Path("notes/plain.md").write_text("plain")
    Path("notes/aws.md").write_text(f"key {AWS}")
    Path("notes/ssh.txt").write_text(KEY, encoding="utf-16")


def test_the_default_warns_and_costs_no_extra_read(service, store):
    service.seed("old", ["plain", f"key {AWS}"])
    done = store("copy", OLD, NEW)
    name = service.id_of("old", f"key {AWS}")
    assert f"1 record with a secret: {name} (AWS key)" in done.err
    assert done.json["secrets"] == [{"name": name, "kinds": ["AWS key"]}]
    assert service.contents("new") == [f"key {AWS}", "plain"]
    store("copy", OLD, NEW)
    assert service.count("read") == 2


@pytest.mark.parametrize("target", ["memory-tool:new", "memedge:new"])
@pytest.mark.parametrize(
    ("mode", "texts"),
    [
        ("skip", ["plain"]),
        ("redact", ["[redacted private key]", "key [redacted AWS key]", "plain"]),
    ],
)
def test_secrets_are_kept_out_of_the_target(notes, store, target, mode, texts):
    assert store("copy", NOTES, target, "--secrets", "refuse", status=3).code == "secrets-found"
    assert not Path("new").exists()
    assert store("copy", NOTES, target, "--secrets", mode).json["copied"] == len(texts)
    assert store("copy", NOTES, target, "--secrets", mode).json["copied"] == 0
    assert texts_of(target) == texts
    store("undo", NOTES, target)
    assert texts_of(target) == []


def test_the_option_can_change_between_runs(service, store):
    service.seed("old", ["plain", (f"key {AWS}", "work")])
    store("copy", OLD, NEW)
    store("copy", OLD, NEW, "--secrets", "skip", "--prune")
    assert service.contents("new") == [f"key {AWS}", "plain"]
    store("copy", OLD, NEW, "--secrets", "redact", "--prune")
    assert service.contents("new") == ["key [redacted AWS key]", "plain"]
    store("copy", OLD, NEW, "--prune")
    assert service.contents("new") == [f"key {AWS}", "plain"]


def test_a_secret_that_is_not_selected_does_not_count(notes, store):
    store("copy", NOTES, "memory-tool:new", "--secrets", "refuse", "--include", "plain.md")


def test_a_secret_in_a_name_is_neither_copied_nor_printed(notes, store):
    Path("notes", AWS).write_text("named")
    done = store("copy", NOTES, "memory-tool:new", "--secrets", "redact")
    assert [each["name"] for each in done.json["leftOut"]] == ["[redacted AWS key]"]
    assert not Path("new", AWS).exists()


def test_a_row_whose_id_depends_on_its_text_is_redacted(database, store):
    source, target = database("OLD"), database("NEW")
    load_opencode_sample(source)
    postgres(source, "UPDATE agent_memories SET content = %s || id, key = NULL", f"{AWS} ")
    for _ in range(2):
        store("copy", "opencode:OLD", "opencode:NEW", "--secrets", "redact", "--include-expired")
    rows = "SELECT replace(content, %s, '[redacted AWS key]') FROM agent_memories ORDER BY 1"
    assert postgres(target, rows, "none") == postgres(source, rows, AWS)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("mem0", {"payload": {"data": AWS, "text_lemmatized": AWS.lower()}}),
        ("agent-memory", {"content": AWS, "summary": AWS[:16]}),
    ],
)
def test_redaction_reaches_what_a_store_derived_from_the_text(kind, fields):
    redacted = FORMATS[kind].edited(Record("a", "", fields), redact_fields(fields))
    assert AWS[:16] not in repr(redacted.fields).upper()


def test_inspect_names_the_records_with_a_secret(notes, store):
    (finding,) = store("inspect", NOTES).json["findings"]
    assert (finding["code"], sorted(finding["ids"])) == ("secret", ["aws.md", "ssh.txt"])


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_a_saved_plan_keeps_its_selection_and_its_choice_about_secrets(
    notes, store, memadmin, command
):
    options = ("--include", "*.md", "--after", "2000d", "--secrets", "redact")
    memadmin("store", command, NOTES, "memory-tool:new", *options, "--save-plan", "p").expect(0)
    shown = memadmin("plan", "show", "p").expect(0).out
    assert "--include '*.md' --after 20" in shown
    assert "--secrets redact" in shown
    Path("edited").write_text(Path("p").read_text().replace("*.md", "*"))
    assert memadmin("plan", "apply", "edited", "--json").expect(1).code == "bad-plan"
    Path("notes/ssh.txt").write_text("not selected, so this is no drift")
    memadmin("plan", "apply", "p", "--execute").expect(0)
    assert texts_of("memory-tool:new") == ["key [redacted AWS key]", "plain"]
