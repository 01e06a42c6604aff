"""The command line. Commands parse, call and print, and import what they need when they run."""

import atexit
import gc
import os
import signal
import sys
import traceback

from ctrun.runner.cli.streams import harden_streams
from ctrun.targets.errors import CtrunError, LabFault


def main() -> None:
    # Cases already fill the processors, so threads inside a matrix product would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python's last searches for garbage would take a fifth of a short run.
    atexit.register(gc.freeze)
    harden_streams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from ctrun.runner.cli.app import app
    from ctrun.runner.text import printable

    try:
        app(prog_name="ctrun")
    except CtrunError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(printable(f"{error.filename or 'ctrun'}: {error.strerror}."), file=sys.stderr)
        sys.exit(LabFault.exit_code)
    except Exception:
        # Python's own exit code would be 1, which says that the IUT failed.
        traceback.print_exc()
        print("This is a fault in ctrun. It says nothing about the IUT.", file=sys.stderr)
        sys.exit(LabFault.exit_code)
