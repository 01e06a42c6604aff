"""`ctrun exec` and `ctrun shim`."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ctrun.runner.cli.options import global_options
from ctrun.runner.exec import stand_in
from ctrun.runner.text import count, notify, printable
from ctrun.targets.errors import CtrunError, SetupError

if TYPE_CHECKING:
    from ctrun.runner.exec.shims import Place

Extras = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="PATH",
        help="A file or folder that the program uses, but no argument names; may be repeated.",
    ),
]


class _ProgramEnded(BaseException):
    """It carries the program's status past everything that would take it for ctrun's."""


class AfterTwoDashes(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Without the dashes, ctrun would take the program's -v or --out for its own."""
        words = args[args.index("--") + 1 :] if "--" in args else []
        rest = super().parse_args(ctx, args)
        if not ctx.resilient_parsing and list(ctx.params["command"]) != words:
            ctx.fail("Put -- before the program.")
        return rest


@contextmanager
def own_failures_apart() -> Iterator[None]:
    """Exit with 125 on any failure of ctrun, since 1, 2 and 3 may be the program's."""
    try:
        yield
    except _ProgramEnded as ended:
        sys.exit(ended.args[0])
    except SystemExit as ending:
        if ending.code not in (1, 2):
            raise
    except (CtrunError, OSError) as error:
        notify(f"ctrun: {error}")
    except Exception:
        traceback.print_exc()
    sys.exit(stand_in.FAILED)


def run_program(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- PROGRAM [ARG]...")],
    extras: Extras = None,
) -> None:
    """Run a program on the target as if it ran here. Exit as it did, or 125 if ctrun failed."""
    from ctrun.runner.exec.shims import find_program

    place, program = _place(context), find_program(command[0])
    call = {"program": program, "others": [], "extras": extras or [], "jobs": place.jobs}
    fields: dict[str, Any] = stand_in.describe(command[1:], **call)
    reply = None
    with suppress(PermissionError):  # then no stand-in of this user works either
        # If stand-ins have the board, share their connection.
        reply = stand_in.ask(stand_in.place_of(place.server_name), {"request": fields})
    if not reply:
        from ctrun.runner.exec.calls import Request, answer
        from ctrun.runner.exec.session import Session
        from ctrun.targets.call import Cancellation

        with closing(Session(place.config, place.target)) as session:
            reply = answer(session, Request(**fields), 0, Cancellation())
    raise _ProgramEnded(stand_in.finish(reply)[0])


def shim(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the stand-ins go.")],
    programs: Annotated[list[str] | None, typer.Argument(metavar="PROGRAM...")] = None,
    extras: Extras = None,
    idle: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, help="Release the target after this time without a call."
        ),
    ] = 30,
    stop: Annotated[
        bool,
        typer.Option(
            "--stop", help="Release the target now. Exit 125 if ctrun or the lab failed in a call."
        ),
    ] = False,
) -> None:
    """Write stand-ins: DIR/NAME runs that program on the target."""
    from ctrun.runner.exec.shims import stop_servers, write_shims

    if stop == bool(programs):
        raise SetupError("ctrun shim takes a folder, and then either programs or --stop.")
    if not idle <= 7 * 86400:
        raise SetupError("--idle may be at most a week, which is 604800 seconds.")
    if programs:
        place, verbose = _place(context), context.find_root().params["verbose"]
        written = write_shims(folder, programs, place, extras or [], idle, verbose)
        print(printable(f"Wrote {count(len(written), 'stand-in')} for {place.target} in {folder}."))
        if verbose:
            print(f"Their server logs to {stand_in.place_of(place.server_name)}.log.")
    elif failures := stop_servers(folder):
        notify("\n".join(failures))
        notify(
            f"ctrun or the lab failed in {count(len(failures), 'call')}. "
            "So the script may have judged old outputs, or missing ones."
        )
        raise typer.Exit(stand_in.FAILED)


def _place(context: typer.Context) -> "Place":
    from ctrun.runner.exec.shims import Place

    options = global_options(context)
    target, *others = options.targets
    if others:
        raise SetupError("a program runs on one --target. For several boards, use a pool.")
    if options.config != Path("ctrun.toml") and not options.config.exists():
        raise SetupError(f"{options.config}: no such file.")
    return Place(options.config, target, options.jobs)
