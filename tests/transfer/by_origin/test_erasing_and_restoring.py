"""Three machines write, sync, erase, back up, lose their folder and restore it, at random.

Whatever nobody removed must end on all three, and nothing may be doubled. An erased word must not
return to where it was erased, through any command of that machine. A sync that exits 0 must leave
its two stores with the same words. Each exception is a limit that the manual states, and has a
comment here. MACHINE_SCHEDULES sets how many seeds each sort of middle store gets, and FIRST_SEED
where they begin.
"""

import os
import random
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.stores import memories_of, texts_of
from tests.support.three_machines import (
    INDEX,
    MIDDLES,
    WORD,
    Machines,
    prepare_for_a_profile,
    seeds,
)

LIST = "list.md"
BOTH = ("--on-conflict", "both")


def words_in(texts):
    """The lines that memadmin adds to an index only repeat a note's words."""
    lines = (line for text in texts for line in text.splitlines() if "(via memadmin)" not in line)
    return Counter(word for line in lines for word in WORD.findall(line))


def words_in_safety_copies(done, erased):
    for copy in done.json.get("safetyCopies", ()):
        header, *records = Path(copy["file"]).read_text().splitlines()
        is_folder = "memory-tool:" in header or "claude-code:" in header
        for record in records:
            words = set(WORD.findall(record))
            # A copy that cannot lose only some entries is saved whole, for the sake of the others.
            if is_folder or words <= erased:
                yield from words


def only_words(placed):
    """A placed word is a pair of a file's name and a word in it."""
    return {word for _, word in placed}


@dataclass
class Backup:
    path: Path
    placed: set
    erased_files: set = field(default_factory=set)  # that were erased whole since


class ErasingMachines(Machines):
    def __init__(self, memadmin, monkeypatch, middle, seed):
        self.seed = seed
        # These are by machine.
        self.erased = defaultdict(set)  # from any store
        self.erased_from_folder = defaultdict(set)
        self.backups = defaultdict(list)
        self.removed_since_sync = defaultdict(set)
        self.last_synced = defaultdict(set)  # placed words
        self.at_last_sync = defaultdict(set)  # words, even if they went with a lost folder
        self.ever_carried = defaultdict(set)  # placed words that its syncs have copied
        self.may_return = set()
        self.listed = set()  # the words of the list note
        self.indexed = set()  # and of the index
        super().__init__(memadmin, monkeypatch, middle, seed)
        for _ in range(3):
            self.add_to_the_list("a")
        self.write("a", "x.md", next(self.new_words))
        for machine in "abc":
            self.sync(machine)
            self.back_up(machine)

    # Looking

    def in_folder(self, machine):
        return words_in(self.files(machine).values())

    def in_middle(self):
        return words_in(texts_of(self.middle)) if self.written else Counter()

    def anywhere(self):
        return sum(map(self.in_folder, "abc"), self.in_middle()).keys()

    def summary(self, machine):
        files = ((name, WORD.findall(text)) for name, text in sorted(self.files(machine).items()))
        return ", ".join(f"{name}: {' '.join(words)}" for name, words in files if words)

    def require_none(self, found, problem):
        assert not found, "\n".join([problem, str(found), *self.story])

    def require_still_erased(self, machine):
        texts = " ".join(each.read_text() for each in (self.root / machine).iterdir())
        back = self.erased_from_folder[machine].intersection(WORD.findall(texts))
        self.require_none(back, "erased, and back")

    # Writing

    def write(self, machine, name, text):
        before = self.in_folder(machine)
        super().write(machine, name, text)
        self.indexed.update(words_in([text]) if name == INDEX else ())
        self.removed_since_sync[machine].update(before - self.in_folder(machine))

    def add_to_the_list(self, machine):
        self.listed.add(word := next(self.new_words))
        self.write(machine, LIST, self.files(machine).get(LIST, "") + f"- {word}\n")

    def change_the_list(self, machine):
        lines = self.files(machine).get(LIST, "").splitlines(keepends=True)
        if len(lines) > 2 and self.chance.random() < 0.3:
            lines.remove(self.chance.choice(lines))
            self.write(machine, LIST, "".join(lines))
        else:
            self.add_to_the_list(machine)

    # Erasing

    def erase_a_word(self, machine):
        folder = self.folder(machine)
        stores = self.chance.choice([[folder], [folder], [folder, self.middle], [self.middle]])
        if words := sorted(self.in_folder(machine) if folder in stores else self.in_middle()):
            self.erase(machine, self.chance.choice(words), stores)

    def erase(self, machine, word, stores):
        self.story.append(f"{machine}: erase {word} from {' and '.join(stores)}")
        command = ("erase", *stores, "--match", word, "--json")
        before = self.files(machine)
        plan = self.run(machine, *command)
        if plan.status == 3 and plan.code == "edited-copies":
            self.story.append("   refused, since a copy would take an edit with it")
            return
        done = self.run(machine, *command, "--execute", "--confirm-count", plan.json["count"])
        self.require_none(done.status and done.err, "the erasure failed")
        self.erased[machine].add(word)
        if self.folder(machine) in stores:
            self.erased_from_folder[machine].add(word)
            self.require_still_erased(machine)
        if self.middle in stores:
            self.require_none(self.in_middle().keys() & {word}, "not erased")
        for backup in self.backups[machine]:
            backup.erased_files |= before.keys() - self.files(machine).keys()

    # Restoring

    def back_up(self, machine):
        path = self.root / f"{machine}-{len(self.backups[machine])}.jsonl"
        self.story.append(f"{machine}: backup {path.name}")
        self.run(machine, "backup", self.folder(machine), path).expect(0)
        self.backups[machine].append(Backup(path, set(self.words(machine))))

    def restore(self, machine, *options, is_lost):
        backup, before = self.chance.choice(self.backups[machine][-2:]), set(self.words(machine))
        if is_lost:
            self.story.append(f"{machine}: loses its folder")
            shutil.rmtree(self.root / machine)
        self.story.append(f"{machine}: restore {backup.path.name} {' '.join(options)}")
        done = self.run(
            machine, "restore", backup.path, self.folder(machine), *options, "--execute"
        )
        self.require_none(done.status and done.err, "the restore failed")
        self.story.append(f"   {self.summary(machine)}")
        self.require_still_erased(machine)
        after = set(self.words(machine))
        # What was erased stays out, and so does any earlier version of a file that was erased.
        # If an archive's file is left out, the folder's own file of that name stays.
        in_archive = {name for name, _ in backup.placed}
        with_a_rest = {name for name, word in backup.placed if word not in self.erased[machine]}
        left_out = backup.erased_files | (in_archive - with_a_rest)
        differing = {
            (name, word)
            for name, word in after ^ backup.placed
            if name not in left_out and word not in self.erased[machine]
        }
        self.require_none(differing, "not restored")
        if is_lost:  # so are the changes that it had not synced
            self.written -= only_words(before) - self.anywhere()
            self.may_return |= self.removed_since_sync[machine]
            # A restore has not deleted what the archive lacks, or its lines in the index.
            files = self.files(machine).keys() - {INDEX}
            self.last_synced[machine] = {e for e in self.last_synced[machine] if e[0] in files}
        if options:
            self.count_as_an_edit(machine, before, after, is_lost=is_lost)
        else:
            # What was deleted since stays deleted only between stores of one kind, and only if a
            # sync of this machine has copied it.
            known = self.ever_carried[machine] if self.middle.startswith(self.kind) else set()
            self.may_return |= only_words(after - before - known)

    def count_as_an_edit(self, machine, before, after, *, is_lost):
        gone = (before | self.last_synced[machine]) - after
        if is_lost:
            files = self.files(machine).keys() - {INDEX}
            gone = {(name, word) for name, word in gone if name in files}
        self.removed_since_sync[machine] |= only_words(gone)
        self.may_return |= (back := only_words(after - before))
        # To get back the version of its last sync is no edit, so other machines' edits replace it.
        must_return = back.difference(self.at_last_sync[machine], *self.removed_since_sync.values())
        self.removed = {each for each in self.removed if each[1] not in must_return} | gone

    # Syncing

    def sync(self, machine, *options):
        folder_before, middle_before = set(self.words(machine)), self.in_middle().keys()
        done = self.try_to_sync(machine, *options)
        if self.may_return and done.status == 3 and done.code == "lost-store":
            # To another machine, a rollback looks like a folder that was copied back by hand.
            done = self.try_to_sync(machine, *options, "--allow", "lost-store")
        code = done.code if done.status else ""
        ours, theirs, erased = self.in_folder(machine), self.in_middle(), self.erased[machine]
        in_middle = " ".join(sorted(theirs.elements()))
        self.story.append(f"   {code} {self.summary(machine)}; in the middle: {in_middle}")
        allowed = set() if options else {"conflicts"}
        if erased & (ours + theirs).keys():  # such a version may be held back
            allowed = {"conflicts"}
        is_allowed = not code or (done.status == 4 and code in allowed)
        self.require_none(not is_allowed and done.err, f"the sync failed with {code}")
        self.require_still_erased(machine)
        sent = theirs.keys() - middle_before
        self.require_none(erased & sent, "erased, and sent")
        if (index := self.root / "middle" / INDEX).exists():
            quoted = erased.intersection(WORD.findall(index.read_text()))
            self.require_none(quoted - theirs.keys(), "erased, and still quoted in the index")
        saved = words_in_safety_copies(done, erased)
        self.require_none(erased.intersection(saved), "erased, and in a safety copy")
        if not code:
            self.require_in_step(machine)
            self.removed_since_sync[machine].clear()
        now = self.last_synced[machine] = set(self.words(machine))
        self.at_last_sync[machine] = only_words(now)
        self.ever_carried[machine] |= {e for e in now if e not in folder_before or e[1] in sent}
        return done.json

    def require_in_step(self, machine):
        ours = {name: set(words_in([text])) for name, text in self.files(machine).items()}
        theirs = {
            each.origin: set(words_in([each.first_text])) for each in memories_of(self.middle)
        }
        erased = self.erased[machine]
        for name in ours.keys() | theirs.keys():
            one, other = ours.get(name, set()), theirs.get(name, set())
            # An erased word may stay where it is. A version with nothing else is left out whole.
            if not any(version and version <= erased for version in (one, other)):
                self.require_none((one ^ other) - erased, f"not in step: {name}")

    def play(self, steps):
        """Each step has its own seed, so a schedule that fails can be cut down by omitting some."""
        for step in steps:
            self.chance = random.Random(f"{self.seed}/{step}")
            machine, roll = self.chance.choice("abc"), self.chance.random()
            if roll < 0.1 and self.kind == "claude-code":
                self.change_the_index(machine)
            elif roll < 0.3:
                self.change_a_file(machine)
            elif roll < 0.5:
                self.change_the_list(machine)
            elif roll < 0.65:
                self.erase_a_word(machine)
            elif roll < 0.75:
                self.back_up(machine)
            elif roll < 0.83:
                self.restore(machine, is_lost=True)
            elif roll < 0.9:
                self.restore(machine, "--exact", is_lost=self.chance.random() < 0.5)
            if self.chance.random() < 0.6:
                self.sync(machine, *self.chance.choice([(), BOTH]))

    def settle(self):
        """Other machines do not know of an erasure, so their owner repeats it there."""
        erased = set().union(*self.erased.values())
        for _ in range(5):
            for machine in "abcabc":  # a second sync may set a version aside, which all must get
                self.sync(machine, *BOTH)
            if not (left := sorted(erased & self.anywhere())):
                break
            for machine in "abc":
                for word in left:
                    if word in self.in_folder(machine) + self.in_middle():
                        self.erase(machine, word, [self.folder(machine), self.middle])
                        self.sync(machine, *BOTH)
        self.require_none(erased & self.anywhere(), "cannot be erased")
        return erased

    def check(self):
        erased = self.settle()
        self.require_rest()
        if not erased & self.indexed:  # a file of which only headings would stay is erased whole
            self.require_the_heading()
        placed, times = Counter(self.words("a")), self.in_folder("a")
        self.require_none(self.written - only_words(self.removed) - erased - times.keys(), "lost")
        self.require_none([each for each in placed if placed[each] > 1], "doubled in one file")
        # Both versions of a conflict are kept whole, each with the entries that it had.
        excused = self.listed | self.may_return
        self.require_none({word for word in times if times[word] > 1} - excused, "doubled")
        self.require_none(only_words(self.removed & placed.keys()) - excused, "returned")


def schedules():
    if "MACHINE_SCHEDULES" in os.environ:
        return [(middle, seed) for seed in seeds(usually=0) for middle in MIDDLES]
    return [("folder", 1), ("graph", 16)]  # each of these has found a fault


@pytest.mark.parametrize(("middle", "seed"), schedules())
def test_the_machines_converge(memadmin, monkeypatch, request, middle, seed):
    if middle == "profile":
        prepare_for_a_profile(request.getfixturevalue("service"), monkeypatch)
    machines = ErasingMachines(memadmin, monkeypatch, MIDDLES[middle], seed)
    machines.play(range(20))
    machines.check()
