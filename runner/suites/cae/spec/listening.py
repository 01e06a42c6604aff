"""The listening test: it writes clips and a blind sheet, and judges the answers."""

import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import soundfile
from scipy.stats import binomtest

from ctrun.metrics.arrays import Signal
from ctrun.metrics.conversion import to_pcm
from ctrun.runner.files.csv_tables import read_table, table_bytes
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.text import count
from ctrun.targets.files import write_whole

COLUMNS = ("item", "listener", "question", "answer")
_SIGNIFICANCE = 0.05
_YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_WORDS = {**_YES_NO, "a": "A", "b": "B"}
_LETTERS = str.maketrans("0123456789", "ghkmnpqrst")  # a spreadsheet turns 12e4 into a number
_ITEM = re.compile("[a-t]{10}")

Answers = Mapping[str, Mapping[str, str]]
"""The answers by item, then by listener."""


@dataclass(frozen=True)
class Item:
    id: str
    record: str
    check: str
    question: str
    repaired: str | None
    """For a pair of clips, the repaired one: A or B. None for a yes/no question."""


@dataclass
class ListeningTest:
    folder: Path
    outputs: Mapping[str, str]
    """The hash of each record's outputs. An answer counts only for the same outputs."""
    listeners: int
    items: list[Item] = field(default_factory=list)
    obstacle: str | None = None
    """Why no complete listening test can be made."""

    def ask(self, record: str, check: str, question: str, clip: Signal, rate: int) -> None:
        name = self._name(record, check)
        self._write(name, clip, rate)
        self.items.append(Item(name, record, check, f"Play {name}.wav. {question} (yes/no)", None))

    def ask_which(self, record: str, check: str, clips: Sequence[Signal], rate: int) -> None:
        """Ask which clip was repaired. The first was, and it is A in half of the pairs."""
        name, pairs = self._name(record, check), sum(bool(item.repaired) for item in self.items)
        order = sorted("AB", key=lambda side: fingerprint(self.outputs, pairs // 2, side))
        sides = order[:: -1 if pairs % 2 else 1]
        for side, clip in sorted(zip(sides, clips, strict=True), key=lambda each: each[0]):
            self._write(f"{name}-{side}", clip, rate)
        question = f"Play {name}-A.wav and {name}-B.wav. Which was repaired? (A/B; guess if unsure)"
        self.items.append(Item(name, record, check, question, sides[0]))

    @property
    def sheet(self) -> Path:
        return self.folder / f"sheet-{_hash_in_letters(sorted(item.id for item in self.items))}.csv"

    def write_sheet(self) -> None:
        """Write the sheet. An existing one is kept, because it may hold answers."""
        items = sorted(self.items, key=lambda item: (item.check, item.id))
        rows = ((i.id, str(n + 1), i.question, "") for n in range(self.listeners) for i in items)
        if not self.sheet.exists():
            write_whole(self.sheet, table_bytes(COLUMNS, rows))

    def judge(self, answers: Answers, checklist: Checklist) -> str | None:
        """Judge the answers. Return a message if some are still missing."""
        votes = {item: _valid_answers(item, answers.get(item.id, {})) for item in self.items}
        done = {item: given for item, given in votes.items() if len(given) >= self.listeners}
        for item, given in done.items():
            if not item.repaired:
                with checklist.check(item.check):
                    cause = f"{item.record}: {given.count('yes')} of {len(given)} listeners say yes"
                    require(2 * given.count("yes") > len(given), f"{cause} to {item.id}")
        pairs = [item for item in self.items if item.repaired]
        if pairs and all(item in done for item in pairs):
            hits = [vote == item.repaired for item in pairs for vote in done[item]]
            chance = binomtest(sum(hits), len(hits), alternative="greater").pvalue
            name = f"the chance of guessing {sum(hits)} of {len(hits)} repairs"
            checklist.measure(pairs[0].check, name, float(chance), ">=", _SIGNIFICANCE)
        if len(done) == len(self.items):
            return self.obstacle
        stale = len(answers.keys() - {item.id for item in self.items})
        return (
            f"{len(self.items) - len(done)} of {count(len(self.items), 'item')} still need "
            f"{count(self.listeners, 'listener')}. "
            + (f"The answers to {count(stale, 'item')} are about other outputs. " if stale else "")
            + f"Fill in {self.sheet}, and pass it with --sheet."
        )

    def _name(self, record: str, check: str) -> str:
        earlier = sum((item.record, item.check) == (record, check) for item in self.items)
        return _hash_in_letters([record, self.outputs[record], check, earlier])

    def _write(self, name: str, clip: Signal, rate: int) -> None:
        wav = io.BytesIO()
        soundfile.write(wav, to_pcm(clip), rate, format="WAV")
        write_whole(self.folder / f"{name}.wav", wav.getvalue())


def read_answers(sheets: Sequence[Path]) -> Answers:
    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for sheet in sheets:
        for row in read_table(sheet, ("item", "listener", "answer"), COLUMNS):
            if "answer" not in row.cells:
                continue
            if not (answer := _WORDS.get(row.cells["answer"].lower().rstrip("."))):
                raise row.refuse("answer", "Use yes, no, A or B.")
            for column in {"item", "listener"} - row.cells.keys():
                raise row.refuse(column, "An answer needs both its item and its listener.")
            item, listener = row.cells["item"].lower(), row.cells["listener"].casefold()
            if not _ITEM.fullmatch(item):
                raise row.refuse("item", "Copy it again from the sheet that ctrun wrote.")
            if answers[item].setdefault(re.sub(r"[.,]0+$", "", listener), answer) != answer:
                raise row.refuse("answer", "That listener gave another answer to that item before.")
    return answers


def _valid_answers(item: Item, answers: Mapping[str, str]) -> list[str]:
    allowed = ("A", "B") if item.repaired else ("yes", "no")
    return [answer for answer in answers.values() if answer in allowed]


def _hash_in_letters(value: object) -> str:
    return fingerprint(value)[:10].translate(_LETTERS)
