import copy
import shutil
from functools import cache

import pytest

from tests.aim_example import Example

# The other examples have one record.
RECORDS = {
    "ees.speech-feature-analyser-1": 2,
    "ees.emotion-inserter-1": 2,
    "arp.audio-analyser": 2,
    "arp.video-analyser": 2,
    "arp.tape-audio-restoration": 2,
    "arp.packager": 2,
    "srs.assembler": 3,
    "eae.speech-detection-and-separation": 2,
    "eae.noise-cancellation": 2,
    "eae.synthesis-transform": 2,
    "eae.packager": 2,
}
NEED_LISTENERS = ("srs.speech-synthesiser", "srs.assembler")


@pytest.fixture(scope="session")
def example_of(tmp_path_factory):
    @cache
    def make(aim):
        example = Example(aim, tmp_path_factory.mktemp(aim), RECORDS.get(aim, 1))
        example.result = example.passes("incomplete" if aim in NEED_LISTENERS else "pass")
        return example

    return make


@pytest.fixture
def example(request, example_of):
    """An example whose stand-in has passed, with that `result`. Other tests share its files."""
    return example_of(request.param)


@pytest.fixture
def own_example(example, tmp_path):
    """A copy of `example`, for a test that edits it or runs it again."""
    own = copy.copy(example)
    own.folder = shutil.copytree(example.folder, tmp_path / "example")
    own.manifest = own.folder / example.manifest.name
    return own
