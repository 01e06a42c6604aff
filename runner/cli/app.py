"""The `ctrun` command and its global options."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from ctrun.runner.cli.commands import (
    audio,
    bisect,
    cae,
    corridor,
    doctor,
    evs,
    exec,
    matrix,
    runs,
    start,
    suites,
)
from ctrun.runner.cli.options import (
    GLOBAL_HELP,
    GlobalOptions,
    OptionsAnywhere,
    command_in,
    offer_targets,
)
from ctrun.runner.interrupts import interrupts


class _Commands(OptionsAnywhere):
    _is_run = False

    def main(self, *arguments: Any, **options: Any) -> Any:
        with exec.own_failures_apart() if command_in(sys.argv[1:]) == "exec" else nullcontext():
            return super().main(*arguments, **options)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Find a command. Plug-ins are searched last, which keeps --help quick."""
        return super().get_command(ctx, cmd_name) or suites.plugin_command(cmd_name)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        self._is_run = command is not None and any(each.name == "resume" for each in command.params)
        if not self._is_run:  # a run does this when it has set the last run's record aside
            interrupts.accept()
        return name, command, rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (Exception, SystemExit) as error:
            if hasattr(error, "exit_code"):  # ctrun's own errors, and typer's
                raise
            if interrupts.stage == "starting" and ctx.obj:  # such as a library that is missing
                from ctrun.runner.results.rotation import retire_reports

                retire_reports(ctx.obj.run_folder)
            is_stray_exit = self._is_run and isinstance(error, SystemExit)  # by a plug-in, say
            if is_stray_exit or isinstance(error, EOFError | BrokenPipeError):  # typer would exit 1
                raise RuntimeError("the command ended unexpectedly") from error
            raise


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_TESTING = (evs.evs, cae.cae, corridor.corridor, evs.vectors, matrix.matrix, doctor.doctor)
for command in (*_TESTING, runs.diff, runs.repro, bisect.bisect, start.init, start.demo):
    app.command(epilog=GLOBAL_HELP)(command)
app.command(epilog=GLOBAL_HELP)(suites.run)
app.command(epilog=GLOBAL_HELP)(suites.merge)
app.command("exec", cls=exec.AfterTwoDashes, epilog=GLOBAL_HELP)(exec.run_program)
app.command(epilog=GLOBAL_HELP)(exec.shim)
for tool in (runs.report, audio.compare, audio.mld, start.conditions, start.agent, suites.plugins):
    app.command()(tool)
app.command(hidden=True)(runs.replay)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ctrun {version('ctrun')}")
        raise typer.Exit


@app.callback(
    epilog="Exit codes: 0 passed, 1 the IUT failed, 2 set-up error, 3 lab fault, 4 incomplete, "
    "130 interrupted."
)
def ctrun(
    context: typer.Context,
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config.")] = Path("ctrun.toml"),
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Where the IUT runs; may be repeated. [default: local]",
            autocompletion=offer_targets,
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=256, help="Cases at once. [default: one per processor]"
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. [default: ctrun-run]")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Score and measure on this Dask cluster."),
    ] = None,
    verbose: Annotated[
        int,
        typer.Option(
            "-v",
            "--verbose",
            count=True,
            show_default=False,
            help="Say what ctrun does. -vv adds each command to a target, and its answer.",
        ),
    ] = 0,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A conformance runner for audio codecs."""
    if verbose:
        from ctrun.targets.log import set_verbosity

        set_verbosity(verbose)
    context.obj = GlobalOptions(config, list(dict.fromkeys(target or [])), jobs, out, scheduler)
