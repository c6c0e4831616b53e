import pytest

from memadmin.model.entries import Outline

WRAPPED = "This sentence is long enough to be wrapped, and it goes on about X\nin a second line.\n"


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("- a\n- X\n- b\n", "- a\n- b\n"),
        ("1. a\r\n2. X\r\n3. b", "1. a\r\n3. b"),
        ("a\rX\rb", "a\rb"),
        ("- a\n- X\n  - nested\n\n  more\n- b\n", "- a\n\n- b\n"),
        ("- a\n  - X\n  - b\n", "- a\n  - b\n"),
        ("- one\n  about X\n- b\n", "- b\n"),
        ("- a\n- X\n\n# Next\nb\n", "- a\n\n# Next\nb\n"),
        ("# T\n## X\n- her\n### Deeper\nmore\n## Bob\n- his\n", "# T\n## Bob\n- his\n"),
        ("a\n\nX\n\nb\n", "a\n\nb\n"),
        (f"{WRAPPED}b\n", "b\n"),
        ("| n |\n|---|\n| X |\n| b |\n", "| n |\n|---|\n| b |\n"),
        ("a\n```\n# code\n\nX\n```\nb\n", "a\nb\n"),
        ("# X\n\n- a\n- b\n", None),
        ("# Health\n\nX is ill.\n", None),
        ("X", None),
    ],
)
def test_what_stays_of_a_note(text, rest):
    outline = Outline(text)
    assert outline.text() == text
    without = outline.without({n for n, e in enumerate(outline.entries()) if "X" in e.text})
    assert (without and without.text()) == rest
