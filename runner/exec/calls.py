"""One call from start to end: send the files, run the program, and bring back what it did."""

import os
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os.path import isfile, join, normpath, relpath

from ctrun.runner.exec.delivery import Delivery
from ctrun.runner.exec.mirror import STDERR, STDOUT, Mirror
from ctrun.runner.exec.session import Session
from ctrun.runner.exec.stand_in import Reply, failure
from ctrun.runner.exec.stdin import Stdin
from ctrun.runner.execution.exit_status import check_loaded
from ctrun.runner.text import printable
from ctrun.targets.call import Call, Cancellation, Effects
from ctrun.targets.errors import CtrunError, LabFault, SetupError
from ctrun.targets.job import ExitStatus, Job

TIMED_OUT = 124  # as timeout(1) has it
_DEADLINE = 24 * 3600
_MAX_RUNS = 4
_MAX_REMARKS = 10


@dataclass(frozen=True)
class Request:
    """What `stand_in.describe` makes."""

    program: str
    others: Sequence[str]
    extras: Sequence[str]
    """The paths of `--with`."""
    jobs: int | None
    arguments: Sequence[str]
    folder: str
    umask: int
    merges_streams: bool
    environment: Mapping[bytes, bytes]


def answer(session: Session, request: Request, stdin: int, cancellation: Cancellation) -> Reply:
    """Make the call. Any failure of ctrun or of the lab is a reply too."""
    try:
        return _call(session, request, Stdin(stdin, session.limit, cancellation), cancellation)
    except CtrunError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename or 'the host'}: {error.strerror}."
    except Exception:
        problem = f"{traceback.format_exc()}This is a fault in ctrun, and not in the program."
    return failure(printable(problem))


def _call(session: Session, request: Request, stdin: Stdin, cancellation: Cancellation) -> Reply:
    folder, known = request.folder, session.unnamed_outputs[request.program]
    unnamed = {path for name in known.copy() if isfile(path := normpath(join(folder, name)))}
    for _ in range(_MAX_RUNS):
        mirror = Mirror(folder, session.limit, stdin.read_all)
        arguments = [*map(mirror.translate, request.arguments)]
        for name in request.extras:
            mirror.add(name)
        for path in unnamed:
            mirror.include(path)
        call = Call(
            folder,
            mirror.files,
            mirror.folders,
            session.limit,
            mirror.executables,
            stdin.offered,
            stdin.is_pipe,
            request.merges_streams,
            cancellation,
        )
        status, effects = _run(session, request, arguments, call)
        if stdin.wants_more(effects.stdin_read):
            stdin.read_all()
            continue
        delivery = Delivery(effects, mirror)
        if not delivery.unnamed:
            break
        unnamed |= delivery.unnamed  # it may have appended to them, or read them first
        known += (relpath(path, folder) for path in delivery.unnamed)
    else:
        raise SetupError(
            f"in each of {_MAX_RUNS} runs, the program wrote over other files that no argument "
            "names.\nName them with --with. No file was changed."
        )
    if cancellation.is_set:
        raise LabFault("the call was cancelled")
    delivery.carry_out(request.umask)
    stdin.take(min(effects.stdin_read, len(call.stdin)))
    return _reply(status, effects, delivery.remarks)


def _run(
    session: Session, request: Request, arguments: Sequence[str], call: Call
) -> tuple[ExitStatus, Effects]:
    wanted = request.program, request.others, request.environment, request.jobs
    with session.target_for(*wanted) as (target, role):
        outcome = target.run(Job(role, arguments, {}, {}, _DEADLINE, call=call))
    if not outcome.effects:
        raise SetupError(f"{target.name}: the kind {target.settings.kind} cannot do this.")
    if not outcome.effects.files:
        check_loaded(outcome.exit_status)
    return outcome.exit_status, outcome.effects


def _reply(status: ExitStatus, effects: Effects, remarks: Sequence[str]) -> Reply:
    if len(remarks) > _MAX_REMARKS:
        remarks = [*remarks[:_MAX_REMARKS], f"nor did {len(remarks) - _MAX_REMARKS:,} more."]
    remarks = [*effects.remarks, *remarks]
    if status.code is None or status.limit_hit:
        remarks.append(f"the program {status}.")
    notes = os.fsencode("".join(f"ctrun: {printable(remark)}\n" for remark in remarks))
    stdout = effects.stdout + effects.files.get(STDOUT, b"")
    stderr = effects.stderr + effects.files.get(STDERR, b"") + notes
    return TIMED_OUT if status.code is None else status.code, stdout, stderr, None
