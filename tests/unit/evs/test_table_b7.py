"""Known score tables on each side of every limit."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.annex_b.verdict import conclude
from ctrun.runner.suites.evs.config.mos_settings import MosSettings
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.mos.inputs.network import Network
from ctrun.runner.suites.evs.mos.inputs.own_list import own_conditions
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe, Encoding
from ctrun.runner.suites.evs.mos.inputs.recordings import Recording
from ctrun.runner.suites.evs.mos.inputs.stimulus import Preparation
from ctrun.runner.suites.evs.mos.plan import Plan
from ctrun.runner.suites.evs.mos.verdict import mos_result
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.targets.program import load_program

TABLE_B6 = {"NB": 136, "WB": 236, "WBIO": 216, "SWB": 192, "FB": 161}
# In thousandths: average, 95 %, 99 % and maximum of A-B, then of A-C, then of A-D.
TABLE_B7 = {
    "All": "2 50 80 140  2 20 40 80  3 50 80 140",
    "NB": "10 70 100 120  1 20 30 40  11 70 100 110",
    "WB": "2 50 70 130  1 20 40 60  3 50 90 120",
    "WBIO": "5 20 50 80  2 10 30 60  4 10 30 80",
    "SWB": "3 50 90 140  3 30 40 50  2 50 80 140",
    "FB": "7 50 70 120  4 30 50 80  5 50 80 130",
}
STATISTICS = {"average": 1, "95%": 0.07, "99%": 0.025, "max": 0}  # share of conditions to raise
CELLS = [(chain, statistic) for chain in "BCD" for statistic in STATISTICS]
ANY_CONDITION = own_conditions()[0]
ITEMS = [Recording(f"file{n}", str(n), 8, None) for n in range(30)]


def recipes(counts=TABLE_B6, items=ITEMS[:2]):
    return [
        ConditionRecipe(
            replace(ANY_CONDITION, name=f"{band}{n}", bandwidth=BANDWIDTHS[band]),
            items,
            [],
            Preparation(8000, -n, None, None),
            Encoding([], {}, 0),
            Network(),
        )
        for band, count in counts.items()
        for n in range(count)
    ]


def judge(listed, losses, readings=None):
    """`losses` has A minus each chain, by condition. Files differ, and their mean counts."""
    trials = {}
    for recipe in listed:
        for item, spread in zip(recipe.items, (0.25, -0.25), strict=True):
            loss = losses.get(recipe.condition.name, {})
            scores = {"A": 4.14} | {c: 4.14 - loss.get(c, -0.1) + spread for c in "BCD"}
            trial = f"{recipe.condition.id}/{item.name}"
            trials[trial] = CaseResult(id=trial, verdict="pass", scores=scores)
    return mos_result(listed, trials, readings or Readings())


@pytest.mark.parametrize("group", TABLE_B7)
def test_each_limit_from_both_sides(group):
    listed = recipes(dict.fromkeys(TABLE_B6, 8) | ({} if group == "All" else {group: 40}))
    names = [r.condition.name for r in listed if group in ("All", r.condition.bandwidth.name)]
    for (chain, statistic), thousandths in zip(CELLS, TABLE_B7[group].split(), strict=True):
        limit = int(thousandths) / 1000
        raised = names[: 1 + int(STATISTICS[statistic] * len(names) + 0.5)]
        for value in (limit - 1e-6, limit, limit + 1e-6):
            test = judge(listed, {name: {chain: value} for name in raised}).test
            figures = {figure.name: figure for figure in test.figures}
            figure = figures[f"{group} A-{chain} {statistic}"]
            assert (figure.limit, figure.holds) == (limit, value < limit)
            assert figure.value == pytest.approx(value, abs=1e-9)
            assert len(figures) == 72
            assert (test.verdict == "pass") == all(each.holds for each in test.figures)


def test_the_statistics_and_their_readings():
    listed = recipes({"NB": 11})
    losses = {f"NB{n}": dict.fromkeys("BCD", (n - 9) / 100) for n in range(11)}

    def row(**readings):
        test = judge(listed, losses, Readings(**readings)).test
        return test.verdict, [figure.value for figure in test.figures if figure.row == "NB A-C"]

    assert row() == ("pass", [-0.04, 0.005, 0.009, 0.01])
    assert row(mos_percentiles="higher") == ("pass", [-0.04, 0.01, 0.01, 0.01])
    assert row(mos_differences="absolute") == ("fail", [0.041818182, 0.085, 0.089, 0.09])
    assert judge(listed, losses).test.details[0].startswith("Worst 1: mos/NB10  A 4.140, A-B +0.01")


@pytest.fixture
def official(tmp_path):
    """The reasons why a full list with P.863 is indicative, after one change."""

    def program(name, content=None):
        (tmp_path / name).write_text(content or name)
        return load_program(tmp_path / name, name)

    def reasons(listed=None, name="c1", iut=("cod", "dec"), fixed="fixed", scorer=2, **settings):
        (tmp_path / "list.csv").write_text(f"name,bandwidth,rate\n{name},NB,7200")
        table = {
            "fixed_encoder": program("fx_cod").path,
            "fixed_decoder": program("fx_dec", fixed).path,
            "conditions": tmp_path / "list.csv",
            "official": True,
            "scorer": {
                "command": "x {reference} {degraded}",
                "pattern": "()",
                "p863_version": scorer,
            },
        }
        plan = Plan(MosSettings(**table | settings), tmp_path)
        plan.recipes = listed or recipes(items=ITEMS)
        return plan.why_indicative([program(each) for each in iut])

    return reasons


def test_only_p863_on_a_full_official_list_counts(official):
    assert official() == []
    repeated = recipes(items=ITEMS)
    repeated[1] = replace(repeated[0], condition=repeated[1].condition)

    def with_first(**cells):
        first, *rest = recipes(items=ITEMS)
        return [replace(first, condition=replace(first.condition, **cells)), *rest]

    assert official(listed=with_first(material="folder"), prepared=True) == []
    changes = [
        ({"listed": with_first(material="folder")}, "B.3.2"),
        ({"listed": with_first(delays="Jitter")}, "ctrun generated"),
        ({"listed": recipes(items=ITEMS[:1] * 30)}, "30 files"),
        ({"scorer": None}, "P.863"),
        ({"scorer": 3}, "P.863"),
        ({"official": False}, "not declared official"),
        ({"name": own_conditions()[5].name}, "ctrun's own"),
        ({"listed": recipes(TABLE_B6 | {"NB": 135, "WB": 237}, ITEMS)}, "Table B.6"),
        ({"listed": repeated}, "Table B.6"),
        ({"listed": recipes(items=ITEMS[1:])}, "30 files"),
        ({"speech": Path("mine")}, "B.3.2"),
        ({"iut": ["dec"]}, "both an encoder and a decoder"),
        ({"fixed": "dec"}, "is the IUT"),
        ({"fixed": " EVS Codec (Floating Point) 3GPP"}, "floating-point code"),
    ]
    for change, phrase in changes:
        (reason,) = official(**change)
        assert phrase in reason


@pytest.mark.parametrize(
    ("loss", "indicative", "verdict", "conformant"),
    [
        (0, None, "pass", True),
        (0.2, None, "fail", False),
        (0, ["why"], "incomplete", False),
        (0.2, ["why"], "incomplete", False),
    ],
)
def test_only_the_real_test_settles_a_full_run(loss, indicative, verdict, conformant):
    mos = judge(recipes(), {"FB7": {"D": loss}})
    mos = replace(mos, test=mos.test.replace(indicative=indicative)).for_conformance()
    assert ("fail" in {case.verdict for case in mos.cases}) == (verdict == "fail")
    cases = [CaseResult(id="enc/a", verdict="pass"), CaseResult(id="dec/a", verdict="bit-exact")]
    scripts = ("EVS_dec", "AMRWB_IO_dec", "EVS_enc", "AMRWB_IO_enc", "JBM_dec")
    package = SimpleNamespace(scripts=[f"Readme_{name}.txt" for name in scripts], empty_scripts=[])
    found = conclude(cases, mos, Selection(), package, ["encoder", "decoder"], Readings(), None)
    assert (found.verdict, found.conformant) == (verdict, conformant)
