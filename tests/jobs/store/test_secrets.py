"""Secrets inside memories. Each is assembled here, so that no scanner takes it for a real one."""

import json
from pathlib import Path

import pytest

from memadmin.kinds.registry import FORMATS
from memadmin.model.record import Record
from memadmin.model.secrets import kinds_in, redact_fields, redact_text
from tests.support.service import QUICK
from tests.support.stores import load_opencode_sample, postgres, sample, sqlite, texts_of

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
        rest = (*QUICK, "--execute") if command in ("copy", "sync", "restore", "undo") else ()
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


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_by_default_a_secret_is_left_out_at_no_extra_request(service, store, command):
    service.seed("old", ["plain", f"key {AWS}"])
    done = store(command, OLD, NEW, status=4)
    name = service.id_of("old", f"key {AWS}")
    assert done.code == "secrets-withheld"
    assert done.json["withheld"] == [{"name": name, "reason": "it holds a secret (AWS key)"}]
    assert done.json["secrets"] == [{"name": name, "kinds": ["AWS key"]}]
    assert service.contents("new") == ["plain"]
    assert service.count("read", "old") == 2
    store(command, OLD, NEW, status=4)
    store(command, OLD, NEW, "--secrets", "skip")


@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize("target", ["memory-tool:new", "memedge:new", "claude-code:new"])
def test_the_plan_names_what_the_run_leaves_out(notes, store, memadmin, command, target):
    planned = memadmin("store", command, NOTES, target, "--json").expect(0).json["withheld"]
    assert sorted(each["name"] for each in planned) == ["aws.md", "ssh.txt"]
    assert store(command, NOTES, target, status=4).json["withheld"] == planned
    assert texts_of(target) == ["plain"]
    assert not files_holding(AWS, "new")
    assert store(command, NOTES, target, "--include", "aws.md", status=4).code == "secrets-withheld"


@pytest.mark.parametrize("options", [("copy", "--prune"), ("sync", "--delete")])
def test_a_memory_that_gains_a_secret_keeps_its_earlier_copy(service, store, options):
    service.seed("old", ["plain", "no key yet"])
    store(options[0], OLD, NEW)
    edit = "UPDATE memories SET content = ?, updatedAt = ? WHERE id = ?"
    sqlite(
        service.sandbox.path,
        edit,
        f"key {AWS}",
        "2040-01-01T00:00:00Z",
        service.id_of("old", "no key yet"),
    )
    assert store(options[0], OLD, NEW, options[1], status=4).code == "secrets-withheld"
    assert service.contents("new") == ["no key yet", "plain"]


@pytest.mark.parametrize("command", ["copy", "sync"])
def test_the_embedding_of_a_withheld_text_stays_behind(store, command):
    path = sample("memedge.sqlite")
    sqlite(path, "UPDATE archival_memory SET content = ?", f"key {AWS}")
    embeddings = "SELECT count(*) FROM archival_embeddings"
    assert sqlite(path, embeddings) != [(0,)]
    store(command, f"memedge:{path}", "memedge:new", "--private", "include", status=4)
    assert sqlite("new", embeddings) == [(0,)]


def test_a_restore_keeps_every_text(notes, store):
    Path("notes/.env").write_text("KEY=1")
    Path("notes/health.md").write_text("[PRIVATE] unwell")
    store("backup", NOTES, "b.jsonl")
    store("restore", "b.jsonl", "memory-tool:new")
    assert texts_of("memory-tool:new") == texts_of(NOTES)


def files_holding(text, *places):
    paths = (each for place in map(Path, places) for each in (place, *place.rglob("*")))
    return [each for each in paths if each.is_file() and text.encode() in each.read_bytes()]


@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize("target", ["memory-tool:new", "memedge:new"])
def test_a_secret_in_a_name_reaches_no_plan_and_no_journal(notes, memadmin, command, target):
    Path("notes", f"{AWS}.md").write_text("named")
    results = [
        memadmin("store", command, NOTES, target, "--save-plan", "plan.json").expect(0),
        memadmin("plan", "show", "plan.json").expect(0),
        memadmin("plan", "apply", "plan.json", "--execute").expect(4),
    ]
    assert all("[redacted AWS key].md" in each.out for each in results)
    assert not any(AWS in each.out + each.err for each in results)
    assert not files_holding(AWS, "plan.json", "../state", "new")


@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize("target", ["memory-tool:new", "mcp-memory:new"])
def test_the_journal_follows_a_record_whose_name_it_does_not_hold(notes, store, command, target):
    named = Path("notes", f"{AWS}.md")
    named.write_text("named")
    store(command, NOTES, target, "--secrets", "skip")
    store(command, NOTES, target, "--secrets", "warn")
    assert not files_holding(AWS, "../state")
    if command == "sync":
        named.write_text("edited")
        done = store("sync", NOTES, target, "--secrets", "warn", "--delete").json
        assert (done["created"], done["updated"], done["deleted"]) == (0, 1, 0)
    store("undo", NOTES, target)
    assert texts_of(target) == []


def test_a_plan_can_copy_a_record_that_it_does_not_name(notes, memadmin):
    Path("notes", f"{AWS}.md").write_text("named")
    memadmin("store", "sync", NOTES, "memory-tool:new", "--secrets=warn", "--save-plan=p").expect(0)
    assert not files_holding(AWS, "p")
    assert AWS not in memadmin("plan", "apply", "p", "--execute").expect(0).out
    assert Path("new", f"{AWS}.md").read_text() == "named"
    assert AWS in memadmin("store", "show", NOTES, "aws.md", "--json").out


@pytest.mark.parametrize("target", ["memory-tool:new", "mcp-memory:new", "memedge:new"])
def test_no_plan_and_no_journal_quotes_a_nameless_memory(service, store, memadmin, target):
    service.seed("old", ["The lodger is behind with rent"])
    done = store("sync", OLD, target)
    memadmin("store", "sync", OLD, target, "--save-plan", "plan.json").expect(0)
    assert "lodger" not in done.out
    assert not files_holding("lodger", "plan.json", "../state")


def test_warn_copies_a_secret_and_costs_no_extra_read(service, store):
    service.seed("old", ["plain", f"key {AWS}"])
    done = store("copy", OLD, NEW, "--secrets", "warn")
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
    store("copy", OLD, NEW, "--secrets", "warn")
    store("copy", OLD, NEW)  # the target has it already
    store("copy", OLD, NEW, "--secrets", "skip", "--prune")
    assert service.contents("new") == [f"key {AWS}", "plain"]
    store("copy", OLD, NEW, "--secrets", "redact", "--prune")
    assert service.contents("new") == ["key [redacted AWS key]", "plain"]
    store("copy", OLD, NEW, "--secrets", "warn", "--prune")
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
