"""Settings of the whole process that make a run quicker. The Python API leaves them alone."""

import atexit
import ctypes
import gc
import os

_MIB = 2**20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process() -> None:
    # Cases already fill the processors, so threads inside a matrix product would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python's searches for garbage would take a tenth of a short run during the imports, and a
    # fifth at its end.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    # Let all threads reuse freed memory. Otherwise the kernel must clear new pages for each of the
    # many temporary copies of a signal.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 16 * _MIB)
        mallopt(_M_TRIM_THRESHOLD, 64 * _MIB)
