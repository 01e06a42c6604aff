"""`ctrun cae`."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.commands.suites import run_and_exit
from ctrun.runner.cli.options import Baseline, Failed, Globs, Resume, Shard, Skip
from ctrun.runner.interrupts import interrupts
from ctrun.targets.errors import SetupError


def _offer_tests() -> list[str]:
    from ctrun.runner.suites.cae.spec.aims import AIMS

    return list(AIMS)


def cae(
    context: typer.Context,
    manifest: Annotated[
        Path | None, typer.Argument(metavar="MANIFEST", help="With --example, a new folder.")
    ] = None,
    glob: Globs = None,
    skip: Skip = None,
    resume: Resume = False,
    failed: Failed = False,
    shard: Shard = None,
    baseline: Baseline = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail a record for what is otherwise only a warning.")
    ] = False,
    sheets: Annotated[
        list[Path] | None,
        typer.Option("--sheet", metavar="FILE", help="A filled listening sheet; may be repeated."),
    ] = None,
    own_partners: Annotated[
        bool, typer.Option("--own-partners", help="Run the chain with the submitter's partners.")
    ] = False,
    outputs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Judge DIR/RECORD/, and do not run the AIM."),
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(
            metavar="TEST",
            help="Write a dataset, a manifest and a stand-in AIM.",
            autocompletion=_offer_tests,
        ),
    ] = None,
    list_tests: Annotated[
        bool, typer.Option("--list", help="List the tests and their ports.")
    ] = False,
) -> None:
    """Test an AIM for conformance (MPAI-CAE V1.4)."""
    if list_tests or example:
        interrupts.accept()  # this is no run
    if list_tests:
        _list_tests()
        return
    if manifest is None:
        raise SetupError("ctrun cae takes a MANIFEST, or --example TEST DIR, or --list.")
    if example:
        from ctrun.runner.suites.cae.examples.writer import write_example

        print(f"Wrote {manifest}. Try: ctrun cae {write_example(example, manifest)}")
        return
    from ctrun.runner.api import run_cae

    own = {"strict": strict, "sheets": sheets or [], "own_partners": own_partners}
    run_and_exit(context, run_cae, manifest=manifest, outputs=outputs, **own)


def _list_tests() -> None:
    from ctrun.runner.suites.cae.judges.catalogue import TESTS

    for name, test in TESTS.items():
        aim, partners = test.aim, [each.short_id for each in test.chain if each is not test.aim]
        print(f"{name} ({aim.clause})")
        print(f"  ports     {', '.join(aim.inputs)} -> {', '.join(aim.outputs)}")
        rows = {
            "partners": partners,
            "inputs": test.inputs,
            "expected": test.expected,
            "needs": test.needs,
        }
        for title, names in rows.items():
            if names:
                print(f"  {title:9} {', '.join(names)}")
