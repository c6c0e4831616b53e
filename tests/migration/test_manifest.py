import json
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from memadmin.base.profiles import current_name

CLEAN = "owner_sub,logical_scope,personal\n007,Café,no\nauth0|1,,yes\n"
AS_JSON = [
    {"owner_sub": "007", "logical_scope": "Café", "note": "ignored"},
    {"owner_sub": "auth0|1", "logical_scope": None, "personal": True},
]
SAVED = {
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "a mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR alone": CLEAN.replace("\n", "\r").encode(),
    "a sep line": f"sep=;\n{CLEAN.replace(',', ';')}".encode(),
    "a title and blank rows": f"Who used what; March,,\n\n{CLEAN},,\n\n".encode(),
    "other headers and order": (
        'Personal, Notes ,LOGICAL SCOPE,Owner-Sub\nYES,,,auth0|1\n,"a, b\nc",Café ,007'.encode()
    ),
    "a title with quotes": f'"Q3" migration\n{CLEAN}'.encode(),
    "a huge note": CLEAN.replace("al\n", "al,note\n")
    .replace("no\n", f"no,{'x' * 140_000}\n")
    .encode(),
    "psql's t and f": CLEAN.replace(",no", ",f").replace(",yes", ",t").encode(),
    "text formulas": CLEAN.replace("007", '"=""007"""').encode(),
    "JSON": json.dumps(AS_JSON, indent=2).encode(),
    "JSON from PowerShell": json.dumps(AS_JSON).encode("utf-16"),
}


def audit(memadmin, data, *more):
    Path("manifest").write_bytes(data.encode() if isinstance(data, str) else data)
    return memadmin("migrate", "audit", "manifest", "--json", *more)


@pytest.mark.parametrize("form", SAVED)
def test_a_sheet_means_the_same_however_it_was_saved(memadmin, form):
    clean, saved = (audit(memadmin, data).expect(0).json for data in (CLEAN, SAVED[form]))
    assert {(row["ownerSub"], row["logicalScope"]) for row in saved["rows"]} == {
        ("007", "Café"),
        ("auth0|1", None),
    }
    assert saved["planDigest"] == clean["planDigest"]


def test_lines_are_those_of_the_file(memadmin):
    text = 'A title\n\nowner_sub,logical_scope,note\na,one,"two\nlines"\n\nb,two,\n'
    assert [row["line"] for row in audit(memadmin, text).json["rows"]] == [4, 7]


def test_an_uncertain_encoding_is_refused_until_it_is_named(memadmin):
    refused = audit(memadmin, CLEAN.encode("cp1252")).expect(1)
    assert "--encoding" in refused.err
    named = audit(memadmin, CLEAN.encode("cp1252"), "--encoding", "cp1252").expect(0)
    assert named.json["rows"][0]["logicalScope"] == "Café"


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("1.08E+20,team,", "mangled"),
        ('"1,08E+20",team,', "mangled"),
        ("108234567890123000000,team,", "mangled"),
        *((f"{cell},team,", "mangled") for cell in ("1.08E20", "12345.0", "#SPILL!", "Err:502")),
        ("a,#NAME?,", "mangled"),
        ("a,caf\ufffd,", "mangled"),
        (
            "ada\u200b,team,",
            r"owner_sub has the invisible character U+200B ZERO WIDTH SPACE (ada\u",
        ),
        ("a,my\u00a0team,", "logical_scope has the invisible character U+00A0"),
        ("owner_sub;logical_scope", "second header with another delimiter"),
        ("TBD,team,", "owner_sub is TBD, which often stands for a missing value"),
        ("NULL,team,", "owner_sub is NULL, which often stands for a missing value"),
        ("a,\\N,", "logical_scope is \\N"),
        *((f"{mark} ada,team,", f"begins with {mark},") for mark in ("#", "//", "--", ";")),
        ("a,team,yes", "both"),
        ("a,,no", "neither a scope"),
        ("a,team,maybe", "neither yes nor no"),
        (",team,", "owner is empty"),
        ("a,team,no,more", "more cells"),
    ],
)
def test_a_doubtful_row_is_blocked(memadmin, row, reason):
    [found] = audit(memadmin, f"owner_sub,logical_scope,personal\n{row}\n").expect(1).json["rows"]
    assert found["status"] == "blocked"
    assert reason in found["reason"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("'00123,team,app", "owner_sub begins with an apostrophe"),
        ("'ada',team,app", "owner_sub is still in quotes"),
        ("a,cafe\u0301,app", "logical_scope has an accent stored apart"),
        ("ada@example.com,team,app", "owner_sub is an email address"),
    ],
)
def test_export_debris_is_warned_of_and_never_reinterpreted(memadmin, row, cause):
    result = audit(memadmin, f"owner_sub,logical_scope,application\n{row}\n").expect(0)
    [warning] = [each for each in result.json["warnings"] if "is not ASCII" not in each]
    assert warning.startswith(f"line 2: {cause}")
    assert warning in result.err
    assert result.json["rows"][0]["targetProfile"] == current_name(*row.split(","))


def test_ordinary_identifiers_are_not_taken_for_debris(memadmin):
    scopes = ["Café", "o'brien", "nullable", "a b", "a می\u200cشود", "b 👩\u200d💻", "c ❤\ufe0f"]
    rows = "".join(f"samlp|ada@example.com,{scope}\n" for scope in scopes)
    [only] = audit(memadmin, f"owner_sub,logical_scope\n{rows}").expect(0).json["warnings"]
    assert only.startswith("lines 2, 6, 7, 8: the scope is not ASCII")


def test_one_warning_covers_every_row_with_the_same_cause(memadmin):
    rows = "".join(f"u{n}@example.com,s{n}\n" for n in range(9))
    [warning] = audit(memadmin, f"owner_sub,logical_scope\n{rows}").json["warnings"]
    assert warning.startswith("lines 2, 3, 4, 5, 6 and 4 more: ")


@pytest.mark.parametrize(
    "second",
    [
        "owner_sub,logical_scope\nb,two",
        '\ufeff"Owner Sub","Logical Scope"\nb,two',
        "logical_scope,note,owner_sub\ntwo,,b",
    ],
)
def test_joined_files_are_each_read_by_their_own_header(memadmin, second):
    found = audit(memadmin, f"owner_sub,logical_scope\na,one\n{second}").expect(0).json
    claims = [(row["ownerSub"], row["logicalScope"]) for row in found["rows"]]
    assert claims == [("a", "one"), ("b", "two")]
    [warning] = found["warnings"]
    assert warning.startswith("line 3: another header, as when files are joined")


def test_a_byte_order_mark_overrides_the_named_encoding(memadmin):
    found = audit(memadmin, CLEAN.encode("utf-8-sig"), "--encoding", "cp1252").expect(0).json
    assert found["rows"][0]["logicalScope"] == "Café"


@pytest.mark.parametrize(
    "command",
    [("migrate", "legacy-scope", "--owner-sub"), ("profile", "name", "--user-id")],
)
def test_an_option_with_an_invisible_character_is_used_with_a_warning(memadmin, command):
    result = memadmin(*command, "ada\u200b", "--logical-scope", "team").expect(0)
    assert f"{command[-1]} has the invisible character U+200B ZERO WIDTH SPACE" in result.err
    assert current_name("ada\u200b", "team") in result.out


def test_a_confirmation_that_only_looks_right_is_explained(memadmin):
    command = ("migrate", "legacy-scope", "--owner-sub", "ada", "--personal", "--execute")
    assert "U+2060" in memadmin(*command, "--confirm-exclusive-owner", "ada\u2060").expect(3).err


def test_a_json_number_is_not_taken_for_an_identifier(memadmin):
    [row] = audit(memadmin, '[{"owner_sub": 7, "logical_scope": "a"}]').expect(1).json["rows"]
    assert "not text" in row["reason"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "no header"),
        ("owner,scope\na,b\n", "no header"),
        ("owner_sub,logical_scope\n", "no rows"),
        ("owner_sub,logical_scope,Owner Sub\na,b,c\n", "two owner_sub"),
        ('owner_sub,logical_scope\na,"b\nc,d\n', "line 2"),
        (b"PK\x03\x04", "spreadsheet's own file"),
        ('{"owner_sub": "a"}', "not a JSON array"),
        ('[{"owner_sub": "a"},\n{]', "line 2"),
        ("owner_sub,logical_scope\n" + "a,b\n" * 100_001, "100,000 rows"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_file_that_is_no_manifest_is_refused_with_the_cause(memadmin, data, cause):
    result = audit(memadmin, data).expect(1)
    assert result.code == "bad-manifest"
    assert cause in result.err


@pytest.mark.parametrize(
    ("row", "sound"),
    [
        *((row, True) for row in AS_JSON),
        ({"owner_sub": "a", "personal": "yes", "logical_scope": "", "application": "app"}, True),
        ({"owner_sub": "a", "personal": "no", "logical_scope": "b"}, True),
        ({"owner_sub": "a", "personal": "yes", "logical_scope": "b"}, False),
        ({"owner_sub": "a", "personal": False}, False),
        ({"owner_sub": 7, "logical_scope": "b"}, False),
        ({"logical_scope": "b"}, False),
    ],
)
def test_the_schema_and_the_reader_agree(memadmin, row, sound):
    audit(memadmin, json.dumps([row])).expect(0 if sound else 1)
    validate([row], schema.load("manifest") if sound else {"not": schema.load("manifest")})


@pytest.mark.parametrize(
    "manifest",
    [
        "owner_sub,logical_scope,session\nada,team,laptop",
        "owner_sub,logical_scope,only_sesions\nada,team,laptop",
        "owner_sub,logical_scope,Session IDs\nada,team,laptop",
        "owner_sub,logical_scope,sessions,sessions\nada,team,laptop,\n,,no row,",
        '[{"owner_sub": "ada", "logical_scope": "team", "sessions": ["laptop"], "session": null}]',
    ],
)
def test_a_column_that_only_looks_like_only_sessions_blocks_the_rows_that_fill_it(
    memadmin, manifest
):
    plain = audit(memadmin, "owner_sub,logical_scope,sessions,sessions_found\nada,team,,laptop (2)")
    plain.expect(0)
    [row] = audit(memadmin, manifest).expect(1).json["rows"]
    assert "rename the column only_sessions" in row["reason"]


@pytest.mark.parametrize(
    ("application", "only_sessions", "reason"),
    [
        ("None", "", "application is None"),
        ("NA", "", "application is NA"),
        ("(blank)", "", "application is (blank)"),
        ("-", "", "application is -"),
        ("", "laptop;NaN", "only_sessions is NaN"),
        ("a" * 101, "", "101 characters"),
        ("🌱" * 51, "", "102 characters"),
        (f" {'a' * 100} ", "(none)", None),
    ],
)
def test_the_optional_cells_are_checked_too(memadmin, application, only_sessions, reason):
    text = f"owner_sub,logical_scope,application,only_sessions\na,b,{application},{only_sessions}"
    [row] = audit(memadmin, text).expect(1 if reason else 0).json["rows"]
    assert (reason or "") in (row["reason"] or "")


def test_legacy_scope_takes_an_identifier_that_a_manifest_blocks(memadmin):
    command = ("migrate", "legacy-scope", "--owner-sub", "#ada", "--logical-scope", "null")
    result = memadmin(*command).expect(0)
    assert current_name("#ada", "null") in result.out
    assert "missing value" in result.err
    assert (
        memadmin(*command, "--application", "a" * 101, "--json").expect(3).code == "bad-application"
    )


@pytest.mark.parametrize(("value", "status"), [([], 1), ({}, 1), (False, 1), (None, 0), ("", 0)])
def test_an_empty_list_of_sessions_does_not_mean_all_of_them(memadmin, value, status):
    row = {"owner_sub": "ada", "logical_scope": "team", "only_sessions": value}
    audit(memadmin, json.dumps([row])).expect(status)
