"""The summary that ends a run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from ctrun.runner.reports.next_step import next_step
from ctrun.runner.results.cost import cost_rows, emulation_text
from ctrun.runner.results.record import (
    PASSING,
    CaseResult,
    CaseVerdict,
    Figure,
    RunRecord,
    TargetCost,
    TargetResult,
    TestResult,
)
from ctrun.runner.results.run_folder import STATEMENT
from ctrun.runner.results.wording import (
    CHANGE_WORDS,
    STEPS_NOTE,
    WORST_FIRST,
    baseline_text,
    case_details,
    figure_rows,
    figure_text,
    figure_value,
    margin,
    merged_shard_text,
    readings_text,
    steps_rows,
    test_details,
    twin_details,
    twin_text,
    unlike_twin,
    was_measured,
)
from ctrun.runner.text import count, printable

_STYLES = {"bit-exact": "green", "pass": "green", "fail": "red", "error": "magenta"}
_MOST_CASES = 20  # of each verdict; the record has them all
_MOST_ROWS = 40
_MOST_MODES = 5
_SHARED_REASON = 4  # from this many cases with the same lab fault, it is printed once

Cells = Iterable[Sequence[str | Text]]


def plain_console() -> Console:
    """Prints text as it is: no markup, no emoji, and no breaks inside a path."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def verdict_text(verdict: CaseVerdict) -> Text:
    return Text(verdict.upper(), f"bold {_STYLES.get(verdict, 'yellow')}")


def grid(header: Sequence[str], rows: Cells, justify: JustifyMethod = "right") -> Table:
    """Make a table with labels on the left and values on the right."""
    table = Table(box=None, pad_edge=False)
    for column, title in enumerate(header):
        table.add_column(
            Text(printable(title)), justify=justify if column else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return table


def print_grid(
    console: Console, header: Sequence[str], rows: Cells, justify: JustifyMethod = "right"
) -> None:
    """Print a table at its full width, so that no name or figure is cut or wrapped."""
    table = grid(header, rows, justify)
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)


def print_summary(record: RunRecord, folder: Path) -> None:
    """Print each target's verdict and the next step, and then the details."""
    console = plain_console()
    for target in record.targets:
        _print_verdict(console, target)
        _print_twin(console, target)
    _print_baseline(console, record)
    worst = min(record.targets, key=lambda target: WORST_FIRST.index(target.verdict))
    step = printable(next_step(record, worst, folder)).replace("\n", "\n      ")
    console.print(Text.assemble(("Next: ", "bold"), step), end="\n\n")
    for target in record.targets:
        _print_target(console, record, target)
    if len(record.targets) > 1:
        _print_cases_by_target(console, record.targets)
    notes = [*map(merged_shard_text, record.merged_from or []), *record.notes]
    if record.readings and any(was_measured(c) for t in record.targets for c in t.cases):
        notes.append(f"Readings of the standard: {readings_text(record)}.")
    for note in notes:
        console.print(printable(note), style="dim")
    files = f"The record is {folder / 'results.json'}. Beside it are report.html and {STATEMENT}."
    console.print(printable(files), style="dim", end="\n\n")
    for target in record.targets:  # again, since the details may push the top off the screen
        _print_verdict(console, target)
    if record.baseline:
        console.print(f"{baseline_text(record.baseline)} The exit code is {record.exit_code}.")


def _print_baseline(console: Console, record: RunRecord) -> None:
    if not (baseline := record.baseline):
        return
    console.print(baseline_text(baseline), style="bold" if record.exit_code == 0 else "bold red")
    for name, changes in baseline.targets.items():
        place = f" on {name}" * (len(baseline.targets) > 1)
        for kind in (kind for kind in CHANGE_WORDS if kind != "new"):
            found = [change for change in changes if change.kind == kind]
            for change in found[:_MOST_CASES]:
                text = change.text.partition("\n")[0]
                console.print(printable(f"  {CHANGE_WORDS[kind]}{place}: {change.id}  {text}"))
            if len(found) > _MOST_CASES:
                console.print(f"  ... and {len(found) - _MOST_CASES:,} more, in junit.xml")


def _print_verdict(console: Console, target: TargetResult) -> None:
    name, statement = printable(target.name), printable(target.statement)
    console.print(Text.assemble(f"{name}: ", verdict_text(target.verdict), f"  {statement}"))


def _print_twin(console: Console, target: TargetResult) -> None:
    if target.twin:
        first, *rest = map(printable, target.twin.summary)
        style = "bold red" if unlike_twin(target) else "bold"
        console.print(Text.assemble("  ", ("Twin:", style), f" {first}"))
        for line in rest:
            console.print(f"  {line}")


def _print_target(console: Console, record: RunRecord, target: TargetResult) -> None:
    title = f"{record.implementation['name']} on {target.name}"
    if target.identity:
        title += f" ({target.identity['machine']}, {target.identity['system']})"
    console.print(printable(title), style="bold")
    if target.build:
        console.print(printable(f"Built for {target.build.label} by {target.build.compiler}"))
    console.print()
    listed = [case for case in target.cases if _is_listed(case)]
    for verdict in ("fail", "error", "incomplete"):
        _print_cases(console, [case for case in listed if case.verdict == verdict])
    _print_passes(console, [case for case in listed if case.verdict == "pass"])
    for test in target.tests:
        _print_test(console, test)
    if target.cost:
        _print_cost(console, target.cost)
    if target.diagnosis:
        console.print(printable("\n".join(target.diagnosis)), end="\n\n")
    if target.unusual:
        console.print(printable("\n".join(target.unusual)), style="yellow", end="\n\n")
    _print_unlike_twin(console, target)


def _print_passes(console: Console, cases: Sequence[CaseResult]) -> None:
    if not cases:
        return
    line = f"{count(len(cases), 'case')} passed within the limits."
    if (nearest := min(cases, key=margin)).reason and margin(nearest) < 1:
        line += f" The nearest to a limit is {nearest.id}: {nearest.reason}"
    console.print(printable(line), end="\n\n")


def _print_test(console: Console, test: TestResult) -> None:
    summary = printable(test.summary)
    console.print(Text.assemble(f"{test.name}  ", verdict_text(test.verdict), f"  {summary}"))
    if test.steps:
        header, *lines = ([f"  {name}", *cells] for name, *cells in steps_rows(test.steps))
        console.print(grid(header, lines))
        console.print(f"  {STEPS_NOTE}", style="dim")
    if rows := figure_rows(test.figures):
        _print_figures_table(console, rows)
    for figure in (figure for figure in test.figures if not figure.row):
        console.print(printable(f"  {figure_text(figure)}"), style="" if figure.holds else "red")
    for line in test_details(test):
        console.print(f"  {printable(line)}")
    console.print()


def _print_cost(console: Console, cost: TargetCost) -> None:
    if modes := cost.modes[:_MOST_MODES]:
        title = f"Cost{emulation_text(cost.modes)}"
        if len(modes) < len(cost.modes):
            title += f": the slowest {len(modes)} of {len(cost.modes):,} modes. The report has all."
        console.print(printable(title))
        header, *lines = ([f"  {name}", *cells] for name, *cells in cost_rows(modes))
        print_grid(console, header, lines)
        console.print()
    if cost.limits:
        _print_test(console, cost.limits)


def _print_unlike_twin(console: Console, target: TargetResult) -> None:
    cases = unlike_twin(target)
    for case in cases[:_MOST_CASES]:
        how = printable(twin_text(case) or "")
        console.print(Text.assemble(f"{printable(case.id)}  ", (how, "red")))
        for line in twin_details(case):
            console.print(f"  {printable(line)}")
    if len(cases) > _MOST_CASES:
        console.print(f"... and {len(cases) - _MOST_CASES:,} more, in results.json")
    if cases:
        console.print()


def _print_figures_table(console: Console, rows: Mapping[str, Sequence[Figure]]) -> None:
    def cells(figure: Figure) -> list[Text]:
        style, mark = ("", " ") if figure.holds else ("bold red", "!")
        return [Text(f"{figure_value(figure)}{mark}", style), Text(f"{figure.limit:g}", "dim")]

    header = ["", *(t for f in next(iter(rows.values())) for t in (f"{f.column} ", "limit"))]
    lines: Cells = (
        [f"  {name}", *(c for f in row for c in cells(f))] for name, row in rows.items()
    )
    print_grid(console, header, lines)


def _print_cases_by_target(console: Console, targets: Sequence[TargetResult]) -> None:
    rows: dict[str, dict[str, CaseVerdict]] = defaultdict(dict)
    for target in targets:
        for case in target.cases:
            rows[case.id][target.name] = case.verdict
    shown = [case for case, verdicts in rows.items() if {*verdicts.values()} - PASSING]
    if len(shown) > _MOST_ROWS:
        shown.sort(key=lambda case: min(map(WORST_FIRST.index, rows[case].values())))
    cells: list[list[str | Text]] = [
        [case, *(_short_verdict(rows[case].get(target.name)) for target in targets)]
        for case in shown[:_MOST_ROWS]
    ]
    if len(shown) > _MOST_ROWS:
        cells.append([f"... and {len(shown) - _MOST_ROWS:,} more, none worse"])
    passed = (sum(case.verdict in PASSING for case in t.cases) for t in targets)
    cells.append(["passed", *(f"{n}/{len(t.cases)}" for n, t in zip(passed, targets, strict=True))])
    names = [target.name for target in targets]
    if max(map(len, shown), default=0) + sum(max(len(n), 9) + 2 for n in names) > console.width:
        console.print(printable(", ".join(f"{n}: {name}" for n, name in enumerate(names, 1))))
        names = [str(number) for number in range(1, len(names) + 1)]
    print_grid(console, ["case", *names], cells)
    console.print()


def _short_verdict(verdict: CaseVerdict | None) -> Text:
    word = {"bit-exact": "exact", "incomplete": "unjudged", None: "-"}.get(verdict, verdict)
    return Text(str(word), _STYLES.get(verdict or "", "yellow"))


def _is_listed(case: CaseResult) -> bool:
    """Whether to list a case. A test that has only scores lists its worst cases itself."""
    return bool(case.checks or case.first_difference or not case.scores)


def _print_cases(console: Console, cases: Sequence[CaseResult]) -> None:
    alike: dict[str, list[CaseResult]] = defaultdict(list)
    for case in cases:
        unjudged = case.verdict in ("error", "incomplete")
        alike[case.reason or "" if unjudged else case.id].append(case)
    entries = [
        entry
        for group in alike.values()
        for entry in (
            [(count(len(group), "case"), group[0], False)]
            if len(group) >= _SHARED_REASON
            else [(case.id, case, True) for case in group]
        )
    ]
    for name, case, alone in entries[:_MOST_CASES]:
        reason = printable(case.reason or "").replace("\n", "\n  ")
        console.print(
            Text.assemble(f"{printable(name)}  ", verdict_text(case.verdict), f"  {reason}")
        )
        for line in case_details(case) if alone else []:
            console.print(f"  {printable(line)}")
    if len(entries) > _MOST_CASES:
        console.print(f"... and {len(entries) - _MOST_CASES} more, in results.json")
    if entries:
        console.print()
