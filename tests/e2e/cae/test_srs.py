"""Speech Restoration: the stand-ins, their seeded faults, and the listening sheet."""

import csv
import shutil

import numpy as np
import pytest
import soundfile

from ctrun.runner.suites.cae.stand_ins import kit
from ctrun.targets.errors import SetupError
from tests.aim_example import Example, in_audio, in_bytes, noise_like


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


def test_speech_model_creation(tmp_path):
    example = Example("srs.speech-model-creation", tmp_path, 1)
    example.passes()
    example.fails("chain", in_bytes("model", lambda _: b"junk"), "speech-synthesiser exited")
    example.fails("format", lambda out: (out / "model").unlink(), "model: it is missing")
    example.edit("aligned = true", "")
    target = example.run()
    assert (target.verdict, target.cases[0].figures) == ("incomplete", None)
    assert example.run(sheets=filled(example, content_ear)).verdict == "pass"


def test_speech_synthesiser_and_its_sheet(tmp_path):
    example = Example("srs.speech-synthesiser", tmp_path, 1)
    texts = tmp_path / "dataset/r1/inputs/texts.json"
    kit.write_json(texts, [f'=", {text}' for text in kit.read_json(texts)])
    assert "2 of 2 items still need 3 listeners" in example.passes("incomplete").statement
    example.fails("texts", lambda out: (out / "speech/2.wav").unlink(), "1 files for 2 texts")
    example.fails("PESQ", in_audio("speech/1.wav", np.zeros_like), "silent")
    example.fails("PESQ", in_audio("speech/*", noise_like), "PESQ is")

    def verdict(*how, **style):
        return example.run(sheets=filled(example, *how, **style), strict=True).verdict

    assert all(
        cell[:1] not in tuple("=+-@") for row in rows_of(example)[1] for cell in row.values()
    )
    assert verdict(content_ear, delimiter=";") == "pass"
    assert verdict(lambda _, row: "no" if row["listener"] == "1" else "y") == "pass"
    assert verdict(lambda _, row: "yes" if row["listener"] == "1" else "NO") == "fail"
    assert verdict(content_ear, keep=slice(1, None)) == "incomplete"
    assert verdict(lambda *_: "A") == "incomplete"
    with pytest.raises(SetupError, match=r"filled\.csv, line 2: answer is 'so-so'"):
        verdict(lambda *_: "so-so")
    (tmp_path / "typed.csv").write_text("item,listener,answer\nabperahgkq.,4,no\n")
    with pytest.raises(SetupError, match=r"typed\.csv, line 2: item is 'abperahgkq\.'"):
        example.run(sheets=[tmp_path / "typed.csv"])

    sheets = filled(example, content_ear)
    stale = example.spoilt(in_audio("speech/1.wav", lambda speech: 0.9 * speech), sheets=sheets)
    assert (stale.verdict, "about other outputs" in stale.statement) == ("incomplete", True)
    shutil.copy(sheets[0], rows_of(example)[0])
    assert example.run(resume=True, strict=True).verdict == "pass"


def test_assembler(tmp_path):
    example = Example("srs.assembler", tmp_path, 3)
    example.passes("incomplete")
    questions = [row["question"] for row in rows_of(example)[1] if row["listener"] == "1"]
    assert (len(questions), sum("Which" in question for question in questions)) == (23, 20)
    target = example.run(sheets=filled(example, content_ear), strict=True)
    assert (target.verdict, "30 of 60" in target.tests[0].figures[0].name) == ("pass", True)

    def damage_left_in(out):
        shutil.copy(example.given(out, "damaged.wav"), out / "restored.wav")

    def clicks(out):
        speech, rate = kit.read_wav(out / "restored.wav")
        for section in kit.read_json(example.given(out, "damaged_list.json"))["DamagedSections"]:
            speech[[kit.from_label(label) * rate // 1000 for label in section.values()]] = 0.9
        kit.write_wav(out / "restored.wav", speech, rate)

    example.fails("PESQ", damage_left_in, only="r1")
    example.fails("PESQ", in_audio("restored.wav", lambda speech: speech[:4000]), only="r1")
    assert example.spoilt(clicks).verdict == "incomplete"
    sheets = filled(example, keen_ear, "again")
    broken = [c.name for c in example.spoilt(clicks, sheets=sheets).tests[0].checks if not c.holds]
    assert broken == ["no gap", "seams"]
