"""What failing or differing cases share is said, unless chance explains it."""

import random
from itertools import product

from ctrun.runner.results.record import CaseResult, Difference
from ctrun.runner.vectors.diagnosis.shared_traits import in_common


def test_two_bounds_read_as_a_range():
    rates, traits, results = (8, 16, 24, 48), {}, []
    for rate in rates:
        for khz in (16, 32):
            for number in range(5):
                case = f"{rate} {khz} {number}"
                traits[case] = {f"{khz} kHz", *(f"{r} kbit/s or more" for r in rates if rate >= r)}
                traits[case] |= {f"{r} kbit/s or less" for r in rates if rate <= r}
                fails = rate in (16, 24) and khz == 16 and number > 0
                results.append(CaseResult(id=case, verdict="fail" if fails else "pass"))
    assert in_common("decoder", results, traits.get) == [
        "All 8 decoder failures have 16 kHz and 16 to 24 kbit/s (8 of the 10 such cases fail)."
    ]


TRAITS = {
    f"dec/{khz}_{dtx}_{rate}{loss}.OUT": {f"{khz} kHz", dtx, f"{rate} kbit/s", loss} - {""}
    for khz, dtx, rate, loss in product((8, 16, 32), ("DTX", ""), (8, 16, 24, 48, 64), ("", ".f06"))
}


def said(verdict_of):
    results = [CaseResult(id=case, verdict=verdict_of(case)) for case in TRAITS]
    return in_common("decoder", results, TRAITS.get)


def differing(cases):
    return said(lambda case: "pass" if case in cases else "bit-exact")


def test_cases_that_differ_and_pass():
    assert differing({case for case in TRAITS if "DTX" in case}) == [
        "All 30 decoder cases that differ from the vectors have DTX "
        "(30 of the 30 such cases differ)."
    ]
    assert differing(TRAITS) == []


def test_failures_among_other_differences():
    def verdict(case):
        return "bit-exact" if "DTX" not in case else "fail" if "/32" in case else "pass"

    failures, differences = said(verdict)
    assert failures.startswith("All 10 decoder failures have 32 kHz and DTX")
    assert differences.startswith("All 30 decoder cases that differ from the vectors have DTX")
    assert len(said(lambda case: "fail" if "DTX" in case else "bit-exact")) == 1


def test_a_case_with_no_corridor_still_differs():
    place = Difference(frame=0, seconds=0)
    results = [
        CaseResult(id=case, verdict="incomplete", first_difference=place)
        if "DTX" in case
        else CaseResult(id=case, verdict="bit-exact")
        for case in TRAITS
    ]
    (text,) = in_common("decoder", [*results, CaseResult(id="lost", verdict="error")], TRAITS.get)
    assert text.endswith("DTX (30 of the 30 such cases differ) (1 case could not be judged).")


def test_a_bit_exact_run_reads_no_traits():
    assert (
        in_common("decoder", [CaseResult(id=case, verdict="bit-exact") for case in TRAITS], None)
        == []
    )


def test_random_cases_share_nothing():
    chance, clean = random.Random(0), [case for case in TRAITS if "f06" not in case]
    singles = [chance.sample([*TRAITS], size) for size in (2, 3, 4, 6, 10) * 100]
    pairs = [
        [*cases, *(case.replace(".OUT", ".f06.OUT") for case in cases)]
        for cases in (chance.sample(clean, size) for size in (1, 2, 3, 4, 6) * 100)
    ]
    assert sum(bool(differing(cases)) for cases in singles) <= 5
    assert sum(bool(differing(cases)) for cases in pairs) <= 5


def test_a_second_trait_must_not_be_chance_either():
    traits = {f"{n}": {"DTX"} if n < 20 else set() for n in range(100)}
    for n in (*range(18), *range(20, 90)):
        traits[f"{n}"] |= {"EVS primary"}
    results = [CaseResult(id=n, verdict="fail" if int(n) < 8 else "pass") for n in traits]
    assert in_common("decoder", results, traits.get) == [
        "All 8 decoder failures have DTX (8 of the 20 such cases fail)."
    ]
