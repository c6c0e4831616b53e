"""The catalogue of kinds, and the listing that every store gives."""

import pkgutil
import subprocess
import sys

import pytest

import memadmin.kinds
from memadmin.kinds.kind import Kind
from memadmin.kinds.registry import KINDS, parse_address
from tests.support.stores import new_opener, sample

PACKAGES = [
    f"memadmin.kinds.{each.name}"
    for each in pkgutil.iter_modules(memadmin.kinds.__path__)
    if each.ispkg and each.name != "shared"
]


@pytest.mark.parametrize("package", PACKAGES)
def test_every_declaration_is_in_the_registry(package):
    values = vars(pkgutil.resolve_name(package)).values()
    declared = [each for each in values if isinstance(each, Kind)]
    assert declared
    assert [KINDS.get(kind.name) for kind in declared] == declared


def test_the_declarations_load_no_store_and_no_client():
    program = "import sys, memadmin.kinds.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    stores = {name for name in loaded if name.endswith((".store", ".find", ".usual_places"))}
    assert stores == {"memadmin.kinds.store"}
    assert {"httpx", "psycopg", "sqlite3"}.isdisjoint(loaded)


def test_a_listing_gives_its_records_once_and_only_then_its_overview():
    with new_opener() as opener:
        listing = opener.source(parse_address(f"monok:{sample('monok')}/1")).list()
        with pytest.raises(RuntimeError, match="has not ended"):
            _ = listing.overview
        assert list(listing)
        assert "files" in listing.overview.layout["folders"]
        with pytest.raises(RuntimeError, match="has ended"):
            list(listing)
