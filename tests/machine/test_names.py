"""The names of projects and of their folders in a hub."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memadmin.machine.remotes import name_of_remote, remote_in
from memadmin.model.store_names import folder_of, name_of_folder


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/ada/studio",
        "https://github.com/Ada/Studio.git/",
        "https://ada:hunter2@github.com/ada/studio.git",
        "https://ada:p@ss/w:rd@github.com/ada/studio.git",
        "https://www.github.com:443/ada/studio?token=hunter2",
        "git@github.com:ada/studio.git",
        "github.com:/ada/studio",
        "ssh://git@ssh.github.com:443/ada/studio.git",
        "git://github.com/ada/studio",
    ],
)
def test_every_spelling_of_a_remote_has_one_name(url):
    assert name_of_remote(url) == "github.com/ada/studio"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@ssh.dev.azure.com:v3/org/work/app", "dev.azure.com/org/work/app"),
        ("https://org@dev.azure.com/org/work/_git/app", "dev.azure.com/org/work/app"),
        ("/srv/git/app.git", "file/srv/git/app"),
        ("file:///srv/git/app/.git", "file/srv/git/app"),
        ("../app", None),
        ("https://github.com", None),
        ("ext::ssh -i key host app", None),
    ],
)
def test_other_remotes(url, name):
    assert name_of_remote(url) == name


@pytest.mark.parametrize(
    ("config", "url"),
    [
        ('[remote "a"]\nurl=one\n[remote "origin"]\r\n\tURL = "two" # note\r\n', "two"),
        ('[remote "upstream"]\n pushurl = no\n url = one ; note', "one"),
        ('[url "git@host:"]\ninsteadOf = h:\n[remote "origin"]\nurl = h:app', "git@host:app"),
        ('[submodule "a"]\nurl = one', None),
    ],
)
def test_the_remote_in_a_config(config, url):
    assert remote_in(config) == url


@given(st.text('aF2/\\:*?"<>|\0. %+é@~', min_size=1))
def test_any_name_is_one_folder_that_any_system_takes(name):
    folder = folder_of(name)
    assert name_of_folder(folder) == name
    assert not set(folder) & set('/\\:*?"<>|\0')
    assert folder[-1] not in ". "
