import json
import shutil
from pathlib import Path

from memadmin.base.profiles import current_name
from tests.support.erasing import traces
from tests.support.runbooks import run_runbook
from tests.support.service import QUICK
from tests.support.stores import memories_of, sample, texts_of
from tests.support.vector_stores import mem0_row, put_rows, rows_of

MEM0, CLOUD = "mem0:app/qdrant", "agent-memory:memory"
INES, TOMO = current_name("ines"), current_name("tomo")
SHARED = "Allergic to peanuts."
HERS = ("galão", "Kiln schedule", "Glaze supplier", "Parking permit", "Studio moved", "Figueira")


def test_export_and_erase_a_person(memadmin, service, tmp_path):
    sample("mem0-qdrant").rename("app")
    Path("app/expected.json").unlink()
    vector = {"vectors": next(iter(records_of(MEM0))).fields["vectors"]}
    put_rows(MEM0, *(mem0_row(n, SHARED, user, vector) for n, user in enumerate(["ines", "tomo"])))
    service.seed(INES, [SHARED, "Lives in Figueira."])
    service.seed(TOMO, [SHARED, "Owes Inês Pinto a book.", "Likes pinto beans."])
    Path("backups/2025").mkdir(parents=True)
    memadmin("store", "backup", MEM0, "backups/2025/mem0.jsonl").expect(0)
    memadmin("store", "backup", CLOUD, "backups/cloud.jsonl").expect(0)
    shutil.copytree("backups", tmp_path / "off-site")
    service.remember(INES, "Swims at Figueira.")
    exact = ("backups/cloud.jsonl", f"{CLOUD}/{INES}", "--profile", INES, "--exact")
    memadmin("store", "restore", *exact, "--execute", *QUICK).expect(0)
    assert any("safety-copies" in each for each in traces("Swims at"))
    Path("names.txt").write_text("Inês Pinto\nines@example.org\n", encoding="utf-8")
    others = sorted(e.fields["payload"]["data"] for e in records_of(MEM0) if user_of(e) != "ines")

    done = run_runbook(
        "export-and-erase-a-person.md",
        before='memadmin() { command memadmin "$@" --rate-limit off --timeout 2; }',
        typed={
            "rm -r export": f"mv export {tmp_path}",
            "OWN_COUNT": "17",
            "NAME_COUNT": "2",
        },
    )

    assert "Owes Inês Pinto" in done.out  # the search showed it
    sent = tmp_path / "export"
    assert texts_of(f"table:{sent}/agent-memory.csv") == [SHARED, "Lives in Figueira."]
    assert {each.owner.name for each in memories_of(f"table:{sent}/mem0.csv")} == {"ines"}
    assert traces(*HERS, "Owes In") == []
    assert service.contents(INES) == []
    report = json.loads(Path("erasure.json").read_bytes())
    assert [run["verified"] for run in (*report["earlierRuns"], report)] == [True, True]
    for number, backups in enumerate([Path("backups"), tmp_path / "off-site"]):
        service.sandbox.database.add_namespace(drill := f"drill{number}")
        for archive, target in [
            ("2025/mem0.jsonl", f"mem0:{drill}"),
            ("cloud.jsonl", f"agent-memory:{drill}"),
        ]:
            memadmin("store", "restore", backups / archive, target, "--execute", *QUICK).expect(0)
        assert (
            sorted(each.fields["payload"]["data"] for each in records_of(f"mem0:{drill}")) == others
        )
        assert texts_of(f"agent-memory:{drill}/{TOMO}") == [SHARED, "Likes pinto beans."]
        assert texts_of(f"agent-memory:{drill}/{INES}") == []
    assert traces(*HERS, "Owes In") == []


def records_of(address):
    return rows_of(address).values()


def user_of(record):
    return record.fields["payload"].get("user_id")
