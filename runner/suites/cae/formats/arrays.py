"""Reading NumPy's .npy files. A pickled array is never loaded."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.transform import Transform
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document
from ctrun.runner.suites.cae.formats.files import size_of
from ctrun.runner.suites.cae.formats.schemas import NUMBERS

MAX_VALUES = 2**25
_MAGIC = b"\x93NUMPY"
_LARGEST = 1e30


def read_array(path: Path) -> NDArray[Any]:
    require(_is_npy(path), "not a .npy file", path)
    try:
        # A memory map allocates nothing, even if the header claims a huge shape.
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError:
        raise
    except Exception as error:  # the header is Python source, so any error is possible
        cause = "it is pickled" if "objects" in str(error) else f"it cannot be read: {error}"
        raise CheckFailed(path, cause) from None
    require(array.dtype.kind in "biufc", f"it holds {array.dtype}, not numbers", path)
    require(0 < math.prod(array.shape) <= MAX_VALUES, f"it needs 1 to {MAX_VALUES:,} values", path)
    with np.errstate(over="ignore"):
        require(float(np.abs(array).max()) < _LARGEST, "it holds NaN or infinity", path)
    return array


def read_transform(path: Path) -> Transform:
    array = read_array(path)
    require(array.dtype.kind == "c", f"it is {array.dtype}, not complex", path)
    has_shape = array.ndim == 3 and array.shape[0] > 1 and array.shape[2] > 1
    require(has_shape, f"its shape is {array.shape}, not (blocks, channels, bins)", path)
    return array


def check_features(path: Path, checklist: Checklist) -> None:
    """Check that features are plain numbers, so that the next AIM can load them safely."""
    if _is_npy(path):
        read_array(path)
    else:
        read_document(NUMBERS, path, checklist)


def _is_npy(path: Path) -> bool:
    size_of(path)
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC
