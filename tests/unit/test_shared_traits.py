from ctrun.runner.results.record import CaseResult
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
