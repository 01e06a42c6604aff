"""Speech Restoration: the stand-ins, their seeded faults, and the listening sheet."""

import csv
import shutil

import numpy as np
import pytest
import soundfile

from ctrun.runner.suites.cae.stand_ins import kit
from ctrun.targets.errors import SetupError
from tests.aim_example import in_audio, in_bytes, noise_like
from tests.e2e.cae.faults import Fault, dataset_file, for_each, using

CREATION, SYNTHESISER = "srs.speech-model-creation", "srs.speech-synthesiser"
ASSEMBLER = "srs.assembler"


def rows_of(example, out="run"):
    (sheet,) = (example.folder / out).glob("listening/local/sheet-*.csv")
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return sheet, list(csv.DictReader(file))


def filled(example, answer, out="run", keep=slice(None), **style):
    """`answer` gets the folder of clips and a row."""
    sheet, rows = rows_of(example, out)
    with (example.folder / "filled.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **style)
        writer.writeheader()
        writer.writerows(row | {"answer": answer(sheet.parent, row)} for row in rows[keep])
    return [example.folder / "filled.csv"]


def content_ear(_, row):
    return "a" if "Which" in row["question"] else "Yes"


def keen_ear(folder, row):
    """It hears clicks."""

    def peak(suffix):
        return np.abs(soundfile.read(folder / f"{row['item']}{suffix}.wav")[0]).max()

    if "Which" in row["question"]:
        return "A" if peak("-A") > peak("-B") else "B"
    return "no" if peak("") > 0.8 else "yes"


def damage_left_in(out):
    shutil.copy(dataset_file(out, "damaged.wav"), out / "restored.wav")


def clicks(out):
    speech, rate = kit.read_wav(out / "restored.wav")
    for section in kit.read_json(dataset_file(out, "damaged_list.json"))["DamagedSections"]:
        speech[[kit.from_label(label) * rate // 1000 for label in section.values()]] = 0.9
    kit.write_wav(out / "restored.wav", speech, rate)


FAULTS = {
    CREATION: [
        Fault(
            "a junk model",
            "chain",
            in_bytes("model", lambda _: b"junk"),
            "speech-synthesiser exited",
        ),
        Fault("no model", "format", lambda out: (out / "model").unlink(), "model: it is missing"),
    ],
    SYNTHESISER: [
        Fault(
            "one file too few",
            "texts",
            lambda out: (out / "speech/2.wav").unlink(),
            "1 files for 2 texts",
        ),
        Fault("one silent file", "PESQ", in_audio("speech/1.wav", np.zeros_like), "silent"),
        Fault("noise", "PESQ", in_audio("speech/*", noise_like), "PESQ is"),
        Fault("too soft", "PESQ", in_audio("speech/*", lambda a: a / 20), "dB below", strict=True),
    ],
    ASSEMBLER: [
        Fault("too soft", "PESQ", in_audio("*.wav", lambda a: a / 20), "below", "r1", strict=True),
        Fault("damage left in", "PESQ", damage_left_in, only="r1"),
        Fault("cut short", "PESQ", in_audio("restored.wav", lambda a: a[:4000]), only="r1"),
    ],
}
SHEETS = {
    "semicolons": ("pass", content_ear, {"delimiter": ";"}),
    "two of three say yes": ("pass", lambda _, row: "no" if row["listener"] == "1" else "y", {}),
    "two of three say no": ("fail", lambda _, row: "yes" if row["listener"] == "1" else "NO", {}),
    "one answer is missing": ("incomplete", content_ear, {"keep": slice(1, None)}),
    "answers of the wrong kind": ("incomplete", lambda *_: "A", {}),
}


@for_each("fault", FAULTS)
def test_a_seeded_fault_fails(example, fault):
    fault.assert_caught_in(example)


@using(CREATION)
def test_listeners_judge_speech_that_is_not_aligned(own_example):
    own_example.edit("aligned = true", "")
    target = own_example.run()
    assert (target.verdict, target.cases[0].figures) == ("incomplete", None)
    assert own_example.run(sheets=filled(own_example, content_ear)).verdict == "pass"


@using(SYNTHESISER)
def test_no_text_becomes_a_formula_in_the_sheet(own_example):
    texts = own_example.folder / "dataset/r1/inputs/texts.json"
    kit.write_json(texts, [f'=", {text}' for text in kit.read_json(texts)])
    assert "2 of 2 items still need 3 listeners" in own_example.passes("incomplete").statement
    cells = [cell for row in rows_of(own_example)[1] for cell in row.values()]
    assert any('=", ' in cell for cell in cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert own_example.run(sheets=filled(own_example, content_ear), strict=True).verdict == "pass"


@using(SYNTHESISER)
@pytest.mark.parametrize("name", SHEETS)
def test_the_verdict_of_a_sheet(own_example, name):
    verdict, answer, style = SHEETS[name]
    sheets = filled(own_example, answer, **style)
    assert own_example.run(sheets=sheets, strict=True).verdict == verdict


@using(SYNTHESISER)
def test_an_unknown_answer_is_refused(own_example):
    with pytest.raises(SetupError, match=r"filled\.csv, line 2: answer is 'so-so'"):
        own_example.run(sheets=filled(own_example, lambda *_: "so-so"))


@using(SYNTHESISER)
def test_a_mistyped_item_is_refused(own_example, tmp_path):
    (tmp_path / "typed.csv").write_text("item,listener,answer\nabperahgkq.,4,no\n")
    with pytest.raises(SetupError, match=r"typed\.csv, line 2: item is 'abperahgkq\.'"):
        own_example.run(sheets=[tmp_path / "typed.csv"])


@using(SYNTHESISER)
def test_answers_about_other_outputs_do_not_count(own_example):
    quieter = in_audio("speech/1.wav", lambda speech: 0.9 * speech)
    target = own_example.spoilt(quieter, sheets=filled(own_example, content_ear))
    assert (target.verdict, "about other outputs" in target.statement) == ("incomplete", True)


@using(SYNTHESISER)
def test_a_sheet_that_was_filled_in_place_counts(own_example):
    shutil.copy(filled(own_example, content_ear)[0], rows_of(own_example)[0])
    assert own_example.run(resume=True, strict=True).verdict == "pass"


@using(ASSEMBLER)
def test_listeners_who_cannot_find_the_repairs_pass_the_assembler(own_example):
    questions = [row["question"] for row in rows_of(own_example)[1] if row["listener"] == "1"]
    assert (len(questions), sum("Which" in question for question in questions)) == (23, 20)
    target = own_example.run(sheets=filled(own_example, content_ear), strict=True)
    assert (target.verdict, "30 of 60" in target.tests[0].figures[0].name) == ("pass", True)


@using(ASSEMBLER)
def test_listeners_catch_clicks_that_pesq_lets_through(own_example):
    assert own_example.spoilt(clicks).verdict == "incomplete"
    target = own_example.spoilt(clicks, sheets=filled(own_example, keen_ear, "again"))
    broken = [check.name for check in target.tests[0].checks if not check.holds]
    assert (target.verdict, broken) == ("fail", ["no gap", "seams"])
