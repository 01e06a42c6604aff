"""`ctrun doctor`."""

import typer

from ctrun.runner.cli.options import global_options


def doctor(context: typer.Context) -> None:
    """Check the set-up and each target, and estimate the time of a full run."""
    from ctrun.runner.reports.terminal import print_remark
    from ctrun.runner.suites.evs.doctor import Doctor

    options = global_options(context)
    codes = set()
    for remark in Doctor(options.config, options.named_targets, options.jobs).remarks():
        print_remark(remark.topic, remark.state, remark.text)
        codes.add(remark.exit_code)
    raise typer.Exit(min(codes - {0}, default=0))
