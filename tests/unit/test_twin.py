"""The twin's digests, cache and sentences."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctrun.runner.files.archive import Member
from ctrun.runner.results.record import CaseResult, Difference, Figure
from ctrun.runner.suites.evs.twin import EvsTwinCodec
from ctrun.runner.vectors.cases.case import Case, Output
from ctrun.runner.vectors.twin.cache import trim_cache
from ctrun.runner.vectors.twin.digest import digest_of, first_differing_piece, frames_of_piece
from ctrun.runner.vectors.twin.sentences import Compared, Findings

FILE = Member("file", 0)
DELAY = 3
REFERENCE = "the reference code under this compiler"


def difference(form, ours, theirs, traces=(b"", b"")):
    """The frames have 8 samples."""
    outputs = Output("out", "out", form, FILE), Output("trace", "trace", "text", FILE)
    case = Case("a", "decoder", 400, 0.02, (), {}, FILE, outputs)
    sides = zip((ours, theirs), traces, strict=True)
    digests = (digest_of(case, {"out": out, "trace": trace}, DELAY) for out, trace in sides)
    return first_differing_piece(*digests)


@given(st.sampled_from(["audio", "g192", "binary"]), st.binary(max_size=60), st.binary(max_size=3))
def test_digests_are_equal_only_for_equal_outputs(form, start, more):
    assert (difference(form, start, start + more) is None) == (not more)
    assert (difference(form, more + start, start + more) is None) == (more + start == start + more)


@given(st.integers(0, 49))
def test_a_digest_finds_the_frame_of_the_audio_and_of_the_bitstream(sample):
    changed = bytearray(100)
    changed[2 * sample] = 1
    _, piece = difference("audio", bytes(100), bytes(changed))
    frames = frames_of_piece(Output("out", "out", "audio", FILE), piece)
    assert frames == (sample // 8, (sample + DELAY) // 8)


def test_only_white_space_of_a_trace_does_not_count():
    assert difference("audio", b"ab", b"ab", (b"1;2\n3\n", b"1; 2\r\n\r\n3")) is None
    assert difference("audio", b"ab", b"ab", (b"1;2\n34\n", b"1;2\n3 4\n")) == (1, 1)


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (folder := tmp_path / "ctrun/twins").mkdir(parents=True)
    for name, used in {"a": 3, "b": 1, "c": 2}.items():
        (folder / name).write_bytes(bytes(10))
        os.utime(folder / name, (used, used))
    trim_cache(25)
    assert sorted(os.listdir(folder)) == ["a", "c"]


def sentences(*results, sizes=(), listed=None):
    iut = SimpleNamespace(build=True)
    pair = SimpleNamespace(name="local", iut=iut, same_tree=False, unlike_builds=list)
    cases = [Compared(r.replace(id=str(n)), "encoder", set) for n, r in enumerate(results)]
    by_id = {str(number): size for number, size in enumerate(sizes)}
    return Findings(pair, cases, [], listed or len(cases), by_id, Path("ctrun.toml")).sentences()


def case(verdict, twin, context=None):
    place = Difference(frame=1, seconds=0.02, context=context) if context else None
    reason = None if twin else "the IUT has no result"
    return CaseResult(id="", verdict=verdict, twin=twin, twin_difference=place, twin_reason=reason)


def test_rounding_is_blamed_only_if_it_explains_every_failure():
    results = case("fail", "same"), case("fail", "same"), case("pass", "same")
    start = f"The IUT is identical to {REFERENCE} in all 3 cases: the 2 failures come"
    assert sentences(*results, sizes=["rounding"] * 2) == [f"{start} from rounding."]
    start += " not from the port, but from the compiler, its flags or the code's version."
    assert sentences(*results, sizes=["rounding", "unknown"])[0] == start
    first, advice = sentences(*results, sizes=["rounding", "gross"])
    assert first == f"{start} Of these, 1 is too large for rounding."
    assert advice.endswith("run: ctrun bisect 1 --good ROW --failure")


@pytest.mark.parametrize(("mld", "size"), [(16, "rounding"), (59, "gross"), (None, "unknown")])
def test_the_size_of_an_encoder_s_failure(mld, size):
    figures = mld and [Figure.of("MLD above the corridor", mld, "<=", 1)]
    vector = SimpleNamespace(case=SimpleNamespace(role="encoder"))
    result = CaseResult(id="", verdict="fail", figures=figures)
    assert EvsTwinCodec(None, None).failure_size(vector, b"", result) == size


def test_a_part_is_never_called_the_whole():
    assert sentences(listed=9) == ["No selected case can be compared with it."]
    same = case("bit-exact", "same")
    assert sentences(same, same, listed=9) == [
        f"The IUT is identical to {REFERENCE} in all 2 selected cases.",
        "This run left out 7 of the package's 9 cases.",
    ]
    assert sentences(same, same, case("error", None)) == [
        f"The IUT is identical to {REFERENCE} in the 2 cases that could be compared.",
        "2 could not be compared: the IUT has no result.",
    ]


@pytest.mark.parametrize(
    ("contexts", "place"),
    [
        (["a SID frame", "a SID frame, the first frame"], ", all first at a SID frame"),
        (
            ["8 kbit/s, 2 frames after a lost frame"] * 2,
            ", all first at 8 kbit/s, 2 frames after a lost frame",
        ),
        (
            ["8 kbit/s, at a switch from 9.6 kbit/s", "32 kbit/s, at a switch from 9.6 kbit/s"],
            ", all first at a switch from 9.6 kbit/s",
        ),
        (["a SID frame", "8 kbit/s"], ""),
        (["a SID frame", None], ""),
    ],
)
def test_a_place_is_named_only_if_every_difference_has_it(contexts, place):
    results = [case("pass", "differs", context) for context in contexts]
    first = sentences(*results, case("bit-exact", "same"))[0]
    assert first == f"The IUT differs from {REFERENCE} in 2 of 3 cases{place}."
