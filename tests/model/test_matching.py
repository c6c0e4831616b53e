import base64
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memadmin.kinds.agent_memory.format import AGENT_MEMORY
from memadmin.kinds.memedge.format import MEMEDGE
from memadmin.kinds.memory_tool.format import MEMORY_TOOL
from memadmin.model.matching import Hit, Term, fold
from memadmin.model.record import Record


def file(content, path="note.md"):
    data = content if isinstance(content, bytes) else content.encode()
    return MEMORY_TOOL.file_record(path, data, datetime(2025, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("term", "content", "matches"),
    [
        ("ADA", "met ada today", True),
        ("Jos\u00e9", "JOSE\u0301", True),
        ("Jose\u0301", "jos\u00e9", True),
        ("Jose", "Jose\u0301", False),
        ("strasse", "Stra\u00dfe", True),
        ("ipek", "\u0130pek", True),
        ("ada", "\uff21\uff24\uff21", True),
        ("O'Neil", "O\u2019Neil", True),
        ("Ada Lovelace", "Ada\r\n  Lovelace", True),
        ("Ada Lovelace", "Ada\u00a0Lovelace", True),
        ("Ada Lovelace", "AdaLovelace", False),
        ("Ada Lovelace", "see ada-lovelace.md", True),
        ("Lovelace, Ada K.", "LOVELACE_ADA_K.", True),
        (
            "\u092e\u093e \u0930",
            "\u092e\u093e-\u0930",
            True,
        ),
        ("12 25", "on 2026-12-25", False),
        ("C++", "c-sharp", False),
        ("Ada", "from 5152c5f3-8a25-4ed1-9c6c-5b09a7e60ada", False),
        ("Ada", "imported_fada80b9ed93", False),
        ("Ada", "5152c5f3-8a25-4ed1-9c6c-5b09a7e60ada is ada1985", True),
        ("5152c5f3", "5152c5f3-8a25-4ed1-9c6c-5b09a7e60ada", True),
        ("1234", "card 4111111111111234", True),
        ("a.c", "abc", False),
        ("Jos\u00e9 \U0001f600", json.dumps("Jos\u00e9\n\U0001f600"), True),
        ('"Jos\u00e9"', json.dumps(json.dumps('"Jos\u00e9"')), True),
        ("C:\\new", "in C:\\new", True),
        *(("Jos\u00e9", "to Jos\u00e9".encode(e), True) for e in ("utf-16", "utf-16-be", "utf-32")),
        ("Jos\u00e9", "to Jos\u00e9".encode("cp1252"), True),
        ("Ada", "to Ada".encode("utf-16-le"), True),
        ("Jos\u00e9", b"\xff\x01" + "Jos\u00e9".encode(), True),
        ("NOTE.md", "anything", True),
        ("2025", "a file's time is not its text", False),
        ("text", "nor is the name of a field", False),
        (base64.b64encode(b"\xffabcde").decode(), b"\xffabcde", False),
    ],
)
def test_what_matches_in_a_file(term, content, matches):
    assert bool(Term(term).find(file(content), MEMORY_TOOL)) == matches


@pytest.mark.parametrize(
    ("term", "content", "matches"),
    [
        *(
            ("Ada", text, True)
            for text in ("Ada's tea", "(ada)", "x_ADA.md", "to%20Ada", "a\0Ada\0")
        ),
        *(("Ada", text, False) for text in ("Canada", "metadata", "Adam", "ada1985", "Ada\u00efs")),
        ("u1", "u10", False),
        ("Ada", "Canada, says Ada", True),
        ("Ada", json.dumps("Ada\u00efs"), False),
        ("Ada", json.dumps("met\nAda\u2019s son"), True),
        ("Ada", "Canada".encode("utf-16-le"), False),
        ("C++", "C++17", True),
        ("राम", "रामायण", False),
        ("Иван", "Иванов", False),
        ("田中", "昨日田中さんに", True),
        ("Ada", "我是Ada的朋友", True),
        ("สมชาย", "คุณสมชายชอบชา", True),
        ("철수", "철수는 차를", True),
    ],
)
def test_whole_words(term, content, matches):
    assert bool(Term(term, whole_words=True).find(file(content), MEMORY_TOOL)) == matches


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("Bob owes", (1, "as given")),
        ("met Ada\n King", (2, "as given")),
        ("ADA KING", (2, "in other letter case")),
        ("ada-king.md", (2, "joined by - or _")),
        ("\uff22\uff4f\uff42", (1, "in other characters")),
    ],
)
def test_which_phrase_matched_and_how(text, spelling):
    term = Term("Bob", "Ada King", whole_words=True)
    assert term.spelling(term.find_in_text(text)) == spelling


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\uff9e\u0301"])
def test_normalising_never_has_a_long_run_of_marks_to_sort(marks):
    assert max(map(len, fold("a" + marks * 1000).split("\u034f"))) <= 61


def test_metadata_is_searched_and_vectors_and_table_names_are_not():
    row = {"id": "k", "content": "x", "metadata": json.dumps({"who": "Zo\u00eb"}), "created_at": 1}
    record = Record("archival_memory/k", "", row | {"embedding": "[0.4711]"})
    assert Term("zo\u00eb").find(record, MEMEDGE).field == "metadata"
    assert not Term("4711").find(record, MEMEDGE)
    assert not Term("memory").find(record, MEMEDGE)
    nested = Record("m", "", {"content": "x", "more": {"Ada": [{"customer": 4711}]}})
    assert Term("ada").find(nested, AGENT_MEMORY)
    assert Term("4711").find(nested, AGENT_MEMORY)
    payload = {"data": "x", "created_at": "2025-01-01T00:00:00Z", "modified": "by Ada"}
    point = Record("m", "", {"payload": payload, "type": "task", "bm25": {"indices": [4711]}})
    terms = ("data", "2025", "task", "4711", "Ada")
    assert [each for each in terms if Term(each).find(point, AGENT_MEMORY)] == ["Ada"]


def test_an_excerpt_shows_the_match_as_it_is_written():
    text = "\u00df" * 200 + " met\nJOSE\u0301 " + "x" * 200
    excerpt = Term("jos\u00e9").excerpt(Hit("text", text))
    assert excerpt == "..." + "\u00df" * 45 + " met JOSE\u0301 " + "x" * 49 + "..."


@given(st.text(max_size=8), st.sampled_from(["JOSE\u0301", "jos\u00e9"]), st.text(max_size=8))
def test_hiding_leaves_no_match(before, spelling, after):
    term = Term("Jos\u00e9")
    hidden = term.hide(f"{before}{spelling} {after}{spelling}")
    assert not term.is_in(hidden)
    assert hidden.count("[match]") == 2
