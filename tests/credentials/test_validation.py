import codecs
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from freezegun import freeze_time
from hypothesis import given
from hypothesis import strategies as st

from memadmin.credentials import lifecycle, timestamps, validation
from memadmin.sandbox import registry as workers_registry
from tests.support.commands import vectors
from tests.support.registries import PAST, entry, filled_to, secret_of, text_of

SAVED_AS = {
    "pretty": lambda text: json.dumps(json.loads(text), indent=40).encode(),
    "crlf": lambda text: text.replace(",", ",\r\n").encode() + b"\r\n",
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: (text + "\r\n").encode("utf-16"),
    "utf-16-be, unmarked": lambda text: text.encode("utf-16-be"),
}


def validate(memadmin, text, *options):
    return memadmin("registry", "validate", "-", "--json", *options, stdin=text)


def found(result, severity):
    return {(f["code"], f["path"]) for f in result.json["findings"] if f["severity"] == severity}


@pytest.mark.parametrize("case", vectors("registries"), ids=lambda case: case["name"])
def test_verdicts_agree_with_the_worker(memadmin, case):
    result = validate(memadmin, case["text"])
    assert result.json["workerAccepts"] is case["workerAccepts"]
    assert result.status == (0 if case["workerAccepts"] else 1)
    assert bool(workers_registry.entries(case["text"])) is case["workerAccepts"]


STAMPS = st.from_regex(
    r"[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[056]0:[056]0(\.[01]{1,5})?(Z|[+-][0-2][0-9]:[056]9)\n?",
    fullmatch=True,
)
VALUES = st.one_of(
    STAMPS,
    st.text(" \x85\ufeff\n\x1ca.-\u0663\ud800🧠", max_size=4),
    st.lists(st.sampled_from(["read", "write", "Read", 1]), max_size=3),
    st.sampled_from([None, True, 3, {}, "pat", "api-key", "🧠" * 65, float("nan")]),
)


@given(
    version=st.integers(1, 3),
    edits=st.dictionaries(
        st.sampled_from([*entry("a"), "logicalScope", "disabledAt"]), VALUES, max_size=2
    ),
)
def test_two_separate_readings_of_the_rules_agree(version, edits):
    text = json.dumps({"version": version, "keys": [entry("a", version) | edits]})
    assert validation.read(text.encode()).worker_accepts == bool(workers_registry.entries(text))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2030-02-30T00:00:00Z", (2030, 3, 2)),
        ("2030-12-31T24:00:00Z", (2031, 1, 1)),
        ("2030-01-01T00:00:00.9999-23:59", (2030, 1, 1, 23, 59, 0, 999_000)),
    ],
)
def test_timestamps_are_read_as_javascript_reads_them(text, meant):
    assert timestamps.read(text) == datetime(*meant, tzinfo=UTC)
    assert workers_registry.instant(text) == datetime(*meant, tzinfo=UTC).timestamp()


def test_times_beyond_pythons_years_are_valid(memadmin):
    keys = [
        entry("a", expiresAt="0000-01-01T00:00:00Z"),
        entry("b", expiresAt="9999-12-31T24:00:00-01:00"),
    ]
    listed = memadmin("token", "list", "--registry", "-", "--json", stdin=text_of(*keys)).json
    assert [each["state"] for each in listed["entries"]] == ["expired", "active"]


def test_every_problem_is_reported_at_once_and_no_value_is_quoted(memadmin):
    pasted = secret_of("pasted", "api-key")
    broken = entry("a", digest=pasted, permissions=[pasted], token=pasted) | {pasted: 1}
    result = validate(
        memadmin, text_of(broken, entry("a", userId=None), entry("old", expiresAt=PAST))
    )
    assert found(result.expect(1), "error") == {
        ("bad-value", "keys[0].digest"),
        ("bad-value", "keys[0].permissions[0]"),
        ("unknown-field", "keys[0].token"),
        ("unknown-field", "keys[0].(field 8)"),
        ("bad-value", "keys[1].userId"),
        ("duplicate-id", "keys[1].id"),
    }
    assert found(result, "warning") == {("expired", "keys[2].expiresAt")}
    assert pasted not in result.out + result.err


@freeze_time("2030-02-20")
def test_warnings_pass_unless_strict(memadmin):
    keys = [entry("soon", 2, expiresAt="2030-02-30T00:00:00Z"), entry("off", 2, disabledAt=PAST)]
    text = text_of(*keys, version=2).replace('"userId"', '"userId":"x","userId"', 1)
    codes = {code for code, _ in found(validate(memadmin, text).expect(0), "warning")}
    assert codes == {"expiring", "odd-timestamp", "disabled", "old-version", "repeated-member"}
    assert validate(memadmin, text, "--strict").expect(1).json["workerAccepts"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--expiring-within", "30d"], 1),
        (["--expiring-within", "29d"], 0),
        (["--max-lifetime", "30d"], 0),
        (["--max-lifetime", "29d"], 1),
        (["--forbid-permission", "read"], 1),
        (["--forbid-permission", "delete"], 0),
    ],
)
@freeze_time("2030-01-01")
def test_policies_apply_to_live_entries_only(memadmin, options, status):
    dead = entry("dead", permissions=["delete"], disabledAt=PAST)
    validate(
        memadmin, text_of(entry("a", expiresAt="2030-01-31T00:00:00Z"), dead), *options
    ).expect(status)


SOON = "2030-01-05T00:00:00Z"


@pytest.mark.parametrize(
    ("entries", "code"),
    [
        ([entry("a", expiresAt=SOON)], "expiring"),
        ([entry("a", expiresAt=PAST)], "expired"),
        ([entry("a", expiresAt=PAST), entry("unrelated")], "expired"),
        ([entry("a", expiresAt=PAST), entry("a.r2", userId="other")], "expired"),
        ([entry("a", expiresAt=PAST), entry("a.r2", disabledAt=PAST)], "expired"),
        ([entry("a", expiresAt=PAST), entry("a.r2")], None),
        ([entry("a", expiresAt=PAST, disabledAt=PAST)], None),
        ([entry("a", expiresAt=SOON, disabledAt="2030-01-02T00:00:00Z"), entry("new")], None),
        ([dict(lifecycle.PLACEHOLDER.fields)], None),
    ],
)
@freeze_time("2030-01-01")
def test_the_expiry_alert_lasts_until_the_key_is_dealt_with(memadmin, entries, code):
    result = validate(memadmin, text_of(*entries), "--expiring-within", "14d")
    errors = [
        f for f in result.expect(1 if code else 0).json["findings"] if f["severity"] == "error"
    ]
    assert [(f["code"], f["id"], f["expiresAt"]) for f in errors] == (
        [(code, "a", entries[0]["expiresAt"])] if code else []
    )


def test_pruning_a_key_that_nobody_replaced_says_that_the_alert_ends(memadmin, registry):
    registry.write(entry("a", expiresAt=PAST), entry("b", disabledAt=PAST), entry("c"))
    warnings = [line for line in memadmin("registry", "prune").err.splitlines() if "warn" in line]
    assert [line.split()[1] for line in warnings] == ["a"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_git_conflict_markers_are_the_only_finding(memadmin, end):
    side = text_of(*filled_to(4000))
    text = end.join(["<<<<<<< HEAD", side, "=======", side, ">>>>>>> main"])
    [finding] = validate(memadmin, text).expect(1).json["findings"]
    assert "git conflict markers at line 1" in finding["message"]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_emit_gives_the_same_bytes_however_the_file_was_saved(memadmin, save):
    text = text_of(entry("a", userId="josé"), *(entry(f"k{number}") for number in range(9)))
    Path("saved.json").write_bytes(save(text))
    assert memadmin("registry", "emit", "saved.json").expect(0).out == text


@pytest.mark.parametrize(
    "text",
    [
        text_of(*filled_to(5121)),
        text_of(*(entry(f"k{number}") for number in range(21))),
        text_of(entry("a", kind="ssh")),
        text_of(entry("a", 1), version=1),
    ],
    ids=["5121 bytes", "21 keys", "invalid", "version 1"],
)
def test_emit_prints_nothing_but_a_sound_version_3(memadmin, text):
    assert memadmin("registry", "emit", "-", stdin=text).expect(1).out == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" " * 1_000_001, "over the limit"),
        ("[" * 400_000, "deeply nested"),
        ('{"version":3,"keys":[' + "0," * 400_000 + "0]}", "too long"),
        ('"' + "\\" * 900_001, "not JSON"),
        ("pass://vault/registry/password\n", "address"),
        ("\n", "empty"),
        (b'{"version": "caf\xe9"}', "not valid UTF-8"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused_by_name_and_left_alone(memadmin, registry, text, cause):
    data = text if isinstance(text, bytes) else text.encode()
    registry.path.write_bytes(data)
    assert cause in memadmin("registry", "prune").expect(1).err
    assert registry.path.read_bytes() == data


def test_a_file_over_the_limit_still_gets_a_verdict(memadmin):
    result = memadmin("registry", "validate", "-", "--json", stdin=b" " * 1_000_001).expect(1).json
    assert (result["workerAccepts"], result["findings"][0]["code"]) == (False, "too-large")
