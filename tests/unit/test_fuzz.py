"""A reader either reads a damaged file, or refuses it with a message that names the file."""

import io
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from ctrun.runner.config.config import Config
from ctrun.runner.results.stored import read_record
from ctrun.runner.suites.cae.dataset import read_manifest
from ctrun.runner.suites.cae.formats import kinds
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist
from ctrun.runner.suites.cae.formats.image_sets import image_hashes
from ctrun.runner.suites.cae.formats.pictures import read_jpeg
from ctrun.runner.suites.cae.formats.wav import Wav
from ctrun.runner.suites.cae.spec.listening import read_answers
from ctrun.runner.suites.evs.diagnosis.encoder_mistakes import bitstream_mistakes
from ctrun.runner.suites.evs.mos.inputs.conditions import read_conditions
from ctrun.runner.suites.evs.mos.inputs.network import read_delays, read_erasures
from ctrun.runner.vectors.diagnosis.audio_mistakes import audio_mistakes
from ctrun.targets.errors import SetupError
from tests.release.folders import PROJECT, WRITTEN
from tests.signals import g192, speech_like


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("a.jpg"), b"picture")


def kind(name):
    return lambda path: getattr(kinds, name).read(path, Checklist([path.parent]))


ENTRY = b"""{"Offset": 1, "Irregularities": [{"Source": "a", "TimeLabel": "00:00:01.000",
"IrregularityID": "00786a08-9020-4a3a-a4ce-6feaec768f3d", "IrregularityProperties": {}}]}"""
CONDITIONS = (
    b"name,bandwidth,rate,level,erasures,channel_aware\na,WB,13200,-26,3,HI 3\nb,NB,7200-9600"
)
AUDIO, STREAM = speech_like(400), g192(4, 8)
READERS = {
    "config": ((PROJECT / "every-key.toml").read_bytes(), Config),
    "manifest": ((PROJECT / "cae/every-key.toml").read_bytes(), read_manifest),
    "conditions": (CONDITIONS, read_conditions),
    "sheet": (
        b'item,listener,question,answer\nabcdeghkmn,1,"a, b",yes\n',
        lambda path: read_answers([path]),
    ),
    "delays": (b"100\n-1\n20\n", read_delays),
    "erasures": (b"!k k!k", read_erasures),
    **{
        f"{run}-record": ((WRITTEN / "runs" / run / "results.json").read_bytes(), read_record)
        for run in ("buggy", "mos", "lab", "cae")
    },
    "json": (ENTRY, kind("IRREGULARITY_FILE")),
    "npy": (saved(lambda file: np.save(file, np.ones((2, 1, 2), "c8"))), kind("TRANSFORM")),
    "rf64": (
        saved(lambda f: soundfile.write(f, np.ones(9), 8000, "FLOAT", format="RF64")),
        lambda p: Wav(p).read(),
    ),
    "jpeg": (saved(lambda file: Image.new("L", (8, 8)).save(file, "JPEG")), read_jpeg),
    "zip": (saved(zipped), image_hashes),
    "audio": (AUDIO, lambda path: audio_mistakes(AUDIO, path.read_bytes(), 8000)),
    "bitstream": (STREAM, lambda path: list(bitstream_mistakes(STREAM, path.read_bytes(), "g192"))),
}
PIECES = [
    b"",
    b"\0",
    b"\xff" * 4,
    b"\n",
    b'"',
    b"'",
    b"[",
    b"{",
    b"-",
    b"1e999",
    b"9" * 30,
    b",",
    b"=",
]
EDITS = st.tuples(
    st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES) | st.binary(max_size=4)
)


@pytest.mark.parametrize("name", READERS)
def test_the_undamaged_file_is_accepted(tmp_path, name):
    """If a reader refused the seed, it would refuse every damaged copy for the same reason."""
    content, read = READERS[name]
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) is not None


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file(tmp_path, name, edits):
    content, read = READERS[name]
    for place, length, piece in edits:
        at = int(place * len(content))
        content = content[:at] + piece + content[at + length :]
    (tmp_path / name).write_bytes(content)
    try:
        read(tmp_path / name)
    except SetupError as refusal:
        assert str(tmp_path / name) in str(refusal)
    except CheckFailed as failure:
        assert failure.path == tmp_path / name
