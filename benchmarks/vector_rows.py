"""The parts of the Mem0 and LangGraph benchmarks that run in processes of their own.

python vector_rows.py fill KIND COUNT    makes the store KIND:source
python vector_rows.py add FOLDER URL     adds each file with Mem0 itself, and prints the seconds
"""

import random
import sys
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.rows import texts
from memadmin.kinds.registry import parse_address
from memadmin.model import vectors
from memadmin.model.memory import Memory
from memadmin.transfer.workers import batches
from tests.support.programs import open_mem0
from tests.support.stores import new_opener

DIMENSIONS = 128


def fill(kind: str, count: str) -> None:
    """Mem0's table gets no HNSW index, whose building would be most of what is measured."""
    chance = random.Random(1)
    some = [vectors.from_numbers([chance.random() for _ in range(DIMENSIONS)]) for _ in range(999)]
    is_mem0 = kind.startswith("mem0")
    with new_opener() as opener:
        store = opener.target(parse_address(f"{kind}:source#{'mem0/' * is_mem0}ines"))
        store.prepare({"indexed": True, "dimensions": DIMENSIONS, "hnsw": False})
        place = store.site.places
        for batch in batches(enumerate(texts(int(count), 200)), store.batch_size):
            rows = []
            for number, text in batch:
                [[row]] = place(Memory(f"bench:{number}", "memory", text))
                vector = {"" if is_mem0 else "content": chance.choice(some)}
                rows.append(replace(row, fields=row.fields | {"vectors": vector}))
            list(store.write(rows))


def add(folder: str, url: str) -> None:
    with open_mem0("mem0:theirs", url, "words-1536", 1536) as memory:
        started = time.perf_counter()
        for path in Path(folder).rglob("*.md"):
            memory.add(path.read_text(), user_id="ines", infer=False)
        print(time.perf_counter() - started)


if __name__ == "__main__":
    {"fill": fill, "add": add}[sys.argv[1]](*sys.argv[2:])
