"""statement.html is a claim only if nothing is missing."""

import html
import re

import pytest

from ctrun.images.provenance import Provenance
from ctrun.runner.reports.statement import statement_html
from ctrun.runner.results.record import CaseResult, MergedShard, Shard, TargetCost, TestResult
from ctrun.runner.suites.cae import statement as cae
from ctrun.runner.suites.cae.judges.catalogue import TESTS
from ctrun.runner.suites.evs import statement as evs
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.package.origin import BANNER_MISMATCH
from tests.unit.reports.records import exact, measured, record_of, target_of

ORIGIN = {"name": "TS 26.444 version 16.5", "arithmetic": "float"}
PACKAGE = {"path": "/home/lab/26444.zip", "cases": 3589, "origin": ORIGIN}
IMPORTED = {"sha256": "c0" * 32, "builds": [], "imported": {"SNR": {}}}
MOS = {"scorer": {"name": "polqa", "p863_version": 2}, "conditions": {"official": True}}
SOURCES = {"package": PACKAGE, "corridor": IMPORTED, "mos": MOS}
USUAL = Readings().model_dump()
CONFORMS = "The implementation conforms to this package: 3 cases, all passed."
CASES = [
    measured("a", 1),
    exact("b").replace(id="enc/b"),
    CaseResult(id="mos/c", verdict="pass", scores={"A": 4}),
]
DECODER_TEST = target_of(*CASES).tests[0]
MOS_TEST = TestResult(name="MOS-LQO test", verdict="pass", summary="all below the limits")
STAND_IN = Provenance.model_construct(
    stands_in_for="icc", compiler="icx", compile_flags=[], source_sha256="5"
)


def page(target=(), run=(), cases=CASES):
    """The statement of a build that passes all of annex B, with some fields changed."""
    fields = {"conformant": True, "statement": CONFORMS, "tests": [DECODER_TEST, MOS_TEST]}
    record = record_of(
        target_of(*cases, **fields | dict(target)),
        **{"sources": SOURCES, "readings": USUAL} | dict(run),
    )
    return statement_html(record, evs.evs_basis).decode()


def text_of(source, tag="article"):
    inner = re.search(rf"(?s)<{tag}[^>]*>(.*?)</{tag.split()[0]}>", source)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inner)).split())


def test_a_claim_names_all_that_it_rests_on():
    product = {"name": "x", "product": "<b>Acme</b>", "version": "4.2", "arithmetic": "float"}
    settings = {"kind": "local", "launcher": ["/opt/sim", "--key=secret"]}
    source = page({"settings": settings}, {"implementation": product, "notes": ["A note."]})
    assert text_of(source, "h1") == "The implementation conforms to 3GPP TS 26.444"
    for fact in (
        *("Product <b>Acme</b> Version 4.2", "d0" * 32, "Linux on x86_64", "GCC 12.2", "c0" * 32),
        *("26444.zip: 3GPP's, TS 26.444 version 16.5", "7.2, B.1", "7.2, B.3", "A note."),
        "cannot check that the other files are unchanged",
        *("launcher: sim", "declares that the scorer is ITU-T P.863 version 2"),
        *(f"{name} = {str(USUAL[name]).lower()} {text}" for name, text in evs.READINGS.items()),
    ):
        assert fact in text_of(source)
    assert not re.search("/home/lab|secret|still missing", source)


def test_a_bit_exact_claim_needs_no_corridor_and_no_readings():
    sources = {"package": PACKAGE, "corridor": {"sha256": "c0", "builds": ["ours"]}}
    run = {"sources": sources, "readings": USUAL | {"rms_bits": 14}}
    source = page({"tests": [DECODER_TEST]}, run, [exact("a")])
    assert text_of(source, "h1") == "The decoder alone conforms to 3GPP TS 26.444"
    assert "7.1 Decoder test" in text_of(source)
    assert not re.search("corridor|rms_bits", source)


def with_package(**changes):
    return {"sources": SOURCES | {"package": PACKAGE | changes}}


OVER_COST = TargetCost(modes=[], limits=TestResult(name="Cost", verdict="fail", summary="slow"))
NO_CLAIM = {
    "narrowed by -k 'a*'": ({}, {"selection": {"globs": ["a*"]}}),
    "narrowed by --skip a": ({}, {"selection": {"skip": ["a"]}}),
    "narrowed by a list of 2 cases": ({}, {"selection": {"ids": ["a", "b"]}}),
    "narrowed by --test dec,enc": ({}, {"selection": {"tests": ["dec", "enc"]}}),
    "shard 1 of 3": ({}, {"shard": Shard(index=1, count=3)}),
    "2 of 3 is missing": ({}, {"merged_from": [MergedShard(index=2, count=3, state="missing")]}),
    "interrupted": ({}, {"interrupted": True}),
    "does not recognise": ({}, with_package(origin=ORIGIN | {"programs": {}})),
    "needs 3GPP's own vectors": ({}, {"sources": {"package": {"path": "p", "cases": 3589}}}),
    "only 3,588 of 3,589": ({}, with_package(cases=3588)),
    "other kind of arithmetic": ({}, with_package(origin=ORIGIN | {"arithmetic": "fixed"})),
    "stand-in for 3GPP's": (
        {},
        {"sources": SOURCES | {"corridor": {"sha256": "c", "builds": ["a"]}}},
    ),
    "readings of the standard: rms_bits": ({}, {"readings": USUAL | {"rms_bits": 14}}),
    "a crash may have gone unseen": ({"settings": {"launcher_hides_status": True}}, {}),
    "launcher_hides_status": ({"settings": {"boards": {"a": {"launcher_hides_status": True}}}}, {}),
    "ran no program": ({"settings": {"kind": "outputs"}}, {}),
    "stand-in for the compiler of icc": ({"build": STAND_IN}, {}),
    "fixed-point code": ({"statement": f"{CONFORMS} {BANNER_MISMATCH} fixed-point code."}, {}),
    "needs the MOS-LQO test": ({"tests": [DECODER_TEST]}, {}),
    "indicative, since ViSQOL": ({"tests": [MOS_TEST.replace(indicative=["ViSQOL"])]}, {}),
    "Cost: failed. Slow": ({"verdict": "fail", "cost": OVER_COST}, {}),
    "lacks a script": ({"conformant": False, "statement": "It lacks a script."}, {}),
}


@pytest.mark.parametrize("reason", NO_CLAIM)
def test_it_is_no_claim_even_if_the_record_says_conformant(reason):
    source = page(*NO_CLAIM[reason])
    assert text_of(source, "h1").startswith("This is not a claim of conformance")
    assert reason in text_of(source, 'ul class="missing"')
    assert "conforms" not in source


def test_each_target_has_its_own_headline():
    targets = target_of(exact("a"), conformant=True), target_of(measured("a", 99), name="board")
    source = statement_html(record_of(*targets)).decode()
    assert re.findall("<h1>(.*)</h1>", source) == [
        "The implementation conforms to 3GPP TS 26.444",
        "This is not a claim of conformance: the test failed",
    ]
    assert "not a claim" in text_of(source, "title")


def test_every_reading_is_explained():
    assert evs.READINGS.keys() == USUAL.keys()
    used = {name for test in TESTS.values() for name in test.readings.split()}
    assert used <= cae.READINGS.keys()
