"""The lock around an import that a worker thread may be the first to run.

Python locks each module by itself. Two threads that start on one package, such as SciPy, can be
handed its half-made parts, and one of the imports then fails.
"""

import threading

IMPORTING = threading.RLock()
