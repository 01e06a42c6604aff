"""The command line. Commands parse, call and print, and import what they need when they run."""

import sys

from ctrun.runner.interrupts import interrupts

# As in errors.py and record.py, which cannot be imported until interrupts and faults are handled.
_FAULT, _INTERRUPTED = 3, 130


def main() -> None:
    interrupts.install()
    from ctrun.runner.cli.streams import harden_streams
    from ctrun.runner.cli.tuning import tune_process

    output = harden_streams()
    tune_process()
    code = _run_command()
    sys.stdout.flush()
    if output.problem:
        print(f"Cannot write to standard output: {output.problem}.", file=sys.stderr)
        # A run's result is in its folder. Another command's result may be what it printed.
        if not code and interrupts.stage != "concluded":
            code = _FAULT
    sys.exit(code)


def _run_command() -> str | int | None:
    """Return the exit code. Python's own code for a fault is 1, which says that the IUT failed."""
    from ctrun.runner.text import notify
    from ctrun.targets.errors import CtrunError

    try:
        from ctrun.runner.cli.app import app

        app(prog_name="ctrun")
    except SystemExit as ending:
        return ending.code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except CtrunError as error:
        notify(str(error))
        return error.exit_code
    except OSError as error:
        notify(f"{error.filename or 'ctrun'}: {error.strerror or error}.")
    except BaseException:
        import traceback

        traceback.print_exc()
        notify("This is a fault in ctrun. It says nothing about the IUT.")
    return _FAULT
