import pytest

from tests.support.commands import vectors


@pytest.mark.parametrize("case", vectors("profile-names"))
def test_names_agree_with_the_worker(memadmin, case):
    flags = {"--logical-scope": case["logicalScope"], "--application": case["application"]}
    given = [f"{flag}={value}" for flag, value in flags.items() if value is not None]
    result = memadmin("profile", "name", "--user-id", case["userId"], *given).expect(0)
    assert result.out == case["profile"] + "\n"


def test_an_empty_user_is_an_error(memadmin):
    assert "empty" in memadmin("profile", "name", "--user-id", "\ufeff ").expect(2).err


def test_list_sorts_profiles_by_kind_across_pages(memadmin, service):
    kinds = {
        "3f2b8c1e-7a4d-4e9b-b6c2-1d5e8f0a9c37": "uuid",
        "default": "default",
        "team": "legacy",
        "user-" + "a" * 64: "user-bound",
    }
    for name in kinds:
        service.seed(name, ["a note"])
    service.behaviour.page_size = 1
    listed = memadmin("profile", "list", "--json").expect(0).json["profiles"]
    assert {each["name"]: each["kind"] for each in listed} == kinds
    assert "legacy (1)" in memadmin("profile", "list").out
