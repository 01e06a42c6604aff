"""The cases that a plug-in lists."""

import pytest

from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.plugin import VectorFiles
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.errors import SetupError
from ctrun.targets.job import ExitStatus, Outcome
from tests.signals import g192

FILES = {"speech": bytes(3200), "coded": g192(10), "side": b"a b\n", "empty": b""}
CASE = {
    "case_id": "enc/a",
    "role": "encoder",
    "arguments": ["-v", "in", "out"],
    "inputs": {"in": "speech"},
    "expected": {"out": "coded", "more": "side"},
    "rate": 8000,
}


@pytest.fixture
def vectors(tmp_path):
    (tmp_path / "vectors").mkdir()
    for name, content in FILES.items():
        (tmp_path / "vectors" / name).write_bytes(content)
    (tmp_path / "outside").write_text("x")
    return VectorFiles(tmp_path / "vectors", "key")


def loaded(vectors, **changes):
    vectors.add_case(**CASE | {"case_id": f"enc/{len(vectors.cases)}"} | changes)
    return vectors.load(vectors.cases[-1])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"case_id": "ENC/A"}, "another case has that id"),
        ({"case_id": "b"}, "TEST/NAME"),
        ({"case_id": "../b"}, "TEST/NAME"),
        ({"role": "coder"}, "decoder or encoder"),
        ({"arguments": "in out"}, "a list of words"),
        ({"expected": {}}, "needs an input and an expected file"),
        ({"inputs": {}}, "needs an input and an expected file"),
        ({"expected": {"../out": "coded"}}, "no folder part"),
        ({"expected": {"IN": "speech"}}, "have one name"),
        ({"expected": {"out": "empty"}}, "empty"),
        ({"expected": {"out": "../outside"}}, "missing"),
        ({"rate": 0}, "at least one sample"),
        ({"bitstream": "text"}, "binary or g192"),
    ],
)
def test_a_case_that_could_not_be_judged_is_refused(vectors, change, problem):
    vectors.add_case(**CASE)
    with pytest.raises(SetupError, match=problem):
        loaded(vectors, **change)


def test_a_changed_call_is_not_resumed(vectors):
    changes = [{}, {"arguments": ["-V", "in", "out"]}, {"inputs": {"other": "speech"}}]
    assert len({loaded(vectors, **change).sha256 for change in changes}) == 3
    assert loaded(vectors).sha256 == loaded(vectors).sha256


def judged(vector, **outputs):
    outcome = Outcome(ExitStatus(0, 0, b""), {**vector.references, **outputs})
    return Judge(Compute(1)).judge(vector, outcome)[0]


def test_every_output_must_be_exact(vectors):
    vector = loaded(vectors)
    assert judged(vector).verdict == "bit-exact"
    result = judged(vector, more=b"a  b\n")
    assert (result.verdict, result.reason) == ("fail", "more differs from the reference at byte 2")


def test_a_g192_difference_has_its_frame(vectors):
    vector, stream = loaded(vectors, bitstream="g192", frame_ms=10), bytearray(FILES["coded"])
    stream[-2] ^= 0x7F ^ 0x81
    result = judged(vector, out=bytes(stream))
    assert (result.verdict, result.first_difference.frame, result.first_difference.seconds) == (
        "fail",
        9,
        0.09,
    )
