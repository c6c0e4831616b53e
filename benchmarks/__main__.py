"""`make bench`, or `make bench ONLY="speed batch"`. Exits 1 if a figure misses its target."""

import sys
import time

from benchmarks import duplicates, files, machine, migration, search, stores, supersession, vectors

BENCHMARKS = {
    "requests": migration.requests,
    "speed": migration.speed,
    "pacing": migration.pacing,
    "sharing": migration.sharing,
    "supersession": supersession.supersession,
    "startup": migration.startup,
    "batch": migration.batch,
    "scale": migration.scale,
    "sealing": stores.sealing,
    "nightly": stores.nightly,
    "restore": stores.restore,
    "large": stores.large,
    "files": files.files,
    "two-way": files.two_way,
    "machine": machine.machine,
    "search": search.search,
    "duplicates": duplicates.duplicates,
    "vectors": vectors.scale,
    "mem0": vectors.against_mem0,
    "recall": vectors.recall,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    missed = 0
    for name in names or BENCHMARKS:
        started = time.perf_counter()
        for figure in BENCHMARKS[name]():
            print(figure, flush=True)
            missed += not figure.met
        print(f"The group {name} took {time.perf_counter() - started:.0f} s.", flush=True)
    return 1 if missed else 0


sys.exit(main(sys.argv[1:]))
