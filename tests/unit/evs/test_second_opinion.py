"""Each rule of the second opinion, from both sides."""

import pytest
from pydantic import ValidationError

from ctrun.runner.files.hashes import sha256
from ctrun.runner.results.record import CaseResult, Figure
from ctrun.runner.suites.evs.corridors.manifest import CorridorManifest
from ctrun.runner.suites.evs.corridors.opinion import Opinion, SecondOpinion

VECTOR = sha256(b"vector")
TYPICAL = {
    "enc": {"mean_mld": 0.9},
    "dec": {"mean_error": 4.5, "mean_high_error": 0.9, "peak_high_error": 20},
}


def corridor(builds="abcde", cases=8, changed=None, **fields):
    """Builds with the same letter have the same outputs. `changed` has scores by case and build."""

    def entry(case):
        scores = [TYPICAL[case[:3]] | (changed or {}).get((case, build), {}) for build in builds]
        return {
            "vector_sha256": VECTOR,
            "limits_sha256": VECTOR,
            "outputs_sha256": [sha256(build.lower().encode()) for build in builds],
            "scores": {name: [each[name] for each in scores] for name in scores[0]},
        }

    return {
        "format": 1,
        "kind": "evs-corridor",
        "ctrun": "0",
        "snr_epsilon": 1e-5,
        "reference_code": "declared",
        "builds": [{"name": build, "source": ""} for build in builds],
        "cases": {f"{kind}/{n}": entry(f"{kind}/{n}") for kind in TYPICAL for n in range(cases)},
        **fields,
    }


def result(case, output="new", **scores):
    fields = {"id": case, "vector_sha256": VECTOR, "output_sha256": sha256(output.encode())}
    if output == "exact":
        return CaseResult(verdict="bit-exact", **fields)
    return CaseResult(verdict="pass", scores=TYPICAL[case[:3]] | scores, **fields)


def results(kind, output="new", cases=8):
    return [result(f"{kind}/{n}", output) for n in range(cases)]


def opinion(*cases, of=None, traits=lambda case: set()):
    """A later result replaces an earlier one of the same case."""
    manifest = CorridorManifest.model_validate(of or corridor())
    return SecondOpinion(manifest, traits).of(list({case.id: case for case in cases}.values()))


@pytest.mark.parametrize(
    ("case", "score", "limit", "words"),
    [
        ("enc/3", "mean_mld", 1.3, "the mean MLD is 1.31 sone, and the builds reach 0.90"),
        ("dec/3", "mean_high_error", 1.9, "above 2 kHz is 1.91 dB, and the builds reach 0.90"),
        ("dec/3", "mean_error", 6.5, "the mean error is 6.51 dB, and the builds reach 4.50"),
    ],
)
def test_the_limit_of_each_mean(case, score, limit, words):
    inside = opinion(*results(case[:3]), result(case, **{score: limit - 0.01}))
    assert not inside.unusual
    assert "the corridor's 5 builds in the 8 cases of this run." in inside.usual[0]
    outside = opinion(*results(case[:3]), result(case, **{score: limit + 0.01}))
    assert not outside.usual
    assert "is unusual. In 1 of 8 cases" in outside.unusual[0]
    assert outside.unusual[1].startswith(case)
    assert words in outside.unusual[1]


@pytest.mark.parametrize("builds", ["abcd", "abcdD"])
def test_too_few_different_builds_say_nothing(builds):
    for mld in (0.9, 9):
        assert opinion(result("enc/0", mean_mld=mld), of=corridor(builds)) == Opinion()


def test_nothing_is_said_without_a_basis():
    far = result("enc/0", mean_mld=9)
    assert opinion(far).unusual
    assert opinion(far, of=corridor(reference_code="unproven")) == Opinion()
    assert opinion(far.replace(vector_sha256=sha256(b"other"))) == Opinion()
    assert opinion(far.replace(id="enc/unknown")) == Opinion()
    assert opinion(*results("enc", "exact"), *results("dec", "exact")) == Opinion()
    assert opinion(far.replace(verdict="fail", scores=None)) == Opinion()  # as for fixed point


def test_a_case_that_could_not_be_compared_is_not_claimed():
    lost = CaseResult(id="enc/1", verdict="error")
    mostly_exact = corridor(changed={("enc/2", build): {"mean_mld": 0} for build in "abc"})
    found = opinion(*results("enc"), lost, result("enc/2", mean_mld=9), of=mostly_exact)
    assert not found.unusual
    assert "in the 6 cases that could be compared" in found.usual[0]


def test_a_failure_that_no_limit_caused_is_unusual():
    over = Figure.of("frames outside the corridor", 9, "<=", 3)
    failed = result("dec/0").replace(verdict="fail", reason="the trace differs")
    assert not opinion(*results("dec"), failed.replace(figures=[over])).unusual
    assert "dec/0: the trace differs." in opinion(*results("dec"), failed).unusual


def test_one_case_in_200_may_lie_outside():
    def found(cases, outside):
        far = [result(f"enc/{n}", mean_mld=9) for n in range(outside)]
        return opinion(*results("enc", cases=cases), *far, of=corridor(cases=cases))

    assert found(199, 1).unusual
    assert "except for 1," in found(200, 1).usual[0]
    assert found(200, 2).unusual
    assert "... and 4 more." in found(200, 12).unusual


def test_a_build_that_is_unusual_itself_does_not_hide_the_same_fault():
    changed = {("enc/0", build): {"mean_mld": 60} for build in "fF"}
    far = result("enc/0", "f", mean_mld=60)
    assert "corridor's 5 builds" in opinion(far, of=corridor("abcdefF", changed=changed)).unusual[0]
    assert opinion(far, of=corridor("abcdf", changed=changed)) == Opinion()


@pytest.mark.parametrize(("like", "name"), [("c", "c"), ("exact", "the vectors")])
def test_an_encoder_that_rounds_like_a_known_build_must_equal_it(like, name):
    decoder, encoder = results("dec", like), [*results("enc")[2:], *results("enc", like)[:2]]
    found = opinion(*decoder, *encoder).unusual
    assert "In 6 of 8 cases" in found[0]
    assert found[1].startswith(f"enc/2: it differs from {name}, although")
    assert not opinion(*decoder, *encoder, result("enc/1")).unusual  # too few equal cases
    assert not opinion(*decoder, *encoder, result("dec/7")).unusual
    assert not opinion(*decoder[1:], *encoder).unusual


@pytest.mark.parametrize(("like", "limit"), [("c", 35), ("exact", 15)])
def test_a_decoder_that_rounds_like_a_known_build_has_a_limit_for_its_peak(like, limit):
    alike = [*results("enc", like), *results("dec", like)]
    assert not opinion(*alike, result("dec/0", peak_high_error=limit)).unusual
    peak = result("dec/0", peak_high_error=limit + 1)
    assert f"is {limit + 1} dB, against {limit - 15} for" in opinion(*alike, peak).unusual[1]
    assert not opinion(*alike, peak, result("enc/0")).unusual


def test_it_names_what_the_unusual_cases_share():
    far = [result(f"enc/{n}", mean_mld=9) for n in range(6)]
    found = opinion(
        *results("enc", cases=30),
        *far,
        of=corridor(cases=30),
        traits=lambda case: {"DTX"} if int(case[4:]) < 7 else set(),
    )
    assert found.unusual[1] == "All of these cases have DTX."


def test_scores_that_do_not_fit_the_builds_are_refused():
    damaged = corridor()
    damaged["cases"]["enc/1"]["scores"]["mean_mld"].pop()
    with pytest.raises(ValidationError, match="enc/1 needs scores and a hash for each build"):
        CorridorManifest.model_validate(damaged)
